#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "bot/state/user.hpp"

namespace cordon::bot {

inline constexpr std::string_view config_path = ".github/cordon-bot.json";

inline constexpr std::array<std::string_view, 5> effort_levels{"low", "medium", "high", "xhigh", "max"};

struct CommandSettings {
    bool enabled = true;
    bool automatic = false;
    int daily_limit = 10;  // runs for outside authors
    std::optional<Role> min_role;
    std::string label;  // a label that starts the command, as bot-COMMAND does
    std::string model;
    std::string deep_model = "opus";
    std::string effort;
    std::string timeout;
    std::optional<double> budget_usd;
    std::string instructions;  // this and `policy` are paths on the default branch
    std::string policy;
    std::vector<std::string> close;  // triage and investigate: the grounds on which it may close
    bool pull_requests = false;      // triage: it also runs unasked on these
    bool then_fix = false;           // investigate
    int retries = 2;                 // fix: how often a failed check goes back to the model
    bool pins = true;                // rebase
    std::string run;                 // screenshots
};

struct Staleness {
    int days = 30;
    int ai_days = 90;
    int close_days = 14;
};

enum class Switch { off, dry_run, on };

struct Config {
    std::string mention = "cordon";
    Role min_role = Role::write;
    std::vector<std::string> labels{"*"};
    std::map<std::string, CommandSettings, std::less<>> commands;  // has every command
    std::string learnings = ".github/cordon-learnings.md";
    bool approve = false;
    Json phases = Json::object({});  // "setup" and "check", as a policy has them
    std::string skills;              // a repository's name
    std::vector<std::string> former_logins{std::string(actions_login)};

    // Whose pull requests can be merge-ready: those with this role, and these logins in lower case.
    std::optional<Role> ready_role = Role::none;
    std::vector<std::string> ready_authors;

    bool loop = false;
    int max_rounds = 4;
    std::vector<std::string> reviewers;  // other bots whose comments the loop acts on, in lower case
    std::vector<std::string> requested_reviewers;

    bool auto_merge = false;
    std::string merge_method = "squash";
    Switch close_duplicates = Switch::off;
    std::optional<Staleness> stale;

    // The error in the file, if it has one. Nothing may then run, and the other fields serve only to find who asked.
    std::string mistake;

    [[nodiscard]] const CommandSettings& of(std::string_view command) const { return commands.find(command)->second; }
};

// The one spelling of an app's login: in lower case, and with "[bot]".
std::string app_login(std::string_view name);

// Throws an error that names the faulty line and says how to correct it.
Config parse_config(std::string_view text, std::string_view name = config_path);
// If the file has an error, returns the defaults with `mistake` set, and the file's "mention" if that can be read.
Config parse_config_or_note_mistake(std::string_view text);

}  // namespace cordon::bot
