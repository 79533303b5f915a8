#include "proxy/model/reply_check.hpp"

#include <algorithm>
#include <boost/json/serialize.hpp>

#include "policy/json_walk.hpp"
#include "proxy/fault.hpp"
#include "proxy/json.hpp"

namespace cordon::proxy {
namespace {

constexpr std::size_t longest_tool_name = 128;

// Counts are cumulative, and a later event may leave one out.
bool raise_count(std::uint64_t& count, const boost::json::value& usage, std::string_view key) {
    const boost::json::value& given = member(usage, key);
    if (!given.is_number()) return false;
    count = std::max(count, static_cast<std::uint64_t>(std::clamp(given.to_number<double>(), 0.0, 1e15)));
    return true;
}

// The API counts a turn that it took by itself, such as a compaction, only among the iterations.
void meter_iterations(policy::TokenCounts& tokens, const boost::json::array& iterations) {
    const auto raise_to_sum = [&](std::uint64_t& count, std::string_view key) {
        std::uint64_t sum = 0;
        for (const boost::json::value& iteration : iterations) {
            std::uint64_t one = 0;
            raise_count(one, iteration, key);
            sum += one;
        }
        count = std::max(count, sum);
    };
    raise_to_sum(tokens.input, "input_tokens");
    raise_to_sum(tokens.output, "output_tokens");
    raise_to_sum(tokens.cache_read, "cache_read_input_tokens");
    raise_to_sum(tokens.cache_write, "cache_creation_input_tokens");
}

void meter(ReplyFacts& facts, const boost::json::value& message, bool final) {
    if (const auto model = text_member(message, "model"); !model.empty()) facts.model = model.substr(0, 256);
    const boost::json::value& usage = member(message, "usage");
    policy::TokenCounts& tokens = facts.tokens;
    facts.input_known |= raise_count(tokens.input, usage, "input_tokens");
    facts.output_final |= raise_count(tokens.output, usage, "output_tokens") && final;
    raise_count(tokens.cache_read, usage, "cache_read_input_tokens");
    raise_count(tokens.cache_write, usage, "cache_creation_input_tokens");
    raise_count(tokens.cache_write_for_an_hour, member(usage, "cache_creation"), "ephemeral_1h_input_tokens");
    raise_count(tokens.web_searches, member(usage, "server_tool_use"), "web_search_requests");
    if (const auto* iterations = member(usage, "iterations").if_array()) meter_iterations(tokens, *iterations);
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

    bool changed = false;
    for_each_block(*reply, [&](boost::json::value& block) {
        const std::string_view kind = text_member(block, "type");
        if (!kind.ends_with("tool_use")) return;
        const std::string name(text_member(block, "name"));
        if (kind == "server_tool_use" || kind == "mcp_tool_use") return notes_(name);
        if (allows_(name)) return;
        // The block and its id stay, so the client answers with an error result and the conversation goes on.
        const bool plain = std::ranges::all_of(name, [](char c) { return c > ' ' && c < 0x7f; });
        block.get_object()["name"] = ("cordon_denied_" + (plain ? name : "")).substr(0, longest_tool_name);
        changed = true;
    });
    if (changed) json = boost::json::serialize(*reply);
    return changed;
}

}  // namespace cordon::proxy
