#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <exception>

#include "cli/arguments.hpp"
#include "cli/say.hpp"
#include "cli/sudo.hpp"
#include "supervisor/ending.hpp"
#include "supervisor/plan/plan.hpp"

// LeakSanitizer traces its own process, which a confined one may not do.
extern "C" const char* __asan_default_options() {
    return "detect_leaks=0";
}

int main(int argc, char** argv) {
    using namespace cordon;
    // A closed standard stream would give its number to one of cordon's own files.
    for (int stream = 0; stream < 3; ++stream) {
        if (::fcntl(stream, F_GETFD) < 0 && ::open("/dev/null", O_RDWR) < 0)
            return supervisor::exit_status::cordon_failed;
    }
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    std::signal(SIGCHLD, SIG_DFL);
    try {
        std::vector<std::string> words(argv + 1, argv + argc);
        const auto caller = cli::meet_caller_if_under_sudo(words);
        return cli::dispatch(words, caller ? &*caller : nullptr);
    } catch (const supervisor::CommandError& error) {
        cli::say(error.what());
        return error.status;
    } catch (const std::exception& error) {
        cli::say(error.what());
        return supervisor::exit_status::cordon_failed;
    }
}
