#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "policy/policy.hpp"
#include "policy/rules/verdict.hpp"

namespace cordon::policy {

// Where requests go.
struct Origin {
    std::string host;  // as normal_host() returns it
    std::uint16_t port = 443;
    bool tls = true;

    auto operator<=>(const Origin&) const = default;
    // Returns "host:port" as in a Host header, which leaves out the scheme's default port.
    [[nodiscard]] std::string authority() const;
    [[nodiscard]] std::string url() const;
};

struct Url {
    Origin origin;
    std::string target;  // the path and query, byte for byte; at least "/"
};

// Empty unless it is an http or https URL with a valid host and no user name.
std::optional<Url> parse_url(std::string_view text);

struct HttpRequest {
    std::string method;
    Origin origin;
    std::string target;  // the path and query, byte for byte
    bool websocket = false;
    bool has_anthropics_header = false;  // other APIs have a path like its own
};

// A target's path, split in the strictest and in the most lenient way that a server might use.
struct RequestPath {
    std::vector<std::string> segments;  // split at "/", then decoded
    std::vector<std::string> loosest;   // fully decoded, then split at "/" and "\", with ";parameters" removed
};

// Returns nothing if a server could read the target as a different path: if it has dot segments in any encoding,
// control characters, a fragment, or broken escapes.
std::optional<RequestPath> read_path(std::string_view target);
Verdict ambiguous_path_refusal();

// The decoded parameters of a target's query, in order. Empty if an escape is broken.
std::optional<std::vector<std::pair<std::string, std::string>>> read_query(std::string_view target);
// Whether the query has "_method", which some frameworks obey in place of the real method.
bool overrides_method(std::string_view target);
Verdict method_override_refusal();
// The refusal by a "!" entry, if one covers the host.
std::optional<Verdict> refusal_by_name(const std::vector<NetworkRule>& rules, std::string_view host);

// What is wrong with a rule's path pattern, or nothing. "*" stays within a segment; "**" is any number of segments.
std::optional<std::string> path_pattern_problem(std::string_view pattern);

struct RuleMatch {
    Verdict verdict;
    const NetworkRule* rule = nullptr;  // set if the request is allowed
};

// Only the rules whose host matches most specifically on this port count, and any of them can allow the request.
// If several do, the one with the most specific path is chosen, and so decides which secret is sent.
// "!host" comes before them all, and the bundles, with "@public", only add to them.
RuleMatch judge_request(const std::vector<NetworkRule>& rules, const HttpRequest& request);
// Whether any rule allows anything on this host.
Verdict judge_host(const std::vector<NetworkRule>& rules, const std::string& host);
// The rule that lets TLS pass unopened to this host and port, or null.
const NetworkRule* tunnel_to(const std::vector<NetworkRule>& rules, const std::string& host, std::uint16_t port);
// This ignores the rule's path and port, because a host can echo a secret at another path or port.
bool has_secret_for(const std::vector<NetworkRule>& rules, std::string_view host);
// Whether any rule matches the request. It skips judge_request()'s checks for "_method" and private addresses.
bool allows_request(const std::vector<NetworkRule>& rules, const HttpRequest& request);
// Returns the policy changes that would allow a request that no rule matches.
Remedies remedies_for(const HttpRequest& request);
// Returns the refusal for a host that resolved to a private address although its rule does not set "private".
Verdict private_address_refusal(std::string_view host, std::string_view address);
// "GET,HEAD api.example.com:8443 /v1/**", after the bundle's name if there is one.
std::string describe(const NetworkRule& rule);

}  // namespace cordon::policy
