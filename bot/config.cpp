#include "bot/config.hpp"

#include <array>
#include <cctype>

#include "base/error.hpp"
#include "base/text.hpp"
#include "bot/commands/table.hpp"
#include "bot/lists.hpp"
#include "bot/state/labels.hpp"
#include "bot/text/settings_json.hpp"
#include "policy/config/jsonc.hpp"
#include "policy/config/values.hpp"

namespace cordon::bot {
namespace {

using policy::Setting;
using WordList = std::vector<std::string_view>;

Role role_in(const Setting& setting) {
    return *role_named(setting.one_of(std::span(role_names).subspan(1)));
}

std::string path_in(const Setting& setting) {
    std::string_view path = setting.text();
    if (path.starts_with("./")) path.remove_prefix(2);
    const auto parts = split(path, '/');
    if (has(parts, "") || has(parts, "..") || contains(path, "\\")) {
        setting.reject("give a path from the top of the repository, such as \".github/review.md\"");
    }
    return std::string(path);
}

std::string_view without_at(std::string_view name) {
    name = trim(name);
    return name.substr(name.starts_with('@') ? 1 : 0);
}

std::vector<std::string> apps_in(const Setting& setting) {
    std::vector<std::string> logins;
    for (const std::string& name : setting.texts()) logins.push_back(app_login(without_at(name)));
    return logins;
}

std::string name_in(const Setting& setting) {
    const std::string_view name = without_at(setting.text());
    if (name.empty() || any(name, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '-'; })) {
        setting.reject("a name has only letters, digits and hyphens, such as \"cordon\"");
    }
    return std::string(name);
}

// `true` and `false` are short for {"enabled": ...}. An object without "enabled" counts as turned on.
bool is_turned_on(const Setting& setting) {
    if (setting.is(Setting::Kind::boolean)) return setting.boolean();
    const Setting* enabled = setting.find("enabled");
    return enabled == nullptr || enabled->boolean();
}

std::span<const Setting> members_of_switch(const Setting& setting, const WordList& keys) {
    if (setting.is(Setting::Kind::boolean)) return {};
    setting.allow_keys(keys);
    return setting.members();
}

WordList keys_of(const CommandSpec& command) {
    WordList keys{"enabled", "min_role", "label"};
    if (command.mode != Mode::none) append(keys, {"timeout", "policy"});
    if (command.uses_model()) append(keys, {"model", "deep_model", "effort", "budget_usd", "instructions"});
    if (!command.own_settings.empty()) append(keys, split(command.own_settings, ' '));
    return keys;
}

void read_command(const Setting& setting, Config& config) {
    CommandSettings& settings = config.commands.at(setting.key());
    settings.enabled = is_turned_on(setting);
    for (const Setting& value : members_of_switch(setting, keys_of(command_named(setting.key())))) {
        const std::string& key = value.key();
        if (key == "auto") settings.automatic = value.boolean();
        if (key == "daily_limit") settings.daily_limit = static_cast<int>(value.integer(0, 1000));
        if (key == "min_role") settings.min_role = role_in(value);
        if (key == "label") settings.label = trim(value.text());
        if (key == "model") settings.model = value.text();
        if (key == "deep_model") settings.deep_model = value.text();
        if (key == "effort") settings.effort = value.one_of(effort_levels);
        if (key == "timeout") settings.timeout = value.text();
        if (key == "pull_requests") settings.pull_requests = value.boolean();
        if (key == "then_fix") settings.then_fix = value.boolean();
        if (key == "retries") settings.retries = static_cast<int>(value.integer(0, 10));
        if (key == "pins") settings.pins = value.boolean();
        if (key == "run") settings.run = value.read_with(policy::parse_command);
        if (key == "budget_usd") settings.budget_usd = value.number();
        if (key == "budget_usd" && value.number() <= 0) value.reject("a budget must be above 0");
        if (key == "instructions") settings.instructions = path_in(value);
        if (key == "policy") settings.policy = path_in(value);
        if (key == "file") config.learnings = path_in(value);
        const auto is_taken = [&](const label::Described& own) {
            return own.name == lower(settings.label) && (config.stale || !own.is_for_stale);
        };
        if (key == "label" && any(label::all, is_taken)) {
            value.reject("the bot sets that label itself; choose another");
        }
        if (key != "close") continue;
        for (const Setting& grounds : value.items()) {
            settings.close.push_back(grounds.one_of(WordList{"fixed", "duplicate", "spam", "superseded"}));
        }
    }
    if (setting.key() == "screenshots" && settings.enabled && settings.run.empty())
        setting.reject(R"(give the command that takes the pictures, as in {"run": "node screenshots.mjs"})");
}

void read_commands(const Setting& commands, Config& config) {
    WordList names;
    for (const CommandSpec& command : all_commands()) {
        if (!command.internal) names.push_back(command.name);
    }
    commands.allow_keys(names);
    for (const Setting& command : commands.members()) read_command(command, config);
}

void read_loop(const Setting& loop, Config& config) {
    config.loop = is_turned_on(loop);
    for (const Setting& value : members_of_switch(loop, {"enabled", "max_rounds", "reviewers", "request"})) {
        if (value.key() == "max_rounds") config.max_rounds = static_cast<int>(value.integer(1, 20));
        if (value.key() == "request") config.requested_reviewers = apps_in(value);
        if (value.key() == "request" || value.key() == "reviewers") append(config.reviewers, apps_in(value));
    }
}

void read_stale(const Setting& stale, Config& config) {
    Staleness periods;
    for (const Setting& value : members_of_switch(stale, {"enabled", "days", "ai_days", "close_days"})) {
        if (value.key() == "enabled") continue;
        int& days = value.key() == "days"      ? periods.days
                    : value.key() == "ai_days" ? periods.ai_days
                                               : periods.close_days;
        days = static_cast<int>(value.integer(1, 3650));
    }
    if (is_turned_on(stale)) config.stale = periods;
}

void read_merge_ready(const Setting& setting, Config& config) {
    setting.allow_keys({"min_role", "authors"});
    if (const Setting* authors = setting.find("authors")) {
        config.ready_role.reset();
        for (const std::string& login : authors->texts()) config.ready_authors.push_back(lower(without_at(login)));
    }
    if (const Setting* role = setting.find("min_role")) config.ready_role = role_in(*role);
}

// cordon reads these again, and all of them. The common mistakes are caught here, where their line is known.
void read_phase(const Setting& phase, Config& config) {
    if (phase.key() == "setup" && phase.is(Setting::Kind::object)) {
        phase.allow_keys({"run", "network", "key", "secrets_after_patch"});
        if (phase.find("run") == nullptr) phase.reject(R"(a set-up needs "run", its command)");
        phase.find("run")->read_with(policy::parse_command);
        if (const Setting* key = phase.find("key")) std::ignore = key->texts();
        const Setting* network = phase.find("network");
        for (const Setting& rule : network != nullptr ? network->items() : std::vector<Setting>()) {
            if (rule.is(Setting::Kind::text) && rule.text().starts_with('@') && rule.text() != "@public")
                rule.read_with(policy::parse_hosts);
        }
    } else {
        phase.read_with(policy::parse_command);
    }
    config.phases = config.phases.with(phase.key(), json_of(phase));
}

void read_auto_merge(const Setting& auto_merge, Config& config) {
    config.auto_merge = is_turned_on(auto_merge);
    for (const Setting& value : members_of_switch(auto_merge, {"enabled", "method"})) {
        if (value.key() == "method") config.merge_method = value.one_of(WordList{"squash", "merge", "rebase"});
    }
}

Switch switch_in(const Setting& setting) {
    const std::string& word = setting.one_of(WordList{"off", "dry-run", "on"});
    return word == "on" ? Switch::on : word == "off" ? Switch::off : Switch::dry_run;
}

}  // namespace

std::string app_login(std::string_view name) {
    const std::string login = lower(name) + (lower(name).ends_with("[bot]") ? "" : "[bot]");
    return login == "copilot[bot]" ? std::string(copilot_login) : login;
}

Config parse_config(std::string_view text, std::string_view name) {
    Config config;
    for (const CommandSpec& command : all_commands()) {
        config.commands[std::string(command.name)] = {.enabled = !command.opt_in, .automatic = command.opt_in};
    }
    config.commands.at("triage").model = "sonnet";

    const Setting file = Setting::parse(text, name);
    file.allow_keys({"mention", "min_role", "labels", "commands", "approve", "loop", "auto_merge", "close_duplicates",
                     "setup", "check", "skills", "former_logins", "merge_ready", "stale"});
    if (const Setting* stale = file.find("stale")) read_stale(*stale, config);
    for (const Setting& value : file.members()) {
        const std::string& key = value.key();
        if (key == "mention") config.mention = name_in(value);
        if (key == "min_role") config.min_role = role_in(value);
        if (key == "labels") config.labels = value.texts();
        if (key == "commands") read_commands(value, config);
        if (key == "approve") config.approve = value.boolean();
        if (key == "loop") read_loop(value, config);
        if (key == "auto_merge") read_auto_merge(value, config);
        if (key == "close_duplicates") config.close_duplicates = switch_in(value);
        if (key == "setup" || key == "check") read_phase(value, config);
        if (key == "skills") config.skills = value.read_with(policy::parse_repository);
        if (key == "former_logins") config.former_logins = apps_in(value);
        if (key == "merge_ready") read_merge_ready(value, config);
    }
    if (config.loop && !(config.of("fix").enabled && config.of("review").enabled)) {
        file.find("loop")->reject("the loop needs the commands fix and review, and one of them is turned off");
    }
    return config;
}

Config parse_config_or_note_mistake(std::string_view text) {
    Config config = parse_config("{}");
    try {
        const Setting file = Setting::parse(text, config_path);
        if (const Setting* mention = file.find("mention")) config.mention = name_in(*mention);
        return parse_config(text);
    } catch (const Error& error) {
        config.mistake = error.what();
        return config;
    }
}

}  // namespace cordon::bot
