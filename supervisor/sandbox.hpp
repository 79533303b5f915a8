#pragma once

#include <optional>

#include "supervisor/kernel/cgroup.hpp"
#include "supervisor/proxy_process.hpp"
#include "supervisor/run.hpp"
#include "supervisor/sandbox/init.hpp"
#include "supervisor/signals.hpp"

namespace cordon::supervisor {

// A sandbox as the supervisor holds it. When this goes, so do its processes and mounts.
class Sandbox {
public:
    // `storage` is a folder on disk, or empty to keep scratch space in memory.
    Sandbox(const SandboxPlan& plan, const policy::Policy& policy, std::string storage);

    struct Company {
        ProxyProcess& proxy;
        const Signals& signals;
        const Channel* caller;
        int result_file;
        const KnownSecrets& secrets;
        bool under_runner;  // of GitHub Actions or Azure Pipelines
    };
    // Builds it, and runs the job to its end. If it cannot be built, this throws and the agent never starts.
    // After any throw, call end().
    Ending run(const Job& job, const Company& company);

    // Kills whatever is left, and waits for it to be gone. The handles stay usable.
    void end();
    // After run() or end(), no process but init is left. This lets it take its mounts down while cordon finishes.
    void leave();

    [[nodiscard]] const SandboxHandles& handles() const { return handles_; }
    void close_handles() { handles_ = {}; }
    [[nodiscard]] std::string_view limits_enforced_by() const { return limits_enforced_by_; }
    [[nodiscard]] bool ended_mid_line() const { return ended_mid_line_; }
    [[nodiscard]] bool user_typed() const { return user_typed_; }
    [[nodiscard]] const std::vector<audit::Screened>& screened() const { return screened_; }

private:
    void start_init(const InitSetup& setup);
    void make_cgroup(const Channel& to_init);
    void wait_until_built(const Channel& to_init);

    const SandboxPlan& plan_;
    const policy::Policy& policy_;
    std::optional<Cgroup> cgroup_;
    std::string storage_;
    std::optional<Child> init_;
    SandboxHandles handles_;
    std::string_view limits_enforced_by_;
    bool ended_mid_line_ = false;
    bool user_typed_ = false;
    std::vector<audit::Screened> screened_;
};

}  // namespace cordon::supervisor
