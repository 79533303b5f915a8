#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <exception>

#include "agents/inside/inside.hpp"
#include "base/say.hpp"
#include "cli/arguments.hpp"
#include "cli/launch.hpp"
#include "cli/sudo.hpp"
#include "sandbox/plan/plan.hpp"
#include "supervisor/ending.hpp"
#include "supervisor/sandboxes/proxy_process.hpp"

// LeakSanitizer needs ptrace, which cordon's confined processes may not use.
extern "C" const char* __asan_default_options() {
    return "detect_leaks=0";
}

namespace {

using namespace cordon;

// One program plays three parts: the command that the operator typed, the supervisor and the proxy. It also helps the
// agent inside the sandbox.
int run_part(std::vector<std::string> words) try {
    if (auto order = receive_order(words)) {
        if (order->role == supervisor::proxy_role) return supervisor::proxy_main(std::move(*order));
        if (order->role == cli::supervisor_role) return cli::supervisor_main(std::move(*order));
    }
    if (!words.empty() && words.front() == agents::inside_word)
        return agents::inside_main({words.begin() + 1, words.end()});
    const auto caller = cli::meet_caller_if_under_sudo(words);
    return cli::dispatch(words, caller ? &*caller : nullptr);
} catch (const sandbox::CommandError& error) {
    say(error.what());
    return error.status;
} catch (const std::exception& error) {
    say(error.what());
    return supervisor::exit_status::cordon_failed;
}

}  // namespace

int main(int argc, char** argv) {
    // If a standard stream were left closed, the next file that cordon opens would take its descriptor number.
    for (int stream = 0; stream < 3; ++stream) {
        if (::fcntl(stream, F_GETFD) < 0 && ::open("/dev/null", O_RDWR) < 0)
            return supervisor::exit_status::cordon_failed;
    }
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    std::signal(SIGCHLD, SIG_DFL);
    const int status = run_part({argv + 1, argv + argc});
    sandbox::reap_finished_children();
    return status;
}
