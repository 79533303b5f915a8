#include "tests/proxy/rig.hpp"

#include <arpa/inet.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>

#include <cstring>

#include "base/text.hpp"
#include "proxy/capture/addresses.hpp"
#include "proxy/capture/listeners.hpp"
#include "proxy/net/address.hpp"

namespace cordon::test {
namespace {

void set_up_loopback() {
    const Fd socket(::socket(AF_INET, SOCK_DGRAM, 0));
    ifreq request{};
    std::strcpy(request.ifr_name, "lo");
    request.ifr_flags = IFF_UP;
    check(::ioctl(socket.get(), SIOCSIFFLAGS, &request), "cannot bring up loopback");
    std::strcpy(request.ifr_name, "lo:0");
    std::memcpy(&request.ifr_addr, proxy::socket_address({std::string(proxy::capture_address)}).get(),
                sizeof(sockaddr));
    check(::ioctl(socket.get(), SIOCSIFADDR, &request), "cannot add the capture address");
    std::memcpy(&request.ifr_addr, proxy::socket_address({"255.254.0.0"}).get(), sizeof(sockaddr));
    check(::ioctl(socket.get(), SIOCSIFNETMASK, &request), "cannot add the capture range");
}

}  // namespace

std::string read_until(const Fd& socket, std::string_view part) {
    std::string text;
    std::array<char, 4096> buffer{};
    while (part.empty() || !contains(text, part)) {
        const ssize_t count = ::read(socket.get(), buffer.data(), buffer.size());
        if (count < 0) return text + "<" + std::strerror(errno) + ">";
        if (count == 0) break;
        text.append(buffer.data(), count);
    }
    return text;
}

ProxyRig::ProxyRig() {
    policy.workspace = folder / "workspace";
    policy.tools = {"Read", "mcp__github__*"};
    policy.github.repos = {"acme/app"};
    variables = {{"ANTHROPIC_API_KEY", model_token},
                 {"GH_TOKEN", github_token},
                 {"RULE_TOKEN", rule_token},
                 {"HTTPS_PROXY", upstream.url()},
                 {"SSL_CERT_FILE", upstream.ca_file()}};
}

ProxyRig::~ProxyRig() {
    EXPECT_NO_THROW(stop());
}

void ProxyRig::start() {
    if (sandbox_network_) return;
    const std::vector<std::string> assignments = as_assignments(variables);
    proxy::Settings settings = proxy::read_settings(policy, Environment({assignments.begin(), assignments.end()}));
    auto ends = proxy::ChannelToInit::make_pair();
    to_proxy_ = std::move(ends.second);
    std::async(std::launch::async, [&] {
        check(::unshare(CLONE_NEWNET), "cannot make a network namespace");
        sandbox_network_ = open_file("/proc/thread-self/ns/net", O_RDONLY);
        set_up_loopback();
        proxy::Listeners listeners{proxy::open_listeners(policy)};
        // No init turns connections here, so the proxy is also given the captured ports themselves.
        const proxy::CapturedPorts ports(policy);
        for (const std::uint16_t port : ports.all()) {
            Fd socket(::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
            proxy::SocketAddress address = proxy::socket_address({"0.0.0.0", port});
            if (::bind(socket.get(), address.get(), address.size) == 0 && ::listen(socket.get(), SOMAXCONN) == 0)
                listeners.sockets.push_back(std::move(socket));
        }
        to_proxy_.send(std::move(listeners));
    }).get();

    serving_ =
        std::async(std::launch::async, [this, settings = std::move(settings), init = std::move(ends.first)]() mutable {
            audit::Log log(open_file(folder / "audit", O_RDWR | O_APPEND | O_CREAT, 0600));
            const auto tokens = proxy::screen_for_tokens(settings);
            proxy::Authority authority;
            proxy::serve({policy, settings, *tokens, *tokens, log, limits, credentials}, authority, std::move(init));
        });
    folder.write("ca.pem", to_proxy_.expect<proxy::Trust>("the proxy").pem);
}

void ProxyRig::stop() {
    to_proxy_.release();
    if (serving_.valid()) serving_.get();
}

void ProxyRig::inside(const std::function<void()>& action) {
    start();
    std::async(std::launch::async, [&] {
        check(::setns(sandbox_network_.get(), CLONE_NEWNET), "cannot enter the sandbox's network");
        action();
    }).get();
}

Reply ProxyRig::curl(const std::string& url, std::vector<std::string> options, std::string_view input) {
    options.insert(options.begin(), {"curl", "-sSi", "--max-time", "60", "--path-as-is", "--globoff", "-H",
                                     "Expect:", "--suppress-connect-headers", "--cacert", folder / "ca.pem", url});
    // This plays the sandbox's resolver.
    if (!contains(url, "127.0.0.1") && !contains(url, "localhost")) {
        options.insert(options.end(), {"--resolve", "*:443:198.18.0.9", "--resolve", "*:80:198.18.0.9"});
    }
    Finished finished;
    inside([&] { finished = run_command({options, {{"PATH", system_path}}}, input); });
    const std::size_t end = finished.out.find("\r\n\r\n");
    if (end == std::string::npos) return {finished.status, 0, "", finished.err};
    return {finished.status, std::stoi(finished.out.substr(9, 3)), finished.out.substr(0, end + 2),
            finished.out.substr(end + 4)};
}

Reply ProxyRig::post(const std::string& url, std::string_view body, std::vector<std::string> options) {
    options.insert(options.end(), {"--data-binary", "@-"});
    return curl(url, options, body);
}

Fd ProxyRig::open_socket(std::uint16_t port, std::string_view first_bytes, const std::string& address, int type) {
    Fd socket;
    inside([&] { socket = Fd(::socket(AF_INET, type | SOCK_CLOEXEC, 0)); });
    const timeval timeout{.tv_sec = 60};
    ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    proxy::SocketAddress target = proxy::socket_address({address, port});
    check(::connect(socket.get(), target.get(), target.size), "cannot connect to {}:{}", address, port);
    write_all(socket.get(), first_bytes, "a socket");
    return socket;
}

std::string ProxyRig::raw(std::uint16_t port, std::string_view bytes) {
    return read_until(open_socket(port, bytes));
}

std::string ProxyRig::look_up(const std::string& name) {
    std::string query("\x12\x34\x01\0\0\x01\0\0\0\0\0\0", 12);
    for (const std::string_view label : split(name, '.')) (query += static_cast<char>(label.size())) += label;
    query.append("\0\0\x01\0\x01", 5);
    const Fd socket = open_socket(53, query, std::string(proxy::capture_address), SOCK_DGRAM);
    const std::string answer = read_until(socket, "\x12\x34");
    std::array<char, INET_ADDRSTRLEN> text{};
    return ::inet_ntop(AF_INET, answer.data() + answer.size() - 4, text.data(), text.size());
}

void ProxyRig::report(const proxy::FromInit& attempt) {
    start();
    to_proxy_.send(attempt);
}

std::vector<Json> ProxyRig::records(const std::string& event) {
    stop();
    std::vector<Json> all = read_json_lines(folder / "audit");
    std::erase_if(all, [&](const Json& record) { return record["event"] != event; });
    return all;
}

}  // namespace cordon::test
