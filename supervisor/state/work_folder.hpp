#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sandbox/linux/child.hpp"
#include "sandbox/linux/identity.hpp"
#include "sandbox/linux/locked_folder.hpp"

namespace cordon::supervisor {

// Where this user's work folders are: below CORDON_WORK_DIR, or /var/tmp.
std::string work_area(const Environment& environment);
// The work folders that no live run holds.
std::vector<sandbox::LockedFolder> claim_abandoned_work(const std::string& area);

// A run's temporary folder, which holds the overlay's layers, the patch journal and the workers' scratch space.
class WorkFolder {
public:
    // These are the names of entries in the folder.
    static constexpr const char* storage = "storage";
    static constexpr const char* unsaved_note = "unsaved";

    explicit WorkFolder(const std::string& area);
    explicit WorkFolder(sandbox::LockedFolder abandoned) : folder_(std::move(abandoned)) {}
    WorkFolder(const WorkFolder&) = delete;
    WorkFolder& operator=(const WorkFolder&) = delete;
    // Destroy it only once the sandbox is gone. What cannot be cleared then is left for the next command.
    ~WorkFolder();
    // Removes the folder, unless it holds unsaved edits or the journal of an unfinished apply.
    void clear() const;

    [[nodiscard]] const std::string& path() const { return folder_.path; }
    [[nodiscard]] std::string path(const std::string& name) const { return folder_.path + "/" + name; }
    [[nodiscard]] int lock() const { return folder_.lock.get(); }
    // This is false on overlayfs, which cannot hold an upper layer and may be all that a container has.
    [[nodiscard]] bool can_hold_overlays() const;

    [[nodiscard]] bool has(const std::string& name) const;
    [[nodiscard]] Fd open(const std::string& name, int flags) const { return open_file(path(name), flags, 0600); }
    void remove(const std::string& name) const;
    // Starts removing a large entry in the background, so that clear() has less to do at the end of the run.
    // Only the first call counts.
    void remove_meanwhile(const std::string& name);
    // Makes an empty subfolder, replacing any that a killed command left.
    std::string make_folder(const std::string& name, Ids owner) const;
    // Moves a folder below this one to where no command clears it, gives it to the caller, and returns its new path.
    [[nodiscard]] std::string keep(const std::string& name) const;

    // Makes the folder for apply_patch's journal. Until it is forgotten, the next command would recover from it.
    std::string make_journal(const std::string& workspace, Ids owner) const;
    // Call this after an apply that succeeded.
    void forget_journal() const;
    // Call this after an apply that failed or was killed. Returns a sentence on what it did, if anything.
    std::optional<std::string> recover_from_journal() const;

private:
    sandbox::LockedFolder folder_;
    std::optional<sandbox::Child> remover_;
};

}  // namespace cordon::supervisor
