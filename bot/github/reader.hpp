#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bot/config.hpp"
#include "bot/github/client.hpp"
#include "bot/state/item.hpp"
#include "bot/text/diff_lines.hpp"

namespace cordon::bot {

// Turns what GitHub holds about one repository into plain data. It changes nothing.
class Reader {
public:
    // Reads the configuration from the default branch, unless one is given.
    Reader(const Environment& environment, const std::string& repository, std::optional<Config> config = {});

    [[nodiscard]] const Repository& repository() const { return repository_; }
    [[nodiscard]] const Config& config() const { return config_; }
    Client& client() { return client_; }
    // Returns "/repos/OWNER/NAME" followed by `rest`.
    [[nodiscard]] std::string path(std::string_view rest) const;

    // Looks up the account's present role in the repository.
    User user(const Json& account);
    // Returns the login that the token acts as.
    std::string viewer();
    Item item(Id number);
    std::optional<Listed> listed(Id number);
    std::vector<Listed> newest_items(std::size_t count);
    // The labels that exist, that the configuration allows, and that mean nothing to the bot itself.
    std::vector<Json> labels_for_model();

    std::optional<std::string> file(const std::string& file_path, const std::string& ref);
    // Reads a file that the configuration names from the default branch, and throws if it is missing.
    std::string configured_file(const std::string& file_path);
    std::string branch_head(const std::string& branch);
    // Throws if the head has moved since `pull` was read.
    Diff diff(const Item& pull);
    // Null if GitHub no longer has one of the commits.
    Json compare(const std::string& base, const std::string& head);

private:
    Role role_of(const std::string& login);
    User actor(const Json& node);
    Comment comment(const Json& json, std::string_view kind);
    std::vector<Reaction> reactions(const std::string& subject);
    std::vector<HistoryEvent> history(Id number);
    Json details(Id number, const Json& cursor);
    Pull pull(Id number, const Json& first_details);
    Json settled_pull(Id number);
    std::vector<Review> reviews(Id number);
    std::vector<Thread> threads(Id number, Json page);
    std::vector<Push> pushes(const Pull& pull);
    void read_checks(Pull& pull);

    Client client_;
    Repository repository_;
    Config config_;
    std::map<std::string, Role> roles_;
};

Diff diff_of(const std::vector<Json>& files);

}  // namespace cordon::bot
