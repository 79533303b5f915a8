#include "workspace/git/commits.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "workspace/patch/syntax.hpp"
#include "workspace/rules/conflict.hpp"
#include "workspace/tree/digests.hpp"

namespace cordon::workspace {
namespace {

void refuse_undoing(const Edit& edit, const Version& old) {
    if (!edit.overtaken_id || (old.mode == FileMode::absent && !(edit.base && edit.is_gone))) return;
    if (!edit.overtaken_id->empty() && old.id.starts_with(*edit.overtaken_id)) return;
    throw Conflict(
        printable(edit.path) +
        " has changed since the run, and the agent's edit cannot be merged with that; no branch was made. "
        "Put that file and HEAD back as they were when the run started, or make the edit by hand from cordon diff");
}

// The content to store for an edit to a file that the parent commit has as `old`.
std::string content_to_store(const Quarantine& git, const Merger& merger, const Edit& edit, const Version& old) {
    const bool is_text_edit = old.mode != FileMode::absent && old.mode != FileMode::symlink &&
                              edit.mode != FileMode::symlink && edit.content.find('\0') == std::string::npos;
    if ((!is_text_edit || !edit.base) && !is_stored_as(edit.content, old.id)) refuse_undoing(edit, old);
    if (!is_text_edit) return edit.content;
    const bool starts_there = !edit.base || is_stored_as(*edit.base, old.id);
    if (starts_there && !contains(edit.content, "\r\n")) return edit.content;
    const std::string stored = git.ask({"cat-file", "blob", old.id}).value_or("");
    // Git converts line ends only if the file that the agent started from had other ones than the commit's.
    const bool converts = !contains(stored, "\r\n") && (!edit.base || contains(*edit.base, "\r\n"));
    const auto as_stored = [&](const std::string& text) { return converts ? with_line_ends_of("\n", text) : text; };
    std::string content = as_stored(edit.content);
    if (starts_there) return content;
    auto merged = merger.merge(as_stored(*edit.base), stored, content);
    if (!merged) refuse_undoing(edit, old);
    // If only the user's uncommitted edits are in the way, they go into the commit too.
    return merged.value_or(content);
}

}  // namespace

Version version_from(std::string_view mode, std::string_view id) {
    if (mode == "120000") return {FileMode::symlink, std::string(id)};
    if (!mode.starts_with("100")) return {};
    return {mode == "100755" ? FileMode::executable : FileMode::plain, std::string(id)};
}

std::vector<std::string> lines_of(const std::optional<std::string>& text) {
    std::vector<std::string> lines;
    if (!text) return lines;
    for (const std::string_view line : split(*text, '\n')) {
        if (!line.empty()) lines.emplace_back(line);
    }
    return lines;
}

std::map<std::string, Version> versions_in(const Quarantine& git, const std::string& commit,
                                           const std::vector<std::string>& paths) {
    std::vector<std::string> arguments{"ls-tree", "-r", "-z", "--full-tree", commit, "--"};
    // With many paths, it is quicker to have git list the whole tree than to match each one.
    constexpr std::size_t most_asked_for = 200;
    if (paths.size() <= most_asked_for) arguments.insert(arguments.end(), paths.begin(), paths.end());
    const std::string listing = git.ask(std::move(arguments)).value_or("");
    std::map<std::string, Version> versions;
    for (const std::string_view line : split(listing, '\0')) {
        const auto words = split(line.substr(0, line.find('\t')), ' ');
        if (words.size() == 3)
            versions[std::string(line.substr(line.find('\t') + 1))] = version_from(words[0], words[2]);
    }
    return versions;
}

bool commit_edits(const Quarantine& git, const Merger& merger, const std::string& parent,
                  const std::vector<Edit>& edits) {
    if (edits.empty()) return false;
    std::vector<std::string> paths;
    for (const Edit& edit : edits) paths.push_back(edit.path);
    auto versions = parent.empty() ? std::map<std::string, Version>() : versions_in(git, parent, paths);
    std::string removals;
    std::string writes;
    for (const Edit& edit : edits) {
        const Version& old = versions[edit.path];
        const bool are_files =
            old.mode != FileMode::absent && old.mode != FileMode::symlink && edit.mode != FileMode::symlink;
        const FileMode mode = edit.keeps_mode && are_files ? old.mode : edit.mode;
        if (edit.mode == FileMode::absent) {
            refuse_undoing(edit, old);
            if (old.mode != FileMode::absent) removals += fmt::format("D {}\n", noted_name(edit.path));
        } else if (old.mode != mode || !is_stored_as(edit.content, old.id)) {
            const std::string content = content_to_store(git, merger, edit, old);
            if (old.mode == mode && is_stored_as(content, old.id)) continue;
            writes += fmt::format("M {:o} inline {}\ndata {}\n", static_cast<unsigned>(mode), noted_name(edit.path),
                                  content.size());
            writes += content + '\n';
        }
    }
    if (removals.empty() && writes.empty()) return false;
    constexpr std::string_view message = "Add the edits that the agent left uncommitted\n";
    const std::string stream =
        fmt::format("commit {}\ncommitter agent <agent@cordon.invalid> now\ndata {}\n{}{}", uncommitted_ref,
                    message.size(), message, parent.empty() ? "" : "from " + parent + "\n");
    if (!git.ask({"fast-import", "--quiet", "--force", "--date-format=now"}, stream + removals + writes))
        fail("git cannot commit the agent's uncommitted edits");
    return true;
}

}  // namespace cordon::workspace
