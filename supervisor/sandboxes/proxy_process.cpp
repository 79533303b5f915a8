#include "supervisor/sandboxes/proxy_process.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <nss.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.hpp"
#include "proxy/proxy.hpp"
#include "sandbox/linux/landlock.hpp"
#include "sandbox/linux/seccomp.hpp"
#include "supervisor/signals.hpp"

namespace cordon::supervisor {
namespace {

struct ProxyOrder {
    policy::Policy policy;
    proxy::Roots roots;  // only their places
    Fd settings;
    KnownSecrets secrets;
    Fd to_init;
    Fd to_supervisor;
    bool privileged = false;
    pid_t supervisor = 0;
};

// With malloc's defaults, the memory for each model request's body would be mapped, faulted in and unmapped anew.
void keep_freed_memory() {
    ::mallopt(M_MMAP_THRESHOLD, 4 << 20);
    ::mallopt(M_TRIM_THRESHOLD, 8 << 20);
}

void confine_proxy(const ProxyOrder& order, int to_supervisor) {
    sandbox::close_all_but({order.settings.get(), order.secrets.file.get(), order.to_init.get(), to_supervisor});
    check(::setsid(), "cannot leave the caller's session");
    const Fd nothing = open_file("/dev/null", O_RDWR);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) ::dup2(nothing.get(), stream);
    rlimit files{};
    ::getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);

    sandbox::drop_privilege(order.privileged ? std::optional(sandbox::proxy_ids) : std::nullopt);
    sandbox::hide_memory();
    sandbox::die_with_parent();
    if (::getppid() != order.supervisor) fail("the supervisor is gone");
    // Names are looked up in these files and in DNS, never through a module that would have to be loaded.
    check(::__nss_configure_lookup("hosts", "files dns"), "cannot set up the resolver");
    std::vector<std::string> readable = order.roots.paths();
    readable.insert(readable.end(), {"/etc/resolv.conf", "/etc/hosts", "/etc/host.conf", "/etc/gai.conf"});
    sandbox::allow_reading_only(readable);
    sandbox::load_proxy_filter();
}

}  // namespace

int proxy_main(ReceivedOrder received) {
    auto order = received.decode<ProxyOrder>();
    const ChannelToProxy::OtherEnd supervisor(std::move(order.to_supervisor));
    try {
        confine_proxy(order, supervisor.fd());
        keep_freed_memory();
        // The tokens are read only now that the process is confined.
        const auto settings = wire::from_file<proxy::Settings>(order.settings.get());
        proxy::Authority authority;
        auto work = supervisor.expect<ProxyWork>("the supervisor");
        order.secrets.head_look_up = std::move(work.head_look_up);
        const auto all_secrets = order.secrets.screen();
        const auto kept_from_agent = order.secrets.screen(KnownSecrets::Which::kept_from_agent);
        audit::Log log(std::move(work.log));
        proxy::serve(
            {order.policy, settings, *all_secrets, *kept_from_agent, log, {}, nullptr, work.secret_files.get()},
            authority, proxy::ChannelToInit(std::move(order.to_init)));
        supervisor.send(Done{});
        return 0;
    } catch (const std::exception& error) {
        supervisor.send(Failure::from(error));
        return 1;
    }
}

ProxyRecipe ProxyRecipe::from(const policy::Policy& policy, const proxy::Settings& settings) {
    return {{.folders = settings.roots.folders, .bundles = settings.roots.bundles},
            wire::to_file(settings),
            SecretFiles::of(policy, settings)};
}

StartedProxy start_proxy(const policy::Policy& policy, const ProxyRecipe& recipe, const KnownSecrets& secrets,
                         const std::vector<std::string>& shown_words, const Variables& environment) {
    auto [to_proxy, to_supervisor] = ChannelToProxy::make_pair();
    auto [to_init, for_init] = proxy::ChannelToInit::make_pair();
    const pid_t supervisor = ::getpid();
    const pid_t pid = sandbox::fork_into(0, -1);
    if (pid != 0) return {pid, to_proxy.release(), for_init.release(), recipe.secret_files};
    try {
        // A signal that cancels the run must not end the proxy before it has written its last records.
        const Signals blocked;
        restart_as({proxy_role, shown_words, environment},
                   ProxyOrder{policy, recipe.roots, duplicate(recipe.settings.get()), secrets.copy(), to_init.release(),
                              duplicate(to_supervisor.fd()), sandbox::the_caller().privileged, supervisor});
    } catch (const std::exception& error) {
        to_supervisor.send(Failure::from(error));
    }
    ::_exit(1);
}

ProxyProcess::ProxyProcess(StartedProxy started, int log, const KnownSecrets& secrets)
    : to_proxy_(std::move(started.to_proxy)),
      for_init_(std::move(started.for_init)),
      child_(started.pid),
      opener_(started.secret_files) {
    to_proxy_.send(ProxyWork{duplicate(log), secrets.copy().head_look_up, opener_.take_socket()});
}

std::optional<std::string> ProxyProcess::finish(std::chrono::milliseconds timeout) {
    close_inits_end();
    const bool in_time = child_.wait_for_input(fd(), timeout);
    if (!in_time) child_.kill();
    const auto outcome = to_proxy_.receive();
    if (outcome && std::holds_alternative<Done>(*outcome)) {
        child_.reap_later();
        return std::nullopt;
    }
    const int status = child_.wait();
    if (outcome) return std::get<Failure>(*outcome).message;
    return in_time ? fmt::format("the proxy died with status {}", status)
                   : "the proxy did not finish its records in time";
}

}  // namespace cordon::supervisor
