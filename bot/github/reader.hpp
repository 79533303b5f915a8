#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bot/config.hpp"
#include "bot/github/client.hpp"
#include "bot/github/roles.hpp"
#include "bot/state/item.hpp"
#include "bot/text/diff_lines.hpp"

namespace cordon::bot {

// Turns what GitHub holds about one repository into plain data. It changes nothing.
class Reader {
public:
    // Reads the configuration from the default branch, unless one is given. The item `number` is read in the same
    // request, for the first call of item().
    Reader(const Environment& environment, const std::string& repository, Id number = 0,
           std::optional<Config> config = {});
    // Items read some of their parts later, through the reader that made them.
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;

    [[nodiscard]] const Repository& repository() const { return repository_; }
    [[nodiscard]] const Config& config() const { return config_; }
    Client& client() { return client_; }
    // Returns "/repos/OWNER/NAME" followed by `rest`.
    [[nodiscard]] std::string path(std::string_view rest) const;

    // Looks up the present role of an account, as REST, GraphQL or a webhook names it.
    User user(const Json& account);
    Roles& roles() { return roles_; }
    // Returns the login that the token acts as.
    [[nodiscard]] const std::string& viewer() const { return viewer_; }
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
    // Counts the lines of those of the files that exist in the commit.
    std::map<std::string, Id> lengths(const std::string& commit, const std::vector<std::string>& paths);
    // Null if GitHub no longer has one of the commits.
    Json compare(const std::string& base, const std::string& head);

private:
    friend class ItemReader;
    Json query(Id number, bool with_repository, Json cursors = Json::object({}));
    void read_config(const Json& file);

    Client client_;
    Repository repository_;
    Config config_;
    Roles roles_;
    std::string viewer_;
    Json prefetched_;
};

Diff diff_of(const std::vector<Json>& files);

}  // namespace cordon::bot
