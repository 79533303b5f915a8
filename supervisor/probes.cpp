#include "supervisor/probes.hpp"

#include "base/error.hpp"
#include "supervisor/kernel/cgroup.hpp"
#include "supervisor/kernel/channel.hpp"
#include "supervisor/kernel/child.hpp"
#include "supervisor/kernel/landlock.hpp"
#include "supervisor/kernel/mounts.hpp"
#include "supervisor/kernel/network.hpp"
#include "supervisor/kernel/obstacles.hpp"
#include "supervisor/kernel/seccomp.hpp"
#include "supervisor/sandbox/init.hpp"

namespace cordon::supervisor {
namespace {

// Returns the child's complaint, if it has one.
std::optional<Message> attempt_in_child(std::uint64_t namespaces, const std::function<void()>& attempt) {
    auto ends = Channel::make_pair();
    const Child child(namespaces, [&] {
        try {
            attempt();
            ends.second.send(Say::exited);
        } catch (const std::exception& error) {
            ends.second.send_failure(error);
        }
        return 0;
    });
    ends.second.release();
    auto message = ends.first.receive();
    if (!message) fail("the trial was killed");
    return message->kind == Say::exited ? std::nullopt : std::move(message);
}

void attempt_without_privilege(const std::function<void()>& attempt) {
    const auto complaint = attempt_in_child(0, [&] {
        drop_privilege(std::nullopt);
        attempt();
    });
    if (complaint) throw Error(complaint->text);
}

}  // namespace

std::string probe_namespaces(const Caller& caller) {
    require_root_rights(caller);
    try {
        const auto complaint = attempt_in_child(namespaces_for(caller), [&] {
            if (!caller.privileged) map_own_ids(caller.ids, agent_ids(caller));
            enter_new_network();
            make_mounts_private();
            mount_new("proc", "/proc", 0, "");
        });
        if (complaint) fail_with_cure(complaint->text, complaint->number, caller.privileged);
    } catch (const SystemError& error) {
        fail_with_cure(error.what(), error.code(), caller.privileged);
    }
    return caller.privileged ? "as root; the agent gets a uid of its own" : "rootless, through a user namespace";
}

std::string probe_landlock() {
    const int version = landlock_version();
    attempt_without_privilege([] { allow_running_only({}); });
    return fmt::format("version {}", version);
}

std::string probe_seccomp() {
    attempt_without_privilege([] { load_agent_filter({}); });
    return "filters and notifications";
}

std::string probe_cgroup() {
    const auto cgroup = Cgroup::make({});
    if (!cgroup) fail("no cgroup can be written, so limits rest on rlimits and polling; --sudo makes them exact");
    return std::string(cgroup->version());
}

}  // namespace cordon::supervisor
