#include "proxy/http/exchange.hpp"

#include "base/json.hpp"
#include "base/text.hpp"

namespace cordon::proxy {
namespace {

constexpr std::size_t longest_shown_path = 2048;

std::string refusal_message(const Exchange& exchange, const Refusal& refusal) {
    const policy::HttpRequest& request = exchange.request;
    policy::Verdict verdict = refusal.verdict;
    policy::fit_to_phase(verdict.remedies, exchange.context.policy.phase);
    const std::string subject = request.method.empty() ? "a request"
                                                       : fmt::format("{} {}{}", request.method, request.origin.url(),
                                                                     request.target.substr(0, longest_shown_path));
    std::string message =
        fmt::format("cordon: {} {}: {}", refusal.status >= 500 ? "failed" : "refused", subject, verdict.reason);
    if (!verdict.remedies.empty()) message += "; add " + verdict.cure();
    return printable(exchange.context.tokens.masked(message));
}

std::string error_body(const Exchange& exchange, unsigned status, const std::string& message) {
    if (exchange.routed.route == policy::Route::model)
        return model::protocol_named(exchange.routed.model.protocol).error_body(status, message);
    if (exchange.routed.route != policy::Route::github) return message + "\n";
    return Json::object({{"message", message}, {"status", std::to_string(status)}}).dump();
}

// The audit names the upstream, whichever address the client used for it.
void record_refusal(Exchange& exchange, const Refusal& refusal) {
    const policy::Services& services = exchange.context.settings.services;
    const policy::Route route = exchange.routed.route;
    policy::Url url{exchange.request.origin, exchange.request.target};
    if (route == policy::Route::model || route == policy::Route::github) {
        url = route == policy::Route::model ? exchange.routed.model.url : services.github_api;
        url.target += exchange.routed.target;
    }
    exchange.context.recorder.add(audit::Request{.route = route_name(route),
                                                 .method = exchange.request.method,
                                                 .host = url.origin.host,
                                                 .port = url.origin.port,
                                                 .path = url.target,
                                                 .verdict = refusal.verdict,
                                                 .status = refusal.status,
                                                 .websocket = exchange.request.websocket});
}

Task<> send_whole(Exchange& exchange, Head head, std::string_view body) {
    exchange.answered = true;
    exchange.sink.start(std::move(head), body.size());
    return exchange.sink.write(body, true);
}

}  // namespace

void WholeBody::allow(std::uint64_t size) {
    const Limits& limits = context_.limits;
    if (size <= counted_) return;
    if (size > limits.whole_body) {
        throw Refusal{413, {false, "the body is larger than " + human_bytes(limits.whole_body)}};
    }
    if (context_.held_bytes + size - counted_ > limits.whole_bodies) {
        throw Refusal{429, {false, "the bodies under way are larger than " + human_bytes(limits.whole_bodies)}, true};
    }
    context_.held_bytes += size - std::exchange(counted_, size);
}

void WholeBody::release() {
    context_.held_bytes -= std::exchange(counted_, 0);
    std::string().swap(bytes);
}

void KeptReply::start(Head reply_head, std::optional<std::uint64_t>) {
    head = std::move(reply_head);
    body.release();
}

Task<> KeptReply::write(std::string_view piece, bool) {
    body.allow(body.bytes.size() + piece.size());
    body.bytes += piece;
    co_return;
}

void refuse_secret(const std::string& name) {
    if (!name.empty()) throw Refusal{403, {false, "it holds the secret in " + name}};
}

Task<> invite_body(Exchange& exchange) {
    if (!exchange.has_body || lower(exchange.head.value("expect")) != "100-continue") co_return;
    std::string bytes;
    append_head(bytes, {.status = 100});
    co_await exchange.client.write(bytes);
}

Task<> read_whole_body(Exchange& exchange, WholeBody& body) {
    if (exchange.head.count("content-encoding") > 0) {
        throw Refusal{415, {false, "a compressed body cannot be checked"}};
    }
    const std::uint64_t announced = exchange.client.message().length().value_or(0);
    body.allow(announced);
    body.bytes.reserve(announced);
    co_await invite_body(exchange);
    while (!exchange.client.message().done()) {
        co_await exchange.client.read_body(body.bytes);
        body.allow(body.bytes.size());
    }
    exchange.has_body = false;
    exchange.client.shrink();
}

Task<> send_reply(Exchange& exchange, unsigned status, std::string_view content_type, std::string_view body) {
    Head head{.status = status};
    head.set("Content-Type", content_type);
    return send_whole(exchange, std::move(head), body);
}

Task<> send_refusal(Exchange& exchange, const Refusal& refusal) {
    if (!exchange.recorded) record_refusal(exchange, refusal);
    const std::string body = error_body(exchange, refusal.status, refusal_message(exchange, refusal));
    // Codex tries again after any status but this one.
    const bool is_final_for_codex =
        exchange.head.value("originator").starts_with("codex") && refusal.status > 400 && refusal.status <= 403;
    Head head{.status = is_final_for_codex ? 400 : refusal.status};
    head.set("Content-Type", body.starts_with('{') ? "application/json" : "text/plain; charset=utf-8");
    head.set("x-should-retry", refusal.worth_retrying ? "true" : "false");
    co_await send_whole(exchange, std::move(head), body);
}

std::string route_name(policy::Route route) {
    if (route == policy::Route::model) return "model";
    return route == policy::Route::host ? "host" : "github";
}

}  // namespace cordon::proxy
