#include "agents/inside/inside.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <csignal>
#include "agents/claude_code/trust.hpp"
#include "agents/inside/change.hpp"
#include "agents/inside/git_tools.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "base/wire.hpp"

namespace cordon::agents {
namespace {

constexpr const char* starter_order_file = "/run/cordon/order";

// `command` is the program's path, and then its whole command line.
[[noreturn]] void start_agent(const std::vector<std::string>& command) {
    const auto order = wire::decode<StarterOrder>(read_file(starter_order_file, 1 << 20));
    if (order.change) {
        const Fd instructions = open_file(instructions_file, O_WRONLY | O_APPEND);
        write_all(instructions.get(), describe_change(*order.change, order.quiet), instructions_file);
    }
    if (order.undo_checkouts_variables) claude_code::undo_checkouts_variables();
    for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, SIG_DFL);
    ::execv(command.at(0).c_str(), exec_array(command).data() + 1);
    const int error = errno;
    throw sandbox::CommandError(supervisor::exit_status::cannot_run,
                                SystemError(error, "cannot run " + command.front()).what());
}

}  // namespace

void add_starter(supervisor::Job& job, const StarterOrder& order) {
    job.starter = {inside_word, "start"};
    job.files[starter_order_file] = wire::encode(order);
}

std::vector<std::string> git_tools_command() {
    return {sandbox::own_program, inside_word, "git"};
}

int inside_main(const std::vector<std::string>& words) {
    if (!words.empty() && words.front() == "start") start_agent({words.begin() + 1, words.end()});
    if (words != std::vector<std::string>{"git"}) fail("{} is for cordon's own use", inside_word);
    serve_git_tools();
    return 0;
}

}  // namespace cordon::agents
