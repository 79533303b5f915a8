#include <fmt/core.h>
#include <algorithm>
#include "base/json.hpp"
#include "base/text.hpp"
#include "workspace/project/project.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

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
        for (const std::string& name : project.key) key.push_back(child_of(project.folder, name));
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
    return fmt::format("  // A patch has to pass this, in a fresh sandbox.\n  \"check\": {},\n", Json(command).dump());
}

}  // namespace

std::string setup_and_check(const std::vector<Project>& projects) {
    return setup_part(projects) + check_part(projects);
}

}  // namespace cordon::workspace
