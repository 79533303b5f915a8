#pragma once

#include "proxy/http/exchange.hpp"

// Each route judges its exchange and relays it, or throws a Refusal.
namespace cordon::proxy {

Task<> serve_model(Exchange& exchange);
// Serves both GitHub's API and git over HTTP.
Task<> serve_github(Exchange& exchange);
Task<> serve_mcp(Exchange& exchange);
Task<> serve_host(Exchange& exchange);

}  // namespace cordon::proxy
