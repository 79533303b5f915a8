#pragma once

#include <span>
#include <string>
#include <string_view>

#include "bot/commands/job.hpp"

namespace cordon::bot {

enum class Mode { none, review, fix };  // none: nothing runs in the sandbox

enum class Target { any_item, pull, finding, item_or_nothing, repository };

// The facts that a command needs, beside its item.
enum class Needs { nothing, diff, catalogue, patch, bundle, pictures, cache, due_items };

// Describes a command. Its only code is `decide`, a pure function that turns the model's result into effects.
struct CommandSpec {
    std::string_view name;
    std::string_view alias;    // other names, separated by spaces
    std::string_view summary;  // for `help`
    Mode mode = Mode::none;
    Target target = Target::any_item;
    Needs needs = Needs::nothing;
    std::string_view prompt;
    std::string_view schema;
    Effects (*decide)(const Job& job, const Json& result, const Facts& facts) = nullptr;
    std::string_view effects;  // the names of the effects that it may have, separated by spaces
    std::string_view labels;   // those that it may set; "*" means the model's choice, "bot-" any command's
    bool opt_in = false;
    bool for_collaborators = false;  // the general min_role cannot open it to people without write access
    bool about_one_commit = false;   // void if the pull request is closed or its head moves
    bool internal = false;           // people cannot ask for it by name
    bool is_step = false;            // next_step chooses it; it runs at once, even under needs-security-review
    bool is_confidential = false;    // its model's words stay out of the log and of comments
    bool has_label = true;           // `init` offers a label that starts it
    bool needs_same_head = false;    // refused if the item changed after the request, like one that runs code
    bool withdraws_ready = false;    // merge-ready is taken off while it runs
    bool reads_context = false;      // its briefing has the linked issues, the commits and failed jobs' logs
    bool is_long = false;            // a status comment says that it is under way
    bool jumps_queue = false;        // its run may overlap another on the same item, so it starts nothing further
    bool needs_plain_form = false;   // it changes something, so a mention must leave no doubt that it is an order
    bool overrules = false;          // it sets findings aside, so it is no order in a comment that asks something
    bool takes_no_text = false;      // after a mention, only courtesy and `objects` may follow it
    std::string_view objects;        // the words that show an order when they follow its name, as in "fix the ..."
    bool limit_spans_kinds = false;  // its daily limit counts issues and pull requests together
    std::string_view missing_text;   // what to tell someone who gives no text, if it needs one
    std::string_view in_finding;     // the command that replaces it in the thread of a finding
    std::string_view own_settings;   // its extra configuration keys, separated by spaces
    std::string_view settings_of;    // another command whose settings it shares

    [[nodiscard]] std::string_view settings_name() const { return settings_of.empty() ? name : settings_of; }
    [[nodiscard]] bool uses_model() const { return !prompt.empty(); }
    [[nodiscard]] bool runs_code() const { return mode == Mode::fix; }
};

std::span<const CommandSpec> all_commands();
const CommandSpec& command_named(std::string_view name);
// Returns the command with the name or alias that a person typed, or null.
const CommandSpec* command_called(std::string_view word);
// The command that a label starts, or null.
const CommandSpec* command_for_label(std::string_view label, const Config& config);
std::string_view name_of(Mode mode);

// The command's effects. Throws if the result breaks its schema, or if an effect is not one that it may have.
Effects effects_of(const Job& job, const Json& result, const Facts& facts);
void check_effects(const Job& job, const Effects& effects, const Facts& facts);

}  // namespace cordon::bot
