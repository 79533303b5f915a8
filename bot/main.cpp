#include <CLI/CLI.hpp>
#include <csignal>

#include "bot/init.hpp"
#include "bot/log.hpp"
#include "bot/subcommands.hpp"

namespace {

using namespace cordon;
using namespace cordon::bot;

constexpr const char* examples = R"(Examples:
  cordon-bot init
  cordon-bot try review --repo acme/shop --number 12 --dry-run
  cordon-bot try fix "Make the retry count configurable" --repo acme/shop --dry-run

gate, start, analyze and post are the steps of the workflow that init writes. They read GITHUB_EVENT_NAME and
GITHUB_EVENT_PATH, and do nothing unless CORDON_BOT_ENABLED is true.)";

void add_sandbox_options(CLI::App& command, AnalyzeOptions& options) {
    command.add_option("--workspace", options.workspace,
                       "A checkout of the gate's ref; by default the bot fetches one");
    command.add_flag("--sudo", options.sudo, "Run cordon through sudo, where user namespaces are restricted");
}

void add_trial_options(CLI::App& command, TrialOptions& options) {
    command.add_option("command", options.command, "review, triage, ask, fix and so on")->required();
    command.add_option("request", options.request, "The text that would follow the command");
    command.add_option("--repo", options.repository, "OWNER/NAME; by default GITHUB_REPOSITORY");
    command.add_option("--number", options.number, "The issue or pull request");
    command.add_option("--thread", options.thread, "The id of a review comment, to ask in its thread");
    command.add_option("--config", options.config, "A local file to use in place of .github/cordon-bot.json");
    command.add_option("--out", options.analyze.out, "Keep the result, the patch and the audit in this new folder");
    command.add_flag("--deep", options.deep, "Use the stronger model and more effort");
    command.add_flag("--fresh", options.fresh, "Leave out the discussion, and take a closed item as open");
    command.add_flag("--dry-run")->description("Always so: try never writes to GitHub");
    add_sandbox_options(command, options.analyze);
}

int dispatch(int argc, char** argv) {
    CLI::App app("Reviews, triages and fixes on GitHub, with the model in cordon's sandbox.", "cordon-bot");
    app.set_version_flag("--version", "cordon-bot " CORDON_VERSION);
    app.require_subcommand(1);

    InitOptions init_options{.actions = CORDON_ACTIONS};
    CLI::App* init_command = app.add_subcommand("init", "Write the workflow and a starting configuration");
    init_command->add_option("--actions", init_options.actions, "Where cordon's actions are, as OWNER/NAME@REF");
    init_command->add_option("--branch", init_options.branch, "The default branch, if it is not origin's");
    init_command->add_option("--ci", init_options.ci,
                             "The names of your CI workflows, if not all that run on pull requests");

    TrialOptions trial;
    CLI::App* try_command = app.add_subcommand("try", "Run a command here, and print what it would do on GitHub");
    add_trial_options(*try_command, trial);

    CLI::App* gate_command = app.add_subcommand("gate", "Print, as JSON, what the event asks for or why it is skipped");
    std::string outputs;
    gate_command->add_option("--outputs", outputs, "Also append the fields to this file, such as $GITHUB_OUTPUT");
    CLI::App* start_command = app.add_subcommand("start", "Show that a request has begun");

    AnalyzeOptions analysis;
    CLI::App* analyze_command = app.add_subcommand("analyze", "Collect the item and run the model in cordon");
    analyze_command->add_option("--out", analysis.out, "A new folder for the result")->required();
    add_sandbox_options(*analyze_command, analysis);

    std::string folder;
    bool dry_run = false;
    CLI::App* post_command = app.add_subcommand("post", "Check what analyze left, and publish it");
    post_command->add_option("folder", folder, "What analyze was given as --out")->required();
    post_command->add_flag("--dry-run", dry_run, "Print the effects instead");
    app.footer(examples);

    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? 0 : 2;
    }
    const Environment environment = Environment::of_process();
    if (*gate_command) return run_gate(environment, outputs);
    if (*start_command) return run_start(environment);
    if (*analyze_command) return run_analyze(environment, analysis);
    if (*post_command) return run_post(environment, folder, dry_run);
    if (*try_command) return run_trial(environment, trial);
    fmt::print("{}", init(init_options));
    return 0;
}

}  // namespace

int main(int argc, char** argv) {
    std::signal(SIGPIPE, SIG_IGN);
    try {
        return dispatch(argc, argv);
    } catch (const std::exception& error) {
        tell(error.what());
        return 1;
    }
}
