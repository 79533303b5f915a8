#include "base/text.hpp"
#include "policy/rules/tools.hpp"
#include "proxy/http/relay.hpp"
#include "proxy/routes/routes.hpp"

namespace cordon::proxy {
namespace {

// Holds a request's share of the budget while it is under way, and has the protocol check and meter its reply.
class MeteredReply final : public ReplyFilter {
public:
    MeteredReply(Context& context, const model::Protocol& protocol, model::Request request)
        : context_(context), protocol_(protocol), request_(std::move(request)) {}
    MeteredReply(const MeteredReply&) = delete;
    MeteredReply& operator=(const MeteredReply&) = delete;
    ~MeteredReply() override {
        if (!reserved_) return;
        context_.budget.settle(*reserved_, cost_);
        context_.budget_settled.notify();
    }

    Task<> reserve(const Socket& client) {
        using Answer = model::Budget::Answer;
        const double share = model::highest_cost(context_.policy.model, request_);
        Answer answer = context_.budget.reserve(share);
        for (; answer == Answer::wait; answer = context_.budget.reserve(share)) {
            co_await context_.budget_settled.wait();
            if (client.hung_up()) throw Refusal{429, {false, "the client left while waiting for the budget"}};
        }
        if (answer == Answer::spent) refuse_for_budget();
        reserved_ = share;
    }

    Reading on_head(Head& head) override {
        if (head.status / 100 != 2) return Reading::unchanged;
        reader_ = protocol_.read_reply(
            request_, head.value("content-type"),
            {.needs_input =
                 [this](const std::string& name) { return policy::has_rule_on_input(context_.policy, name); },
             .judge = [this](const std::string& name,
                             std::string_view input) { return policy::judge_tool(context_.policy, name, input); },
             .record = [this](const model::ToolCall& call) { context_.tool_calls.record(call); }});
        return facts().is_stream ? Reading::in_pieces : Reading::whole;
    }

    void on_body(std::string& piece, bool last) override {
        try {
            reader_->pass(piece, last);
        } catch (const model::BadReply& bad) {
            throw Fault(bad.cut_short ? Fault::Kind::broken : Fault::Kind::malformed, bad.what());
        }
    }

    [[nodiscard]] bool has_all() const override { return facts().is_stream && facts().ended; }

    [[nodiscard]] std::string stream_error(const std::string& error) const override {
        return facts().is_stream && !has_all() ? reader_->stream_error(error) : "";
    }

    void on_end(model::Delivery delivery, audit::Response& record) override {
        if (reader_) reader_->finish();
        record.usage =
            model::bill(context_.policy.model, request_, facts(), {delivery, record.status, record.bytes_received});
        if (record.usage) cost_ = record.usage->cost_usd;
    }

private:
    [[nodiscard]] const model::ReplyFacts& facts() const {
        static const model::ReplyFacts none;
        return reader_ ? reader_->facts() : none;
    }

    [[noreturn]] void refuse_for_budget() const {
        const std::string reason = fmt::format("the budget of {:g} USD is spent", context_.policy.model.budget_usd);
        throw Refusal{402, {false, reason, {{policy::Remedy::List::budget}}}};
    }

    Context& context_;
    const model::Protocol& protocol_;
    const model::Request request_;
    std::unique_ptr<model::ReplyReader> reader_;  // once a successful reply has begun
    std::optional<double> reserved_;
    double cost_ = 0;
};

void add_betas(Head& head, const std::vector<std::string>& wanted) {
    std::vector<std::string> betas;
    for (const Field& field : head.fields) {
        if (name_matches("anthropic-beta", field.name)) betas.push_back(field.value);
    }
    for (const std::string& beta : wanted) {
        if (!contains(join(betas, ","), beta)) betas.push_back(beta);
    }
    if (!betas.empty()) head.set("anthropic-beta", join(betas, ","));
}

Outbound model_outbound(const Exchange& exchange, const model::Protocol& protocol, const policy::Verdict& verdict) {
    const Context& context = exchange.context;
    const policy::Routed& routed = exchange.routed;
    const policy::Url url = policy::address_for(routed.model, routed.target);
    Outbound outbound{.destination = {url.origin, routed.rule == nullptr || routed.rule->allow_private},
                      .head = exchange.head,
                      .verdict = verdict,
                      .slow = exchange.request.method == "POST"};
    Head& head = outbound.head;
    head.target = url.target + protocol.upstream_target(routed.target);
    head.keep_only(protocol.request_fields());
    // With another content type or charset, the API could read the body differently from how it was checked.
    if (head.method == "POST") head.set("Content-Type", "application/json");
    if (routed.open_model) {
        const ModelAccess& access = context.settings.models.at(*routed.open_model);
        if (!access.lacks.empty()) throw Refusal{401, {false, access.lacks}};
        outbound.credential = context.credentials.models.at(*routed.open_model).get();
        add_betas(head, access.betas);
    } else if (routed.rule->secret) {
        outbound.credential = context.credentials.rules.at(routed.rule - context.policy.network.data()).get();
    } else {
        // The operator gave the agent a key of its own.
        for (const char* name : {"authorization", "x-api-key", "api-key", "x-goog-api-key"}) {
            if (exchange.head.count(name) > 0) head.set(name, exchange.head.value(name));
        }
    }
    return outbound;
}

}  // namespace

Task<> serve_model(Exchange& exchange) {
    Context& context = exchange.context;
    const model::Protocol& protocol = model::protocol_named(exchange.routed.model.protocol);
    const model::Operation operation = protocol.operation(exchange.request.method, exchange.routed.target);
    const policy::Verdict verdict = model::judge_route(exchange.routed, exchange.request.method);
    if (!context.settings.why_no_model.empty()) throw Refusal{403, {false, context.settings.why_no_model}};
    if (!verdict.allowed) throw Refusal{403, verdict};
    Outbound outbound = model_outbound(exchange, protocol, verdict);
    ReplyFilter unchanged;
    if (operation == model::Operation::list_models) co_return co_await relay(exchange, outbound, unchanged);

    WholeBody body(context);
    outbound.body = &body;
    co_await read_whole_body(exchange, body);
    // Secrets are masked, not refused: each later request repeats this one, so a refusal would end the conversation.
    SecretNames found;
    context.kept_from_agent.mask(body.bytes, found);
    outbound.body_is_screened = true;
    for (const std::string& name : found) context.recorder.add(audit::Screened{name, "a request to the model"});
    model::Request request = protocol.check_request(context.policy, exchange.routed.target, body.bytes);
    if (!request.verdict.allowed) throw Refusal{request.malformed ? 400U : 403U, request.verdict};
    if (operation == model::Operation::count_tokens) co_return co_await relay(exchange, outbound, unchanged);

    for (const std::string& id : request.refused_calls) context.tool_calls.record_clients_refusal(id);
    if (!request.new_body.empty()) body.bytes = std::exchange(request.new_body, {});
    MeteredReply metered(context, protocol, std::move(request));
    co_await metered.reserve(exchange.client);
    co_await relay(exchange, outbound, metered);
}

}  // namespace cordon::proxy
