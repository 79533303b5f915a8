#include "agents/briefing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include "base/text.hpp"
#include "policy/rules/hosts.hpp"
#include "policy/rules/tool_rules.hpp"
#include "sandbox/plan/plan.hpp"

namespace cordon::agents {
namespace {

std::string quoted_command(const policy::ShellCommand& command) {
    return fmt::format("{}:\n\n{}\n", command.folder.empty() ? "" : ", in " + command.folder, command.text);
}

std::string what_is_reached(const policy::Policy& policy) {
    constexpr std::size_t most_named = 20;
    std::vector<std::string> places;
    const auto add = [&](const std::string& place) {
        if (std::ranges::count(places, place) == 0 && places.size() < most_named) places.push_back(place);
    };
    if (policy.github.enabled) add(policy.github.git ? "GitHub (to read, clone and fetch)" : "GitHub's API (to read)");
    for (const policy::NetworkRule& rule : policy.network) {
        if (rule.refuses) continue;
        add(rule.host == policy::any_public_host ? "any public host (to read)"
            : rule.bundle.empty()                ? rule.host
                                                 : "the registries of " + rule.bundle.substr(1));
    }
    for (const policy::Forward& forward : policy.forward) add(fmt::format("a service on localhost:{}", forward.port));
    return places.empty() ? "There is no network." : "On the network you reach only " + join(places, ", ") + ".";
}

std::string what_is_limited(const policy::Policy& policy) {
    const std::string budget = fmt::format("{:g} USD for the model", policy.model.budget_usd);
    if (policy.limits.time == policy::no_time_limit) return "The run stops after " + budget + ".";
    return fmt::format("The run stops after {:.3g} minutes, or {}.",
                       std::chrono::duration<double, std::ratio<60>>(policy.limits.time).count(), budget);
}

std::string what_comes_back(const policy::Policy& policy) {
    if (policy.mode == policy::Mode::review) return "The checkout is read-only, and only your answer comes back.";
    return "Your edits to the files that git shows come back as one patch. Ignored files, your home folder, /tmp and "
           "what you "
           "install are dropped, and edits to CI workflows, git hooks and agents' settings are held for a person to "
           "look at. You cannot push, or use sudo.";
}

}  // namespace

std::string briefing_for(const policy::Policy& policy) {
    std::vector<std::string> parts{
        fmt::format("# The sandbox\nYou work in cordon's sandbox. {} {} Files that you can put in $CORDON_OUTPUT ({}) "
                    "are kept too. {} Credential "
                    "files are hidden, and tokens are placeholders. A refusal names the option that would lift it: "
                    "pass that on in your "
                    "answer, and do not look for a way around it.\n",
                    what_is_reached(policy), what_comes_back(policy), sandbox::output_folder, what_is_limited(policy))};
    std::vector<std::string> rules;
    for (const std::string& tool : policy.tools) {
        if (policy::ToolRule::read(tool).argument) rules.push_back(tool);
    }
    if (!rules.empty()) {
        parts.push_back("These rules limit your tools, and ! refuses: " + join(rules, ", ") +
                        ". Each command in a line must match, so write plain ones, with no cd, variable, substitution "
                        "or redirection to a "
                        "file. A call that is refused comes back as an unknown tool, and its input then says why.\n");
    }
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
