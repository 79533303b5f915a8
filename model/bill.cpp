#include "model/bill.hpp"

#include <algorithm>

namespace cordon::model {
namespace {

std::optional<policy::Price> price_of(const policy::Model& settings, const Request& request,
                                      const std::string& answered) {
    // The policy may price a gateway's alias, and its word counts for more than the list's.
    for (const std::string& model : {answered, request.model}) {
        if (const auto own = model.empty() ? std::nullopt : policy_price(settings, model)) return own;
    }
    return known_price(settings, answered.empty() ? request.model : answered);
}

// Fills in the counts that the reply did not give. They are estimated from the size of the request and the reply or,
// if the request was abandoned and the model may have carried on, set to the most that they could be.
TokenCounts billed_tokens(const Request& request, const ReplyFacts& reply, const Outcome& outcome) {
    const bool unseen = outcome.delivery == Delivery::abandoned;
    TokenCounts tokens = reply.tokens;
    if (!reply.input_known) tokens.input = unseen ? request.most_input_tokens : request.likely_input_tokens;
    if (reply.output_final) return tokens;
    const std::uint64_t seen = std::min(request.most_output_tokens, outcome.bytes_received / bytes_in_a_token);
    tokens.output = std::max(tokens.output, unseen ? request.most_output_tokens : seen);
    return tokens;
}

}  // namespace

double highest_cost(const policy::Model& settings, const Request& request) {
    if (request.unbounded) return settings.budget_usd;
    const TokenCounts most{.output = request.most_output_tokens,
                           .cache_write = request.most_input_tokens,
                           .cache_write_for_an_hour = request.most_input_tokens};
    return cost_usd(price_of(settings, request, "").value_or(dearest_price(settings, request.model)), most,
                    request.premiums);
}

std::optional<audit::Usage> bill(const policy::Model& settings, const Request& request, const ReplyFacts& reply,
                                 Outcome outcome) {
    // After a gateway's timeout, the model may still be generating, and is charged for.
    const bool timed_out = outcome.status == 504 || outcome.status == 524;
    if (timed_out) outcome.delivery = Delivery::abandoned;
    const bool may_have_run = outcome.status == 0 ? outcome.delivery != Delivery::unsent : outcome.status / 100 == 2;
    // An overloaded API can send a stream that holds only an error, which costs nothing.
    const bool only_an_error = reply.is_stream && reply.ended && !reply.began && !reply.output_final;
    if ((!may_have_run && !timed_out) || only_an_error) return std::nullopt;

    audit::Usage usage{reply.model.empty() ? request.model : reply.model};
    const auto add = [&](const std::optional<policy::Price>& price, const TokenCounts& counts) {
        usage.input_tokens += counts.input;
        usage.output_tokens += counts.output;
        usage.cache_read_tokens += counts.cache_read;
        usage.cache_write_tokens += counts.cache_write;
        usage.cost_usd += cost_usd(price.value_or(dearest_price(settings, usage.model)), counts, request.premiums);
        usage.price_guessed |= !price;
    };
    add(price_of(settings, request, reply.model), billed_tokens(request, reply, outcome));
    for (const auto& [other, counts] : reply.other_models) add(known_price(settings, other), counts);
    return usage;
}

}  // namespace cordon::model
