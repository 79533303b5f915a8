#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/wire.hpp"

// Typed messages between cordon's processes, over SOCK_SEQPACKET sockets.
namespace cordon {

struct Packet {
    std::string bytes;
    std::vector<Fd> fds;
};

std::pair<Fd, Fd> make_packet_sockets();
// Returns false if the other end is gone.
bool send_packet(int socket, std::string bytes, const std::vector<int>& fds);
// Returns nothing once the other end is gone.
std::optional<Packet> receive_packet(int socket);

template <typename Message>
bool send_message(int socket, const Message& message) {
    std::vector<int> fds;
    std::string bytes = wire::encode(message, &fds);
    return send_packet(socket, std::move(bytes), fds);
}

template <typename Message>
std::optional<Message> receive_message(int socket) {
    auto packet = receive_packet(socket);
    if (!packet) return std::nullopt;
    return wire::decode<Message>(packet->bytes, &packet->fds);
}

// The message with which a process reports the exception that ends it.
struct Failure {
    std::string message;
    int error_number = 0;

    static Failure from(const std::exception& error);
};

// The message with which a process reports that it has done its work.
struct Done {};

// One end of a connection. `Sent` and `Received` are variants that list all that each side may say.
template <typename Sent, typename Received>
class Channel {
public:
    using OtherEnd = Channel<Received, Sent>;

    explicit Channel(Fd socket) : socket_(std::move(socket)) {}
    static std::pair<Channel, OtherEnd> make_pair() {
        auto [one, other] = make_packet_sockets();
        return {Channel(std::move(one)), OtherEnd(std::move(other))};
    }

    // Returns false if the other end is gone.
    bool send(const Sent& message) const { return send_message(fd(), message); }
    // Returns nothing once the other end is gone.
    [[nodiscard]] std::optional<Received> receive() const { return receive_message<Received>(fd()); }

    // Waits for a message of this kind. Throws if a Failure or another kind comes, or if the other end is gone.
    // `sender` names that end in the error.
    template <typename Kind>
    Kind expect(std::string_view sender) const {
        std::optional<Received> message = receive();
        if (message && std::holds_alternative<Kind>(*message)) return std::get<Kind>(std::move(*message));
        if (message) std::visit([](const auto& other) { throw_if_failure(other); }, *message);
        fail("{} ended unexpectedly", sender);
    }

    [[nodiscard]] int fd() const { return socket_.get(); }
    Fd release() { return std::move(socket_); }

private:
    static void throw_if_failure(const Failure& failure) { throw Error(failure.message); }
    static void throw_if_failure(const auto& /*other*/) {}

    Fd socket_;
};

// Use this as `Sent` or `Received` for a direction in which nothing is sent.
using NoMessage = std::variant<Done>;

}  // namespace cordon
