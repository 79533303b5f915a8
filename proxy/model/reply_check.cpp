#include "proxy/model/reply_check.hpp"

#include <algorithm>
#include <array>
#include <boost/json/serialize.hpp>

#include "policy/json_walk.hpp"
#include "proxy/fault.hpp"
#include "proxy/json.hpp"

namespace cordon::proxy {
namespace {

constexpr std::size_t longest_tool_name = 128;
constexpr std::size_t longest_kept_input = 256 << 10;
constexpr std::size_t most_open_calls = 16;

// Counts are cumulative, and a later event may leave one out.
bool raise_count(std::uint64_t& count, const boost::json::value& usage, std::string_view key) {
    const boost::json::value& given = member(usage, key);
    if (!given.is_number()) return false;
    count = std::max(count, static_cast<std::uint64_t>(std::clamp(given.to_number<double>(), 0.0, 1e15)));
    return true;
}

void raise_counts(policy::TokenCounts& tokens, const boost::json::value& usage) {
    raise_count(tokens.input, usage, "input_tokens");
    raise_count(tokens.output, usage, "output_tokens");
    raise_count(tokens.cache_read, usage, "cache_read_input_tokens");
    raise_count(tokens.cache_write, usage, "cache_creation_input_tokens");
}

// The API counts a turn that it took by itself, such as a compaction, only among the iterations. One that names another
// model, as an advisor's does, has that model's price.
void meter_iterations(ReplyFacts& facts, const boost::json::array& iterations) {
    constexpr std::array kinds{&policy::TokenCounts::input, &policy::TokenCounts::output,
                               &policy::TokenCounts::cache_read, &policy::TokenCounts::cache_write};
    std::map<std::string, policy::TokenCounts> sums;
    for (const boost::json::value& iteration : iterations) {
        const std::string model(text_member(iteration, "model").substr(0, 256));
        policy::TokenCounts one;
        raise_counts(one, iteration);
        for (const auto kind : kinds) sums[model == facts.model ? "" : model].*kind += one.*kind;
    }
    for (const auto& [model, sum] : sums) {
        policy::TokenCounts& tokens = model.empty() ? facts.tokens : facts.other_models[model];
        for (const auto kind : kinds) tokens.*kind = std::max(tokens.*kind, sum.*kind);
    }
}

void meter(ReplyFacts& facts, const boost::json::value& message, bool final) {
    if (const auto model = text_member(message, "model"); !model.empty()) facts.model = model.substr(0, 256);
    const boost::json::value& usage = member(message, "usage");
    policy::TokenCounts& tokens = facts.tokens;
    facts.input_known |= raise_count(tokens.input, usage, "input_tokens");
    facts.output_final |= raise_count(tokens.output, usage, "output_tokens") && final;
    raise_counts(tokens, usage);
    raise_count(tokens.cache_write_for_an_hour, member(usage, "cache_creation"), "ephemeral_1h_input_tokens");
    raise_count(tokens.web_searches, member(usage, "server_tool_use"), "web_search_requests");
    if (const auto* iterations = member(usage, "iterations").if_array()) meter_iterations(facts, *iterations);
}

// Visits each object, wherever it is, but not a tool's input, which is data.
template <typename Visit>
void for_each_block(boost::json::value& value, const Visit& visit) {
    if (auto* array = value.if_array()) {
        for (boost::json::value& element : *array) for_each_block(element, visit);
    } else if (auto* object = value.if_object()) {
        visit(value);
        for (auto& entry : *object) {
            if (entry.key() != "input") for_each_block(entry.value(), visit);
        }
    }
}

}  // namespace

bool ReplyCheck::check(std::string& json) {
    // With a repeated key, the client might see a call that this check does not.
    const auto problem = policy::walk_json(json, [](const policy::JsonItem&) { return false; });
    auto reply = problem ? std::nullopt : parse_json(json);
    if (!reply || !reply->is_object()) {
        throw Fault(Fault::Kind::malformed, "its reply " + problem.value_or("is not a JSON object"));
    }
    const std::string_view type = text_member(*reply, "type");
    facts_.began |= type == "message_start";
    facts_.ended |= type == "message_stop" || type == "error";
    meter(facts_, type == "message_start" ? member(*reply, "message") : *reply, type != "message_start");

    if (type == "content_block_delta") add_input(*reply);
    if (type == "content_block_stop") {
        if (auto call = open_calls_.extract(boost::json::serialize(member(*reply, "index")))) record_(call.mapped());
    } else if (type == "message_delta" || facts_.ended) {
        finish_calls();
    }

    bool changed = false;
    for_each_block(*reply, [&](boost::json::value& block) {
        const std::string_view kind = text_member(block, "type");
        if (!kind.ends_with("tool_use")) return;
        const std::string name(text_member(block, "name"));
        const bool is_apis = kind == "server_tool_use" || kind == "mcp_tool_use";
        const boost::json::value& input = member(block, "input");
        const bool has_input = input.is_object() && !input.get_object().empty();
        const ToolCall call{std::string(text_member(block, "id")), name,
                            is_apis ? policy::Verdict{true, "run by the API", ""} : judge_(name),
                            has_input ? boost::json::serialize(input) : ""};
        const bool input_follows = type == "content_block_start" && !has_input && open_calls_.size() < most_open_calls;
        if (!input_follows || !open_calls_.emplace(boost::json::serialize(member(*reply, "index")), call).second)
            record_(call);
        if (call.verdict.allowed) return;
        // The block and its id stay, so the client answers with an error result and the conversation goes on.
        const bool plain = std::ranges::all_of(name, [](char c) { return c > ' ' && c < 0x7f; });
        block.get_object()["name"] = ("cordon_denied_" + (plain ? name : "")).substr(0, longest_tool_name);
        changed = true;
    });
    if (changed) json = boost::json::serialize(*reply);
    return changed;
}

void ReplyCheck::add_input(const boost::json::value& event) {
    if (open_calls_.empty()) return;
    const auto call = open_calls_.find(boost::json::serialize(member(event, "index")));
    if (call == open_calls_.end() || call->second.input.size() > longest_kept_input) return;
    call->second.input += text_member(member(event, "delta"), "partial_json");
}

void ReplyCheck::finish_calls() {
    for (const auto& [index, call] : std::exchange(open_calls_, {})) record_(call);
}

}  // namespace cordon::proxy
