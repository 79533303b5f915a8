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

// All that a run has on disk beside its run folder.
class WorkFolder {
public:
    // Names in it.
    static constexpr const char* storage = "storage";
    static constexpr const char* unsaved_note = "unsaved";

    explicit WorkFolder(const std::string& area);
    explicit WorkFolder(sandbox::LockedFolder abandoned) : folder_(std::move(abandoned)) {}
    WorkFolder(const WorkFolder&) = delete;
    WorkFolder& operator=(const WorkFolder&) = delete;
    // Call when the sandbox is gone. What cannot be cleared now is left for the next command.
    ~WorkFolder();
    // Removes it, unless it holds unsaved edits or a journal that is not settled.
    void clear() const;

    [[nodiscard]] const std::string& path() const { return folder_.path; }
    [[nodiscard]] std::string path(const std::string& name) const { return folder_.path + "/" + name; }
    [[nodiscard]] int lock() const { return folder_.lock.get(); }
    // Overlayfs cannot write to overlayfs, which is all that a container may have.
    [[nodiscard]] bool can_hold_overlays() const;

    [[nodiscard]] bool has(const std::string& name) const;
    [[nodiscard]] Fd open(const std::string& name, int flags) const { return open_file(path(name), flags, 0600); }
    void remove(const std::string& name) const;
    // Starts removing a large part, which clear() would otherwise have to do when all else is done.
    void remove_meanwhile(const std::string& name);
    // It is empty, even if a killed command had made it before.
    std::string make_folder(const std::string& name, Ids owner) const;
    // Moves a folder below this one to where no command clears it, gives it to the caller, and returns its new path.
    [[nodiscard]] std::string keep(const std::string& name) const;

    // A folder for apply_patch's journal. Until it is settled, the next command would recover from it.
    std::string make_journal(const std::string& workspace, Ids owner) const;
    // After an apply that succeeded.
    void forget_journal() const;
    // After one that failed, or was killed. Returns a sentence on what it did, if anything.
    std::optional<std::string> recover_from_journal() const;

private:
    sandbox::LockedFolder folder_;
    std::optional<sandbox::Child> remover_;
};

}  // namespace cordon::supervisor
