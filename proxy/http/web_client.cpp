#include "base/text.hpp"
#include "proxy/http/identify.hpp"
#include "proxy/http/websocket.hpp"
#include "proxy/routes/routes.hpp"
#include "proxy/tasks.hpp"

namespace cordon::proxy {
namespace {

constexpr char tls_handshake_byte = 0x16;
constexpr Timeout lingering{2000};
constexpr std::size_t most_discarded = 64 << 20;

Task<> dispatch(Exchange& exchange) {
    switch (exchange.routed.route) {
        case policy::Route::model:
            return serve_model(exchange);
        case policy::Route::github:
        case policy::Route::git:
            return serve_github(exchange);
        case policy::Route::mcp:
            return serve_mcp(exchange);
        default:
            return serve_host(exchange);
    }
}

// Lists a client as idle for this object's lifetime, so that its connection may be closed to make room for another.
class CountedAsIdle {
public:
    CountedAsIdle(Context& context, Socket& socket)
        : clients_(context.idle_clients), place_(clients_.insert(clients_.end(), {&socket, Clock::now()})) {}
    CountedAsIdle(const CountedAsIdle&) = delete;
    CountedAsIdle& operator=(const CountedAsIdle&) = delete;
    ~CountedAsIdle() { clients_.erase(place_); }

private:
    std::list<IdleClient>& clients_;
    std::list<IdleClient>::iterator place_;
};

// One connection from the agent.
class WebClient final : public Sink {
public:
    WebClient(Context& context, Fd socket) : context_(context), connection_(context.loop, std::move(socket)) {
        const Endpoint local = local_endpoint(connection_.fd());
        dialled_ = context.addresses.name_at(local.address);
        arrival_.port = context.addresses.ports().dialled_for(local.port);
        connection_.limit_waits(context.limits.long_silence);
    }

    Task<> serve() {
        try {
            co_await start_tls_if_offered();
            while (open_) co_await serve_request();
            co_await close_gently();
        } catch (const Fault&) {
            // The connection has ended, and each request on it has already been recorded.
        }
        if (!tunnel_unrecorded_) co_return;
        const auto verdict = policy::judge_name(context_.policy, context_.settings.services, *arrival_.host);
        context_.recorder.add(audit::Connect{*arrival_.host, arrival_.port, verdict});
    }

    void start(Head head, std::optional<std::uint64_t> length) override {
        const bool has_no_body = head.status == 204 || head.status == 304;
        chunked_ = !length && !has_no_body && !head_only_ && version_ >= 11;
        // Close if the request was not read to its end, since the rest would be mistaken for the next request.
        open_ = open_ && version_ >= 11 && connection_.message().done() && connection_.message().keeps_alive();
        if (length && head.status != 204) head.fields.push_back({"Content-Length", std::to_string(*length)});
        if (chunked_) head.fields.push_back({"Transfer-Encoding", "chunked"});
        if (!open_) head.fields.push_back({"Connection", "close"});
        out_.clear();
        append_head(out_, head);
    }

    Task<> write(std::string_view piece, bool last) override {
        if (head_only_) piece = {};
        if (chunked_) {
            append_chunk(out_, std::exchange(piece, {}), last);
        } else if (!out_.empty() && piece.size() <= largest_head) {
            out_ += std::exchange(piece, {});
        }
        if (!out_.empty()) co_await connection_.write(out_);
        if (!piece.empty()) co_await connection_.write(piece);
        out_.clear();
        if (last && out_.capacity() > 4096) out_.shrink_to_fit();
    }

private:
    void record_stray(const std::string& host, const std::string& reason) {
        tunnel_unrecorded_ = false;
        context_.recorder.add(audit::Connect{host, arrival_.port, {false, reason}});
    }

    Task<> start_tls_if_offered() {
        std::optional<char> first;
        {
            const CountedAsIdle idle(context_, connection_);
            first = co_await connection_.peek();
        }
        if (first != tls_handshake_byte) co_return;
        std::string presented = arrival_.host.value_or(dialled_);
        if (const policy::NetworkRule* rule = policy::tunnel_to(context_.policy.network, presented, arrival_.port)) {
            open_ = tunnel_unrecorded_ = false;
            co_return co_await serve_tunnel(context_, connection_, *rule);
        }
        try {
            co_await connection_.start_tls(context_.tls.towards_agent(presented));
        } catch (const Fault& fault) {
            record_stray(presented, std::string("the client did not complete TLS with the run's CA: ") + fault.what());
            throw;
        }
        // If the name in TLS differs from the CONNECT target, every request on this connection is refused.
        names_disagree_ = arrival_.host && *arrival_.host != presented;
        arrival_.host = std::move(presented);
        arrival_.tls = true;
    }

    // The connection's origin gives a refusal its host and error format if the request cannot be understood.
    Exchange new_exchange() {
        Exchange exchange{.context = context_, .client = connection_, .sink = *this};
        exchange.request.origin = {arrival_.host.value_or(dialled_), arrival_.port, arrival_.tls};
        return exchange;
    }

    void find_route(Exchange& exchange) const {
        exchange.routed = policy::route_request(context_.policy, context_.settings.services, exchange.request);
    }

    void identify_and_route(Exchange& exchange) {
        const Head& head = exchange.head;
        version_ = head.version;
        head_only_ = head.method == "HEAD";
        exchange.has_body = !connection_.message().done();
        exchange.request = identify(arrival_, head);
        exchange.request.has_anthropics_header = head.count("anthropic-version") > 0;
        find_route(exchange);
        if (names_disagree_) throw Refusal{400, {false, "the name in TLS is not the CONNECT target"}};
        exchange.request.websocket = names_websocket(head);
        // This status makes a model's client ask again without one.
        const unsigned status = exchange.routed.route == policy::Route::model ? 426 : 403;
        if (exchange.request.websocket && exchange.routed.route != policy::Route::host)
            throw Refusal{status, {false, "a WebSocket is not allowed, since its messages cannot be checked"}};
        if (exchange.has_body && (head_only_ || head.method == "GET" || head.method == "CONNECT")) {
            throw Refusal{400, {false, "a " + head.method + " request cannot have a body"}};
        }
    }

    Task<> serve_request() {
        Exchange exchange = new_exchange();
        std::optional<Refusal> refusal;
        bool began = false;
        head_only_ = false;
        try {
            {
                const CountedAsIdle idle(context_, connection_);
                open_ = began = co_await connection_.read_head(Expecting::request, exchange.head);
            }
            if (!began) co_return;
            tunnel_unrecorded_ = false;
            identify_and_route(exchange);
            if (exchange.request.method == "CONNECT") co_return co_await open_tunnel(exchange);
            co_await dispatch(exchange);
        } catch (const Refusal& thrown) {
            refusal = thrown;
        } catch (const Fault& fault) {
            const bool oversized = fault.kind() == Fault::Kind::oversized_head;
            const bool at_rest = !began && !connection_.has_unread_input() && fault.kind() != Fault::Kind::malformed;
            if (!oversized && at_rest) throw;
            open_ = false;
            refusal = Refusal{oversized ? 431U : 400U, {false, fault.what()}};
        }
        if (refusal) co_await refuse(exchange, *refusal);
    }

    Task<> refuse(Exchange& exchange, const Refusal& refusal) {
        if (exchange.answered) {
            // An HTTP/1.0 reply ends when the connection closes, so only a reset shows that it was cut short.
            if (version_ < 11) connection_.reset_on_close();
            throw Fault(Fault::Kind::broken, refusal.verdict.reason);
        }
        if (exchange.request.method.empty()) {
            exchange.request.method = exchange.head.method.substr(0, 32);
            exchange.request.target = exchange.head.target.substr(0, 2048);
            find_route(exchange);
        }
        if (exchange.request.method.empty()) {
            exchange.recorded = true;
            record_stray(exchange.request.origin.host, refusal.verdict.reason);
        }
        return send_refusal(exchange, refusal);
    }

    // This connects to no upstream. Each request in the tunnel is judged by itself, which gives clearer refusals.
    Task<> open_tunnel(Exchange& exchange) {
        const policy::Origin& origin = exchange.request.origin;
        if (connection_.has_unread_input()) throw Refusal{400, {false, "data came before the tunnel was open"}};
        if (origin.port != 80 && origin.port != 443) {
            const auto verdict = policy::judge_name(context_.policy, context_.settings.services, origin.host);
            const bool local = exchange.request.origin.host == "127.0.0.1" && origin.port < 1024;
            if (!verdict.allowed && !local) {
                const auto remedies =
                    verdict.remedies.empty() ? policy::Remedies() : policy::remedies_for({"GET", origin, "/"});
                throw Refusal{403, {false, verdict.reason, remedies}};
            }
        }
        arrival_ = {origin.host, origin.port};
        tunnel_unrecorded_ = true;
        exchange.answered = true;
        std::string bytes;
        append_head(bytes, {.status = 200});
        co_await connection_.write(bytes);
        co_await start_tls_if_offered();
    }

    // Closing with input unread would reset the connection, and the client could lose the reply.
    Task<> close_gently() {
        connection_.finish_writing();
        connection_.limit_waits(lingering);
        std::string ignored;
        for (std::size_t discarded = 0; discarded < most_discarded; ignored.clear()) {
            const bool more = co_await connection_.read(ignored);
            if (!more) break;
            discarded += ignored.size();
        }
    }

    Context& context_;
    Connection connection_;
    std::string dialled_;  // the name behind the address that the client connected to
    Arrival arrival_;
    bool names_disagree_ = false;
    bool tunnel_unrecorded_ = false;  // a CONNECT with no request inside it yet
    bool open_ = true;

    unsigned version_ = 11;
    bool head_only_ = false;
    bool chunked_ = false;
    std::string out_;
};

}  // namespace

Task<> serve_web_client(Context& context, Fd socket) {
    WebClient client(context, std::move(socket));
    co_await client.serve();
}

}  // namespace cordon::proxy
