#include "bot/github/roles.hpp"

#include "base/text.hpp"
#include "bot/lists.hpp"

namespace cordon::bot {

Json owner_and_name(std::string_view repository) {
    const auto parts = split(repository, '/');
    return Json::object({{"owner", parts.front()}, {"name", parts.back()}});
}

void Roles::add(const Json& collaborators) {
    for (const Json& edge : collaborators["edges"].items()) {
        const std::string permission = lower(edge["permission"].view());
        known_[edge["node"]["login"].text()] = role_named(split(permission, '_').front()).value_or(Role::read);
    }
}

void Roles::begin_with(const Json& collaborators) {
    add(collaborators);
    can_list_ = !collaborators.is_null();
    knows_all_ = collaborators["pageInfo"]["hasNextPage"].is_false();
}

void Roles::learn(std::vector<std::string> logins) {
    constexpr std::size_t most_at_once = 300;
    std::ranges::sort(logins);
    logins.erase(std::unique(logins.begin(), logins.end()), logins.end());
    std::erase_if(logins, [&](const std::string& login) { return known_.contains(login); });
    while (can_list_ && !knows_all_ && !logins.empty()) {
        std::string fields;
        for (std::size_t count = 0; count < most_at_once && !logins.empty(); ++count, logins.pop_back()) {
            fields +=
                fmt::format("c{}: collaborators(login: {}, first: 1) {{ edges {{ permission node {{ login }} }} }}\n",
                            count, Json(logins.back()).dump());
            known_[logins.back()] = Role::read;
        }
        const std::string query =
            "query ($owner: String!, $name: String!) { repository(owner: $owner, name: $name) {" + fields + "} }";
        const Json found = client_.graphql(query, owner_and_name(repository_))["repository"];
        for (const std::string& alias : found.keys()) add(found[alias]);
    }
}

// Some tokens may ask about one person and yet not list them. A visitor's token, as in a trial, may do neither.
Role Roles::ask_about(const std::string& login) try {
    const Json access = client_.find("/repos/" + repository_ + "/collaborators/" + escape_part(login) + "/permission");
    // role_name is more precise, but for an organisation's custom role only "permission" names a standard one.
    return std::max(
        Role::read,
        role_named(access["role_name"].text()).value_or(role_named(access["permission"].text()).value_or(Role::none)));
} catch (const GitHubError& error) {
    if (error.status() != 403) throw;
    knows_all_ = true;
    return Role::read;
}

Role Roles::of(const std::string& login) {
    learn({login});
    if (!known_.contains(login)) known_[login] = knows_all_ ? Role::read : ask_about(login);
    return known_.at(login);
}

}  // namespace cordon::bot
