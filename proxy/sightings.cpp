// Turns what init saw the agent attempt into records.
#include <algorithm>
#include <array>
#include <cstddef>

#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "policy/github.hpp"
#include "policy/hosts.hpp"
#include "proxy/tasks.hpp"

namespace cordon::proxy {
namespace {

constexpr int sightings_in_a_turn = 64;

// A rule would not help with these, as they do not speak HTTP: SQL Server, MySQL, PostgreSQL, AMQP, Redis, Kafka,
// memcached and MongoDB; then SSH, SMTP, DNS and git's own protocol, which no message should offer to open.
constexpr std::array<std::uint16_t, 8> service_ports{1433, 3306, 5432, 5672, 6379, 9092, 11211, 27017};
constexpr std::array<std::uint16_t, 4> ports_without_cure{22, 25, 53, 9418};

std::string cure_for_port(const std::string& host, std::uint16_t port) {
    if (std::ranges::count(ports_without_cure, port) > 0) return "";
    if (std::ranges::count(service_ports, port) > 0) return fmt::format("--forward {0}={1}:{0}", port, host);
    return policy::cure_for({"GET", {host, port}, "/"});
}

// The agent can name its own files, and a bare name would then allow another program, or a group such as "@system".
std::string cure_for_program(std::string_view path) {
    if (!path.starts_with('/')) return policy::is_plain_name(path) ? fmt::format("--allow-program {}", path) : "";
    const auto name = path_below("/usr/bin", path);
    const bool plain = name && !contains(*name, "/") && !name->starts_with('@') && !name->starts_with('~');
    return fmt::format("--allow-program {}", plain ? *name : path);
}

void record_exec(Context& context, bool allowed, std::string_view text) {
    if (text.ends_with('\0')) text.remove_suffix(1);
    const auto words = split(text, '\0');
    audit::Exec record{std::string(words.front()), {words.begin() + 1, words.end()}, {true, "program allowed", ""}};
    if (!allowed) record.verdict = {false, "program not allowed", cure_for_program(record.name)};
    context.recorder.add(std::move(record));
}

void record_connect(Context& context, std::string_view address, std::uint16_t port) {
    if (address.starts_with("::ffff:") && contains(address, ".")) address.remove_prefix(7);
    const Endpoint endpoint{std::string(address), port};
    // These are the sandbox itself. Port 0 is a resolver sorting its answers, which sends nothing.
    const bool local =
        address == capture_address || address == "0.0.0.0" || address == "::" || policy::is_loopback(address);
    if (local || port == 0 || context.addresses.reaches_proxy(endpoint)) return;

    const std::string host = context.addresses.name_at(endpoint.address);
    policy::Verdict verdict{false, "a bare address is not allowed", ""};
    if (host != endpoint.address) {
        const bool known = policy::judge_name(context.policy, context.settings.services, host).allowed;
        verdict = {false, known ? "port not allowed" : "host not allowed", cure_for_port(host, port)};
    }
    context.recorder.add(audit::Connect{host, port, std::move(verdict)});
}

}  // namespace

// The socket's buffer is small, so an agent that floods it waits for the log.
Task<> record_sightings(Context& context, Fd fd) {
    Socket socket(context.loop, std::move(fd));
    constexpr auto text_start = static_cast<ssize_t>(offsetof(Sighting, text));
    Sighting sighting;
    for (std::uint64_t count = 0;;) {
        const ssize_t size = ::recv(socket.fd(), &sighting, sizeof sighting, MSG_DONTWAIT);
        if (size < 0 && errno == EAGAIN) {
            co_await socket.readable();
            continue;
        }
        if (size < text_start) break;
        const std::string_view text(sighting.text.data(), size - text_start);
        if (sighting.kind == Sighting::Kind::connect) {
            record_connect(context, text.substr(0, text.find('\0')), sighting.port);
        } else {
            record_exec(context, sighting.kind == Sighting::Kind::exec_allowed, text);
        }
        if (++count > context.limits.sightings) {
            fail("stopped the run: the agent tried more than {} programs and connections", context.limits.sightings);
        }
        if (count % sightings_in_a_turn != 0) continue;
        co_await pause_for(context.loop, Patience(0));
        context.loop.require_no_failure();
    }
    context.loop.stop();
}

}  // namespace cordon::proxy
