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
    void begin_with(const Json& collaborators, bool has_teams);
    // For someone who is not on that page, this asks GitHub when the role is first needed.
    Lazy<Role> of(const std::string& login);
    // Finds the roles of many users in one request. Of those whom that leaves open, it asks about `most_asked`.
    void settle(const std::vector<User>& users, int most_asked);

private:
    void add(const Json& collaborators);
    void look_up(std::vector<std::string> logins);
    Role ask_about(const std::string& login);

    Client& client_;
    std::string repository_;
    std::map<std::string, Role> listed_;
    std::map<std::string, Lazy<Role>> others_;
    bool has_more_pages_ = false;
    bool may_list_too_few_ = true;  // an app's token is reported not to see those who come in through a team
};

}  // namespace cordon::bot
