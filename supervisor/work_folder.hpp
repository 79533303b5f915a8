#pragma once

#include <string>
#include <vector>

#include "supervisor/kernel/identity.hpp"
#include "supervisor/kernel/locked_folder.hpp"

namespace cordon::supervisor {

// Where this user's work folders are: below CORDON_WORK_DIR, or /var/tmp.
std::string work_area(const Environment& environment);

// Clears what killed runs left, and finishes or undoes their patches. Returns what the operator should
// know.
std::vector<std::string> clear_abandoned_work(const Environment& environment);

// All that a run has on disk beside its run folder.
class WorkFolder {
public:
    explicit WorkFolder(const std::string& area);
    WorkFolder(const WorkFolder&) = delete;
    WorkFolder& operator=(const WorkFolder&) = delete;
    // Call when the sandbox is gone. What cannot be cleared now is left for the next command.
    ~WorkFolder();

    [[nodiscard]] int lock() const { return folder_.lock.get(); }
    // Overlayfs cannot write to overlayfs, which is all that a container may have.
    [[nodiscard]] bool can_hold_overlays() const;

    std::string make_folder(const std::string& name, Ids owner) const;
    // Moves a folder below this one to where no command clears it, gives it to the caller, and returns its new path.
    [[nodiscard]] std::string keep(const std::string& name, const Caller& caller) const;
    // A folder for apply_patch's journal. Until it is settled, the next command would recover from it.
    std::string make_journal(const std::string& workspace, Ids owner) const;
    // After an apply that succeeded.
    void forget_journal() const;
    // After one that failed, or was killed.
    void recover_from_journal(const Caller& caller) const;

private:
    LockedFolder folder_;
};

}  // namespace cordon::supervisor
