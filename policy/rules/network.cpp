#include "policy/rules/network.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/url/pct_string_view.hpp>
#include <charconv>
#include <tuple>

#include "base/text.hpp"
#include "policy/config/values.hpp"
#include "policy/rules/bundles.hpp"
#include "policy/rules/git_requests.hpp"
#include "policy/rules/hosts.hpp"
#include "policy/rules/providers.hpp"
#include "policy/rules/wildcards.hpp"

namespace cordon::policy {
namespace {

constexpr int most_encoding_layers = 4;

std::optional<std::string> percent_decoded(std::string_view text) {
    const auto encoded = boost::urls::make_pct_string_view(text);
    if (!encoded) return std::nullopt;
    return encoded->decode();
}

bool is_control_character(char byte) {
    return static_cast<unsigned char>(byte) < 0x20 || byte == 0x7f;
}

// Percent-decodes repeatedly. Returns nothing if there are too many layers, or if decoding stops at a broken escape
// while a lenient server could still find an encoded dot, slash or percent sign.
std::optional<std::string> fully_decoded(std::string text) {
    for (int layer = 0; layer < most_encoding_layers; ++layer) {
        if (!contains(text, "%")) return text;
        auto decoded = percent_decoded(text);
        if (!decoded) {
            const std::string folded = lower(text);
            const auto hides = [&](std::string_view escape) { return contains(folded, escape); };
            if (std::ranges::any_of(std::array{"%2e", "%2f", "%5c", "%25", "%u"}, hides)) return std::nullopt;
            return text;
        }
        text = std::move(*decoded);
    }
    return std::nullopt;
}

bool is_dot_segment(std::string_view segment) {
    segment = trim(segment.substr(0, segment.find_first_of("?#")));
    return segment == "." || segment == "..";
}

// No hint may suggest allowing a cloud's metadata service. Most are link-local; `others` lists Azure's host agent,
// Alibaba's, Oracle's, Amazon's IPv6 address and Google's host name.
bool is_metadata_service(std::string_view host) {
    constexpr std::array<std::string_view, 5> others{"168.63.129.16", "100.100.100.200", "192.0.0.192", "fd00:ec2::254",
                                                     "metadata.google.internal"};
    constexpr std::string_view mapped = "::ffff:";
    if (host.starts_with(mapped)) host.remove_prefix(mapped.size());
    return host.starts_with("169.254.") || std::ranges::count(others, host) > 0;
}

// An exact name beats every wildcard, and a longer wildcard beats a shorter one.
std::size_t host_specificity(const NetworkRule& rule) {
    return rule.host.starts_with("*.") ? rule.host.size() : std::string::npos;
}

bool covers(const NetworkRule& rule, const Origin& origin) {
    return !rule.refuses && rule.port == origin.port && host_matches(rule.host, origin.host);
}

// Of the operator's own rules, those whose host fits best.
std::vector<const NetworkRule*> own_rules_for(const std::vector<NetworkRule>& rules, const Origin& origin) {
    std::vector<const NetworkRule*> found;
    for (const NetworkRule& rule : rules) {
        if (!rule.bundle.empty() || !covers(rule, origin)) continue;
        if (!found.empty() && host_specificity(rule) > host_specificity(*found.front())) found.clear();
        if (found.empty() || host_specificity(rule) == host_specificity(*found.front())) found.push_back(&rule);
    }
    return found;
}

std::vector<const NetworkRule*> bundled_rules_for(const std::vector<NetworkRule>& rules, const Origin& origin) {
    std::vector<const NetworkRule*> found;
    for (const NetworkRule& rule : rules) {
        if (!rule.bundle.empty() && covers(rule, origin)) found.push_back(&rule);
    }
    return found;
}

// Percent-decodes a path pattern. "%2A" becomes `literal_star`, so that an encoded "*" does not act as a wildcard.
std::string decoded_pattern(std::string written) {
    for (std::size_t at = 0; (at = written.find("%2", at)) != std::string::npos; at += 2) {
        if (written[at + 2] == 'a' || written[at + 2] == 'A') written.replace(at, 3, "%01");
    }
    return percent_decoded(written).value_or(written);
}

// The number of literal characters in the rule's best pattern for this path, if one matches.
std::optional<std::size_t> path_specificity(const NetworkRule& rule, const RequestPath& path) {
    std::optional<std::size_t> best;
    for (const std::string& written : rule.paths) {
        const std::string pattern = decoded_pattern(written);
        // If the pattern has an encoded slash, as npm's scoped names do, only the loosest reading has to match.
        const bool exact = contains(lower(written), "%2f") || segments_match(pattern, path.segments);
        if (!exact || !segments_match(pattern, path.loosest)) continue;
        best = std::max(best.value_or(0), pattern.size() - std::ranges::count(pattern, '*'));
    }
    return best;
}

bool allows_method(const NetworkRule& rule, const HttpRequest& request) {
    if (rule.tunnel) return request.origin.tls;
    if (request.websocket) return rule.websocket && request.method == "GET";
    const GitRequest git = rule.git ? git_request_of(request.method, request.target) : GitRequest::none;
    if (git != GitRequest::none) return is_part_of_a_fetch(git);
    return std::ranges::find(rule.methods, request.method) != rule.methods.end();
}

bool allows_scheme(const NetworkRule& rule, const Origin& origin) {
    return origin.tls || (rule.port != 443 && (!rule.secret || is_loopback(rule.host)));
}

const NetworkRule* best_rule(const std::vector<const NetworkRule*>& candidates, const HttpRequest& request,
                             const RequestPath& path) {
    const NetworkRule* best = nullptr;
    std::tuple<std::size_t, bool, bool> best_rank;
    for (const NetworkRule* rule : candidates) {
        if (!allows_method(*rule, request) || !allows_scheme(*rule, request.origin)) continue;
        const auto specificity = path_specificity(*rule, path);
        if (!specificity) continue;
        const std::tuple rank(*specificity, rule->secret.has_value(), rule->allow_private);
        if (best != nullptr && rank <= best_rank) continue;
        best = rule;
        best_rank = rank;
    }
    return best;
}

const NetworkRule* allowing_rule(const std::vector<NetworkRule>& rules, const HttpRequest& request,
                                 const RequestPath& path) {
    const NetworkRule* own = best_rule(own_rules_for(rules, request.origin), request, path);
    return own != nullptr ? own : best_rule(bundled_rules_for(rules, request.origin), request, path);
}

Verdict why_no_rule(const std::vector<NetworkRule>& rules, const HttpRequest& request, const RequestPath& path) {
    if (git_request_of(request.method, request.target) == GitRequest::push) return push_refusal();
    auto candidates = own_rules_for(rules, request.origin);
    std::ranges::copy(bundled_rules_for(rules, request.origin), std::back_inserter(candidates));
    const auto any = [&](auto holds) { return std::ranges::any_of(candidates, holds); };
    if (candidates.empty()) {
        const bool known = judge_host(rules, request.origin.host).allowed;
        return {false, known ? "port not allowed" : "host not allowed", remedies_for(request)};
    }
    if (!any([&](const NetworkRule* rule) { return allows_scheme(*rule, request.origin); })) {
        return {false, "this host is allowed over HTTPS only"};
    }
    const bool path_known = any([&](const NetworkRule* rule) { return path_specificity(*rule, path).has_value(); });
    const char* what = !path_known ? "path" : request.websocket ? "WebSocket" : "method";
    return {false, fmt::format("{} not allowed", what), remedies_for(request)};
}

}  // namespace

std::string Origin::authority() const {
    std::string text = contains(host, ":") ? "[" + host + "]" : host;
    if (port != (tls ? 443 : 80)) text += ":" + std::to_string(port);
    return text;
}

std::string Origin::url() const {
    return (tls ? "https://" : "http://") + authority();
}

// Boost.URL is of no use here: it refuses characters that clients send in queries, and version 1.81 reads the host
// "127.0.0.1.example" as 127.0.0.1 and the port 99999 as 34463.
std::optional<Url> parse_url(std::string_view text) {
    const std::string scheme = lower(text.substr(0, text.find("://")));
    if (scheme.size() == text.size() || (scheme != "http" && scheme != "https")) return std::nullopt;
    text.remove_prefix(scheme.size() + 3);
    std::string_view authority = text.substr(0, text.find_first_of("/?#"));
    std::string target(text.substr(authority.size()));
    if (!target.starts_with('/')) target.insert(0, "/");

    Origin origin{.tls = scheme == "https"};
    origin.port = origin.tls ? 443 : 80;
    if (const std::size_t colon = authority.rfind(':'); colon != std::string_view::npos && !authority.ends_with(']')) {
        const auto [end, problem] = std::from_chars(authority.begin() + colon + 1, authority.end(), origin.port);
        if (problem != std::errc() || end != authority.end() || origin.port == 0) return std::nullopt;
        authority = authority.substr(0, colon);
    }
    const auto host = normal_host(authority);
    if (!host || contains(*host, ":") != authority.starts_with('[')) return std::nullopt;
    origin.host = *host;
    return Url{std::move(origin), std::move(target)};
}

std::optional<RequestPath> read_path(std::string_view target) {
    if (!target.starts_with('/') || target.find_first_of("# ") != std::string_view::npos) return std::nullopt;
    if (std::ranges::any_of(target, is_control_character)) return std::nullopt;
    const std::string_view written = target.substr(1, target.find('?') - 1);

    RequestPath path;
    for (const std::string_view segment : split(written, '/')) {
        auto decoded = percent_decoded(segment);
        if (!decoded) return std::nullopt;
        path.segments.push_back(std::move(*decoded));
    }
    auto loose = fully_decoded(std::string(written));
    if (!loose || std::ranges::any_of(*loose, is_control_character)) return std::nullopt;
    // Overlong UTF-8 is another spelling of "." and "/" to some servers.
    if (loose->find_first_of("\xc0\xc1") != std::string::npos || contains(*loose, "\xe0\x80")) return std::nullopt;
    std::ranges::replace(*loose, '\\', '/');
    for (const std::string_view segment : split(*loose, '/')) {
        if (is_dot_segment(path.loosest.emplace_back(segment.substr(0, segment.find(';'))))) return std::nullopt;
    }
    return path;
}

Verdict ambiguous_path_refusal() {
    return {false, "the path has a dot segment, a control character or a broken escape"};
}

std::optional<std::vector<std::pair<std::string, std::string>>> read_query(std::string_view target) {
    std::vector<std::pair<std::string, std::string>> parameters;
    if (!contains(target, "?")) return parameters;
    std::string query(target.substr(target.find('?') + 1));
    std::ranges::replace(query, '+', ' ');
    // Older servers split at ";" too.
    std::ranges::replace(query, ';', '&');
    for (const std::string_view parameter : split(query, '&')) {
        const std::size_t equals = std::min(parameter.find('='), parameter.size());
        auto name = percent_decoded(parameter.substr(0, equals));
        auto value = percent_decoded(parameter.substr(std::min(equals + 1, parameter.size())));
        if (!name || !value) return std::nullopt;
        if (!parameter.empty()) parameters.emplace_back(std::move(*name), std::move(*value));
    }
    return parameters;
}

bool overrides_method(std::string_view target) {
    const auto parameters = read_query(target);
    if (!parameters) return contains(lower(target), "method");
    return std::ranges::any_of(*parameters, [](const auto& parameter) { return lower(parameter.first) == "_method"; });
}

Verdict method_override_refusal() {
    return {false, "the query's _method could change the request's method"};
}

std::optional<std::string> path_pattern_problem(std::string_view pattern) {
    if (!pattern.starts_with('/')) return "a path starts with \"/\"";
    if (contains(pattern, "?")) return "a path pattern does not cover the query, so it cannot hold \"?\"";
    if (pattern.find_first_of(";\\") != std::string_view::npos || !read_path(pattern)) {
        return "a path pattern cannot hold a dot segment, a blank, \"#\", \";\", a backslash or a broken escape";
    }
    for (const std::string_view segment : split(pattern, '/')) {
        if (contains(segment, "**") && segment != "**") return "\"**\" stands alone between slashes, as in /v1/**";
    }
    return std::nullopt;
}

bool allows_request(const std::vector<NetworkRule>& rules, const HttpRequest& request) {
    const auto path = read_path(request.target);
    return path && allowing_rule(rules, request, *path) != nullptr;
}

RuleMatch judge_request(const std::vector<NetworkRule>& rules, const HttpRequest& request) {
    const auto path = read_path(request.target);
    if (!path) return {ambiguous_path_refusal()};
    if (auto refusal = refusal_by_name(rules, request.origin.host)) return {std::move(*refusal)};
    const NetworkRule* rule = allowing_rule(rules, request, *path);
    if (rule == nullptr) return {why_no_rule(rules, request, *path)};
    const std::string& host = request.origin.host;
    if (overrides_method(request.target)) return {method_override_refusal()};
    if (!rule->allow_private && is_private(host)) return {private_address_refusal(host, host)};
    return {{true, "rule " + describe(*rule)}, rule};
}

std::optional<Verdict> refusal_by_name(const std::vector<NetworkRule>& rules, std::string_view host) {
    const auto found = std::ranges::find_if(
        rules, [&](const NetworkRule& rule) { return rule.refuses && host_matches(rule.host, host); });
    return found == rules.end() ? std::nullopt : std::optional(Verdict{false, "the policy has " + describe(*found)});
}

Verdict judge_host(const std::vector<NetworkRule>& rules, const std::string& host) {
    if (auto refusal = refusal_by_name(rules, host)) return *refusal;
    for (const NetworkRule& rule : rules) {
        if (host_matches(rule.host, host)) return {true, "rule " + describe(rule)};
    }
    return {false, "host not allowed", remedies_for({"GET", {host}, "/"})};
}

const NetworkRule* tunnel_to(const std::vector<NetworkRule>& rules, const std::string& host, std::uint16_t port) {
    const auto found = std::ranges::find_if(
        rules, [&](const NetworkRule& rule) { return rule.tunnel && rule.host == host && rule.port == port; });
    return found == rules.end() || refusal_by_name(rules, host) ? nullptr : &*found;
}

bool has_secret_for(const std::vector<NetworkRule>& rules, std::string_view host) {
    return std::ranges::any_of(rules,
                               [&](const NetworkRule& rule) { return rule.secret && host_matches(rule.host, host); });
}

Remedies remedies_for(const HttpRequest& request) {
    const Origin& origin = request.origin;
    const GitRequest git = git_request_of(request.method, request.target);
    if (git == GitRequest::push || is_metadata_service(origin.host) ||
        std::ranges::count(http_methods, request.method) == 0)
        return {};
    // The provider "openai" opens OpenAI's own host, and not those of the others that speak its protocol.
    if (const auto provider = provider_at(origin.host);
        provider && (provider != Provider::openai || origin.host == "api.openai.com"))
        return {{Remedy::List::providers, std::string(name_of(*provider))}};
    std::string more;
    if (git != GitRequest::none) {
        more = R"(, "git": true)";
    } else if (request.websocket) {
        more = R"(, "websocket": true)";
    } else if (const auto bundle = bundle_allowing(request)) {
        return {{Remedy::List::hosts, *bundle}};
    } else if (request.method != "GET" && request.method != "HEAD") {
        more = fmt::format(R"(, "methods": ["{}"])", request.method);
    }
    if (origin.port != 443) more.insert(0, fmt::format(R"(, "port": {})", origin.port));
    if (is_private(origin.host)) more += R"(, "private": true)";
    if (more.empty() && origin.tls) return {{Remedy::List::hosts, origin.host}};
    return {{Remedy::List::network, fmt::format(R"({{"host": "{}"{}}})", origin.host, more)}};
}

Verdict private_address_refusal(std::string_view host, std::string_view address) {
    return {false, fmt::format("{} is a private address", address),
            is_metadata_service(address) ? Remedies() : Remedies{{Remedy::List::private_hosts, std::string(host)}}};
}

std::string describe(const NetworkRule& rule) {
    if (rule.refuses) return "!" + rule.host;
    std::vector<std::string> uses = rule.methods;
    if (rule.git) uses.emplace_back("git");
    if (rule.websocket) uses.emplace_back("websocket");
    if (rule.tunnel) uses.emplace_back("tunnel");
    return fmt::format("{}{}{} {}:{} {}", rule.bundle, rule.bundle.empty() ? "" : " ", join(uses, ","), rule.host,
                       rule.port, join(rule.paths, ","));
}

}  // namespace cordon::policy
