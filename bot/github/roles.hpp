#pragma once

#include <map>
#include <string>
#include <vector>
#include "bot/github/client.hpp"
#include "bot/state/user.hpp"

namespace cordon::bot {

// Who may do what in one repository, by GitHub's own records. Anyone whom they do not name can only read.
class Roles {
public:
    Roles(Client& client, std::string repository) : client_(client), repository_(std::move(repository)) {}

    // Takes the first page of the repository's collaborators, which is null if GitHub refused to list them.
    void begin_with(const Json& collaborators);
    // Looks up all of these in one request, unless that page has settled them.
    void learn(std::vector<std::string> logins);
    Role of(const std::string& login);

private:
    void add(const Json& collaborators);
    Role ask_about(const std::string& login);

    Client& client_;
    std::string repository_;
    std::map<std::string, Role> known_;
    bool can_list_ = false;
    bool knows_all_ = false;
};

// The variables "owner" and "name" of a GraphQL query.
Json owner_and_name(std::string_view repository);

}  // namespace cordon::bot
