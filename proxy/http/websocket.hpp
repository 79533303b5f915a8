#pragma once

#include "audit/records.hpp"
#include "proxy/http/exchange.hpp"

namespace cordon::proxy {

// Whether a request asks for a WebSocket, or a reply agrees to one.
bool names_websocket(const Head& head);
// Puts back the fields that ask for or agree to a WebSocket, without any extension.
void add_upgrade_fields(Head& head);

// Passes an upstream's agreement on, and then the frames of both sides, screened like bodies. It counts them in
// `record`.
Task<> carry_websocket(Exchange& exchange, Connection& upstream, const Head& agreement, audit::Response& record,
                       SecretNames& screened);

}  // namespace cordon::proxy
