#include "workspace/diff/loss/moves.hpp"

#include <filesystem>
#include <set>

#include "base/text.hpp"
#include "workspace/rules/limits.hpp"

namespace cordon::workspace {
namespace {

std::string without_detours(std::string_view path) {
    const bool is_plain = !contains(path, "/.") && !contains(path, "//");
    std::string plain = is_plain ? std::string(path) : std::filesystem::path(path).lexically_normal().string();
    if (plain.size() > 1 && plain.ends_with('/')) plain.pop_back();
    return plain;
}

}  // namespace

std::map<std::string, std::vector<std::string>> follow_moves(const std::vector<std::string>& paths,
                                                             std::string_view renames) {
    std::map<std::string, std::vector<std::string>> later_names;
    // The log includes renames that failed, so a file is still followed under each of its earlier names.
    std::set<std::pair<std::string, const std::string*>> names;
    for (const std::string& path : paths) names.emplace(path, &path);
    std::size_t steps_left = 20 * limits::changed_paths;

    const auto fields = split(renames, '\0');
    for (std::size_t at = 0; at + 2 < fields.size() && steps_left > 0; at += 2) {
        const std::string from = without_detours(fields[at]);
        std::vector<std::pair<std::string, const std::string*>> moved;
        const auto take_along = [&](const std::string& start, bool as_folder) {
            for (auto name = names.lower_bound({start, nullptr}); name != names.end() && steps_left > 0; ++name) {
                if (as_folder ? !name->first.starts_with(start) : name->first != start) break;
                moved.emplace_back(without_detours(fields[at + 1]) + name->first.substr(from.size()), name->second);
                --steps_left;
            }
        };
        take_along(from, false);
        take_along(from + '/', true);
        for (const auto& name : moved) {
            if (name.first.size() <= 2 * limits::path_bytes && names.insert(name).second) {
                later_names[*name.second].push_back(name.first);
            }
        }
    }
    return later_names;
}

}  // namespace cordon::workspace
