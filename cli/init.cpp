// cordon init.
#include <fcntl.h>

#include <algorithm>

#include <unistd.h>
#include <set>
#include "base/process.hpp"
#include "base/say.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/load_policy.hpp"
#include "sandbox/plan/agent_environment.hpp"
#include "supervisor/workers/worker.hpp"
#include "workspace/project/project.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::cli {
namespace {

using workspace::Project;

void say_what_was_found(const std::vector<Project>& projects) {
    const std::string search_path = sandbox::search_path_of(Environment::of_process());
    if (projects.empty()) say(R"(found no manifest that cordon knows; fill in "setup" and "check")");
    std::set<std::string> tools;
    for (const Project& project : projects) {
        const bool is_missing = tools.insert(project.tool).second && !contains(project.tool, "/") &&
                                !find_program(project.tool, search_path);
        say(fmt::format(
            "found a project for {}{}{}{}", project.tool, project.folder.empty() ? "" : " in " + project.folder,
            project.check.empty() ? R"(, but cannot tell how its tests run; fill in "check" with that)" : "",
            is_missing ? fmt::format("; install {}, which is not on the PATH", project.tool) : ""));
        std::vector<std::string> own_hosts = project.hosts;
        std::erase_if(own_hosts, [](const std::string& host) { return host.starts_with('@'); });
        if (!own_hosts.empty()) say("it needs other hosts, so see that you trust them: " + join(own_hosts, ", "));
    }
}

}  // namespace

int init(const std::optional<std::string>& named) {
    const std::string top = find_workspace(named);
    const std::string path = top + "/cordon.json";
    const std::string shown = sandbox::trace(".").real == top ? "cordon.json" : shell_word(path);
    auto projects = supervisor::in_worker({}, [&] { return workspace::find_projects(top); });
    std::vector<std::string> left_out;
    for (const Project& project : projects) {
        if (project.is_left_out) left_out.push_back(project.folder);
    }
    std::erase_if(projects, [](const Project& project) { return project.is_left_out; });
    const sandbox::CreateFilesAs owner(sandbox::the_caller().ids);
    const Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (!file && errno == EEXIST) fail("{} exists already, and stays as it is; move it away to get a new one", shown);
    write_all(
        check(file.get(), "cannot write {}", path),
        fmt::format("// cordon reads this file only when you name it with --policy.\n{{\n{}  \"mode\": \"fix\"\n}}\n",
                    workspace::setup_and_check(projects)),
        path);
    say_what_was_found(projects);
    if (!left_out.empty())
        say("left out the projects in " + first_few(left_out) + "; add those that a patch must not break");
    if (::access((top + "/.gitmodules").c_str(), F_OK) == 0)
        say("if the tests need the submodules, get them first: git submodule update --init");
    const std::string options = fmt::format("--policy {}{}", shown, named ? " --workspace " + shell_word(top) : "");
    say(fmt::format("wrote {}. Read it, and try it with no agent: cordon run {} -- true", shown, options));
    say(fmt::format(R"(then: cordon claude {} "fix the failing test")", options));
    return 0;
}

}  // namespace cordon::cli
