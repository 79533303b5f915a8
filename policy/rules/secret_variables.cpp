#include "policy/rules/secret_variables.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.hpp"

namespace cordon::policy {
namespace {

// Shorter values, such as a test database's password, are ignored because they also occur as ordinary words.
constexpr std::size_t shortest_secret = 16;
constexpr std::size_t shortest_line_of_key = 32;
constexpr std::size_t longest_secret = 16 << 10;

// These mark a variable as secret when they are a whole word of its name, between underscores.
constexpr std::array secret_words{"auth",       "cookie", "cred", "creds",   "dsn", "jwt", "key", "keys",
                                  "kubeconfig", "pass",   "pat",  "private", "pw",  "pwd", "sas", "webhook"};
// These mark a variable as secret even inside a word, as in PGPASSWORD.
constexpr std::array secret_parts{"accesskey", "apikey",   "connectionstring", "credential", "passphrase",
                                  "passwd",    "password", "privatekey",       "secret",     "token"};
// These cancel a match in `secret_words`, because a name such as PUBLIC_KEY or CACHE_KEY holds no secret.
constexpr std::array open_words{"cache", "project", "public", "publishable"};
// A name that ends in one of these, such as TOKEN_FILE, says where a secret is or whose it is, and holds none.
constexpr std::array pointing_words{"arn",  "dir",  "domain", "email", "endpoint", "file", "host",    "name",
                                    "path", "sock", "type",   "uri",   "url",      "user", "username"};
// How well-known services' tokens start, whatever their variable is called.
constexpr std::array token_prefixes{"ghp_",    "gho_",     "ghs_",     "ghu_",  "github_pat_", "glpat-",
                                    "sk-ant-", "sk-proj-", "sk_live_", "xoxb-", "xoxp-",       "pypi-AgE"};

template <typename Words>
bool has_word(const Words& words, std::string_view word) {
    return std::ranges::find(words, word) != words.end();
}

// "ORG_GRADLE_PROJECT_signingKey" gives "signing_key".
std::string in_snake_case(std::string_view name) {
    constexpr std::string_view gradle_property = "ORG_GRADLE_PROJECT_";
    if (name.starts_with(gradle_property)) name.remove_prefix(gradle_property.size());
    std::string words;
    for (const unsigned char letter : name) {
        if (std::isupper(letter) != 0 && !words.empty() && std::islower(words.back()) != 0) words += '_';
        words += letter == '-' || letter == '.' ? '_' : static_cast<char>(letter);
    }
    return lower(words);
}

bool is_named_like_a_secret(std::string_view name) {
    const std::string lowered = in_snake_case(name);
    if (contains(lowered, "tokenizer") || lowered.ends_with("key_id")) return false;
    const auto words = split(lowered, '_');
    const auto names_one_of = [&](const auto& list) {
        return std::ranges::any_of(words, [&](std::string_view word) { return has_word(list, word); });
    };
    const auto has_part = [&](const char* part) { return contains(lowered, part); };
    if (has_part("webhook") || has_part("connection_string")) return true;
    if (has_word(pointing_words, words.back())) return false;
    return std::ranges::any_of(secret_parts, has_part) ||
           (names_one_of(secret_words) && !names_one_of(open_words) && lowered != "pwd");
}

// Adds each line of a PEM key separately, because a file may hold the key with different line ends or indentation.
void add_lines_of_key(std::string_view value, std::vector<std::string_view>& secrets) {
    constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=_-";
    for (std::size_t start = 0; start < value.size();) {
        const std::size_t end = std::min(value.find_first_not_of(alphabet, start), value.size());
        const std::string_view run = value.substr(start, end - start);
        const bool is_random = run.find_first_of("0123456789") != std::string_view::npos && !run.starts_with('/');
        if (run.size() >= shortest_line_of_key && run.size() < value.size() && is_random) secrets.push_back(run);
        start = end + (value.substr(end).starts_with('\\') ? 2 : 1);
    }
}

// Returns the URL's password or, if there is none, its user name, which is the secret in https://TOKEN@host.
std::string_view password_in_url(std::string_view value) {
    const std::size_t scheme = value.find("://");
    if (scheme == std::string_view::npos) return {};
    std::string_view login = value.substr(scheme + 3);
    login = login.substr(0, login.find('/'));
    if (!contains(login, "@")) return {};
    login = login.substr(0, login.rfind('@'));
    return login.substr(login.find(':') + 1);
}

// Adds the secret-looking fields of JSON, a URL's query or a connection string, since a CI step may save one alone.
void add_secret_fields(std::string_view value, std::vector<std::string_view>& secrets) {
    constexpr std::string_view name_letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-.";
    const bool is_json = value.starts_with('{');
    const std::string_view separator = is_json ? "\":" : "=";
    for (auto at = value.find(separator, 1); at != std::string_view::npos; at = value.find(separator, at + 1)) {
        const std::size_t name_start = value.find_last_not_of(name_letters, at - 1) + 1;
        if (!is_named_like_a_secret(value.substr(name_start, at - name_start))) continue;
        std::string_view field = trim(value.substr(at + separator.size()));
        if (is_json && !field.starts_with('"')) continue;
        if (is_json) field.remove_prefix(1);
        field = field.substr(0, field.find_first_of(is_json ? "\"" : ";& \n"));
        if (!field.starts_with('/')) secrets.push_back(field);
    }
}

}  // namespace

std::vector<std::string_view> secrets_in_variable(std::string_view name, std::string_view value) {
    value = trim(value);
    std::vector<std::string_view> secrets{password_in_url(value)};
    // Bundler keeps a gem server's login under the server's name, as in BUNDLE_GEMS__EXAMPLE__COM.
    if (name.starts_with("BUNDLE_") && contains(name, "__") && contains(value, ":") && !contains(value, "/")) {
        secrets.push_back(value);
        secrets.push_back(value.substr(value.find(':') + 1));
    }
    if (value.size() <= longest_secret) add_secret_fields(value, secrets);
    const auto starts_value = [&](const char* prefix) { return value.starts_with(prefix); };
    if (is_named_like_a_secret(name) || std::ranges::any_of(token_prefixes, starts_value) ||
        contains(value, "PRIVATE KEY-----")) {
        if (!contains(value, "\n")) secrets.push_back(value);
        add_lines_of_key(value, secrets);
    }
    std::erase_if(secrets, [](std::string_view secret) {
        return secret.size() < shortest_secret || secret.size() > longest_secret;
    });
    return secrets;
}

}  // namespace cordon::policy
