#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/environment.hpp"
#include "base/fd.hpp"

namespace cordon {

struct Command {
    std::vector<std::string> arguments;  // the first is looked up on the PATH in `environment`
    Variables environment;               // the whole environment: nothing is inherited
    std::string folder;                  // empty for the current one
};

struct Finished {
    int status = 0;  // the exit status, or 128 + signal
    std::string out;
    std::string err;
};

// The descriptors that become a child's standard streams.
struct Streams {
    int in = 0;
    int out = 1;
    int err = 2;
};

// The first executable file of that name in the absolute folders of `search_path`.
std::optional<std::string> find_program(const std::string& name, std::string_view search_path);
// The null-terminated array that exec takes. It points into `strings`.
std::vector<char*> exec_array(const std::vector<std::string>& strings);

pid_t spawn(const Command& command, Streams streams);
// The exit status, or 128 + signal.
int wait_for(pid_t child);
int exit_status_of(int wait_status);
// Runs to the end and collects both output streams.
Finished run_command(const Command& command, std::string_view input = {});

// The same where there can be no file in memory. `in` is an empty file for the input.
Finished run_command(const Command& command, std::string_view input, const Fd& in);

}  // namespace cordon
