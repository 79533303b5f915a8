#include "bot/commands/table.hpp"

#include <array>

#include "base/error.hpp"
#include "base/json_schema.hpp"
#include "base/text.hpp"
#include "bot/commands/account.hpp"
#include "bot/commands/decide.hpp"
#include "bot/lists.hpp"
#include "bot/state/labels.hpp"

namespace cordon::bot {
namespace {

constexpr auto command_table = std::to_array<CommandSpec>({
    {
        .name = "review",
        .alias = "re-review rereview ptal",
        .summary = "Reviews the pull request. In the thread of a finding, it checks that finding again.",
        .mode = Mode::review,
        .target = Target::pull,
        .needs = Needs::diff,
        .prompt =
#include "bot/prompts/review.md.inc"
            ,
        .schema =
#include "bot/schemas/review.json.inc"
            ,
        .decide = decide_review,
        .effects = "review amend comment resolve",
        .labels = "merge-ready needs-human-review",
        .about_one_commit = true,
        .withdraws_ready = true,
        .reads_context = true,
        .is_long = true,
        .in_finding = "recheck",
        .own_settings = "auto daily_limit",
    },
    {
        .name = "recheck",  // `review`, in the thread of a finding
        .mode = Mode::review,
        .target = Target::finding,
        .prompt =
#include "bot/prompts/recheck.md.inc"
            ,
        .schema =
#include "bot/schemas/recheck.json.inc"
            ,
        .decide = decide_recheck,
        .effects = "comment resolve approve stop-auto-merge",
        .labels = "merge-ready",
        .for_collaborators = true,
        .about_one_commit = true,
        .internal = true,
        .settings_of = "review",
    },
    {
        .name = "triage",
        .summary = "Labels the item, and looks for its cause and for duplicates.",
        .mode = Mode::review,
        .needs = Needs::catalogue,
        .prompt =
#include "bot/prompts/triage.md.inc"
            ,
        .schema =
#include "bot/schemas/triage.json.inc"
            ,
        .decide = decide_triage,
        .effects = "comment close",
        .labels = "* ready-for-pr possible-duplicate",
        .own_settings = "auto daily_limit close pull_requests",
    },
    {
        .name = "ask",
        .summary = "Answers a question. So does any mention without a command.",
        .mode = Mode::review,
        .prompt =
#include "bot/prompts/ask.md.inc"
            ,
        .schema =
#include "bot/schemas/answer.json.inc"
            , .decide = decide_answer, .effects = "comment", .has_label = false,
    },
    {
        .name = "explain",
        .summary = "Explains the change, or the code that you name.",
        .mode = Mode::review,
        .prompt =
#include "bot/prompts/explain.md.inc"
            ,
        .schema =
#include "bot/schemas/answer.json.inc"
            , .decide = decide_answer, .effects = "comment",
    },
    {
        .name = "scan",
        .summary = "Screens the item for an attack.",
        .mode = Mode::review,
        .prompt =
#include "bot/prompts/scan.md.inc"
            ,
        .schema =
#include "bot/schemas/scan.json.inc"
            ,
        .decide = decide_scan,
        .effects = "react",
        .labels = "needs-security-review",
        .opt_in = true,
        .is_confidential = true,
        .limit_spans_kinds = true,
        .own_settings = "auto daily_limit",
    },
    {
        .name = "repro",
        .summary = "Drafts a test that shows the problem.",
        .mode = Mode::review,
        .prompt =
#include "bot/prompts/repro.md.inc"
            ,
        .schema =
#include "bot/schemas/repro.json.inc"
            , .decide = decide_repro, .effects = "comment",
    },
    {
        .name = "issue",
        .summary = "Opens a follow-up issue.",
        .mode = Mode::review,
        .needs = Needs::catalogue,
        .prompt =
#include "bot/prompts/issue.md.inc"
            ,
        .schema =
#include "bot/schemas/issue.json.inc"
            , .decide = decide_issue, .effects = "comment open-issue", .needs_plain_form = true,
    },
    {
        .name = "investigate",
        .summary = "Runs the code to reproduce the problem.",
        .mode = Mode::fix,
        .needs = Needs::catalogue,
        .prompt =
#include "bot/prompts/investigate.md.inc"
            ,
        .schema =
#include "bot/schemas/investigate.json.inc"
            ,
        .decide = decide_investigate,
        .effects = "comment close",
        .labels = "* reproduced not-reproduced",
        .for_collaborators = true,
        .is_long = true,
        .needs_plain_form = true,
        .objects = "the this that these it why whether if how what",
        .own_settings = "close then_fix",
    },
    {
        .name = "fix",
        .alias = "pr",
        .summary = "Opens a pull request, or adds a commit to this one.",
        .mode = Mode::fix,
        .target = Target::item_or_nothing,
        .needs = Needs::patch,
        .prompt =
#include "bot/prompts/fix.md.inc"
            ,
        .schema =
#include "bot/schemas/fix.json.inc"
            ,
        .decide = decide_fix,
        .effects = "comment commit open-pull draft stop-auto-merge",
        .labels = "merge-ready needs-human-review ai-loop-paused",
        .for_collaborators = true,
        .about_one_commit = true,
        .reads_context = true,
        .is_long = true,
        .needs_plain_form = true,
        .objects = "the this that these those it them all both every any a an my our your ci",
        .own_settings = "retries",
    },
    {
        .name = "rebase",
        .summary = "Rebases the pull request, and any that are stacked with it.",
        .mode = Mode::fix,
        .target = Target::pull,
        .needs = Needs::bundle,
        .prompt =
#include "bot/prompts/rebase.md.inc"
            ,
        .schema =
#include "bot/schemas/rebase.json.inc"
            ,
        .decide = decide_rebase,
        .effects = "push retarget comment amend stop-auto-merge",
        .labels = "merge-ready",
        .opt_in = true,
        .for_collaborators = true,
        .about_one_commit = true,
        .is_long = true,
        .needs_plain_form = true,
        .objects = "the this it on onto",
        .own_settings = "auto pins",
    },
    {
        .name = "screenshots",
        .summary = "Takes pictures of the change.",
        .mode = Mode::fix,
        .target = Target::pull,
        .needs = Needs::pictures,
        .decide = decide_screenshots,
        .effects = "comment amend commit",
        .opt_in = true,
        .for_collaborators = true,
        .about_one_commit = true,
        .is_long = true,
        .needs_plain_form = true,
        .own_settings = "auto run",
    },
    {
        .name = "resolved",
        .summary = "Closes a finding, as a reply in its thread.",
        .target = Target::finding,
        .decide = decide_resolved,
        .effects = "comment resolve approve stop-auto-merge",
        .labels = "merge-ready",
        .for_collaborators = true,
        .needs_plain_form = true,
        .overrules = true,
    },
    {
        .name = "dismiss",
        .summary = "Closes a finding for good, as a reply in its thread.",
        .target = Target::finding,
        .decide = decide_dismiss,
        .effects = "comment resolve approve stop-auto-merge learn",
        .labels = "merge-ready",
        .for_collaborators = true,
        .needs_plain_form = true,
        .overrules = true,
        .objects = "the this that it because",
    },
    {
        .name = "approved",
        .summary = "Overrides all open findings.",
        .target = Target::pull,
        .decide = decide_approved,
        .effects = "comment resolve approve stop-auto-merge",
        .labels = "merge-ready",
        .for_collaborators = true,
        .about_one_commit = true,
        .needs_same_head = true,
        .needs_plain_form = true,
        .overrules = true,
    },
    {
        .name = "learn",
        .summary = "Adds a rule that later reviews read.",
        .decide = decide_learn,
        .effects = "comment learn",
        .opt_in = true,
        .for_collaborators = true,
        .needs_plain_form = true,
        .objects = "that",
        .missing_text = "write the rule after the command",
        .own_settings = "file",
    },
    {
        .name = "cancel",
        .alias = "stop",
        .summary = "Stops the work that is under way or waiting here.",
        .decide = decide_cancel,
        .effects = "cancel-runs comment amend",
        .labels = "ai-loop-paused bot-",
        .for_collaborators = true,
        .jumps_queue = true,
        .needs_plain_form = true,
        .takes_no_text = true,
        .objects = "the this that it run review fix job work",
    },
    {
        .name = "help",
        .summary = "Shows this list.",
        .decide = decide_help,
        .effects = "comment",
    },
    {
        .name = "clarify",  // answers words that may have been an order
        .decide = decide_clarify,
        .effects = "comment",
        .internal = true,
        .settings_of = "help",
    },
    {
        .name = "abort",  // follows the removal of the label that a run serves
        .decide = decide_abort,
        .effects = "cancel-runs",
        .internal = true,
        .jumps_queue = true,
        .settings_of = "cancel",
    },
    {
        .name = "requeue",  // follows a comment that passed the queue by opening like `cancel`
        .decide = decide_requeue,
        .effects = "wake",
        .internal = true,
        .jumps_queue = true,
    },
    {
        .name = "advance",  // a step of next_step that needs no model
        .decide = decide_advance,
        .effects = "comment close merge request-review stop-auto-merge",
        .labels = "merge-ready needs-human-review ai-loop-paused ai-assisted stale",
        .internal = true,
        .is_step = true,
    },
    {
        .name = "sweep",
        .target = Target::repository,
        .needs = Needs::due_items,
        .decide = decide_sweep,
        .effects = "wake delete-branch",
        .internal = true,
    },
    {
        .name = "prepare",  // fills the cache with the default branch's set-up
        .mode = Mode::fix,
        .target = Target::repository,
        .needs = Needs::cache,
        .decide = decide_nothing,
        .internal = true,
        .settings_of = "fix",
    },
});

bool may_set(const Job& job, const SetLabel& set, const Facts& facts) {
    const auto allowed = split(job.request.command->labels, ' ');
    if (command_for_label(set.label, job.config) != nullptr) return !set.on && has(allowed, label::command_prefix);
    return (has(allowed, "*") && has(facts.labels, set.label)) ||
           (!set.label.empty() && set.label != "*" && has(allowed, set.label));
}

bool may_touch(const Job& job, Id number, const Facts& facts) {
    return number == 0 || has(facts.due, number) || (job.proposal() != nullptr && job.proposal()->number == number) ||
           any(facts.layers, [&](const RebasedLayer& layer) { return layer.number == number; });
}

}  // namespace

std::span<const CommandSpec> all_commands() {
    return command_table;
}

const CommandSpec& command_named(std::string_view name) {
    const CommandSpec* found = last(command_table, [&](const CommandSpec& command) { return command.name == name; });
    if (found == nullptr) fail("there is no command {}", printable(name));
    return *found;
}

const CommandSpec* command_called(std::string_view word) {
    return last(command_table, [&](const CommandSpec& command) {
        return !command.internal && !word.empty() && (command.name == word || is_word_in(command.alias, word));
    });
}

const CommandSpec* command_for_label(std::string_view label, const Config& config) {
    const std::string name = lower(label);
    for (const auto& [command, settings] : config.commands) {
        if (!name.empty() && lower(settings.label) == name) return command_called(command);
    }
    return name.starts_with(label::command_prefix) ? command_called(name.substr(label::command_prefix.size()))
                                                   : nullptr;
}

std::string_view name_of(Mode mode) {
    return mode == Mode::fix ? "fix" : mode == Mode::review ? "review" : "none";
}

void check_effects(const Job& job, const Effects& effects, const Facts& facts) {
    const CommandSpec& command = *job.request.command;
    for (const Effect& effect : effects) {
        const auto* set = std::get_if<SetLabel>(&effect.action);
        if (set != nullptr ? !may_set(job, *set, facts) : !has(split(command.effects, ' '), effect.name())) {
            fail("{} may not have the effect {}", command.name, describe(effect).dump());
        }
        if (!may_touch(job, effect.number, facts)) {
            fail("{} may not touch #{}", command.name, effect.number);
        }
    }
}

Effects effects_of(const Job& job, const Json& result, const Facts& facts) {
    const CommandSpec& command = *job.request.command;
    if (!command.schema.empty()) {
        if (const auto fault = first_misfit(result, Json::parse(command.schema, "a schema"))) {
            fail("the result does not fit the schema of {}: {}", command.name, printable(fault->substr(0, 300)));
        }
    }
    Effects effects = command.decide(job, result, facts);
    check_effects(job, effects, facts);
    if (command.uses_model()) sign(effects, footer(job, facts.report));
    return effects;
}

}  // namespace cordon::bot
