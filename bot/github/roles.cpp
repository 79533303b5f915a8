#include "bot/github/roles.hpp"

#include "base/text.hpp"
#include "bot/lists.hpp"

namespace cordon::bot {

void Roles::add(const Json& collaborators) {
    for (const Json& edge : collaborators["edges"].items()) {
        const std::string permission = lower(edge["permission"].view());
        listed_[edge["node"]["login"].text()] = role_named(split(permission, '_').front()).value_or(Role::read);
    }
}

void Roles::begin_with(const Json& collaborators, bool has_teams) {
    add(collaborators);
    has_more_pages_ = collaborators["pageInfo"]["hasNextPage"].is_true();
    may_list_too_few_ = has_teams || collaborators.is_null();
}

void Roles::look_up(std::vector<std::string> logins) {
    constexpr std::size_t most_at_once = 500;
    std::ranges::sort(logins);
    logins.erase(std::unique(logins.begin(), logins.end()), logins.end());
    logins.resize(std::min(logins.size(), most_at_once));
    std::string fields;
    for (std::size_t at = 0; at < logins.size(); ++at)
        fields += fmt::format("c{}: collaborators(login: {}, first: 1) {{ edges {{ permission node {{ login }} }} }}\n",
                              at, Json(logins[at]).dump());
    const Json found = client_.repository_fields(repository_, fields);
    for (const std::string& alias : found.keys()) add(found[alias]);
}

void Roles::settle(const std::vector<User>& users, int most_asked) {
    std::vector<std::string> open;
    for (const User& user : users) {
        if (!user.role.is_known()) open.push_back(user.login);
    }
    if (has_more_pages_ && !open.empty()) look_up(open);
    for (const User& user : users) {
        if (!user.role.is_known() && (listed_.contains(user.login) || most_asked-- > 0)) std::ignore = *user.role;
    }
}

// A visitor's token, as in a trial, may not ask.
Role Roles::ask_about(const std::string& login) try {
    const Json access = client_.find("/repos/" + repository_ + "/collaborators/" + escape_part(login) + "/permission");
    // role_name is more precise, but for an organisation's custom role only "permission" names a standard one.
    return std::max(
        Role::read,
        role_named(access["role_name"].text()).value_or(role_named(access["permission"].text()).value_or(Role::none)));
} catch (const GitHubError& error) {
    if (error.status() != 403) throw;
    return Role::read;
}

Lazy<Role> Roles::of(const std::string& login) {
    if (listed_.contains(login)) return listed_.at(login);
    if (!has_more_pages_ && !may_list_too_few_) return Role::read;
    const auto find = [this, login] { return listed_.contains(login) ? listed_.at(login) : ask_about(login); };
    return others_.try_emplace(login, Lazy<Role>::from(find)).first->second;
}

}  // namespace cordon::bot
