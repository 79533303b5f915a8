#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/fd.hpp"

namespace cordon::supervisor {

struct RunEntry {
    std::string id;  // the time at which it began, so that ids sort by age
    std::string folder;
    std::string workspace;  // empty if the index does not record it; the run's folder may still do
};

// The caller's runs. Where the state folder cannot be written, it notes nothing and finds nothing.
class RunIndex {
public:
    explicit RunIndex(std::string state) : state_(std::move(state)) {}

    [[nodiscard]] const std::string& state() const { return state_; }

    // Makes the folder for a new run, at `out` or below the state folder, and adds the run.
    [[nodiscard]] RunEntry make_run(const std::optional<std::string>& out, const std::string& workspace) const;
    // Adds a run whose folder exists already. The run gets a new id if it has none.
    [[nodiscard]] RunEntry add(RunEntry run) const;
    void note_as_latest(const RunEntry& run) const;
    // The run counts as running until the returned descriptor is closed.
    [[nodiscard]] Fd lock(const std::string& id) const;
    [[nodiscard]] bool is_running(const std::string& id) const;

    // Newest first.
    [[nodiscard]] std::vector<std::string> ids() const;
    [[nodiscard]] std::optional<RunEntry> find(const std::string& id) const;
    // The newest run that used this folder.
    [[nodiscard]] std::optional<RunEntry> find_by_folder(const std::string& folder) const;
    // Whether the run's folder is one that cordon chose, and so may remove.
    [[nodiscard]] bool owns_folder(const RunEntry& run) const;

    // The workspace that the run's patch is applied to, or empty.
    [[nodiscard]] std::string applied_to(const std::string& id) const;
    void note_applied_to(const std::string& id, const std::string& workspace) const;

    // The SHA-256 of the run's changes.patch, or empty. It vouches for the patch of a run whose log was never ended.
    [[nodiscard]] std::string patch_digest(const std::string& id) const;
    void note_patch_digest(const std::string& id, const std::string& sha256) const;
    // The folder for the complete patches, used when changes that hold a secret were left out of the run folder's.
    [[nodiscard]] std::string private_patches(const std::string& id) const { return state_ + "/private/" + id; }
    // The complete changes.patch there, or empty.
    [[nodiscard]] Fd open_private_patch(const std::string& id) const;

    // Removes the run and all that the state folder keeps for it. A folder that --out named stays.
    void remove(const RunEntry& run) const;

private:
    [[nodiscard]] std::string entry_path(const std::string& id) const { return state_ + "/index/" + id; }

    std::string state_;
};

}  // namespace cordon::supervisor
