#include "workspace/scan/credentials.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace cordon::workspace {
namespace {

// A setting is removed if its key holds one of these words, as in http.extraHeader or sendemail.smtpPass.
constexpr std::array credential_key_words{"header", "token",   "pass",   "secret",  "cookie",    "oauth",
                                          "apikey", "api-key", "sslkey", "sslcert", "credential"};
// A setting is also removed if its value holds one of these, as an alias, an ssh command or a URL's query may.
constexpr std::array credential_value_marks{"authorization:", "bearer ",     "token=", "token:", "password",
                                            "secret=",        "sshpass",     "ghp_",   "ghs_",   "gho_",
                                            "ghu_",           "github_pat_", "glpat-", "sk-ant-"};
// An npm key holds a credential if it ends in one of these. It may start with a registry's address.
constexpr std::array npm_credential_keys{"_auth", "token", "password", "username", "key", "otp"};

template <typename Words>
bool mentions_any(std::string_view text, const Words& words) {
    const std::string lowered = lower(text);
    return std::ranges::any_of(words, [&](const char* word) { return contains(lowered, word); });
}

// How much of what follows "://" is the user, the password and the "@".
std::size_t credential_length(std::string_view address) {
    const std::string_view authority = address.substr(0, address.find('/'));
    if (contains(authority, "@")) return authority.rfind('@') + 1;
    // If what follows a colon is not a port number, it is taken for the start of a password with a slash in it.
    const auto colon = authority.find(':');
    const bool password = colon != std::string_view::npos && !authority.starts_with('[') &&
                          authority.find_first_not_of("0123456789", colon + 1) != std::string_view::npos;
    return password ? address.rfind('@') + 1 : 0;
}

bool is_credential(const GitSetting& setting) {
    if (setting.section == "credential" || mentions_any(setting.key, credential_key_words)) return true;
    // These hold the names of branches and folders, where "password" is an ordinary word.
    constexpr std::array naming_keys{"merge", "fetch", "push", "branch", "path", "worktree"};
    if (std::ranges::find(naming_keys, setting.key) != naming_keys.end()) return false;
    const std::string value = without_url_credentials(setting.value.value_or(""));
    // So it is in the domain of an email address.
    if (setting.key == "email" && is_word_in("user author committer", setting.section))
        return mentions_any(value.substr(0, value.rfind('@')), credential_value_marks);
    // A proxy's address needs no scheme: "user:password@host:8080".
    if (setting.key == "proxy" && contains(value, "@")) return true;
    const bool plain_address = setting.key.ends_with("url") && !contains(value, "?");
    return !plain_address && mentions_any(value, credential_value_marks);
}

bool is_npm_credential(std::string_view line) {
    const auto equals = line.find('=');
    if (equals == std::string_view::npos) return false;
    const auto unquoted = [](std::string_view text) {
        text = trim(text);
        return text.size() >= 2 && (text.starts_with('"') || text.starts_with('\'')) ? text.substr(1, text.size() - 2)
                                                                                     : text;
    };
    // "${NPM_TOKEN}" only names a variable. Projects commit such lines.
    const std::string_view value = unquoted(line.substr(equals + 1));
    if (value.empty() || (value.starts_with("${") && value.find_first_of("-}") == value.size() - 1)) return false;
    const std::string key = lower(unquoted(line.substr(0, equals)));
    return std::ranges::any_of(npm_credential_keys, [&](const char* end) { return key.ends_with(end); }) ||
           contains(lower(value), "_authtoken=");
}

}  // namespace

bool mentions_credential(std::string_view text) {
    return mentions_any(text, credential_key_words) || mentions_any(text, credential_value_marks);
}

std::string without_url_credentials(std::string_view text) {
    constexpr std::string_view mark = "://";
    constexpr std::size_t longest_address = 16384;
    std::string result;
    for (auto at = text.find(mark); at != std::string_view::npos; at = text.find(mark)) {
        const bool ssh = text.substr(0, at).ends_with("ssh");
        result += text.substr(0, at + mark.size());
        text.remove_prefix(at + mark.size());
        std::string_view address = text.substr(0, std::min(text.find(mark), longest_address));
        address = address.substr(0, address.find_first_of(" \t\r\n"));
        const std::size_t length = credential_length(address);
        if (ssh && !contains(address.substr(0, length), ":")) continue;
        text.remove_prefix(length);
    }
    return result += text;
}

std::optional<std::string> clean_git_config(const GitConfig& config) {
    GitConfig clean;
    for (GitSetting setting : config.settings) {
        if (is_credential(setting)) continue;
        if (setting.subsection) setting.subsection = without_url_credentials(*setting.subsection);
        if (setting.value) setting.value = without_url_credentials(*setting.value);
        clean.settings.push_back(std::move(setting));
    }
    const bool telling_comments = mentions_any(config.comments, credential_key_words) ||
                                  mentions_any(config.comments, credential_value_marks) ||
                                  without_url_credentials(config.comments) != config.comments;
    if (config.well_formed && !telling_comments && clean.settings == config.settings) return std::nullopt;
    return clean.format();
}

std::optional<std::string> clean_npmrc(std::string_view text) {
    std::string clean;
    for (std::string_view rest = text; !rest.empty();) {
        // npm ends a line at a lone carriage return too.
        std::size_t end = std::min(rest.find_first_of("\r\n"), rest.size() - 1);
        if (rest.substr(end).starts_with("\r\n")) ++end;
        const std::string_view line = rest.substr(0, end + 1);
        rest.remove_prefix(line.size());
        if (!is_npm_credential(line)) clean += without_url_credentials(line);
    }
    if (clean == text) return std::nullopt;
    return clean;
}

}  // namespace cordon::workspace
