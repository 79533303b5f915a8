#include "supervisor/sandboxes/probes.hpp"

#include "base/channel.hpp"
#include "base/error.hpp"
#include "proxy/capture/listeners.hpp"
#include "sandbox/init/init.hpp"
#include "sandbox/linux/cgroup.hpp"
#include "sandbox/linux/child.hpp"
#include "sandbox/linux/landlock.hpp"
#include "sandbox/linux/mounts.hpp"
#include "sandbox/linux/network.hpp"
#include "sandbox/linux/obstacles.hpp"
#include "sandbox/linux/seccomp.hpp"

namespace cordon::supervisor {
namespace {

// Returns the child's failure, if it has one.
std::optional<Failure> attempt_in_child(std::uint64_t namespaces, const std::function<void()>& attempt) {
    auto ends = Channel<NoMessage, std::variant<Failure, Done>>::make_pair();
    const sandbox::Child child(namespaces, [&] {
        try {
            attempt();
            ends.second.send(Done{});
        } catch (const std::exception& error) {
            ends.second.send(Failure::from(error));
        }
        return 0;
    });
    ends.second.release();
    auto message = ends.first.receive();
    if (!message) fail("the trial was killed");
    const auto* failure = std::get_if<Failure>(&*message);
    return failure != nullptr ? std::optional(*failure) : std::nullopt;
}

void attempt_without_privilege(const std::function<void()>& attempt) {
    const auto failure = attempt_in_child(0, [&] {
        sandbox::drop_privilege(std::nullopt);
        attempt();
    });
    if (failure) throw Error(failure->message);
}

}  // namespace

std::string probe_namespaces(const sandbox::Caller& caller) {
    sandbox::refuse_useless_sudo(caller);
    try {
        const auto failure = attempt_in_child(sandbox::namespaces_for(caller), [&] {
            if (!caller.privileged) sandbox::map_own_ids(caller.ids, sandbox::agent_ids(caller));
            sandbox::enter_new_network(proxy::capture_address, proxy::capture_prefix_length);
            sandbox::make_mounts_private();
            sandbox::mount_new("proc", "/proc", 0, "");
        });
        if (failure) sandbox::fail_with_cure(failure->message, failure->error_number, caller);
    } catch (const SystemError& error) {
        sandbox::fail_with_cure(error.what(), error.code(), caller);
    }
    return caller.privileged ? "as root; the agent gets a uid of its own" : "rootless, through a user namespace";
}

std::string probe_landlock() {
    const int version = sandbox::landlock_version();
    attempt_without_privilege([] { sandbox::allow_running_only({}); });
    return fmt::format("version {}", version);
}

std::string probe_seccomp() {
    attempt_without_privilege([] { sandbox::load_agent_filter({}); });
    return "filters and notifications";
}

std::string probe_cgroup() {
    const auto cgroup = sandbox::Cgroup::make({});
    if (!cgroup) fail("no cgroup can be written, so limits rest on rlimits and polling; --sudo makes them exact");
    return std::string(cgroup->version());
}

}  // namespace cordon::supervisor
