#include "supervisor/kernel/channel.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "base/error.hpp"

namespace cordon::supervisor {
namespace {

struct MessageHead {
    Say kind;
    int number;
};

constexpr std::size_t longest_text = 16384;
constexpr std::size_t most_fds = 253;  // the kernel's limit for one message

struct alignas(cmsghdr) FdBuffer {
    std::array<char, CMSG_SPACE(most_fds * sizeof(int))> bytes;
};

}  // namespace

std::pair<Channel, Channel> Channel::make_pair() {
    std::array<int, 2> ends{};
    check(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "cannot make a socket pair");
    return {Channel(Fd(ends[0])), Channel(Fd(ends[1]))};
}

bool Channel::send(Say kind, int number, std::string_view text, const std::vector<int>& fds) const {
    if (fds.size() > most_fds) fail("the policy needs more than {} listening ports; forward fewer", most_fds);
    MessageHead head{kind, number};
    std::array<iovec, 2> parts{
        {{&head, sizeof head}, {const_cast<char*>(text.data()), std::min(text.size(), longest_text)}}};
    msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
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
    return TEMP_FAILURE_RETRY(::sendmsg(fd(), &message, MSG_NOSIGNAL)) >= 0;
}

void Channel::send_failure(const std::exception& error) const {
    const auto* system = dynamic_cast<const SystemError*>(&error);
    send(Say::failed, system != nullptr ? system->code() : 0, error.what());
}

std::optional<Message> Channel::receive() const {
    MessageHead head{};
    std::array<char, longest_text> text;
    std::array<iovec, 2> parts{{{&head, sizeof head}, {text.data(), text.size()}}};
    FdBuffer control;
    msghdr message{.msg_iov = parts.data(),
                   .msg_iovlen = parts.size(),
                   .msg_control = control.bytes.data(),
                   .msg_controllen = control.bytes.size()};
    ssize_t size = 0;
    // A peer that left with unread messages causes one ECONNRESET, ahead of its own last words.
    do {
        size = ::recvmsg(fd(), &message, MSG_CMSG_CLOEXEC);
    } while (size < 0 && (errno == EINTR || errno == ECONNRESET));
    if (size < static_cast<ssize_t>(sizeof head)) return std::nullopt;

    Message received{head.kind, head.number, {text.data(), size - sizeof head}};
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&message)) {
        std::vector<int> fds((rights->cmsg_len - CMSG_LEN(0)) / sizeof(int));
        std::memcpy(fds.data(), CMSG_DATA(rights), fds.size() * sizeof(int));
        for (const int each : fds) received.fds.emplace_back(each);
    }
    if ((message.msg_flags & MSG_CTRUNC) != 0) fail("too many open files; raise the limit with ulimit -n");
    return received;
}

Message Channel::expect(Say kind, std::string_view sender) const {
    auto message = receive();
    if (message && message->kind == kind) return std::move(*message);
    if (message && message->kind == Say::failed) throw Error(message->text);
    fail("{} ended unexpectedly", sender);
}

std::vector<int> numbers_of(const std::vector<Fd>& fds) {
    std::vector<int> numbers;
    for (const Fd& each : fds) numbers.push_back(each.get());
    return numbers;
}

}  // namespace cordon::supervisor
