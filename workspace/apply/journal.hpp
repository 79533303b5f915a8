#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.hpp"

// How a patch is applied whole or not at all. New files are first written to a stage, a folder in the workspace.
// The tree then changes only by renames to and from the stage, which need no space and can be undone. The plan is
// written down beforehand, and the stage shows how far it got. Folders are removed only once all else is done.
namespace cordon::workspace {

struct Step {
    enum class Kind : char { move_out = 'O', make_folder = 'F', move_in = 'I', set_mode = 'M', remove_folder = 'R' };

    Kind kind = Kind::move_out;
    std::string path;
    // For move_in, the id of the content, so that undoing it never removes someone's later edit. For set_mode, the
    // folder's permissions before and after.
    std::string id;

    static std::string modes(mode_t before, mode_t after);
    [[nodiscard]] mode_t mode_before() const;
    [[nodiscard]] mode_t mode_after() const;
};

struct Plan {
    std::string workspace;
    std::string stage;        // a name in the workspace
    std::vector<Step> steps;  // in the stage, a step's file is named by its position here
};

class Journal {
public:
    enum class Phase : std::uint8_t { staging, moving, done };

    // Nothing if the folder is missing or a running apply holds it.
    static std::optional<Journal> lock(const std::string& folder);

    // Makes an empty folder, which `settle` removes, and returns its path.
    [[nodiscard]] std::string make_scratch() const;
    void begin(const Plan& plan);
    void advance(Phase from, Phase to);
    // Undoes an unfinished plan or tidies up after a finished one, and empties the journal. It is safe to run again
    // after being killed. Returns a sentence on what it did, if there was a plan.
    std::optional<std::string> settle();

private:
    std::string path_;
    Fd folder_;
};

// Renames a path without ever replacing the target. Returns false, with errno set, if it fails.
bool move_between(int from_root, const std::string& from, int to_root, const std::string& to);
// Leaves the setgid and sticky bits as they are. Returns false, with errno set, if it fails.
bool set_folder_mode(int root, const std::string& path, mode_t permissions);
// Whether a step failed with that errno because someone has changed its path.
bool means_outside_change(int error);

}  // namespace cordon::workspace
