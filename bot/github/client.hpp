#pragma once

#include <cstddef>
#include <ctime>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/secret.hpp"

namespace cordon::bot {

class GitHubError : public Error {
public:
    GitHubError(long status, const std::string& what) : Error(what), status_(status) {}
    [[nodiscard]] long status() const { return status_; }

private:
    long status_;
};

// GitHub's REST and GraphQL APIs. It follows pages, waits out rate limits, and never repeats a write that may have
// arrived. Paths start with a slash.
class Client {
public:
    // The token is that in `variable`, or else the one in GH_TOKEN or GITHUB_TOKEN.
    explicit Client(const Environment& environment, std::string_view variable = "GH_TOKEN");

    Json get(const std::string& path);
    // These return null or nothing if GitHub answers 404 or 410.
    Json find(const std::string& path);
    std::optional<std::string> find_raw(const std::string& path);
    // Reads all pages, or stops once `enough` holds for a page's last entry. `key` names the member that holds the
    // list, if the reply is an object.
    std::vector<Json> list(const std::string& path, std::string_view key = "",
                           const std::function<bool(const Json& last, std::size_t count)>& enough = {});
    Json send(const std::string& method, const std::string& path, const Json& body = {});
    // In a query, what does not exist is null. So is what the token may not see, below a field whose name starts with
    // one of `optional`. Any other error throws, so that nothing unread passes for empty.
    Json graphql(std::string_view query, const Json& variables = Json::object({}),
                 const std::vector<std::string_view>& optional = {});
    // Asks for these fields of a repository, in GraphQL.
    Json repository_fields(std::string_view repository, const std::string& fields);

    // Returns the time of GitHub's last reply, by GitHub's clock.
    [[nodiscard]] std::time_t now() const { return now_; }
    [[nodiscard]] const Secret& token() const { return token_; }

private:
    struct Call;
    struct Reply;
    Reply exchange(const Call& call);
    Reply with_retries(const Call& call);
    Reply successfully(const Call& call);

    std::unique_ptr<void, void (*)(void*)> curl_;
    Secret token_;
    std::string api_url_;
    std::string graphql_url_;
    std::string trusted_file_;
    std::time_t now_ = 0;
};

// The variables "owner" and "name" of a GraphQL query.
Json owner_and_name(std::string_view repository);

// Holds a token that can read the other repositories that the bot needs: its skills, and those that are pinned.
inline constexpr std::string_view read_token_variable = "CORDON_BOT_READ_TOKEN";

// Returns the variable's URL without a closing slash. Throws unless it is HTTPS or loopback, as the token goes there.
std::string upstream_url(const Environment& environment, std::string_view variable, std::string_view otherwise);
std::string escape_part(std::string_view text);
// Percent-encodes each part of the path, and keeps the slashes.
std::string escape_path(std::string_view path);
std::string base64(std::string_view bytes);
std::time_t time_of(const Json& timestamp);
std::string timestamp_of(std::time_t time);

}  // namespace cordon::bot
