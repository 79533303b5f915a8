// Answers every name with a sandbox-local address, and forwards nothing.
#include <linux/sock_diag.h>

#include <netinet/in.h>
#include "base/error.hpp"
#include "policy/rules/hosts.hpp"
#include "proxy/capture/dns.hpp"
#include "proxy/tasks.hpp"

namespace cordon::proxy {
namespace {

constexpr int queries_in_a_turn = 64;

class DnsStub {
public:
    DnsStub(Context& context, int socket) : context_(context), socket_(socket) {}

    // Returns false if no query is waiting.
    bool answer_one() {
        const std::span<char> buffer = context_.loop.scratch();
        SocketAddress sender;
        const ssize_t size = ::recvfrom(socket_, buffer.data(), buffer.size(), 0, sender.get(), &sender.size);
        if (size < 0) return false;
        const auto question = read_dns_question({buffer.data(), static_cast<std::size_t>(size)});
        if (!question) {
            record("", {false, "not a DNS query"});
            return true;
        }
        const auto name = policy::normal_host(question->name);
        record_question(*question, name);
        std::optional<std::uint32_t> address;
        if (name && question->wants_ipv4())
            address = is_own(*name) ? INADDR_LOOPBACK : context_.addresses.address_for(*name);
        const std::string answer = dns_answer(*question, address);
        ::sendto(socket_, answer.data(), answer.size(), 0, sender.get(), sender.size);
        return true;
    }

    // In a flood, the kernel drops queries that do not fit in the socket's buffer. This records how many.
    void record_drops() {
        std::array<std::uint32_t, SK_MEMINFO_VARS> counters{};
        socklen_t size = sizeof counters;
        ::getsockopt(socket_, SOL_SOCKET, SO_MEMINFO, counters.data(), &size);
        const std::uint32_t dropped = counters[SK_MEMINFO_DROPS] - std::exchange(drops_, counters[SK_MEMINFO_DROPS]);
        if (dropped > 0) record("", {false, fmt::format("{} look-ups came too fast and were dropped", dropped)});
    }

    [[nodiscard]] bool over_limit() const { return look_ups_ > context_.limits.look_ups; }

private:
    // A name below "localhost" means the sandbox itself, unless a rule names it.
    [[nodiscard]] bool is_own(const std::string& name) const {
        return name.ends_with(".localhost") && !policy::judge_host(context_.policy.network, name).allowed;
    }

    // Resolvers ask for a name's IPv4 and IPv6 addresses together: that is one look-up.
    void record_question(const DnsQuestion& question, const std::optional<std::string>& name) {
        const bool second_half = question.name == unpaired_name_ && question.type != unpaired_type_;
        unpaired_name_ = second_half ? std::nullopt : std::optional(question.name);
        unpaired_type_ = question.type;
        if (second_half) return;
        if (!name) return record(question.name, {false, "not a host name"});
        if (is_own(*name)) return record(*name, {true, "the sandbox itself"});
        // apt asks for "_http._tcp.HOST" before HOST.
        const std::size_t service_end = name->starts_with('_') ? name->find("._tcp.") : std::string::npos;
        const std::string host = service_end == std::string::npos ? *name : name->substr(service_end + 6);
        record(*name, policy::judge_name(context_.policy, context_.settings.services, host));
    }

    void record(const std::string& name, policy::Verdict verdict) {
        ++look_ups_;
        context_.recorder.add(audit::Dns{name, std::move(verdict)});
    }

    Context& context_;
    int socket_;
    std::optional<std::string> unpaired_name_;
    std::uint16_t unpaired_type_ = 0;
    std::uint64_t look_ups_ = 0;
    std::uint32_t drops_ = 0;
};

}  // namespace

Task<> serve_dns(Context& context, Fd fd) {
    Socket socket(context.loop, std::move(fd));
    DnsStub stub(context, socket.fd());
    for (;;) {
        // When the loop is stopping there is no next turn, so this one reads every waiting query.
        int room = context.loop.stopping() ? 1 << 16 : queries_in_a_turn;
        while (room-- > 0 && stub.answer_one()) {
        }
        stub.record_drops();
        if (stub.over_limit()) fail("stopped the run: the agent looked up more than {} names", context.limits.look_ups);
        co_await socket.readable();
    }
}

}  // namespace cordon::proxy
