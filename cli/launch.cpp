#include "cli/launch.hpp"

#include "base/error.hpp"
#include "cli/actions_runner.hpp"
#include "cli/load_policy.hpp"
#include "cli/say.hpp"
#include "cli/show_patch.hpp"

namespace cordon::cli {

int launch(const policy::Policy& policy, const supervisor::Job& job, const RunArguments& arguments) {
    const auto environment = Environment::of_process();
    if (environment.get("GITHUB_ACTIONS") == "true") stop_workflow_commands();
    const supervisor::RunSettings settings{.out = arguments.out,
                                           .apply = !arguments.no_apply,
                                           .fail_on_deny = arguments.fail_on_deny,
                                           .apply_options = options_for_apply(arguments.policy),
                                           .confirm = confirm_patch,
                                           .caller = arguments.caller};
    const supervisor::RunReport report = supervisor::run(policy, job, settings);

    if (report.ended_mid_line && !(arguments.quiet && report.notes.empty())) write_to_standard_error("\n");
    for (const std::string& note : report.notes) say(note);
    if (!arguments.quiet) write_to_standard_error(report.summary);
    return report.exit;
}

int run(const RunArguments& arguments, const std::vector<std::string>& command) {
    if (command.empty()) fail("name a command, as in: cordon run -- git log");
    return launch(load_policy(arguments.policy), {.command = command}, arguments);
}

}  // namespace cordon::cli
