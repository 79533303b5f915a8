#include "policy/config/values.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>

#include "base/text.hpp"
#include "policy/config/jsonc.hpp"
#include "policy/config/presets.hpp"
#include "policy/rules/bundles.hpp"
#include "policy/rules/github.hpp"
#include "policy/rules/hosts.hpp"
#include "policy/rules/providers.hpp"
#include "policy/rules/tool_rules.hpp"

namespace cordon::policy {
namespace {

struct Unit {
    std::string_view name;
    double worth;
};

constexpr std::array time_units{Unit{"ms", 1}, Unit{"s", 1e3}, Unit{"m", 60e3}, Unit{"h", 3600e3}, Unit{"d", 86400e3}};
constexpr std::array size_units{Unit{"", 1}, Unit{"k", 0x1p10}, Unit{"m", 0x1p20}, Unit{"g", 0x1p30},
                                Unit{"t", 0x1p40}};
constexpr double longest_milliseconds = 365 * 86400e3;
constexpr double least_size = 0x1p20;
constexpr double greatest_size = 0x1p50;

bool is_decimal_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

bool is_word_with(std::string_view text, std::string_view punctuation) {
    return !text.empty() && std::ranges::all_of(lower(text), [&](char letter) {
        return is_decimal_digit(letter) || (letter >= 'a' && letter <= 'z') || contains(punctuation, {&letter, 1});
    });
}

// Takes a number without sign or exponent off the front of `text`.
std::optional<double> take_number(std::string_view& text) {
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, std::chars_format::fixed);
    if (error != std::errc() || text.starts_with('-') || !std::isfinite(value)) return std::nullopt;
    text.remove_prefix(end - text.data());
    return value;
}

std::optional<double> worth_of(std::span<const Unit> units, std::string_view name) {
    const auto unit = std::ranges::find(units, name, &Unit::name);
    return unit == units.end() ? std::nullopt : std::optional(unit->worth);
}

std::uint16_t parse_port(std::string_view text) {
    std::uint16_t port = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), port);
    if (error != std::errc() || end != text.data() + text.size() || port == 0) {
        fail("{} is not a port from 1 to 65535", in_quotes(text));
    }
    return port;
}

// An IPv6 address takes a port only when it is in brackets.
std::pair<std::string_view, std::uint16_t> split_port(std::string_view text, std::uint16_t otherwise) {
    const std::size_t colon = text.rfind(':');
    const bool has_port = colon != std::string_view::npos && !contains(text, "/") &&
                          (colon == text.find(':') || text.substr(0, colon).ends_with(']'));
    if (!has_port) return {text, otherwise};
    return {text.substr(0, colon), parse_port(text.substr(colon + 1))};
}

}  // namespace

Mode parse_mode(std::string_view text) {
    const auto found = std::ranges::find(mode_names, text);
    if (found == mode_names.end()) throw Error(unknown_word("mode", text, mode_names));
    return static_cast<Mode>(found - mode_names.begin());
}

Provider parse_provider(std::string_view text) {
    const auto found = std::ranges::find(provider_names, lower(text));
    if (found == provider_names.end()) throw Error(unknown_word("provider", text, provider_names));
    return static_cast<Provider>(found - provider_names.begin());
}

std::string parse_tool(std::string_view text) {
    if (text == "@default") return std::string(text);
    if (text.starts_with('@')) throw Error(unknown_word("group", text, std::array<std::string_view, 1>{"@default"}));
    const ToolRule rule = ToolRule::read(text);
    if (!is_word_with(rule.tool, "_-.*") || printable(text) != text)
        fail("{} is not a tool's name; give one at a time, such as Bash, mcp__docs__* or Bash(npm test:*)",
             in_quotes(text));
    if (const auto problem = rule.problem()) fail("{}: {}", in_quotes(text), *problem);
    return std::string(text);
}

std::string parse_program(std::string_view text, const PathBases& bases) {
    constexpr std::array<std::string_view, 4> groups{"@default", "@inspect", "@system", "@workspace"};
    if (contains(text, "/")) return parse_path(text, bases);
    if (std::ranges::find(groups, text) != groups.end()) return std::string(text);
    if (text.starts_with('@')) throw Error(unknown_word("group", text, groups));
    if (text.empty() || text == "." || text == ".." || text.find_first_of(" \t\r\n,*") != std::string_view::npos) {
        fail("{} is not a program; give one name or path at a time, with no arguments or wildcards", in_quotes(text));
    }
    return std::string(text);
}

std::string parse_path(std::string_view text, const PathBases& bases) {
    if (text.empty()) fail("a path cannot be empty");
    if (text.size() >= 4096) fail("the path is too long");
    if (text.starts_with('$')) fail("{}: variables are not expanded; a path may start with ~/", in_quotes(text));
    std::string whole = text.starts_with('/') ? std::string(text) : bases.workspace + "/" + std::string(text);
    if (text.starts_with('~')) {
        if (text != "~" && !text.starts_with("~/")) fail("{}: only ~/ is expanded", in_quotes(text));
        if (!bases.home.starts_with('/')) fail("{} needs HOME to be set", in_quotes(text));
        whole = bases.home + std::string(text.substr(1));
    }
    whole = std::filesystem::path(whole).lexically_normal().native();
    while (whole.size() > 1 && whole.ends_with('/')) whole.pop_back();
    return whole;
}

std::string parse_one_line(std::string_view text) {
    if (trim(text).empty() || printable(text) != text) fail("this must be one line of printable text");
    return std::string(text);
}

std::string parse_command(std::string_view text) {
    constexpr std::size_t longest = 64 << 10;
    if (trim(text).empty()) fail("the command is empty; leave it out to have none");
    if (text.size() > longest) fail("the command is longer than {}; put it in a script", human_bytes(longest));
    if (text.find('\0') != std::string_view::npos) fail("the command holds a zero byte");
    // The shell would take the carriage return of a Windows line end for part of a word.
    std::vector<std::string> lines;
    for (const std::string_view line : split(trim(text), '\n'))
        lines.emplace_back(line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0)));
    return join(lines, "\n");
}

std::string parse_key_pattern(std::string_view text) {
    while (text.starts_with("./")) text.remove_prefix(2);
    if (text.empty() || contains("/~!#", text.substr(0, 1)) || contains("/" + std::string(text) + "/", "/../"))
        fail("a key names files in the workspace, as in package-lock.json or packages/*/package.json");
    return parse_one_line(text);
}

std::string parse_file_pattern(std::string_view text) {
    if (text.starts_with('#'))
        fail("{} would be a comment; write \\\\# for a name that starts with #", in_quotes(text));
    const std::string_view place = text.substr(text.starts_with('!') ? 1 : 0);
    if (place.starts_with("~/") || place.starts_with("./") || place.starts_with("../")) {
        fail("{} would match nothing: a pattern is as in .gitignore, where a leading / is the top of the checkout",
             in_quotes(text));
    }
    for (auto at = text.find('\\'); at != std::string_view::npos; at = text.find('\\', at + 2)) {
        if (at + 1 == text.size() || is_word_with(text.substr(at + 1, 1), "._-")) {
            fail("{} would match nothing: in a pattern, / comes between folders, and a backslash only escapes",
                 in_quotes(text));
        }
    }
    return parse_one_line(text);
}

std::string parse_variable_name(std::string_view text) {
    // The message does not quote the text, which may be a token that was pasted in place of its name.
    if (!is_word_with(text, "_") || is_decimal_digit(text.front())) {
        fail("a variable's name has only letters, digits and \"_\", and does not start with a digit");
    }
    return std::string(text);
}

PassedVariable parse_variable(std::string_view text) {
    const std::size_t equals = text.find('=');
    PassedVariable variable{parse_variable_name(text.substr(0, equals))};
    if (equals != std::string_view::npos) variable.value = text.substr(equals + 1);
    return variable;
}

std::string parse_host(std::string_view text) {
    if (auto host = normal_host_pattern(text)) return *host;
    if (const auto url = parse_url(text); url && url->target == "/" && url->origin.port == 443) return url->origin.host;
    if (contains(text, "/") || contains(text, "@")) {
        fail("give a host alone, such as docs.rs; a rule's \"paths\" and \"port\" say the rest");
    }
    if (contains(text, "*")) fail("{}: a wildcard comes first, before a domain, as in *.example.org", in_quotes(text));
    if (contains(text, ":")) fail("{} is not a host; a rule's port goes under \"port\"", in_quotes(text));
    fail("{} is not a host name; give one at a time, an international one in its xn-- form", in_quotes(text));
}

std::vector<NetworkRule> parse_hosts(std::string_view text) {
    if (text.starts_with("!@"))
        fail("{}: ! goes before a host, as in !*.example.org; to close a bundle, leave it out", in_quotes(text));
    if (text.starts_with('!')) return {NetworkRule{.host = parse_host(text.substr(1)), .methods = {}, .refuses = true}};
    if (lower(text) == "@public") {
        const std::string any(any_public_host);
        return {NetworkRule{.host = any, .bundle = "@public"},
                NetworkRule{.host = any, .port = 80, .bundle = "@public"}};
    }
    if (const auto url = parse_url(text); url && url->target == "/")
        return {NetworkRule{.host = url->origin.host, .port = url->origin.port}};
    if (!text.starts_with('@')) {
        const auto [host, port] = split_port(text, 443);
        return {NetworkRule{.host = parse_host(host), .port = port}};
    }
    std::vector<NetworkRule> rules = bundle_rules(lower(text));
    if (!rules.empty()) return rules;
    const std::vector<std::string> names = bundle_names();
    throw Error(unknown_word("bundle", text, std::vector<std::string_view>(names.begin(), names.end())));
}

std::string parse_method(std::string_view text) {
    for (const std::string_view method : http_methods) {
        if (lower(method) == lower(text)) return std::string(method);
    }
    throw Error(unknown_word("method", text, http_methods));
}

Forward parse_forward(std::string_view text) {
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos && contains(text, ":")) {
        fail("{}: write PORT, or PORT=HOST:PORT as in 6379=redis:6379", in_quotes(text));
    }
    const std::uint16_t port = parse_port(text.substr(0, equals));
    if (equals == std::string_view::npos) return {.port = port, .target_port = port};
    const std::string_view target = text.substr(equals + 1);
    if (std::ranges::all_of(target, is_decimal_digit)) return {.port = port, .target_port = parse_port(target)};
    const auto [name, target_port] = split_port(target, port);
    const auto host = normal_host(name);
    if (!host) fail("{} is not a host", in_quotes(name));
    return {port, *host, target_port};
}

Published parse_published(std::string_view text) {
    const std::size_t gap = text.find_first_of(":=");
    return {parse_port(text.substr(0, gap)), parse_port(text.substr(gap + 1))};
}

std::string parse_repository(std::string_view text) {
    const auto parts = split(text, '/');
    if (parts.size() != 2 || !std::ranges::all_of(parts, is_plain_name)) fail("a repository is written owner/name");
    return lower(text);
}

std::chrono::milliseconds parse_duration(std::string_view text) {
    const std::string written = lower(text) + (text.find_first_not_of("0123456789.") == text.npos ? "s" : "");
    double total = 0;
    for (std::string_view rest = written; !rest.empty();) {
        const auto count = take_number(rest);
        const std::string_view unit = rest.substr(0, rest.find_first_of("0123456789"));
        const auto worth = worth_of(time_units, trim(unit));
        if (!count || !worth) fail("{} is not a time such as 90s, 30m or 1h30m", in_quotes(text));
        total += *count * *worth;
        rest.remove_prefix(unit.size());
    }
    if (total < 1 || total > longest_milliseconds) fail("a time limit is from 1ms to 365d");
    return std::chrono::milliseconds(std::llround(total));
}

std::uint64_t parse_size(std::string_view text) {
    const std::string written = lower(text);
    std::string_view unit = written;
    const auto count = take_number(unit);
    unit = trim(unit);
    if (unit.ends_with('b')) unit.remove_suffix(1);
    if (unit.size() == 2 && unit.ends_with('i')) unit.remove_suffix(1);
    const auto worth = worth_of(size_units, unit);
    if (!count || !worth) fail("{} is not a size such as 512M or 8G", in_quotes(text));
    const double bytes = *count * *worth;
    if (bytes < least_size || bytes > greatest_size) fail("a size is from 1M to 1024T; is its unit missing?");
    return static_cast<std::uint64_t>(bytes);
}

double parse_dollars(std::string_view text) {
    std::string_view rest = text;
    const auto amount = take_number(rest);
    if (!amount || !rest.empty()) fail("{} is not an amount of US dollars such as 5 or 0.50", in_quotes(text));
    return *amount;
}

}  // namespace cordon::policy
