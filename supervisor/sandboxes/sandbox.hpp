#pragma once

#include <optional>

#include "sandbox/init/init.hpp"
#include "supervisor/job.hpp"
#include "supervisor/operator.hpp"
#include "supervisor/sandboxes/proxy_process.hpp"
#include "supervisor/streams/output.hpp"

namespace cordon::supervisor {

// One command in one sandbox.
struct SandboxTask {
    const sandbox::SandboxPlan& plan;
    const policy::Policy& policy;
    std::string storage;                      // a folder on disk, or empty to keep scratch space in memory
    const std::optional<std::string>& input;  // replaces the caller's standard input
    const OutputReader& output_reader;        // may be empty
    int result_file;
    const KnownSecrets& secrets;
    const Operator& person;
    bool under_runner;  // running under GitHub Actions or Azure Pipelines
};

// The supervisor's handle on a sandbox and its proxy. Destroying it ends their processes and mounts.
class Sandbox {
public:
    Sandbox(StartedProxy proxy, int log, const KnownSecrets& secrets) : proxy_(std::move(proxy), log, secrets) {}

    // Builds the sandbox, and runs the command to its end. If it cannot be built, this throws and the command never
    // starts.
    Ending run(const SandboxTask& task);
    // Call this even if run() threw. It waits for the proxy's last record, and returns `ending` or the proxy's failure.
    Ending finish(Ending ending);
    // After finish(), only init is left. This lets it take its mounts down while cordon goes on.
    void reap_later();

    // These stay usable after finish(). They are empty if the sandbox was never built.
    [[nodiscard]] const sandbox::SandboxHandles& handles() const { return handles_; }
    void close_handles() { handles_ = {}; }
    [[nodiscard]] std::string_view limits_enforced_by() const { return limits_enforced_by_; }
    [[nodiscard]] bool ended_mid_line() const { return ended_mid_line_; }
    [[nodiscard]] bool user_typed() const { return user_typed_; }
    [[nodiscard]] const std::vector<audit::Screened>& screened() const { return output_.screened; }
    [[nodiscard]] const std::string& end_of_output() const { return output_.end; }

private:
    sandbox::ChannelToInit start_init(const SandboxTask& task, Streams streams);
    void wait_until_built(const sandbox::ChannelToInit& to_init);

    // These are destroyed in reverse order, which matters: a cgroup can be removed only once it is empty.
    ProxyProcess proxy_;
    std::optional<sandbox::Cgroup> cgroup_;
    std::optional<sandbox::Child> init_;
    bool agent_has_ended_ = false;

    sandbox::SandboxHandles handles_;
    std::string_view limits_enforced_by_;
    bool ended_mid_line_ = false;
    bool user_typed_ = false;
    Output::Passed output_;
};

}  // namespace cordon::supervisor
