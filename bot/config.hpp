#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/state/user.hpp"

namespace cordon::bot {

inline constexpr std::string_view config_path = ".github/cordon-bot.json";

struct CommandSettings {
    bool enabled = true;
    bool automatic = false;
    int daily_limit = 10;  // automatic runs for outside authors
    std::optional<Role> min_role;
    std::string label;  // a label that starts the command, as bot-COMMAND does
    std::string model;
    std::string deep_model = "opus";
    std::string effort;
    std::string timeout;
    std::optional<double> budget_usd;
    std::string instructions;  // this and `policy` are paths on the default branch
    std::string policy;
    std::vector<std::string> close;  // triage: the grounds on which it may close
};

enum class Switch { off, dry_run, on };

struct Config {
    std::string mention = "cordon";
    Role min_role = Role::write;
    std::vector<std::string> labels{"*"};
    std::map<std::string, CommandSettings, std::less<>> commands;  // has every command
    std::string learnings = ".github/cordon-learnings.md";
    bool approve = false;

    bool loop = false;
    int max_rounds = 4;
    std::vector<std::string> reviewers;  // other bots whose comments the loop acts on, in lower case

    bool auto_merge = false;
    std::string merge_method = "squash";
    Switch close_duplicates = Switch::off;

    // The error in the file, if it has one. Nothing may then run, and the other fields serve only to find who asked.
    std::string mistake;

    [[nodiscard]] const CommandSettings& of(std::string_view command) const { return commands.find(command)->second; }
};

// Throws an error that names the faulty line and says how to correct it.
Config parse_config(std::string_view text, std::string_view name = config_path);
// If the file has an error, returns the defaults with `mistake` set, and the file's "mention" if that can be read.
Config parse_config_or_note_mistake(std::string_view text);

}  // namespace cordon::bot
