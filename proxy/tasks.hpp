#pragma once

#include "proxy/context.hpp"

// What the proxy does with each kind of socket.
namespace cordon::proxy {

// Serves HTTP or HTTPS from the agent, sent directly or through CONNECT.
Task<> serve_web_client(Context& context, Fd socket);
Task<> serve_forward(Context& context, Fd socket, const policy::Forward& forward);
// Serves a connection from the host. `init` is the proxy's end of the ChannelForSockets.
Task<> serve_published(Context& context, Fd socket, const policy::Published& published, Socket& init);
// Passes a client's TLS on unopened, if it names the rule's host.
Task<> serve_tunnel(Context& context, Stream& client, const policy::NetworkRule& rule);
Task<> serve_dns(Context& context, Fd socket);
// Records what init saw the agent attempt, and stops the loop when the sandbox is gone.
Task<> record_attempts(Context& context, Fd socket);

}  // namespace cordon::proxy
