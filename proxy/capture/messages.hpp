#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/channel.hpp"

// All that the sandbox's init and the proxy say to each other.
namespace cordon::proxy {

// The run's CA certificate, without its key.
struct Trust {
    std::string pem;
    std::string java_keystore;
    std::string nss_database;
};

struct Listeners {
    MoveOnlyList<Fd> sockets;
    MoveOnlyList<Fd> published;  // on the host
    Fd inner_sockets;            // the proxy's end of a ChannelForSockets, if anything is published
};

// Only init can make a socket in the sandbox's network. It keeps one pair waiting, and sends the next when the proxy
// says that it has taken one.
struct InnerSockets {
    Fd ipv4;
    Fd ipv6;
};
using ChannelForSockets = Channel<std::variant<InnerSockets>, std::variant<Done>>;

struct ExecAttempt {
    bool allowed = false;
    std::string program;
    std::vector<std::string> arguments;
};

struct ConnectAttempt {
    std::string address;  // numeric, and never a loopback one
    std::uint16_t port = 0;
};

// Init sends its listeners first, and then each attempt of the agent's. It closes the channel when the sandbox is gone.
using FromInit = std::variant<Listeners, ExecAttempt, ConnectAttempt>;
using ChannelToInit = Channel<std::variant<Trust>, FromInit>;

}  // namespace cordon::proxy
