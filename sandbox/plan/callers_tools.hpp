#pragma once

#include <set>
#include <string>

#include "sandbox/plan/packages.hpp"
#include "sandbox/plan/plan.hpp"
#include "sandbox/plan/programs.hpp"

namespace cordon::sandbox {

// Shows the caller's own programs in a plan, each with its package.
class CallersTools {
public:
    CallersTools(SandboxPlan& plan, const std::string& home, std::string search_path);

    void add_program(const Program& program);
    // Adds every program on the PATH, except those that the workspace could have put there.
    void add_path();

private:
    void add_package(const Package& package);
    void add_folder(const std::string& folder);
    void add_entry(const std::string& path);

    SandboxPlan& plan_;
    PackageFinder finder_;
    std::string search_path_;
    std::set<std::string> seen_;
};

// How a folder or file of a tool's is shown.
Mount tool_mount(const SandboxPlan& plan, const std::string& path);

}  // namespace cordon::sandbox
