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

// GraphQL leaves "[bot]" off an app's name, and so does REST for Copilot.
bool is_app(const Json& account) {
    return account["type"].view() == "Bot" || account["__typename"].view() == "Bot" ||
           account["login"].view().ends_with("[bot]");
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

Reader::Reader(const Environment& environment, const std::string& repository, Id number, std::optional<Config> config)
    : client_(environment), repository_{repository}, roles_(client_, repository) {
    check_repository_name(repository);
    const Json reply = query(number, true);
    const Json json = reply["repository"];
    if (json.is_null()) fail("GitHub shows no repository {} to this token", repository);
    const Json branch = json["defaultBranchRef"];
    repository_ = {json["nameWithOwner"].text(), json["url"].text(), branch["name"].text(),
                   environment.get_or("CORDON_BOT_LOGIN", actions_login), branch["target"]["oid"].text()};
    if (!repository_.bot_login.ends_with("[bot]")) repository_.bot_login += "[bot]";
    viewer_ = reply["viewer"]["login"].text();
    prefetched_ = json["item"];
    roles_.begin_with(json["collaborators"], json["isInOrganization"].is_true());
    if (config) {
        config_ = std::move(*config);
        return;
    }
    read_config(branch["target"]["file"]);
    // The workflow starts a runner only for comments with the name in this variable.
    const std::string filter = environment.get_or("CORDON_BOT_MENTION", config_.mention);
    if (config_.mistake.empty() && lower(filter) != lower(config_.mention)) {
        config_.mistake = fmt::format(
            "\"mention\" is {0}, but the workflow listens for {1}; run: gh variable set CORDON_BOT_MENTION --body {0}",
            config_.mention, filter);
    }
}

Json Reader::query(Id number, bool with_repository, Json cursors) {
    constexpr std::string_view document =
#include "bot/github/item.graphql.inc"
        ;
    const Json name = owner_and_name(repository_.name);
    const Json variables = cursors.with("owner", name["owner"])
                               .with("name", name["name"])
                               .with("settings", config_path)
                               .with("withRepository", with_repository)
                               .with("number", number)
                               .with("withItem", number != 0);
    return client_.graphql(document, variables,
                           {"collaborators", "headRef", "closingIssuesReferences", "closedByPullRequestsReferences"});
}

void Reader::read_config(const Json& entry) {
    const Json text = entry.is_null() ? "{}" : entry["object"]["text"];
    config_ = parse_config_or_note_mistake(text.view());
    // GraphQL follows no symlink, and gives no text for a file in another encoding.
    if (text.is_null() || !config_.mistake.empty())
        config_ = parse_config_or_note_mistake(
            file(std::string(config_path), repository_.default_branch).value_or(text.text()));
}

std::string Reader::path(std::string_view rest) const {
    return fmt::format("/repos/{}{}", repository_.name, rest);
}

User Reader::user(const Json& account) {
    const std::string name = account["login"].text();
    if (name.empty()) return {"ghost"};
    if (!is_app(account)) return {name, roles_.of(name)};
    const std::string login = app_login(name);
    const User::Kind kind = login == lower(repository_.bot_login) ? User::Kind::us
                            : has(config_.reviewers, login)       ? User::Kind::reviewer_bot
                            : has(config_.former_logins, login)   ? User::Kind::former
                                                                  : User::Kind::other_bot;
    return {login, Role::none, kind};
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
        diff.push_back({file["filename"].text(), file["previous_filename"].text(), file["status"].text(),
                        file["patch"].text(),
                        !file.has("patch") && file["status"].view() != "removed" &&
                            (file["changes"].count() > 0 || file["status"].view() != "renamed")});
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

std::map<std::string, Id> Reader::lengths(const std::string& commit, const std::vector<std::string>& paths) {
    std::map<std::string, Id> found;
    if (paths.empty()) return found;
    std::string fields;
    for (std::size_t at = 0; at < paths.size(); ++at)
        fields += fmt::format("f{}: object(expression: {}) {{ ... on Blob {{ byteSize text }} }}\n", at,
                              Json(commit + ":" + paths[at]).dump());
    const Json files = client_.repository_fields(repository_.name, fields);
    for (std::size_t at = 0; at < paths.size(); ++at) {
        const Json file = files[fmt::format("f{}", at)];
        const std::string_view text = file["text"].view();
        if (file.has("byteSize"))
            found[paths[at]] = std::ranges::count(text, '\n') + (text.empty() || text.ends_with('\n') ? 0 : 1);
    }
    return found;
}

Json Reader::compare(const std::string& base, const std::string& head) {
    return client_.find(path("/compare/" + escape_path(base) + "..." + escape_path(head)));
}

}  // namespace cordon::bot
