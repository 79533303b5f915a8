// Turns what init saw the agent attempt into records.
#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "policy/rules/github.hpp"
#include "policy/rules/hosts.hpp"
#include "proxy/capture/listeners.hpp"
#include "proxy/capture/messages.hpp"
#include "proxy/tasks.hpp"

namespace cordon::proxy {
namespace {

constexpr int attempts_in_a_turn = 64;

// These services do not speak HTTP, so they need a forward instead of a host rule: SQL Server, MySQL, PostgreSQL, AMQP,
// Redis, Kafka, memcached and MongoDB.
constexpr std::array<std::uint16_t, 8> service_ports{1433, 3306, 5432, 5672, 6379, 9092, 11211, 27017};
// No message should offer to open SMTP or DNS.
constexpr std::array<std::uint16_t, 2> ports_without_remedy{25, 53};
// SSH and git's own protocol stay closed too, but git can do without them.
constexpr std::array<std::uint16_t, 2> git_ports{22, 9418};

policy::Verdict judge_git_port(const policy::Policy& policy, const std::string& host) {
    policy::Verdict verdict{false, "git can fetch only over HTTPS, and SSH is never allowed"};
    const policy::HttpRequest fetch{"POST", {host}, "/git-upload-pack"};
    if (host == policy::git_host_of(policy.github)) {
        if (!policy.github.git) verdict.remedies = {{policy::Remedy::List::github, "git"}};
    } else {
        verdict.remedies = policy::judge_request(policy.network, fetch).verdict.remedies;
    }
    return verdict;
}

policy::Remedies remedies_for_port(const std::string& host, std::uint16_t port) {
    if (std::ranges::count(ports_without_remedy, port) > 0) return {};
    if (std::ranges::count(service_ports, port) > 0)
        return {{policy::Remedy::List::forward, fmt::format("{0}={1}:{0}", port, host)}};
    return policy::remedies_for({"GET", {host, port}, "/"});
}

// Only a path in /usr/bin is shortened to a bare name. The agent can name its own files, so their bare names could
// allow another program, or a group such as "@system".
policy::Remedies remedies_for_program(std::string_view path) {
    if (!path.starts_with('/') && !policy::is_plain_name(path)) return {};
    const auto name = path_below("/usr/bin", path);
    const bool plain = name && !contains(*name, "/") && !name->starts_with('@') && !name->starts_with('~');
    return {{policy::Remedy::List::programs, std::string(plain ? *name : path)}};
}

void record_exec(Context& context, ExecAttempt attempt) {
    audit::Exec record{std::move(attempt.program), std::move(attempt.arguments), {true, "program allowed"}};
    if (!attempt.allowed) record.verdict = {false, "program not allowed", remedies_for_program(record.name)};
    context.recorder.add(std::move(record));
}

void record_connect(Context& context, std::string_view address, std::uint16_t port) {
    if (address.starts_with("::ffff:") && contains(address, ".")) address.remove_prefix(7);
    const Endpoint endpoint{std::string(address), port};
    // Local addresses are the sandbox itself. A resolver connects to port 0 to sort its answers, and sends nothing.
    const bool local =
        address == capture_address || address == "0.0.0.0" || address == "::" || policy::is_loopback(address);
    // Chromium does the same with this address, to learn whether it has IPv6.
    const bool is_probe = port == 0 || endpoint == Endpoint{"2001:4860:4860::8888", 443};
    if (local || is_probe || context.addresses.reaches_proxy(endpoint)) return;

    const std::string host = context.addresses.name_at(endpoint.address);
    policy::Verdict verdict{false, "a bare address is not allowed"};
    if (host != endpoint.address) {
        verdict = policy::judge_name(context.policy, context.settings.services, host);
        if (std::ranges::count(git_ports, port) > 0) {
            verdict = judge_git_port(context.policy, host);
        } else if (verdict.allowed || !verdict.remedies.empty()) {
            verdict = {false, verdict.allowed ? "port not allowed" : verdict.reason, remedies_for_port(host, port)};
        }
    }
    context.recorder.add(audit::Connect{host, port, std::move(verdict)});
}

}  // namespace

// The socket's buffer is small, so an agent that makes attempts too fast has to wait for the log to catch up.
Task<> record_attempts(Context& context, Fd fd) {
    Socket socket(context.loop, std::move(fd));
    for (std::uint64_t count = 0;;) {
        const std::span<char> buffer = context.loop.scratch();
        const ssize_t size = ::recv(socket.fd(), buffer.data(), buffer.size(), MSG_DONTWAIT);
        if (size < 0 && errno == EAGAIN) {
            co_await socket.readable();
            continue;
        }
        if (size <= 0) break;
        auto attempt = wire::decode<FromInit>({buffer.data(), static_cast<std::size_t>(size)});
        if (const auto* connect = std::get_if<ConnectAttempt>(&attempt)) {
            record_connect(context, connect->address, connect->port);
        } else {
            record_exec(context, std::get<ExecAttempt>(std::move(attempt)));
        }
        if (++count > context.limits.attempts) {
            fail("stopped the run: the agent tried more than {} programs and connections", context.limits.attempts);
        }
        if (count % attempts_in_a_turn != 0) continue;
        co_await pause_for(context.loop, Timeout(0));
        context.loop.require_no_failure();
    }
    context.loop.stop();
}

}  // namespace cordon::proxy
