#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/fd.hpp"

namespace cordon::supervisor {

// All that cordon's processes say to each other.
enum class Say : int {
    failed,       // anyone to the supervisor: `text` says why, and `number` is errno or 0
    is_public,    // anyone to the referee: whether HEAD holds the secret `number`; the answer goes to `fds`
    cgroup,       // the supervisor to init: the way in, with the version as `number`
    listeners,    // init to the proxy, as `fds`
    trust,        // the proxy to init: the CA's PEM, which is `number` bytes long, then its Java keystore
    ready,        // between init and the supervisor or the agent's process: a step is done, and made `fds`
    exec_failed,  // the agent's process to the supervisor, before it is the agent: `number` is errno
    stopped,      // init to the supervisor: Ctrl-Z stopped the agent
    exited,       // init to the supervisor: `number` is the wait status, and no other process is left
    signal,       // the supervisor to init, or a caller to its supervisor under sudo: pass on signal `number`
    caller,       // a caller to its supervisor under sudo: `fds` are its standard streams and its environment
};

struct Message {
    Say kind = Say::failed;
    int number = 0;
    std::string text;
    std::vector<Fd> fds;
};

// One end of a SOCK_SEQPACKET connection.
class Channel {
public:
    explicit Channel(Fd socket) : socket_(std::move(socket)) {}
    static std::pair<Channel, Channel> make_pair();

    // Returns false if the other end is gone.
    bool send(Say kind, int number = 0, std::string_view text = {}, const std::vector<int>& fds = {}) const;
    void send_failure(const std::exception& error) const;
    // Empty once the other end is gone.
    [[nodiscard]] std::optional<Message> receive() const;
    // Throws what the other end reported, or that `sender` is gone, unless a message of this kind comes.
    Message expect(Say kind, std::string_view sender) const;

    [[nodiscard]] int fd() const { return socket_.get(); }
    Fd release() { return std::move(socket_); }

private:
    Fd socket_;
};

std::vector<int> numbers_of(const std::vector<Fd>& fds);

}  // namespace cordon::supervisor
