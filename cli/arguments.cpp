#include "cli/arguments.hpp"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/error.hpp"
#include "base/say.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/sudo.hpp"
#include "policy/config/jsonc.hpp"
#include "supervisor/patches/rescue.hpp"

namespace cordon::cli {
namespace {

using Action = std::function<int()>;

// Everything that a command line can say.
struct CommandLine {
    RunArguments run;
    AgentArguments agent;
    std::vector<std::string> command;
    std::optional<std::string> run_folder;
    std::vector<std::string> run_folders;
    std::string format = "text";
    std::optional<std::string> digest;
    std::optional<std::string> branch;
    bool forced = false;
    bool as_json = false;
    bool online = false;
    std::string older_than = "30d";
    std::string file;
    std::string method;
    std::string url;
    Action action;
};

void add_text(CLI::App& app, const char* name, const char* type, std::optional<std::string>& value, const char* help) {
    app.add_option_function<std::string>(
           name, [&value](const std::string& text) { value = text; }, help)
        ->type_name(type);
}

void add_list(CLI::App& app, const char* name, const char* type, std::vector<std::string>& values, const char* help) {
    app.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
}

void add_workspace_option(CLI::App& app, PolicyArguments& policy) {
    add_text(app, "--workspace", "DIR", policy.workspace, "Default: the git checkout around this folder");
}

void add_workspace_options(CLI::App& app, PolicyArguments& policy) {
    add_text(app, "--policy", "FILE", policy.policy_file, "A policy file; none is read unless named");
    add_list(app, "--hide", "PATTERN", policy.options.hide, "Also hide these paths; !PATTERN shows one");
    add_list(app, "--protect", "PATTERN", policy.options.protect, "Also withhold edits to these paths");
    add_workspace_option(app, policy);
}

void add_policy_options(CLI::App& app, PolicyArguments& policy) {
    policy::Options& options = policy.options;
    add_text(app, "--mode", "review|fix", options.mode,
             "review (default) changes nothing; fix returns a checked patch");
    add_workspace_options(app, policy);
    add_list(app, "--allow-tool", "T", options.allow_tool,
             "Also allow this model tool, or a rule such as 'Bash(npm test:*)'");
    add_list(app, "--provider", "NAME", options.provider,
             "Open this model route: anthropic, bedrock, vertex, foundry, openai or gemini");
    add_list(app, "--allow-program", "P", options.allow_program, "Also allow this program, folder or @group");
    add_list(app, "--allow-host", "H", options.allow_host, "Also allow GET and HEAD to this host, or a @bundle");
    add_list(app, "--forward", "PORT", options.forward,
             "Connect this localhost port to a CI service; or PORT=HOST:PORT");
    add_list(app, "--publish", "PORT", options.publish,
             "Reach the agent's server on this localhost port; or HOST_PORT:PORT");
    add_list(app, "--read", "PATH", options.read, "Also show this folder or file, read-only");
    add_list(app, "--scratch", "PATH", options.scratch, "Also show this folder, and drop what is written there");
    add_list(app, "--env", "NAME[=VALUE]", options.env, "Pass this variable to the agent");
    add_text(app, "--setup", "CMD", options.setup,
             "First run this, in its own sandbox, and keep the files that it leaves");
    add_list(app, "--setup-host", "H", options.setup_host, "As --allow-host, for the set-up alone");
    add_list(app, "--setup-key", "FILE", options.setup_key, "Reuse the set-up's result until this file changes");
    add_text(app, "--check", "CMD", options.check, "Apply the patch only if it passes this, in a fresh sandbox");
    add_text(app, "--timeout", "30m", options.timeout, "Stop the run after this long");
    add_text(app, "--memory", "8G", options.memory, "Stop the run if it uses more memory");
    add_text(app, "--budget", "USD", options.budget, "Stop model calls after this much (default 25)");
}

void add_sudo_option(CLI::App& app, CommandLine& line) {
    app.add_flag("--sudo", line.run.sudo, "Build the sandbox as root, through sudo -n");
}

void add_run_options(CLI::App& app, CommandLine& line) {
    add_policy_options(app, line.run.policy);
    add_text(app, "--out", "DIR", line.run.out, "The run folder (default: a new one in ~/.local/state/cordon/runs)");
    app.add_flag("--continue", line.run.carry_on, "Carry on from the latest run here, with its conversation and files");
    add_text(app, "--from", "RUN", line.run.from, "Carry on from this run");
    app.add_flag("--no-apply", line.run.no_apply, "Save the patch without applying it");
    app.add_flag("--trace-files", line.run.trace_files,
                 "Also record the paths that were looked for and exist only outside; slower");
    app.add_flag("--fail-on-deny", line.run.fail_on_deny, "Exit with 123 if anything was refused or withheld");
    add_sudo_option(app, line);
    app.add_flag("--quiet", line.run.quiet, "No progress and no closing summary");
}

void on_choice(CLI::App& app, CommandLine& line, Action action) {
    app.callback([&line, action = std::move(action)] { line.action = action; });
}

void add_run_folder(CLI::App& app, CommandLine& line) {
    add_text(app, "RUN", "", line.run_folder, "A run's folder or id. Default: the latest in this workspace");
}

void describe_run(CLI::App& app, CommandLine& line) {
    add_run_options(app, line);
    app.add_option("COMMAND", line.command, "The command, after --")->type_name("");
    app.footer(
#include "cli/help/run.txt.inc"
    );
    on_choice(app, line, [&line] { return run(line.run, line.command); });
}

void describe_agent(CLI::App& app, CommandLine& line) {
    AgentArguments& own = line.agent;
    const std::string name = app.get_name();
    add_text(app, "PROMPT", "", own.prompt, "Default: standard input. What follows -- goes to the agent");
    add_text(app, "--prompt-file", "F", own.prompt_file, "Read the prompt from a file");
    add_text(app, "--instructions", "F", own.options.instructions, "Add a file to the system prompt");
    add_text(app, "--schema", "F", own.options.schema,
             "Require an answer that fits this JSON Schema, and save it as result.json");
    add_text(app, "--base", "REF", own.options.base,
             "What a review compares against (default: the pull request's base, else your own work)");
    add_text(app, "--model", "M", own.options.model, "The model");
    add_text(app, ("--" + name).c_str(), "PATH", own.options.program, "The agent's program, if it is not on the PATH");
    add_run_options(app, line);
    on_choice(app, line, [&line, name] {
        line.agent.options.passed_on = line.command;
        return run_agent(name, line.run, line.agent);
    });
}

void describe_claude(CLI::App& app, CommandLine& line) {
    describe_agent(app, line);
    add_text(app, "--skills", "DIR", line.agent.options.skills, "A folder of skills, each a folder with a SKILL.md");
    app.add_flag("--trust", line.agent.options.trust,
                 "Load your own and the checkout's settings, CLAUDE.md, commands and skills");
    app.footer(
#include "cli/help/claude.txt.inc"
    );
}

void add_run_with_patch(CLI::App& app, CommandLine& line) {
    add_text(app, "RUN", "", line.run_folder,
             "A run's folder or id. Default: the latest in this workspace that has a patch");
}

void describe_diff(CLI::App& app, CommandLine& line) {
    add_run_with_patch(app, line);
    add_workspace_option(app, line.run.policy);
    on_choice(app, line, [&line] { return diff(line.run_folder, line.run.policy.workspace); });
}

void describe_apply(CLI::App& app, CommandLine& line) {
    add_run_with_patch(app, line);
    add_workspace_options(app, line.run.policy);
    app.add_flag("--force", line.forced, "Also take a patch that was held, failed its check, or was edited by hand");
    add_text(app, "--digest", "D", line.digest, "Take only the patch of the run that printed this digest");
    add_text(app, "--branch", "NAME", line.branch,
             "Make a new branch of the agent's commits, and leave the files alone");
    on_choice(app, line, [&line] {
        return cli::apply(line.run_folder, line.run.policy, {line.forced, line.digest, line.branch});
    });
}

void describe_init(CLI::App& app, CommandLine& line) {
    add_workspace_option(app, line.run.policy);
    on_choice(app, line, [&line] { return init(line.run.policy.workspace); });
}

void describe_undo(CLI::App& app, CommandLine& line) {
    add_run_with_patch(app, line);
    add_workspace_options(app, line.run.policy);
    on_choice(app, line, [&line] { return undo(line.run_folder, line.run.policy); });
}

void describe_runs(CLI::App& app, CommandLine& line) {
    app.require_subcommand(0, 1);
    app.add_flag("--json", line.as_json, "Print a JSON list");
    CLI::App& clean = *app.add_subcommand("clean", "Remove old runs, but keep those with work that is not applied");
    clean.add_option("--older-than", line.older_than, "How old a run must be (default 30d)")->type_name("AGE");
    clean.add_flag("--force", line.forced, "Also remove work that is not applied");
    app.callback([&line, &clean] {
        line.action = [&line, cleans = clean.parsed()] {
            return cleans ? runs_clean(line.older_than, line.forced) : runs(line.as_json);
        };
    });
}

void describe_audit(CLI::App& app, CommandLine& line) {
    app.require_subcommand(1);
    CLI::App& show = *app.add_subcommand("show", "What a run touched, and what it was refused");
    add_run_folder(show, line);
    show.add_option("--format", line.format, "Default: text")->type_name("text|markdown|html|json");
    on_choice(show, line, [&line] { return audit_show(line.run_folder, line.format); });

    CLI::App& verify =
        *app.add_subcommand("verify", "Find any record or file of a run that was edited, added or removed");
    add_run_folder(verify, line);
    add_text(verify, "--digest", "D", line.digest, "The digest that the run printed");
    on_choice(verify, line, [&line] { return audit_verify(line.run_folder, line.digest); });

    CLI::App& learn = *app.add_subcommand("learn", "Print the smallest policy that allows what runs tried");
    learn.add_option("RUN", line.run_folders, "Runs' folders or ids. Default: the latest in this workspace")
        ->type_name("");
    on_choice(learn, line, [&line] { return audit_learn(line.run_folders); });
}

void describe_policy(CLI::App& app, CommandLine& line) {
    app.require_subcommand(1);
    CLI::App& show =
        *app.add_subcommand("show", "All that the agent would see and may do; add -- COMMAND to include one");
    add_policy_options(show, line.run.policy);
    on_choice(show, line, [&line] { return policy_show(line.run.policy, line.command); });

    CLI::App& check = *app.add_subcommand("check", "Check a policy file");
    check.add_option("FILE", line.file, "The policy")->type_name("")->required();
    on_choice(check, line, [&line] { return policy_check(line.file); });

    CLI::App& explain = *app.add_subcommand(
        "explain", "Whether a request or a tool call would be allowed (exit 0) or not (exit 1), and why");
    add_policy_options(explain, line.run.policy);
    explain.add_option("METHOD", line.method, "Such as GET; or a tool, such as Bash")->type_name("")->required();
    explain.add_option("URL", line.url, "The whole address; or the tool's command or path")->type_name("");
    on_choice(explain, line, [&line] { return policy_explain(line.run.policy, line.method, line.url); });
}

void describe_doctor(CLI::App& app, CommandLine& line) {
    add_sudo_option(app, line);
    app.add_flag("--online", line.online, "Also try the model's and GitHub's routes, which costs nothing");
    on_choice(app, line, [&line] { return doctor(line.online); });
}

struct Subcommand {
    const char* name;
    const char* help;
    void (*describe)(CLI::App&, CommandLine&);
    bool takes_command;
};

constexpr std::array<Subcommand, 12> subcommands{{
    {"init", "Write a cordon.json with this project's set-up and check", describe_init, false},
    {"run", "Run any agent or command in the sandbox", describe_run, true},
    {"claude", "Run Claude Code in the sandbox", describe_claude, true},
    {"codex", "Run Codex in the sandbox", describe_agent, true},
    {"gemini", "Run Gemini CLI in the sandbox", describe_agent, true},
    {"diff", "Show a run's patch, and what was withheld or left out", describe_diff, false},
    {"apply", "Check a saved patch again, and apply it", describe_apply, false},
    {"undo", "Take an applied patch back", describe_undo, false},
    {"runs", "List the runs, or remove old ones", describe_runs, false},
    {"audit", "Read, verify or learn from a run's audit", describe_audit, false},
    {"policy", "Show, check or explain a policy", describe_policy, true},
    {"doctor", "Try each thing that cordon needs on this machine", describe_doctor, false},
}};

std::string explain_mistake(const CLI::App& app, const std::vector<std::string>& words, const CLI::ParseError& error) {
    const CLI::App* chosen = &app;
    std::size_t depth = 0;
    for (; !chosen->get_subcommands().empty(); ++depth) chosen = chosen->get_subcommands().front();
    std::vector<std::string_view> choices;
    for (const CLI::App* choice : chosen->get_subcommands({})) choices.emplace_back(choice->get_name());
    if (!choices.empty() && depth < words.size() &&
        (chosen->get_require_subcommand_min() > 0 || !words[depth].starts_with('-')))
        return policy::unknown_word("command", words[depth], choices);

    std::vector<std::string> options;
    for (const CLI::Option* option : chosen->get_options()) {
        for (const std::string& name : option->get_lnames()) options.push_back("--" + name);
    }
    const auto extras = chosen->remaining();
    for (const std::string& word : extras) {
        if (word == "--resume" || word == "-r" || word == "-c")
            return "to go on with a conversation, use --continue, or --from with an id that cordon runs prints";
        if ((word == "-p" || word == "--print" || word == "--prompt") && is_word_in("claude gemini", words.front()))
            return fmt::format("leave out {}: with a prompt, the agent answers and ends", word);
        if (word.starts_with('-'))
            return policy::unknown_word("option", word, std::vector<std::string_view>(options.begin(), options.end()));
    }
    if (!extras.empty() && is_word_in("claude codex gemini", words.front()))
        return "the prompt is one argument, so put it in quotes";
    return fmt::format("{}; see cordon {} --help", error.what(), words.front());
}

using Word = std::vector<std::string>::const_iterator;

// CLI11 would read a word such as "[0-9]" as a list, so it must not see the sandboxed command.
Word end_of_options(const CLI::App& app, Word word, Word end) {
    while (word != end && word->starts_with('-') && *word != "--") {
        const CLI::Option* option = app.get_option_no_throw(*word++);
        if (option != nullptr && option->get_items_expected_max() > 0 && word != end && *word != "--") ++word;
    }
    return word;
}

// Returns false if it printed the help or the version.
bool parse(const std::vector<std::string>& words, CommandLine& line) {
    CLI::App app("cordon runs a coding agent in a sandbox, with no token in its reach, and keeps an audit.", "cordon");
    app.set_version_flag("--version", "cordon " CORDON_VERSION);
    app.require_subcommand(1);
    auto own_words_end = words.end();
    for (const Subcommand& subcommand : subcommands) {
        CLI::App& added = *app.add_subcommand(subcommand.name, subcommand.help);
        // Only the chosen subcommand gets its options, which keeps start-up quick.
        if (words.empty() || words.front() != subcommand.name) continue;
        subcommand.describe(added, line);
        if (words.front() == "run") {
            own_words_end = end_of_options(added, words.begin() + 1, words.end());
        } else if (subcommand.takes_command &&
                   (words.front() != "policy" || (words.size() > 1 && words[1] == "show"))) {
            own_words_end = std::ranges::find(words, "--");
        }
    }
    app.footer(
#include "cli/help/main.txt.inc"
    );
    try {
        std::vector<std::string> reversed(std::make_reverse_iterator(own_words_end), words.rend());
        if (words.empty() || words.front() == "help") throw CLI::CallForHelp();
        app.parse(reversed);
    } catch (const CLI::Success& shown) {
        app.exit(shown);
        return false;
    } catch (const CLI::ParseError& error) {
        fail("{}", explain_mistake(app, words, error));
    }
    if (own_words_end != words.end())
        line.command.assign(own_words_end + (*own_words_end == "--" ? 1 : 0), words.end());
    return true;
}

}  // namespace

int dispatch(const std::vector<std::string>& words, const supervisor::ChannelToCaller* caller) {
    CommandLine line;
    if (!parse(words, line)) return 0;
    if (line.run.sudo && ::geteuid() != 0) return rerun_through_sudo(words);
    line.run.caller = caller;
    line.run.command_line = words;
    const auto environment = Environment::of_process();
    for (const std::string& news : supervisor::clear_abandoned_work(environment)) say(news);
    return line.action();
}

}  // namespace cordon::cli
