#pragma once

#include <optional>
#include <string>

#include "policy/rules/network.hpp"
#include "proxy/http/head.hpp"

namespace cordon::proxy {

// What a connection has already said about where its requests go.
struct Arrival {
    std::optional<std::string> host;  // from CONNECT or TLS
    std::uint16_t port = 0;
    bool tls = false;
};

// The one destination that the connection, the request's target and its Host header all name. Throws a Refusal if they
// disagree, or if the request is unclear in any other way.
policy::HttpRequest identify(const Arrival& arrival, const Head& head);

}  // namespace cordon::proxy
