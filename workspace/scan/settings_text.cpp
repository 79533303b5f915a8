#include "workspace/scan/settings_text.hpp"

#include <algorithm>
#include <array>

#include <utility>
#include "base/text.hpp"
#include "workspace/scan/credentials.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

// Beside the usual words, a setting goes if the end of its key has one of these.
constexpr std::array unwanted_words{"auth", "key",    "user",   "pwd",    "otp",       "proxy",
                                    "cert", "cafile", "cainfo", "ssl_ca", "ssl_verify"};
constexpr std::array unwanted_elements{
    "servers", "proxies", "packageSourceCredentials", "apikeys", "clientCertificates", "config"};

bool is_unwanted(std::string_view key) {
    const std::string lowered = lower(trim(key));
    const auto has = [&](const char* word) { return contains(lowered, word); };
    if (lowered == "goproxy" || lowered == "gonoproxy") return false;
    return lowered == "ca" || lowered == "ca[]" || mentions_credential(lowered) ||
           std::ranges::any_of(unwanted_words, has);
}

bool looks_random(std::string_view word) {
    const auto count = [&](char first, char last) {
        return std::ranges::count_if(word, [&](char letter) { return letter >= first && letter <= last; });
    };
    const bool has_digit = count('0', '9') > 0;
    return word.size() >= 16 && word.find_first_of(".$@") == std::string_view::npos &&
           (count('A', 'Z') >= (has_digit ? 2 : 5) || (has_digit && !contains(word, "-")));
}

// Some registries take the token as a part of the path.
std::string without_token_in_path(std::string_view address) {
    const auto parts = split(address, '/');
    std::vector<std::string> kept(parts.begin(), parts.end());
    for (std::size_t at = 3; at < parts.size(); ++at) {
        if (parts[at - 1] == "t" || parts[at - 1] == "auth" || looks_random(parts[at]))
            kept[at] = "cordon-removed-a-token";
    }
    return join(kept, "/");
}

bool is_address(std::string_view text) {
    return text.starts_with("https://") || text.starts_with("http://");
}

void erase_between(std::string& text, std::string_view opening, std::string_view closing) {
    for (std::size_t at = 0; (at = text.find(opening, at)) != std::string::npos;) {
        const std::size_t end = text.find(closing, at);
        text.erase(at, end == std::string::npos ? end : end + closing.size() - at);
    }
}

std::string clean_xml(std::string text) {
    erase_between(text, "<!--", "-->");
    std::string clean;
    bool in_properties = false;
    for (std::size_t at = 0; at < text.size();) {
        const std::size_t start = std::min(text.find('<', at), text.size());
        const std::size_t end = std::min(text.find('>', start), text.size() - 1) + 1;
        // Maven lets people name their own properties, so a login can have any name.
        const std::string_view value = std::string_view(text).substr(at, start - at);
        if (!in_properties || is_address(trim(value)) || trim(value).size() <= 5) clean += value;
        const std::string tag = text.substr(start, end - start);
        const std::string name = tag.empty() ? "" : tag.substr(1, tag.find_first_of(" \t\r\n/>", 1) - 1);
        at = end;
        if (name == "properties" || tag.starts_with("</properties"))
            in_properties = name == "properties" && !tag.ends_with("/>");
        if (std::ranges::count(unwanted_elements, name) == 0 && !is_unwanted(name)) {
            clean += tag;
        } else if (!tag.ends_with("/>")) {
            at = std::min(text.find('>', std::min(text.find("</" + name, end), text.size())), text.size() - 1) + 1;
        }
    }
    return without_logins_in_addresses(clean);
}

// Code and inline tables must keep their shape, so only their strings are emptied, apart from addresses.
std::string without_strings(std::string_view line) {
    std::string text;
    for (std::size_t start = 0; (start = line.find_first_of("\"'")) != std::string_view::npos;) {
        const std::size_t end = std::min(line.find(line[start], start + 1), line.size());
        const std::string_view inside = line.substr(start + 1, end - start - 1);
        const bool is_key = (start == 0 && end + 1 < line.size() && contains(" =:", line.substr(end + 1, 1))) ||
                            contains(inside, "://") || inside.starts_with('@');
        text.append(line.substr(0, start + 1)).append(is_key ? inside : "").push_back(line[start]);
        line.remove_prefix(std::min(end + 1, line.size()));
    }
    return text += line;
}

// YAML's values need no quotes.
std::string without_inline_logins(std::string_view line) {
    std::string text;
    while (!line.empty()) {
        const std::string_view piece = line.substr(0, line.find_first_of("{,}", 1));
        const std::size_t sign = piece.find(": ");
        const bool goes = sign != std::string_view::npos && is_unwanted(piece.substr(0, sign));
        text += goes ? std::string(piece.substr(0, sign)) + R"(: "")" : std::string(piece);
        line.remove_prefix(piece.size());
    }
    return text;
}

// Gradle and Bundler let people name their own keys, so a login can have any name.
bool may_be_a_login(std::string_view name, std::string_view key, std::string_view value) {
    if (contains(value, "://") || value == "true" || value == "false") return false;
    if (name == "gradle.properties")
        return !key.starts_with("org.gradle.") && !key.starts_with("kotlin.") && !key.starts_with("android.");
    return key.starts_with("BUNDLE_") && contains(key, "__") && !key.starts_with("BUNDLE_BUILD__");
}

// Whether a line is the end of some base64, where "=" is padding and does not follow a key.
bool is_padded_base64(std::string_view line) {
    line = line.substr(0, line.find_last_not_of("\"',") + 1);
    if (!line.ends_with('=')) return false;
    line = line.substr(0, line.find_last_not_of('=') + 1);
    // A key such as "index-url" can have its value on the next lines.
    const bool is_key = line.find_first_not_of("abcdefghijklmnopqrstuvwxyz-_.") == std::string_view::npos &&
                        line.find_first_of("-_.") != std::string_view::npos;
    return !is_key && line.find_first_of("= \t") == std::string_view::npos;
}

// Counts the double quotes that no backslash escapes.
std::size_t count_quotes(std::string_view line) {
    std::size_t count = 0;
    for (std::size_t at = 0; at < line.size(); at += line[at] == '\\' ? 2 : 1) count += line[at] == '"' ? 1 : 0;
    return count;
}

std::string clean_lines(std::string_view name, std::string_view text) {
    const bool is_code = contains(name, ".gradle");
    // Code can keep its login in any variable.
    const bool has_login = is_code && is_unwanted(text);
    std::string clean;
    std::size_t dropped_indent = std::string_view::npos;
    bool in_private_section = false;
    bool ends_in_backslash = false;
    bool in_dropped_string = false;
    for (std::string_view line : split(text, '\n')) {
        const std::size_t quotes = count_quotes(line);
        if (in_dropped_string && !trim(line).starts_with('[')) {
            in_dropped_string = quotes == 0;
            continue;
        }
        in_dropped_string = false;
        line = line.substr(0, std::min(line.find(" #"), is_code ? line.find(" //") : line.npos));
        const std::string_view content = trim(line);
        if (content.empty() || contains("#;!", content.substr(0, 1)) || (is_code && content.starts_with("//")))
            continue;
        const std::size_t indent = line.find_first_not_of(" \t");
        const std::size_t sign = std::min(content.find('='), (std::string(content) + " ").find(": "));
        const bool is_section = content.starts_with('[') && content.ends_with(']') && sign == std::string_view::npos;
        // A value can go on for several lines.
        const bool follows_backslash = std::exchange(ends_in_backslash, content.ends_with('\\'));
        if (dropped_indent != std::string_view::npos && !is_section &&
            (indent > dropped_indent || follows_backslash ||
             (name != ".yarnrc" && (sign == std::string_view::npos || is_padded_base64(content)))))
            continue;
        dropped_indent = std::string_view::npos;
        if (is_section)
            in_private_section =
                content.starts_with("[env") || content.starts_with("[http-basic") || content.starts_with("[pypi-token");
        if (in_private_section) continue;
        const std::string_view key = trim(content.substr(0, std::min(sign, content.find(' '))));
        const std::string_view value = trim(content.substr(std::min(sign, content.size() - 1) + 1));
        const std::string without_addresses = without_logins_in_addresses(line);
        const bool has_login_in_value = !contains(value, "://") && mentions_credential(value);
        if (is_address(content)) {
            // It continues a list of addresses.
            clean += without_addresses + '\n';
        } else if (is_code || contains(content, "{ ") || contains(content, "= {") || contains(content, ": {")) {
            if (!is_code && is_unwanted(key)) continue;
            clean += (has_login || is_unwanted(content) ? without_inline_logins(without_strings(without_addresses))
                                                        : without_addresses) +
                     '\n';
        } else if (!is_section && (has_login_in_value || is_unwanted(key.substr(key.rfind(':', key.size() - 2) + 1)) ||
                                   may_be_a_login(name, key, value))) {
            dropped_indent = indent;
            in_dropped_string = value.starts_with('"') && quotes == 1;
        } else {
            clean += without_addresses + '\n';
        }
    }
    return clean;
}

}  // namespace

std::string without_logins_in_addresses(std::string_view line) {
    const std::string text = without_url_credentials(line);
    std::string clean;
    std::size_t done = 0;
    for (std::size_t at = 0; (at = text.find("://", done)) != std::string::npos;) {
        const std::size_t end = std::min(text.find_first_of(" \t\n\"'<,|", at), text.size());
        const std::string_view address = std::string_view(text).substr(at, end - at);
        clean += text.substr(done, at - done) + without_token_in_path(address.substr(0, address.find_first_of("?;")));
        done = end;
    }
    return clean + text.substr(done);
}

std::string clean_settings(std::string_view path, std::string_view text) {
    std::string plain(without_bom(text));
    if (plain.find('\0') != std::string::npos) return "";
    std::ranges::replace(plain, '\r', '\n');
    const std::string_view name = name_of(path);
    if (trim(plain).starts_with('<')) return clean_xml(std::move(plain));
    if (contains(name, ".gradle")) erase_between(plain, "/* ", "*/");
    for (const char* quotes : {R"(""")", "'''"}) {
        // A string of several lines is most likely a key.
        for (std::size_t at = 0; (at = plain.find(quotes)) != std::string::npos;) {
            const std::size_t end = plain.find(quotes, at + 3);
            plain.replace(at, end == std::string::npos ? end : end + 3 - at, R"("")");
        }
    }
    return clean_lines(name, plain);
}

}  // namespace cordon::workspace
