#include "cli/sudo.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "supervisor/signals.hpp"

namespace cordon::cli {
namespace {

using supervisor::ChannelToCaller;
using ChannelToRoot = ChannelToCaller::OtherEnd;

constexpr std::string_view meeting_option = "--meet-caller=";

Fd make_packet_socket() {
    return Fd(check(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), "cannot make a socket"));
}

ucred peer_of(const Fd& socket) {
    ucred peer{};
    socklen_t size = sizeof peer;
    check(::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size), "cannot identify a socket's peer");
    return peer;
}

// The kernel picks an unused abstract name, of five hexadecimal digits.
std::string listen_anywhere(const Fd& socket) {
    sockaddr_un address{.sun_family = AF_UNIX};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    check(::bind(socket.get(), generic, sizeof address.sun_family), "cannot bind a socket");
    check(::listen(socket.get(), 8), "cannot listen on a socket");
    check(::getsockname(socket.get(), generic, &size), "cannot name a socket");
    return address.sun_path + 1;
}

// Anyone can connect to an abstract socket, so only root is accepted. Returns nothing if sudo exits first, which shows
// as a hang-up on `sudo_errors`.
std::optional<ChannelToRoot> accept_root(const Fd& listener, int sudo_errors) {
    for (;;) {
        std::array<pollfd, 2> waiting{{{listener.get(), POLLIN}, {sudo_errors, 0}}};
        check(TEMP_FAILURE_RETRY(::poll(waiting.data(), waiting.size(), -1)), "cannot wait for sudo");
        if (waiting[1].revents != 0) return std::nullopt;
        Fd socket(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
        if (socket && peer_of(socket).uid == 0) return ChannelToRoot(std::move(socket));
    }
}

void send_settings(const ChannelToRoot& root) {
    const auto environment = Environment::of_process();
    supervisor::CallerSettings settings{.environment = wire::to_file(environment.entries()), .umask = ::umask(0)};
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        settings.standard_streams.push_back(duplicate(stream));
    root.send(std::move(settings));
}

void pass_signals_until_it_ends(const ChannelToRoot& root, const supervisor::Signals& signals) {
    for (;;) {
        std::array<pollfd, 2> waiting{{{root.fd(), POLLIN}, {signals.fd(), POLLIN}}};
        check(TEMP_FAILURE_RETRY(::poll(waiting.data(), waiting.size(), -1)), "cannot wait for the run");
        if (waiting[1].revents != 0) root.send(sandbox::PassSignal{signals.next()});
        if (waiting[0].revents == 0) continue;
        if (!root.receive()) return;
        // The root process sends only one message, which says that the agent was suspended.
        ::kill(::getpid(), SIGSTOP);
    }
}

void adopt_environment(const Fd& variables, const ucred& caller) {
    ::clearenv();
    for (const std::string& entry : wire::from_file<std::vector<std::string>>(variables.get())) {
        const std::size_t equals = entry.find('=');
        if (equals != std::string::npos) ::setenv(entry.substr(0, equals).c_str(), entry.c_str() + equals + 1, 1);
    }
    ::setenv("SUDO_UID", std::to_string(caller.uid).c_str(), 1);
    ::setenv("SUDO_GID", std::to_string(caller.gid).c_str(), 1);
}

}  // namespace

int rerun_through_sudo(const std::vector<std::string>& words) {
    const Fd listener = make_packet_socket();
    Command sudo{{"sudo", "-n", "--", std::filesystem::read_symlink("/proc/self/exe"),
                  std::string(meeting_option) + listen_anywhere(listener)},
                 {{"PATH", "/usr/bin:/bin:/usr/local/bin"}}};
    sudo.arguments.insert(sudo.arguments.end(), words.begin(), words.end());
    const Fd nothing = open_file("/dev/null", O_RDWR);
    Pipe errors = make_pipe();
    const pid_t child = spawn(sudo, {nothing.get(), nothing.get(), errors.write.get()});
    errors.write.reset();

    const auto root = accept_root(listener, errors.read.get());
    if (!root) {
        fail("--sudo needs sudo to work without a password: {}",
             trim(read_all(errors.read.get(), 1 << 16, "sudo's message")));
    }
    const supervisor::Signals signals;
    send_settings(*root);
    pass_signals_until_it_ends(*root, signals);
    return wait_for(child);
}

std::optional<ChannelToCaller> meet_caller_if_under_sudo(std::vector<std::string>& words) {
    if (words.empty() || !words.front().starts_with(meeting_option)) return std::nullopt;
    sockaddr_un address{.sun_family = AF_UNIX};
    const std::size_t length = words.front().copy(address.sun_path + 1, 16, meeting_option.size());
    words.erase(words.begin());
    Fd socket = make_packet_socket();
    check(::connect(socket.get(), reinterpret_cast<sockaddr*>(&address),
                    static_cast<socklen_t>(sizeof address.sun_family + 1 + length)),
          "cannot reach the cordon that ran sudo");
    const ucred peer = peer_of(socket);
    if (Environment::of_process().get("SUDO_UID") != std::to_string(peer.uid))
        fail("the caller is not the user who ran sudo");

    ChannelToCaller caller(std::move(socket));
    const auto settings = caller.expect<supervisor::CallerSettings>("the caller");
    for (int stream = 0; stream < 3; ++stream)
        check(::dup2(settings.standard_streams.at(stream).get(), stream), "cannot take the caller's streams");
    ::umask(settings.umask);
    adopt_environment(settings.environment, peer);
    return caller;
}

}  // namespace cordon::cli
