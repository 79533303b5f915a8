#pragma once

#include <string>
#include <vector>

#include <map>
#include "audit/log.hpp"
#include "supervisor/ending.hpp"
#include "supervisor/state/run_index.hpp"

namespace cordon::supervisor {

// A run's folder and audit log, from the start record to the closing summary.
class RunRecord {
public:
    // Makes the folder, with an empty log, and marks the run as live.
    RunRecord(const RunIndex& index, const std::optional<std::string>& out, const std::string& workspace);

    [[nodiscard]] const RunEntry& entry() const { return entry_; }
    [[nodiscard]] audit::Log& log() { return log_; }
    // Makes a file that the log's end record will cover, or returns it again. An empty result.json is removed.
    int file(const std::string& name);
    // The log's end record will list these digests.
    void add_files(const std::vector<audit::FileDigest>& files);

    // This fills in the files.
    void end_log(audit::End end);
    // Gives up this process's privilege for good, because the log holds text that the agent chose. It then reads the
    // log, writes run.json, and returns the closing summary.
    std::string drop_privilege_and_summarise(const std::vector<std::string>& advice);

private:
    [[nodiscard]] Fd create(const char* name, int flags) const;

    RunEntry entry_;
    Fd lock_;
    Fd folder_;
    audit::Log log_;
    std::map<std::string, Fd> own_files_;
    std::vector<audit::FileDigest> files_;
};

}  // namespace cordon::supervisor
