// cordon init.
#include <fcntl.h>

#include <algorithm>

#include <unistd.h>
#include <set>
#include "base/json.hpp"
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

std::string joined_commands(const std::vector<Project>& projects, std::string Project::* command) {
    std::vector<std::string> parts;
    for (const Project& project : projects) {
        const std::string& text = project.*command;
        if (text.empty()) continue;
        parts.push_back(project.folder.empty() ? text : fmt::format("(cd {} && {})", shell_word(project.folder), text));
    }
    return join(parts, " && ");
}

std::string list_on_one_line(const std::vector<std::string>& items) {
    std::vector<std::string> quoted;
    for (const std::string& item : items) {
        if (const std::string text = Json(item).dump(); std::ranges::count(quoted, text) == 0) quoted.push_back(text);
    }
    return "[" + join(quoted, ", ") + "]";
}

std::string setup_part(const std::vector<Project>& projects) {
    const std::string command = joined_commands(projects, &Project::setup);
    if (command.empty()) {
        return "  // If the tests need packages, fill in the command that installs them, its hosts, and its files.\n"
               R"(  // "setup": { "run": "make deps", "network": ["example.com"], "key": ["deps.lock"] },)"
               "\n";
    }
    std::vector<std::string> hosts;
    std::vector<std::string> key;
    for (const Project& project : projects) {
        hosts.insert(hosts.end(), project.hosts.begin(), project.hosts.end());
        for (const std::string& name : project.key) key.push_back(workspace::child_of(project.folder, name));
    }
    return fmt::format(R"(  // This runs first, in a sandbox of its own. The agent and the check get what it installs.
  "setup": {{
    "run": {},
    // Only the set-up can reach these.
    "network": {},
    // Its result is reused until one of these changes.
    "key": {}
  }},
)",
                       Json(command).dump(), list_on_one_line(hosts), list_on_one_line(key));
}

std::string check_part(const std::vector<Project>& projects) {
    const std::string command = joined_commands(projects, &Project::check);
    if (command.empty()) return "  // Fill in the command that runs the tests.\n  // \"check\": \"make test\",\n";
    return fmt::format("  // A patch is applied only if it passes this, in a fresh sandbox.\n  \"check\": {},\n",
                       Json(command).dump());
}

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
        fmt::format("// cordon reads this file only when you name it with --policy.\n{{\n{}{}  \"mode\": \"fix\"\n}}\n",
                    setup_part(projects), check_part(projects)),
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
