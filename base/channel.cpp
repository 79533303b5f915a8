#include "base/channel.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace cordon {
namespace {

constexpr std::size_t longest_packet = 16384;
constexpr std::size_t most_fds = 253;  // the kernel's limit for one message

struct alignas(cmsghdr) FdBuffer {
    std::array<char, CMSG_SPACE(most_fds * sizeof(int))> bytes;
};

}  // namespace

std::pair<Fd, Fd> make_packet_sockets() {
    std::array<int, 2> ends{};
    check(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "cannot make a socket pair");
    return {Fd(ends[0]), Fd(ends[1])};
}

bool send_packet(int socket, std::string bytes, const std::vector<int>& fds) {
    if (fds.size() > most_fds) fail("the policy needs more than {} listening ports; forward fewer", most_fds);
    iovec content{bytes.data(), bytes.size()};
    msghdr message{.msg_iov = &content, .msg_iovlen = 1};
    FdBuffer control{};
    if (!fds.empty()) {
        const std::size_t size = fds.size() * sizeof(int);
        message.msg_control = control.bytes.data();
        message.msg_controllen = CMSG_SPACE(size);
        cmsghdr* rights = CMSG_FIRSTHDR(&message);
        rights->cmsg_len = CMSG_LEN(size);
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        std::memcpy(CMSG_DATA(rights), fds.data(), size);
    }
    return TEMP_FAILURE_RETRY(::sendmsg(socket, &message, MSG_NOSIGNAL)) >= 0;
}

std::optional<Packet> receive_packet(int socket) {
    std::array<char, longest_packet> bytes;
    iovec content{bytes.data(), bytes.size()};
    FdBuffer control;
    msghdr message{.msg_iov = &content,
                   .msg_iovlen = 1,
                   .msg_control = control.bytes.data(),
                   .msg_controllen = control.bytes.size()};
    ssize_t size = 0;
    // If the peer closed with messages unread, the kernel reports ECONNRESET once, ahead of what the peer had sent.
    do {
        size = ::recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    } while (size < 0 && (errno == EINTR || errno == ECONNRESET));
    if (size <= 0) return std::nullopt;

    Packet packet{std::string(bytes.data(), size)};
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&message)) {
        std::vector<int> fds((rights->cmsg_len - CMSG_LEN(0)) / sizeof(int));
        std::memcpy(fds.data(), CMSG_DATA(rights), fds.size() * sizeof(int));
        for (const int each : fds) packet.fds.emplace_back(each);
    }
    if ((message.msg_flags & MSG_CTRUNC) != 0) fail("too many open files; raise the limit with ulimit -n");
    return packet;
}

Failure Failure::from(const std::exception& error) {
    const auto* system = dynamic_cast<const SystemError*>(&error);
    return {std::string(error.what()).substr(0, longest_packet / 2), system != nullptr ? system->code() : 0};
}

}  // namespace cordon
