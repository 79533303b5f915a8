#include "agents/briefing.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace cordon::agents {
namespace {

std::string quoted_command(const policy::ShellCommand& command) {
    return fmt::format("{}:\n\n{}\n", command.folder.empty() ? "" : ", in " + command.folder, command.text);
}

}  // namespace

std::string briefing_for(const policy::Policy& policy) {
    std::vector<std::string> parts;
    if (policy.setup.command) {
        parts.push_back("This set-up has already run, so what it installs is there" +
                        quoted_command(policy.setup.command));
    }
    if (policy.check) {
        parts.push_back(
            "Your edits are applied only if they pass a check. It runs in a fresh sandbox, which gets your edits to "
            "the "
            "files that git shows, and none of your ignored files, home folder or processes. The check is" +
            quoted_command(policy.check));
    }
    return join(parts, "\n");
}

}  // namespace cordon::agents
