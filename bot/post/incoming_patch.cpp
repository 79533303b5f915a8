#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"
#include "bot/lists.hpp"
#include "bot/post/incoming.hpp"

namespace cordon::bot {

std::optional<std::string> read_incoming(const std::string& folder, const char* name, std::size_t limit) {
    const std::string path = folder + "/" + name;
    const Fd file(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (!file && errno == ENOENT) return std::nullopt;
    struct stat status{};
    if (!file || ::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) fail("{} is not a plain file", path);
    return read_all(file.get(), limit, path);
}

std::vector<std::string> paths_in(std::string_view patch) {
    std::vector<std::string> paths;
    const workspace::Patch read = workspace::read_patch(patch);
    for (const workspace::PatchEntry& entry : read.entries) {
        // These files, such as the agent's notes, are in the patch only to keep them, and are not withheld edits.
        if (read.saved.contains(entry.path)) continue;
        if (paths.empty() || paths.back() != entry.path) paths.push_back(entry.path);
    }
    return paths;
}

std::vector<FileChange> changes_in(std::string_view patch, const std::string& start, const workspace::PathRules& rules,
                                   const Git& git) {
    // Each file is one request, and GitHub allows 500 that create something in an hour.
    constexpr std::size_t most_files = 300;
    constexpr std::size_t most_bytes = std::size_t{50} << 20;
    const workspace::Patch read = workspace::read_patch(patch);
    workspace::check_patch(read, rules);
    if (read.entries.empty()) return {};
    if (read.entries.size() > most_files)
        fail(
            "the patch changes more than {} files, which is too many for GitHub's API; apply it by hand, or ask for "
            "less",
            most_files);

    // Only the index is written, so no path in the patch is ever created on the file system.
    git.run({"read-tree", start});
    git.run({"apply", "--cached", "--whitespace=nowarn"}, patch);
    std::vector<FileChange> changes;
    std::size_t bytes = 0;
    for (const RawChange& change : git.changes({"diff-index", "--cached", start})) {
        // Git's reading of the patch is what gets pushed, so its paths are checked too.
        if (rules.protects(change.path, change.is_link())) fail("the patch changes the protected path {}", change.path);
        if (valid_utf8(change.path) != change.path) fail("GitHub's API cannot take the name {}", change.path);
        if (change.new_mode == "000000") {
            changes.push_back({change.path, change.old_mode, true});
            continue;
        }
        bytes += std::stoull(git.line({"cat-file", "-s", change.new_id}));
        if (bytes > most_bytes) fail("the changed files come to more than {}", human_bytes(most_bytes));
        changes.push_back({change.path, change.new_mode, false, git.run({"cat-file", "blob", change.new_id})});
    }
    return changes;
}

}  // namespace cordon::bot
