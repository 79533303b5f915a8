#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "policy/model.hpp"
#include "proxy/model/event_stream.hpp"
#include "proxy/model/reply_check.hpp"
#include "proxy/relay.hpp"
#include "proxy/routes.hpp"

namespace cordon::proxy {
namespace {

// Gateways take their keys, their logging and even their upstream from other headers, so only these pass.
constexpr std::array<std::string_view, 6> model_request_fields{
    "accept", "user-agent", "anthropic-*", "x-app", "x-stainless-*", "x-claude-code-*",
};

// Holds a request's share of the budget while it is under way, and checks and meters its reply.
class MeteredReply final : public ReplyFilter {
public:
    MeteredReply(Context& context, policy::ModelRequest request)
        : context_(context),
          request_(std::move(request)),
          check_([this](const std::string& name) { return judge_tool(context_.policy, name); },
                 [this](const ToolCall& call) { context_.tool_calls.record(call); }),
          events_([this](std::string& data) { return check_.check(data); }) {}
    MeteredReply(const MeteredReply&) = delete;
    MeteredReply& operator=(const MeteredReply&) = delete;
    ~MeteredReply() override {
        if (!reserved_) return;
        context_.budget.settle(*reserved_, cost_);
        context_.budget_settled.notify();
    }

    Task<> reserve(const Socket& client) {
        const policy::Model& settings = context_.policy.model;
        const policy::TokenCounts most{.output = request_.most_output_tokens,
                                       .cache_write = request_.most_input_tokens,
                                       .cache_write_for_an_hour = request_.most_input_tokens};
        const double share =
            request_.unbounded ? settings.budget_usd : cost_usd(price_or_guess(own_price()), most, request_.premiums);
        Budget::Answer answer = context_.budget.reserve(share);
        for (; answer == Budget::Answer::wait; answer = context_.budget.reserve(share)) {
            co_await context_.budget_settled.wait();
            if (client.hung_up()) throw Refusal{429, {false, "the client left while waiting for the budget", ""}};
        }
        if (answer == Budget::Answer::spent) {
            throw Refusal{
                402, {false, fmt::format("the budget of {:g} USD is spent", settings.budget_usd), "a larger --budget"}};
        }
        reserved_ = share;
    }

    Reading on_head(Head& head) override {
        status_ = head.status;
        if (head.status / 100 != 2) return Reading::unchanged;
        streamed_ = lower(head.value("content-type")).starts_with("text/event-stream");
        return streamed_ ? Reading::in_pieces : Reading::whole;
    }

    void on_body(std::string& piece, bool last) override {
        if (!streamed_) {
            check_.check(piece);
            return;
        }
        // The last event may lack its empty line. If it lacks more, it fails the check.
        if (last) piece += ends_events(piece) ? "" : "\n\n";
        events_.pass(piece);
        if (last && check_.facts().began && !check_.facts().ended) {
            throw Fault(Fault::Kind::broken, "its stream ended before the message did");
        }
    }

    [[nodiscard]] bool has_all() const override { return streamed_ && check_.facts().ended; }

    [[nodiscard]] std::string last_words(const std::string& error) const override {
        return streamed_ && !has_all() ? "event: error\ndata: " + model_error(502, error) + "\n\n" : "";
    }

    void on_end(Ending ending, audit::Response& record) override {
        check_.finish_calls();
        // A gateway that timed out has left the model at work.
        const bool timed_out = status_ == 504 || status_ == 524;
        if (status_ / 100 != 2 && !timed_out && (status_ != 0 || ending == Ending::unsent)) return;
        // An overloaded API can open a stream just to say so.
        if (has_all() && !check_.facts().began && !check_.facts().output_final) return;
        const policy::TokenCounts tokens = billed(timed_out ? Ending::abandoned : ending, record);
        const std::string& model = check_.facts().model;
        audit::Usage& usage = record.usage.emplace(audit::Usage{model.empty() ? request_.model : model});
        const auto add = [&](const std::optional<policy::Price>& price, const policy::TokenCounts& counts) {
            usage.input_tokens += counts.input;
            usage.output_tokens += counts.output;
            usage.cache_read_tokens += counts.cache_read;
            usage.cache_write_tokens += counts.cache_write;
            usage.cost_usd += cost_usd(price_or_guess(price), counts, request_.premiums);
            usage.price_guessed |= !price;
        };
        add(own_price(), tokens);
        for (const auto& [other, counts] : check_.facts().other_models)
            add(known_price(context_.policy.model, other), counts);
        cost_ = usage.cost_usd;
    }

private:
    [[nodiscard]] bool ends_events(const std::string& piece) const {
        return piece.empty() ? !events_.in_event() : piece.ends_with("\n\n") || piece.ends_with("\r\n\r\n");
    }

    [[nodiscard]] std::optional<policy::Price> own_price() const {
        const policy::Model& settings = context_.policy.model;
        const std::string& answered = check_.facts().model;
        if (const auto known = known_price(settings, answered.empty() ? request_.model : answered)) return known;
        // The policy may price a gateway's alias.
        return policy_price(settings, request_.model);
    }

    [[nodiscard]] policy::Price price_or_guess(const std::optional<policy::Price>& price) const {
        return price.value_or(dearest_price(context_.policy.model));
    }

    // What the reply did not count is estimated from its bytes, or, if the model may have gone on unseen, at its most.
    [[nodiscard]] policy::TokenCounts billed(Ending ending, const audit::Response& record) const {
        const ReplyFacts& facts = check_.facts();
        const bool unseen = ending == Ending::abandoned;
        policy::TokenCounts tokens = facts.tokens;
        if (!facts.input_known) tokens.input = unseen ? request_.most_input_tokens : request_.likely_input_tokens;
        if (facts.output_final) return tokens;
        const std::uint64_t seen =
            std::min(request_.most_output_tokens, record.bytes_received / policy::bytes_in_a_token);
        tokens.output = std::max(tokens.output, unseen ? request_.most_output_tokens : seen);
        return tokens;
    }

    Context& context_;
    const policy::ModelRequest request_;
    ReplyCheck check_;
    EventStream events_;
    std::optional<double> reserved_;
    double cost_ = 0;
    unsigned status_ = 0;
    bool streamed_ = false;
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

Outbound model_outbound(const Exchange& exchange, const policy::Verdict& verdict) {
    const Upstreams::Settings& settings = exchange.context.settings;
    Outbound outbound{.destination = {settings.services.model.origin, true},
                      .head = exchange.head,
                      .verdict = verdict,
                      .credentials = &settings.model,
                      .slow = exchange.request.method == "POST"};
    Head& head = outbound.head;
    head.target = settings.services.model.target + exchange.routed.target;
    head.keep_only(model_request_fields);
    // Another type or charset would make the API read other text than was checked.
    if (head.method == "POST") head.set("Content-Type", "application/json");
    add_betas(head, settings.model_betas);
    return outbound;
}

}  // namespace

Task<> serve_model(Exchange& exchange) {
    Context& context = exchange.context;
    const auto endpoint = policy::model_endpoint(exchange.request.method, exchange.routed.target);
    const policy::Verdict verdict = policy::judge_model_endpoint(endpoint);
    if (!verdict.allowed) throw Refusal{403, verdict};
    if (!context.settings.other_provider.empty()) throw Refusal{403, {false, context.settings.other_provider, ""}};
    if (context.settings.model.empty()) {
        throw Refusal{401,
                      {false,
                       "cordon was given no model token; set ANTHROPIC_API_KEY, CLAUDE_CODE_OAUTH_TOKEN (from "
                       "`claude setup-token`), ANTHROPIC_AUTH_TOKEN, ANTHROPIC_CUSTOM_HEADERS, or CF_AIG_TOKEN "
                       "with CF_ACCOUNT_ID and CF_GATEWAY_ID",
                       ""}};
    }
    Outbound outbound = model_outbound(exchange, verdict);
    ReplyFilter unchanged;
    if (endpoint == policy::ModelEndpoint::models) co_return co_await relay(exchange, outbound, unchanged);

    WholeBody body(context);
    outbound.body = &body;
    co_await read_whole_body(exchange, body);
    // A refusal would end the conversation for good, as each later request repeats this one.
    SecretNames found;
    context.unsendable.mask(body.bytes, found);
    outbound.body_is_screened = true;
    for (const std::string& name : found) context.recorder.add(audit::Screened{name, "a request to the model"});
    policy::ModelRequest request = policy::judge_model_request(context.policy, body.bytes);
    if (!request.verdict.allowed) throw Refusal{request.malformed ? 400U : 403U, request.verdict};
    if (endpoint == policy::ModelEndpoint::count_tokens) co_return co_await relay(exchange, outbound, unchanged);

    for (const std::string& id : request.refused_calls) context.tool_calls.record_clients_refusal(id);
    MeteredReply metered(context, std::move(request));
    co_await metered.reserve(exchange.client);
    co_await relay(exchange, outbound, metered);
}

}  // namespace cordon::proxy
