#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "workspace/git/merge.hpp"
#include "workspace/patch/patch.hpp"

// Reading and making commits in a quarantine.
namespace cordon::workspace {

// In commits.bundle, this ref names a last commit that holds what the agent left uncommitted.
inline constexpr const char* uncommitted_ref = "refs/cordon/uncommitted";

// A file as a commit has it.
struct Version {
    FileMode mode = FileMode::absent;
    std::string id;
};

// A submodule counts as absent, since no patch can hold one.
Version version_from(std::string_view mode, std::string_view id);
// The lines of git's answer that are not empty.
std::vector<std::string> lines_of(const std::optional<std::string>& text);
// The commit's files at these paths, and perhaps others. With no paths, it gives all of them.
std::map<std::string, Version> versions_in(const Quarantine& git, const std::string& commit,
                                           const std::vector<std::string>& paths = {});

struct Edit {
    std::string path;
    FileMode mode = FileMode::absent;
    std::string content;
    // What the agent started from, if that may hold edits of the user's that should stay out of the commit.
    std::optional<std::string> base;
    // The id that the agent started from, or "" for a new file. Set only if the checkout's file has changed since.
    std::optional<std::string> overtaken_id;
    bool is_gone = false;     // from the checkout
    bool keeps_mode = false;  // the agent left the executable bit alone
};

// Commits the edits on top of `parent`, which may be empty, as uncommitted_ref. Returns false if they change nothing.
// Throws a Conflict if that would undo a later change.
bool commit_edits(const Quarantine& git, const Merger& merger, const std::string& parent,
                  const std::vector<Edit>& edits);

}  // namespace cordon::workspace
