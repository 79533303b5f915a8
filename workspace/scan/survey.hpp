#pragma once

#include <optional>
#include <string>
#include <vector>

#include "audit/records.hpp"
#include "base/ids.hpp"
#include "workspace/git/settings.hpp"
#include "workspace/scan/git_inside.hpp"
#include "workspace/scan/listing.hpp"
#include "workspace/scan/search.hpp"

namespace cordon::workspace {

// One entry of the small overlay layer that covers a folder.
struct Mask {
    std::string path;                        // relative to the folder; every parent is a real folder
    std::optional<std::string> replacement;  // the text to show; if unset, the file or folder is hidden
    std::vector<Blank> blanks;               // set if only blanks differ, so edits can go onto the real file
};

struct MaskedFolder {
    std::string path;  // absolute, with no symlink in it
    std::vector<Mask> masks;
};

struct SurveyRequest {
    std::string folder;
    std::vector<std::string> hide;  // the policy's patterns, which follow the defaults
    std::optional<Ids> shown_as;    // set when the agent sees the files under other ids than they have on disk
    GitEnvironment git;
    ListingDetail detail = ListingDetail::nothing;
    bool is_workspace = true;
    std::string search_path = "/usr/bin:/bin";
    std::vector<std::string> granted;  // folders that the operator shows, so that a .git file may name them
};

struct Survey {
    // The surveyed folder comes first, then any git folders outside it that a linked worktree or submodule needs.
    std::vector<MaskedFolder> folders;
    GitFilesInside git_files;
    ListingData listing;
    std::vector<audit::Hidden> hidden;  // what the operator is told; outside the workspace, paths are absolute
};

// Finds what the agent must not see. Reads hostile files and writes nothing: call it without privilege.
// With no `search`, files are not searched for known secrets or for the marks of a credential file.
Survey survey(const SurveyRequest& request, Search* search = nullptr);

// Makes the audit's record of a file that a search found.
audit::Hidden record_of(const FoundSecret& found, std::string path);

// The checkout's origin, without any credential in it. Reads only git's configuration.
std::optional<std::string> origin_url(const std::string& folder);

}  // namespace cordon::workspace
