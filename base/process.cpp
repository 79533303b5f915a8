#include "base/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"

namespace cordon {

std::optional<std::string> find_program(const std::string& name, std::string_view search_path) {
    for (const std::string_view folder : split(search_path, ':')) {
        if (!folder.starts_with('/')) continue;
        std::string path = fmt::format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", name);
        struct stat status{};
        if (::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & 0111) != 0) return path;
    }
    return std::nullopt;
}

std::vector<char*> exec_array(const std::vector<std::string>& strings) {
    std::vector<char*> pointers;
    for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
    pointers.push_back(nullptr);
    return pointers;
}

pid_t spawn(const Command& command, Streams streams) {
    const std::string& name = command.arguments.at(0);
    const auto path = command.environment.find("PATH");
    const auto program =
        contains(name, "/") ? name : find_program(name, path == command.environment.end() ? "" : path->second);
    if (!program) fail("{} is not on the PATH; install it", name);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, streams.in, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, streams.out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, streams.err, STDERR_FILENO);
    if (!command.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, command.folder.c_str());

    // The child starts with ordinary signal handling, whatever this process blocks or ignores.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    const auto assignments = as_assignments(command.environment);
    pid_t child = 0;
    const int error = ::posix_spawn(&child, program->c_str(), &actions, &attributes,
                                    exec_array(command.arguments).data(), exec_array(assignments).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw SystemError(error, "cannot run " + *program);
    return child;
}

int exit_status_of(int wait_status) {
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int wait_for(pid_t child) {
    int status = 0;
    check(TEMP_FAILURE_RETRY(::waitpid(child, &status, 0)), "cannot wait for process {}", child);
    return exit_status_of(status);
}

Finished run_command(const Command& command, std::string_view input) {
    return run_command(command, input, make_memory_file());
}

// Input comes from a file, so that neither side can block on the other.
Finished run_command(const Command& command, std::string_view input, const Fd& in) {
    write_all(in.get(), input, "a program's input");
    ::lseek(in.get(), 0, SEEK_SET);
    Pipe out = make_pipe();
    Pipe err = make_pipe();
    const pid_t child = spawn(command, {in.get(), out.write.get(), err.write.get()});
    out.write.reset();
    err.write.reset();

    Finished finished;
    std::array<pollfd, 2> open{{{out.read.get(), POLLIN, 0}, {err.read.get(), POLLIN, 0}}};
    std::array<char, 65536> chunk;
    while (open[0].fd >= 0 || open[1].fd >= 0) {
        check(TEMP_FAILURE_RETRY(::poll(open.data(), open.size(), -1)), "cannot wait for a program's output");
        for (pollfd& stream : open) {
            if (stream.revents == 0) continue;
            const ssize_t count = ::read(stream.fd, chunk.data(), chunk.size());
            if (count > 0) {
                (stream.fd == out.read.get() ? finished.out : finished.err).append(chunk.data(), count);
            } else {
                stream.fd = -1;
            }
        }
    }
    finished.status = wait_for(child);
    return finished;
}

}  // namespace cordon
