#include "proxy/http/identify.hpp"

#include <fmt/core.h>

#include "proxy/net/fault.hpp"

namespace cordon::proxy {
namespace {

constexpr std::size_t longest_target = 16 << 10;

Refusal bad_request(std::string reason, unsigned status = 400) {
    return {status, {false, std::move(reason)}};
}

policy::Origin origin_from(std::string_view authority, bool tls, std::string_view what) {
    const bool bare = authority.find_first_of("/?#") == std::string_view::npos;
    const auto url = bare ? policy::parse_url((tls ? "https://" : "http://") + std::string(authority)) : std::nullopt;
    if (!url) throw bad_request(fmt::format("{} is not a valid host", what));
    return url->origin;
}

void require_same(const policy::Origin& one, const policy::Origin& other) {
    if (one != other) throw bad_request(fmt::format("the request names both {} and {}", one.url(), other.url()));
}

}  // namespace

policy::HttpRequest identify(const Arrival& arrival, const Head& head) {
    if (head.target.size() > longest_target) throw bad_request("the target is longer than 16 KiB", 414);
    if (head.method.size() > 32 || head.method.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ-") != std::string::npos) {
        throw bad_request("the method is not a word in capitals");
    }
    if (head.method == "CONNECT") {
        if (arrival.host) throw bad_request("CONNECT inside a tunnel");
        return {head.method, origin_from(head.target, true, "the CONNECT target"), ""};
    }
    if (head.count("host") != 1) throw bad_request("the request must have one Host header");

    policy::Url url;
    if (head.target.starts_with('/')) {
        url = {origin_from(head.value("host"), arrival.tls, "the Host header"), head.target};
    } else if (auto absolute = policy::parse_url(head.target)) {
        url = std::move(*absolute);
        require_same(url.origin, origin_from(head.value("host"), url.origin.tls, "the Host header"));
    } else {
        throw bad_request("the target is neither a path nor an http or https URL");
    }
    // The origin must match the connection, unless the client sent a whole URL outside any tunnel or TLS.
    if (arrival.host || head.target.starts_with('/')) {
        require_same({arrival.host.value_or(url.origin.host), arrival.port, arrival.tls}, url.origin);
    }
    return {head.method, std::move(url.origin), std::move(url.target)};
}

}  // namespace cordon::proxy
