#include "bot/commands/table.hpp"

#include <array>

#include "base/error.hpp"
#include "base/json_schema.hpp"
#include "base/text.hpp"
#include "bot/commands/decide.hpp"
#include "bot/lists.hpp"
#include "bot/state/labels.hpp"

namespace cordon::bot {
namespace {

constexpr auto command_table = std::to_array<CommandSpec>({
    {
        .name = "review",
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
        .effects = "review comment resolve",
        .labels = "merge-ready needs-human-review",
        .about_one_commit = true,
        .withdraws_ready = true,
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
        .own_settings = "auto daily_limit close",
    },
    {
        .name = "ask",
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
        .mode = Mode::review,
        .needs = Needs::catalogue,
        .prompt =
#include "bot/prompts/issue.md.inc"
            ,
        .schema =
#include "bot/schemas/issue.json.inc"
            , .decide = decide_issue, .effects = "comment open-issue",
    },
    {
        .name = "investigate",
        .mode = Mode::fix,
        .needs = Needs::catalogue,
        .prompt =
#include "bot/prompts/investigate.md.inc"
            ,
        .schema =
#include "bot/schemas/investigate.json.inc"
            ,
        .decide = decide_investigate,
        .effects = "comment",
        .labels = "* reproduced not-reproduced",
        .for_collaborators = true,
    },
    {
        .name = "fix",
        .alias = "pr",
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
        .effects = "comment commit open-pull stop-auto-merge",
        .labels = "merge-ready needs-human-review ai-loop-paused",
        .for_collaborators = true,
        .about_one_commit = true,
        .reads_check_logs = true,
    },
    {
        .name = "rebase",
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
        .effects = "push retarget comment stop-auto-merge",
        .labels = "merge-ready",
        .opt_in = true,
        .for_collaborators = true,
        .about_one_commit = true,
        .own_settings = "auto",
    },
    {
        .name = "resolved",
        .target = Target::finding,
        .decide = decide_resolved,
        .effects = "comment resolve approve stop-auto-merge",
        .labels = "merge-ready",
        .for_collaborators = true,
    },
    {
        .name = "dismiss",
        .target = Target::finding,
        .decide = decide_dismiss,
        .effects = "comment resolve approve stop-auto-merge learn",
        .labels = "merge-ready",
        .for_collaborators = true,
    },
    {
        .name = "approved",
        .target = Target::pull,
        .decide = decide_approved,
        .effects = "comment resolve approve stop-auto-merge",
        .labels = "merge-ready",
        .for_collaborators = true,
        .about_one_commit = true,
        .needs_same_head = true,
    },
    {
        .name = "learn",
        .decide = decide_learn,
        .effects = "comment learn",
        .opt_in = true,
        .for_collaborators = true,
        .missing_text = "write the rule after the command",
        .own_settings = "file",
    },
    {
        .name = "advance",  // a step of next_step that needs no model
        .decide = decide_advance,
        .effects = "comment close merge stop-auto-merge",
        .labels = "merge-ready needs-human-review ai-loop-paused",
        .internal = true,
        .is_step = true,
    },
    {
        .name = "sweep",
        .target = Target::repository,
        .needs = Needs::due_items,
        .decide = decide_sweep,
        .effects = "wake",
        .internal = true,
    },
});

bool may_set(const CommandSpec& command, const std::string& label, const Facts& facts) {
    const auto allowed = split(command.labels, ' ');
    return (has(allowed, "*") && has(facts.labels, label)) || (!label.empty() && label != "*" && has(allowed, label));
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
        return !command.internal && !word.empty() && (command.name == word || command.alias == word);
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

void check_effects(const CommandSpec& command, const Effects& effects, const Facts& facts) {
    for (const Effect& effect : effects) {
        const auto* set = std::get_if<SetLabel>(&effect.action);
        if (set != nullptr ? !may_set(command, set->label, facts) : !has(split(command.effects, ' '), effect.name())) {
            fail("{} may not have the effect {}", command.name, describe(effect).dump());
        }
        const bool in_stack =
            any(facts.layers, [&](const RebasedLayer& layer) { return layer.number == effect.number; });
        if (effect.number != 0 && !in_stack && !has(facts.due, effect.number)) {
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
    check_effects(command, effects, facts);
    return effects;
}

}  // namespace cordon::bot
