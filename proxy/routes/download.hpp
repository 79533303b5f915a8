#pragma once

#include "proxy/http/relay.hpp"

namespace cordon::proxy {

// The request with which the proxy itself opens an address that `server` gave for a download, so that the agent gains
// neither that address nor its host. Throws a Refusal if that would leave TLS.
Outbound download_for_agent(Exchange& exchange, const policy::Url& download, const Destination& server);

}  // namespace cordon::proxy
