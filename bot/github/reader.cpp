#include "bot/github/reader.hpp"

#include <cctype>

#include "base/text.hpp"
#include "bot/commands/table.hpp"
#include "bot/lists.hpp"
#include "bot/state/labels.hpp"
#include "policy/rules/wildcards.hpp"

namespace cordon::bot {
namespace {

Listed listed_of(const Json& issue) {
    return {issue["number"].number(), issue["title"].text(), !issue["pull_request"].is_null(),
            issue["state"].text() == "open"};
}

void check_repository_name(const std::string& name) {
    const auto parts = split(name, '/');
    const auto is_odd = [](unsigned char letter) {
        return std::isalnum(letter) == 0 && !contains("/-_.", std::string(1, static_cast<char>(letter)));
    };
    if (parts.size() != 2 || has(parts, "") || any(name, is_odd)) {
        fail("\"{}\" is not a repository; write OWNER/NAME, in GITHUB_REPOSITORY or after --repo", name);
    }
}

}  // namespace

Reader::Reader(const Environment& environment, const std::string& repository, std::optional<Config> config)
    : client_(environment) {
    check_repository_name(repository);
    const Json json = client_.find("/repos/" + repository);
    if (json.is_null()) fail("GitHub shows no repository {} to this token", repository);
    repository_ = {json["full_name"].text(), json["html_url"].text(), json["default_branch"].text(),
                   environment.get_or("CORDON_BOT_LOGIN", actions_login)};
    if (!repository_.bot_login.ends_with("[bot]")) repository_.bot_login += "[bot]";
    config_ =
        config
            ? std::move(*config)
            : parse_config_or_note_mistake(file(std::string(config_path), repository_.default_branch).value_or("{}"));
}

std::string Reader::path(std::string_view rest) const {
    return fmt::format("/repos/{}{}", repository_.name, rest);
}

Role Reader::role_of(const std::string& login) {
    if (const auto known = roles_.find(login); known != roles_.end()) return known->second;
    const Json access = client_.find(path("/collaborators/" + escape_part(login) + "/permission"));
    // role_name is more precise, but for an organisation's custom role only "permission" names a standard one.
    const auto exact = role_named(access["role_name"].text());
    return roles_[login] = exact.value_or(role_named(access["permission"].text()).value_or(Role::none));
}

User Reader::user(const Json& account) {
    const std::string login = account["login"].text();
    if (login.empty()) return {"ghost"};
    if (lower(login) == lower(repository_.bot_login)) return {login, Role::none, User::Kind::us};
    if (has(config_.reviewers, lower(login))) return {login, Role::none, User::Kind::reviewer_bot};
    if (account["type"].text() == "Bot" || login.ends_with("[bot]")) return {login, Role::none, User::Kind::other_bot};
    return {login, role_of(login)};
}

// GraphQL leaves "[bot]" off an app's name.
User Reader::actor(const Json& node) {
    const std::string login = node["login"].text();
    const bool bare_app = node["__typename"].text() == "Bot" && !login.ends_with("[bot]");
    return user(Json::object({{"login", bare_app ? login + "[bot]" : login}}));
}

std::string Reader::viewer() {
    return client_.graphql("query { viewer { login } }")["viewer"]["login"].text();
}

std::optional<Listed> Reader::listed(Id number) {
    const Json issue = number > 0 ? client_.find(path(fmt::format("/issues/{}", number))) : Json();
    // For a transferred issue, GitHub redirects to the new repository, where it has another number.
    if (issue["number"].number() != number || issue.is_null()) return std::nullopt;
    return listed_of(issue);
}

std::vector<Listed> Reader::newest_items(std::size_t count) {
    std::vector<Listed> items;
    const auto enough = [&](const Json&, std::size_t so_far) { return so_far >= count; };
    for (const Json& issue : client_.list(path("/issues?state=all"), "", enough)) items.push_back(listed_of(issue));
    return items;
}

std::vector<Json> Reader::labels_for_model() {
    auto labels = client_.list(path("/labels"));
    std::erase_if(labels, [&](const Json& json) {
        std::string name = lower(json["name"].text());
        const bool allowed = any(
            config_.labels, [&](const std::string& pattern) { return policy::wildcard_matches(lower(pattern), name); });
        return !allowed || name.starts_with(label::command_prefix) || command_for_label(name, config_) != nullptr ||
               name == "do-not-land" || any(label::all, [&](const auto& own) { return own.name == name; });
    });
    return labels;
}

std::optional<std::string> Reader::file(const std::string& file_path, const std::string& ref) {
    // The ref is given in full, because a tag with the same name would otherwise win over the branch.
    return client_.find_raw(path("/contents/" + escape_path(file_path) + "?ref=" + escape_part("refs/heads/" + ref)));
}

std::string Reader::configured_file(const std::string& file_path) {
    auto text = file(file_path, repository_.default_branch);
    if (!text) fail("{} names {}, which is not on the branch {}", config_path, file_path, repository_.default_branch);
    return *text;
}

std::string Reader::branch_head(const std::string& branch) {
    return client_.get(path("/git/ref/heads/" + escape_path(branch)))["object"]["sha"].text();
}

Diff diff_of(const std::vector<Json>& files) {
    Diff diff;
    for (const Json& file : files) {
        diff.push_back(
            {file["filename"].text(), file["previous_filename"].text(), file["status"].text(), file["patch"].text()});
    }
    return diff;
}

Diff Reader::diff(const Item& pull) {
    constexpr std::size_t most_listed = 3000;
    const std::string subject = path(fmt::format("/pulls/{}", pull.number));
    Diff diff = diff_of(client_.list(subject + "/files"));
    if (diff.size() >= most_listed)
        fail("GitHub lists only {} files of #{}, so it cannot be read whole", most_listed, pull.number);
    // GitHub always lists the files of the present head, which may not be the one that passed the gate.
    if (client_.get(subject)["head"]["sha"].text() != pull.head())
        fail("#{} was pushed to just now; ask again", pull.number);
    return diff;
}

Json Reader::compare(const std::string& base, const std::string& head) {
    return client_.find(path("/compare/" + escape_path(base) + "..." + escape_path(head)));
}

}  // namespace cordon::bot
