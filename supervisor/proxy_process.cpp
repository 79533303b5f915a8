#include "supervisor/proxy_process.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <nss.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.hpp"
#include "supervisor/kernel/landlock.hpp"
#include "supervisor/kernel/seccomp.hpp"

namespace cordon::supervisor {
namespace {

// By default each model request's body would be mapped, faulted in and unmapped anew.
void keep_freed_memory() {
    ::mallopt(M_MMAP_THRESHOLD, 4 << 20);
    ::mallopt(M_TRIM_THRESHOLD, 8 << 20);
}

void confine_proxy(std::vector<std::string> readable, const Caller& caller, pid_t supervisor) {
    check(::setsid(), "cannot leave the caller's session");
    const Fd nothing = open_file("/dev/null", O_RDWR);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) ::dup2(nothing.get(), stream);
    rlimit files{};
    ::getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);

    drop_privilege(caller.privileged ? std::optional(proxy_ids) : std::nullopt);
    hide_memory();
    die_with_parent();
    if (::getppid() != supervisor) fail("the supervisor is gone");
    // Names are looked up in these files and in DNS, never through a module that would have to be loaded.
    check(::__nss_configure_lookup("hosts", "files dns"), "cannot set up the resolver");
    readable.insert(readable.end(), {"/etc/resolv.conf", "/etc/hosts", "/etc/host.conf", "/etc/gai.conf"});
    allow_reading_only(readable);
    load_proxy_filter();
}

}  // namespace

ProxyProcess::ProxyProcess(const policy::Policy& policy, const proxy::Upstreams& upstreams, const KnownSecrets& secrets,
                           audit::Log& log, const Caller& caller)
    : child_([&, supervisor = ::getpid()] {
          const Channel& control = control_.second;
          Channel& sandbox = sandbox_.first;
          try {
              close_all_but(secrets.added_to({.descriptors = {control.fd(), sandbox.fd(), log.fd()}}).descriptors);
              wipe_environment();
              keep_freed_memory();
              confine_proxy(upstreams.readable_paths(), caller, supervisor);
              const auto all = secrets.screen();
              const auto kept_from_agent = secrets.screen(KnownSecrets::Which::kept_from_agent);
              proxy::serve(policy, upstreams, {*all, *kept_from_agent}, log, [&](const proxy::Trust& trust) {
                  sandbox.send(Say::trust, static_cast<int>(trust.pem.size()), trust.pem + trust.java_keystore);
                  auto listeners = sandbox.receive();
                  if (!listeners) {
                      control.send(Say::exited);  // the sandbox was never built, and the supervisor knows why
                      ::_exit(0);
                  }
                  return proxy::Handover{std::move(listeners->fds), sandbox.release()};
              });
              control.send(Say::exited);
              return 0;
          } catch (const std::exception& error) {
              control.send_failure(error);
              return 1;
          }
      }) {
    control_.second.release();
    sandbox_.first.release();
}

std::optional<std::string> ProxyProcess::finish(std::chrono::milliseconds patience) {
    close_inits_end();
    const bool in_time = child_.wait_for_input(fd(), patience);
    if (!in_time) child_.kill();
    const auto last_words = control_.first.receive();
    if (last_words && last_words->kind == Say::exited) {
        child_.leave();
        return std::nullopt;
    }
    const int status = child_.wait();
    if (last_words) return last_words->text;
    return in_time ? fmt::format("the proxy died with status {}", status)
                   : "the proxy did not finish its records in time";
}

}  // namespace cordon::supervisor
