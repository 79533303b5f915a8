#include "bot/analyze/guidance.hpp"

#include <fmt/core.h>
#include <set>
#include "base/text.hpp"
#include "bot/lists.hpp"

namespace cordon::bot {
namespace {

constexpr std::size_t most_in_a_file = 60'000;
constexpr std::size_t most_in_all = 200'000;

std::string_view folder_of(std::string_view path) {
    return path.substr(0, path.rfind('/') + 1);
}

// Returns the paths from the top down, so that the more particular rule comes last.
std::vector<std::string> guides_to(const Diff& diff, const std::string& commit, const Git& git) {
    std::set<std::string_view> folders{"", ".github/", ".claude/", "docs/"};
    for (const DiffFile& file : diff) {
        for (const std::string& path : {std::cref(file.path), std::cref(file.old_path)}) {
            for (auto folder = folder_of(path); !folder.empty();
                 folder = folder_of(folder.substr(0, folder.size() - 1)))
                folders.insert(folder);
        }
    }
    std::vector<std::string> guides;
    const std::string listing = git.run({"ls-tree", "-r", "-z", "--name-only", commit});
    for (const std::string_view path : split(listing, '\0')) {
        const std::string_view folder = folder_of(path);
        const std::string name = lower(path.substr(folder.size()));
        // GitHub looks for CONTRIBUTING.md in docs too, but that folder's other guides are for the folder alone.
        const bool applies = folder == "docs/" && name != "contributing.md"
                                 ? any(diff, [](const DiffFile& file) { return file.path.starts_with("docs/"); })
                                 : folders.contains(folder);
        if (is_word_in("agents.md claude.md contributing.md", name) && applies) guides.emplace_back(path);
    }
    sort_by(guides, [](const std::string& path) { return std::ranges::count(path, '/'); });
    return guides;
}

}  // namespace

std::string guidance_section(const std::string& path, std::string_view text) {
    return fmt::format("\n# From the maintainers: {}\n\n{}\n", printable(path), valid_utf8(without_bom(text)));
}

std::string guidance_for(const Job& job, const Diff& diff, const Git& git) {
    std::string text;
    std::set<std::string> seen;  // CLAUDE.md is often a link to AGENTS.md
    for (const std::string& path : guides_to(diff, job.base(), git)) {
        const auto guide = git.file(job.base(), path);
        if (!guide || !seen.insert(std::string(folder_of(path)) + *guide).second) continue;
        const std::size_t room = text.size() < most_in_all ? most_in_a_file : 0;
        const std::string rest =
            guide->size() > room ? "\n(The rest is left out for length. The branch `base` has it.)" : "";
        text += guidance_section(path, guide->substr(0, room) + rest);
    }
    for (const std::string& path : {std::string(".github/bot.md"), job.config.learnings}) {
        if (const auto rules = git.file(job.base(), path)) text += guidance_section(path, *rules);
    }
    return text;
}

}  // namespace cordon::bot
