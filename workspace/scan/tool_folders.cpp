#include "workspace/scan/tool_folders.hpp"

#include <fcntl.h>

#include <deque>
#include <set>

#include <algorithm>
#include "base/paths.hpp"
#include "base/text.hpp"
#include "policy/rules/path_patterns.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/scan/settings_text.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

constexpr std::size_t nearest_entries = 200;
constexpr std::size_t most_entries = 20'000;
constexpr std::string_view settings_folders = " etc conf config ";
constexpr std::string_view settings_names = " npmrc .npmrc pip.conf settings.xml .condarc gradle.properties gemrc ";
// These hold only what was published.
constexpr std::string_view public_folders =
    " node_modules site-packages dist-packages include man doc locale pkgs .pnpm ";

}  // namespace

std::vector<FoundSecret> search_tool_folder(const std::string& folder, const std::vector<std::string>& whole,
                                            const std::vector<std::string>& left_out, Search& search) {
    static const policy::PathPatterns hidden = policy::PathPatterns::hidden({});
    std::vector<FoundSecret> found;
    std::set<std::string> seen(left_out.begin(), left_out.end());
    std::deque<std::pair<std::string, bool>> waiting{{folder, true}};  // with whether it is searched in any case
    for (const std::string& path : whole) {
        if (within(path, folder)) waiting.emplace_back(path, true);
    }
    for (std::size_t count = 0; !waiting.empty() && count < most_entries; waiting.pop_front()) {
        const auto [path, is_needed] = waiting.front();
        if ((!is_needed && count > nearest_entries) || !seen.insert(path).second) continue;
        const Fd opened(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
        if (!opened) continue;
        FolderToSearch files{path};
        for (FolderEntry& entry : list_folder(opened.get())) {
            const std::string inner = child_of(path, entry.name);
            if (seen.contains(inner) || entry.type == DT_LNK) continue;
            ++count;
            if (hidden.cover(child_of(name_of(path), entry.name), entry.type == DT_DIR, policy::Cover::none) !=
                policy::Cover::none) {
                found.push_back({.path = inner, .why_hidden = "its name is that of a credential file"});
            } else if (entry.type == DT_DIR && !is_word_in(public_folders, entry.name)) {
                const bool holds_settings =
                    is_word_in(settings_folders, entry.name) || is_word_in(settings_folders, name_of(path));
                waiting.emplace_back(inner, holds_settings);
            } else if (entry.type == DT_REG && is_word_in(settings_names, entry.name)) {
                const std::string text = read_plain(opened.get(), entry.name, limits::settings_bytes).value_or("");
                found.push_back({.path = inner, .blanked = search.secrets().masked(clean_settings(inner, text))});
            } else if (entry.type == DT_REG) {
                files.files.push_back({std::move(entry.name)});
            }
        }
        search.add(std::move(files));
    }
    return found;
}

}  // namespace cordon::workspace
