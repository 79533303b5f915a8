#pragma once

#include <string>
#include <vector>

#include "sandbox/plan/plan.hpp"

namespace cordon::sandbox {

// An allowed file or folder.
struct Program {
    TracedPath route;
    std::string name;  // the last part of the path that was asked for
    // The untrusted workspace influenced which file this is, so no host path may be made visible for its sake.
    bool chosen_by_workspace = false;
    bool is_loader = false;
    bool is_script = false;
};

// The interpreter in a "#!" line and, if that is env, the program that env will look for.
std::vector<std::string> script_interpreters(int file);

// The command's path, from the caller's PATH. Throws a CommandError.
std::string find_command(const std::string& name, const std::string& search_path);

// The named program, and then each interpreter and loader that starting it takes. Empty if it is not installed.
std::vector<Program> find_with_interpreters(const std::string& name, const SandboxPlan& plan,
                                            const std::string& search_path);

// The paths that "@inspect" stands for. Not all exist.
std::vector<std::string> inspection_programs();
// The programs that git itself starts: its copy in git-core, for submodules, and its HTTP transport.
std::vector<std::string> git_helpers();

}  // namespace cordon::sandbox
