#include "proxy/http/relay.hpp"

#include "base/text.hpp"
#include "proxy/http/inflater.hpp"
#include "proxy/http/websocket.hpp"

namespace cordon::proxy {
namespace {

using Reading = ReplyFilter::Reading;

constexpr std::size_t largest_body_sent_with_head = 16 << 10;
constexpr int most_interim_replies = 8;
constexpr unsigned switching_protocols = 101;

class Relay {
public:
    Relay(Exchange& exchange, Outbound& outbound, ReplyFilter& filter)
        : exchange_(exchange),
          context_(exchange.context),
          outbound_(outbound),
          filter_(filter),
          body_screen_(context_.tokens),
          streams_body_(exchange.has_body) {}

    Task<> run() {
        refuse_secrets();
        if (outbound_.credential != nullptr) co_await outbound_.credential->renew_if_due(exchange_);
        std::optional<Refusal> failure;
        try {
            upstream_ = context_.dialer.reuse(outbound_.destination);
            reused_ = upstream_ != nullptr;
            if (!reused_) co_await find_addresses();
            record_request();
            co_await ask();
            if (reply_.status == switching_protocols) {
                co_await switch_protocols();
            } else {
                co_await pass_reply();
            }
        } catch (const Fault& fault) {
            failure = as_failure(fault);
        } catch (const Refusal& refusal) {
            if (!request_recorded_) throw;
            failure = Refusal{refusal.status == 403 ? 403U : 502U, refusal.verdict, refusal.worth_retrying};
            if (delivery_ != model::Delivery::unsent) delivery_ = model::Delivery::abandoned;
        }
        if (!request_recorded_) record_request();
        // The reason may quote the upstream, and so could hold a token.
        if (failure) context_.tokens.mask(failure->verdict.reason, screened_);
        if (failure && !filter_.has_all()) record_.error = failure->verdict.reason;
        record_response();
        if (!failure) co_return;
        const std::string stream_error = filter_.stream_error("cordon: " + failure->verdict.reason);
        if (exchange_.answered && !stream_error.empty()) co_await exchange_.sink.write(stream_error, false);
        throw Refusal(*failure);
    }

private:
    // This runs before the DNS look-up, since a host name can carry a secret too.
    void refuse_secrets() const {
        const auto refuse = [&](std::string_view text) { refuse_secret(context_.kept_from_agent.find(text)); };
        refuse(outbound_.destination.origin.host);
        refuse(outbound_.head.target);
        for (const Field& field : outbound_.head.fields) {
            refuse(field.name);
            refuse(field.value);
        }
        if (outbound_.body != nullptr && !outbound_.body_is_screened) refuse(outbound_.body->bytes);
    }

    Task<> find_addresses() {
        addresses_ = co_await context_.dialer.checked_addresses(outbound_.destination, &exchange_.client);
    }

    void record_request() {
        const policy::Origin& origin = outbound_.destination.origin;
        const std::string& target = outbound_.head.target;
        exchange_.recorded = request_recorded_ = true;
        record_.host = origin.host;
        record_.request = context_.recorder.add(
            audit::Request{.route = route_name(exchange_.routed.route),
                           .method = outbound_.head.method,
                           .host = origin.host,
                           .port = origin.port,
                           .path = outbound_.signed_url ? target.substr(0, target.find('?')) : target,
                           .verdict = outbound_.verdict,
                           .secret = outbound_.credential != nullptr ? outbound_.credential->source() : "",
                           .websocket = exchange_.request.websocket});
    }

    void record_response() {
        record_.milliseconds = std::chrono::duration<double, std::milli>(Clock::now() - began_).count();
        record_.screened.assign(screened_.begin(), screened_.end());
        filter_.on_end(delivery_, record_);
        context_.recorder.add(std::move(record_));
    }

    Refusal as_failure(const Fault& fault) {
        const Fault::Kind kind = fault.kind();
        const bool gave_up = waiting_on_client_ || kind == Fault::Kind::abandoned;
        if (delivery_ != model::Delivery::unsent) {
            delivery_ = gave_up || kind == Fault::Kind::timed_out ? model::Delivery::abandoned : model::Delivery::cut;
        }
        if (gave_up) return {400, {false, (waiting_on_client_ ? "the client: " : "") + std::string(fault.what())}};
        const std::string reason = outbound_.destination.origin.authority() + ": " + fault.what();
        const bool passing = kind == Fault::Kind::broken || kind == Fault::Kind::timed_out;
        return {kind == Fault::Kind::timed_out ? 504U : 502U, {false, reason}, passing};
    }

    std::string request_head() {
        Head& head = outbound_.head;
        head.remove_hop_fields();
        if (exchange_.request.websocket) add_upgrade_fields(head);
        head.remove("host");
        head.fields.insert(head.fields.begin(), {"Host", outbound_.destination.origin.authority()});
        if (outbound_.upstream_gets_a_token) {
            head.set("Accept-Encoding", "identity");
            // With ranges, the agent could fetch a token in parts too short for the screen to recognise.
            head.remove("range");
        }
        if (streams_body_ && !exchange_.client.message().length()) {
            head.set("Transfer-Encoding", "chunked");
        } else if (streams_body_ || !only_reads()) {
            head.set("Content-Length",
                     std::to_string(streams_body_ ? *exchange_.client.message().length() : whole_body()->size()));
        }
        if (outbound_.credential != nullptr) outbound_.credential->sign(head, whole_body());
        std::string bytes;
        append_head(bytes, head);
        return bytes;
    }

    [[nodiscard]] std::optional<std::string_view> whole_body() const {
        if (streams_body_) return std::nullopt;
        return outbound_.body != nullptr ? std::string_view(outbound_.body->bytes) : "";
    }

    [[nodiscard]] bool only_reads() const { return outbound_.head.method == "GET" || outbound_.head.method == "HEAD"; }

    // A pooled connection can close just as a request is sent. Only a GET or HEAD is then sent again.
    Task<> ask() {
        for (;;) {
            if (context_.loop.stopping()) throw Fault(Fault::Kind::abandoned, "the run ended");
            if (!reused_) {
                upstream_ = co_await context_.dialer.dial(outbound_.destination.origin, addresses_, &exchange_.client);
            }
            upstream_->limit_waits(outbound_.slow ? context_.limits.long_silence : context_.limits.silence,
                                   &exchange_.client);
            try {
                co_await send_request();
                co_await read_reply_head();
                co_return;
            } catch (const Fault& fault) {
                if (!reused_ || !only_reads() || fault.kind() != Fault::Kind::broken) throw;
            }
            reused_ = false;
            co_await find_addresses();
        }
    }

    Task<> send_request() {
        std::string bytes = request_head();
        std::string_view body = whole_body().value_or("");
        record_.bytes_sent = body.size();
        if (body.size() <= largest_body_sent_with_head) bytes += std::exchange(body, {});
        try {
            co_await upstream_->write(bytes);
            if (!body.empty()) co_await upstream_->write(body);
            if (streams_body_) co_await stream_request_body();
            delivery_ = model::Delivery::complete;
        } catch (const Fault& fault) {
            // An upstream may refuse a body and close without reading it. Its reply says more than the failed write.
            if (waiting_on_client_ || fault.kind() != Fault::Kind::broken) throw;
        }
        if (outbound_.body != nullptr) outbound_.body->release();
    }

    Task<> stream_request_body() {
        Connection& client = exchange_.client;
        const bool chunked = !client.message().length();
        waiting_on_client_ = true;
        co_await invite_body(exchange_);
        BodyScreen screen(context_.kept_from_agent);
        SecretNames found;
        for (std::string piece, framed; exchange_.has_body; piece.clear(), framed.clear()) {
            waiting_on_client_ = true;
            co_await client.read_body(piece);
            waiting_on_client_ = false;
            exchange_.has_body = !client.message().done();
            screen.pass(piece, !exchange_.has_body, found);
            if (!found.empty()) {
                context_.recorder.add(audit::Screened{*found.begin(), "a request"});
                refuse_secret(*found.begin());
            }
            record_.bytes_sent += piece.size();
            if (chunked) append_chunk(framed, piece, !exchange_.has_body);
            const std::string_view bytes = chunked ? framed : piece;
            co_await upstream_->write(bytes);
        }
    }

    Task<> read_reply_head() {
        const Expecting expecting = outbound_.head.method == "HEAD" ? Expecting::reply_without_body : Expecting::reply;
        for (int interim = 0; interim < most_interim_replies; ++interim) {
            reply_ = {};
            const bool began = co_await upstream_->read_head(expecting, reply_);
            if (!began) throw Fault(Fault::Kind::broken, "it closed the connection without a reply");
            if (reply_.status >= 200) co_return;
            if (reply_.status != switching_protocols) continue;
            if (exchange_.request.websocket && names_websocket(reply_)) co_return;
            break;
        }
        throw Fault(Fault::Kind::malformed, "it switched protocols, or sent only interim replies");
    }

    // Returns false if the body stays encoded, and so cannot be screened.
    bool set_up_decoding() {
        const std::size_t encodings = reply_.count("content-encoding");
        const std::string encoding = lower(reply_.value("content-encoding"));
        if (upstream_->message().done() || (encodings <= 1 && (encoding.empty() || encoding == "identity")))
            return true;
        if (!outbound_.upstream_gets_a_token) return false;
        if (encodings > 1 || (encoding != "gzip" && encoding != "x-gzip" && encoding != "deflate")) {
            throw Fault(Fault::Kind::malformed, "its reply is compressed in a way that cannot be screened");
        }
        inflater_ = std::make_unique<Inflater>();
        reply_.remove("content-encoding");
        return true;
    }

    void screen_reply_head() {
        reply_.remove_hop_fields();
        // A session cookie is as good as the token that earned it.
        if (outbound_.upstream_gets_a_token) reply_.remove("set-cookie");
        for (Field& field : reply_.fields) {
            context_.tokens.mask(field.name, screened_);
            context_.tokens.mask(field.value, screened_);
        }
    }

    Task<> switch_protocols() {
        record_.status = reply_.status;
        screen_reply_head();
        add_upgrade_fields(reply_);
        return carry_websocket(exchange_, *upstream_, reply_, record_, screened_);
    }

    // Appends the part of the body that has already arrived, and returns true if the body is then complete.
    bool take_decoded(std::string& piece) {
        std::string& received = inflater_ ? encoded_ : piece;
        if (!more_to_decode_) upstream_->take_body(received);
        if (inflater_) more_to_decode_ = inflater_->step(encoded_, piece);
        const bool last = !more_to_decode_ && upstream_->message().done();
        if (last && inflater_) inflater_->finish();
        return last;
    }

    Task<bool> read_decoded(std::string& piece) {
        if (!more_to_decode_) co_await upstream_->read_body(inflater_ ? encoded_ : piece);
        co_return take_decoded(piece);
    }

    Task<> pass_reply() {
        record_.status = reply_.status;
        const bool readable = set_up_decoding();
        const Reading reading = filter_.on_head(reply_);
        if (reading == Reading::dropped) co_return;
        upstream_->limit_waits(context_.limits.long_silence, &exchange_.client);

        WholeBody held(context_);
        std::string& piece = held.bytes;
        bool last = take_decoded(piece);
        while (reading == Reading::whole && !last) {
            last = co_await read_decoded(piece);
            held.allow(piece.size());
        }
        for (bool first = true;; first = false) {
            record_.bytes_received += piece.size();
            if (reading != Reading::unchanged) filter_.on_body(piece, last);
            if (readable && !outbound_.reply_stays_here) body_screen_.pass(piece, last, screened_);
            if (first) {
                screen_reply_head();
                exchange_.sink.start(std::move(reply_), reply_length(reading, piece));
            }
            if (last) release_upstream();
            exchange_.answered = waiting_on_client_ = true;
            co_await exchange_.sink.write(piece, last);
            waiting_on_client_ = false;
            if (last) co_return;
            piece.clear();
            last = co_await read_decoded(piece);
        }
    }

    [[nodiscard]] std::optional<std::uint64_t> reply_length(Reading reading, const std::string& first_piece) const {
        if (reading == Reading::whole && outbound_.head.method != "HEAD") return first_piece.size();
        if (reading == Reading::in_pieces || inflater_) return std::nullopt;
        return upstream_->message().length();
    }

    void release_upstream() {
        const bool clean = delivery_ == model::Delivery::complete && !upstream_->has_unread_input();
        if (clean && upstream_->message().keeps_alive())
            context_.dialer.keep(outbound_.destination, std::move(upstream_));
    }

    Exchange& exchange_;
    Context& context_;
    Outbound& outbound_;
    ReplyFilter& filter_;
    BodyScreen body_screen_;
    const bool streams_body_;
    const Clock::time_point began_ = Clock::now();

    std::vector<std::string> addresses_;
    std::unique_ptr<Connection> upstream_;
    bool reused_ = false;
    bool waiting_on_client_ = false;  // a Fault now would be the client's
    model::Delivery delivery_ = model::Delivery::unsent;

    Head reply_;
    std::unique_ptr<Inflater> inflater_;
    std::string encoded_;
    bool more_to_decode_ = false;

    bool request_recorded_ = false;
    audit::Response record_;
    SecretNames screened_;
};

}  // namespace

Task<> relay(Exchange& exchange, Outbound& outbound, ReplyFilter& filter) {
    Relay one(exchange, outbound, filter);
    co_await one.run();
}

}  // namespace cordon::proxy
