#pragma once

#include <string>
#include <vector>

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
    // Makes result.json. It is removed again if it stays empty.
    int make_result_file();
    // The log's end record will list these digests.
    void add_files(const std::vector<audit::FileDigest>& files);

    void end_log(const Ending& ending, bool applied, std::string_view limits_enforced_by);
    // Gives up this process's privilege for good, because the log holds text that the agent chose. It then reads the
    // log, writes run.json, and returns the closing summary.
    std::string drop_privilege_and_summarise(const std::string& patch_advice);

private:
    [[nodiscard]] Fd create(const char* name, int flags) const;

    RunEntry entry_;
    Fd lock_;
    Fd folder_;
    audit::Log log_;
    Fd result_file_;
    std::vector<audit::FileDigest> files_;
};

}  // namespace cordon::supervisor
