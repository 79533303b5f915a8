// Checks and meters a reply, which is either one JSON object or a stream of events.
#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "base/text.hpp"
#include "model/anthropic/protocol.hpp"
#include "model/aws_event_stream.hpp"
#include "model/json_reply.hpp"

namespace cordon::model::anthropic {
namespace {

constexpr std::size_t longest_kept_input = 256 << 10;
constexpr std::size_t most_open_calls = 16;

void raise_counts(TokenCounts& tokens, const Json& usage) {
    raise_count(tokens.input, usage["input_tokens"]);
    raise_count(tokens.output, usage["output_tokens"]);
    raise_count(tokens.cache_read, usage["cache_read_input_tokens"]);
    raise_count(tokens.cache_write, usage["cache_creation_input_tokens"]);
}

// Turns that the API takes by itself, such as a compaction, are counted only in "iterations". A turn that names another
// model, such as an advisor, is kept apart so that it is billed at that model's price.
void meter_iterations(ReplyFacts& facts, const std::vector<Json>& iterations) {
    constexpr std::array kinds{&TokenCounts::input, &TokenCounts::output, &TokenCounts::cache_read,
                               &TokenCounts::cache_write};
    std::map<std::string, TokenCounts> sums;
    for (const Json& iteration : iterations) {
        const std::string model(iteration["model"].view().substr(0, 256));
        TokenCounts one;
        raise_counts(one, iteration);
        for (const auto kind : kinds) sums[model == facts.model ? "" : model].*kind += one.*kind;
    }
    for (const auto& [model, sum] : sums) {
        TokenCounts& tokens = model.empty() ? facts.tokens : facts.other_models[model];
        for (const auto kind : kinds) tokens.*kind = std::max(tokens.*kind, sum.*kind);
    }
}

void meter(ReplyFacts& facts, const Json& message, bool final) {
    if (const auto model = message["model"].view(); !model.empty()) facts.model = model.substr(0, 256);
    const Json usage = message["usage"];
    TokenCounts& tokens = facts.tokens;
    facts.input_known |= usage["input_tokens"].is_number();
    facts.output_final |= usage["output_tokens"].is_number() && final;
    raise_counts(tokens, usage);
    raise_count(tokens.cache_write_for_an_hour, usage["cache_creation"]["ephemeral_1h_input_tokens"]);
    raise_count(tokens.web_searches, usage["server_tool_use"]["web_search_requests"]);
    meter_iterations(facts, usage["iterations"].items());
}

// Visits every object at any depth, except within a tool's "input", which is only data.
template <typename Visit>
void for_each_block(nlohmann::json& value, const Visit& visit) {
    if (!value.is_structured()) return;
    if (value.is_object()) visit(value);
    for (auto part = value.begin(); part != value.end(); ++part) {
        if (value.is_array() || part.key() != "input") for_each_block(*part, visit);
    }
}

class MessageReader final : public JsonReply {
public:
    MessageReader(const Protocol& protocol, std::unique_ptr<Framing> framing, ToolCallHandlers handlers)
        : JsonReply(protocol, std::move(framing), std::move(handlers)) {}

    void finish() override {
        for (auto& [index, open] : std::exchange(open_calls_, {})) {
            if (open.start) open.call.verdict = {false, "the reply ended before the call's input did"};
            handlers_.record(open.call);
        }
    }

private:
    struct OpenCall {
        ToolCall call;
        std::optional<nlohmann::json> start;  // its first event, if the call is held back

        // A refusal's reason goes into the input, so the input of a call that is refused by name is held back too.
        [[nodiscard]] bool holds_input() const { return start || !call.verdict.allowed; }
    };

    void check(nlohmann::json& document) override {
        if (!document.is_object()) throw BadReply("its reply is not a JSON object");
        const Json event = Json::view_of(document);
        const std::string_view type = event["type"].view();
        facts_.began |= type == "message_start";
        facts_.ended |= type == "message_stop" || type == "error";
        meter(facts_, type == "message_start" ? event["message"] : event, type != "message_start");

        if (type == "content_block_delta") add_input(event);
        if (type == "content_block_stop") {
            close_call(event["index"]);
        } else if (type == "message_delta" || facts_.ended) {
            finish();
        }
        for_each_block(document, [&](nlohmann::json& block) { check_block(document, block); });
    }

    void check_block(const nlohmann::json& document, nlohmann::json& editable) {
        const Json event = Json::view_of(document);
        const Json block = Json::view_of(editable);
        const std::string_view kind = block["type"].view();
        if (!kind.ends_with("tool_use")) return;
        const bool has_input = !block["input"].keys().empty();
        ToolCall call{
            block["id"].text(), block["name"].text(), {true, "run by the API"}, has_input ? block["input"].dump() : ""};
        const bool is_clients = kind != "server_tool_use" && kind != "mcp_tool_use";
        const std::string index = event["index"].dump();
        const bool can_open = facts_.is_stream && event["type"].view() == "content_block_start" &&
                              open_calls_.size() < most_open_calls && !open_calls_.contains(index);
        if (is_clients && handlers_.needs_input(call.name)) {
            if (can_open && document.contains("content_block") && &document["content_block"] == &editable) {
                call.input.clear();
                open_calls_[index] = {std::move(call), document};
                return hold_back();
            }
            has_judged_input_ = true;
        }
        if (is_clients) call.verdict = handlers_.judge(call.name, call.input);
        if (!can_open || has_input) {
            handlers_.record(call);
        } else {
            open_calls_[index] = {call};
        }
        if (call.verdict.allowed) return;
        editable["name"] = refused_name(call.name);
        if (has_input) editable["input"] = with_reason(editable["input"], call.verdict);
        mark_changed();
    }

    void add_input(const Json& event) {
        if (!event["delta"].has("partial_json") || (open_calls_.empty() && !has_judged_input_)) return;
        const auto open = open_calls_.find(event["index"].dump());
        if (open == open_calls_.end() && has_judged_input_)
            throw BadReply("a tool's input goes on after it was checked");
        if (open == open_calls_.end()) return;
        std::string& input = open->second.call.input;
        if (open->second.holds_input() || input.size() <= longest_kept_input)
            append_held(input, event["delta"]["partial_json"].view());
        if (open->second.holds_input()) hold_back();
    }

    // A call that was held back goes on with its whole input in one event, so the client gets just what was judged.
    void close_call(const Json& index) {
        auto node = open_calls_.extract(index.dump());
        if (!node) return;
        auto& [call, start] = node.mapped();
        if (!start) {
            if (!call.verdict.allowed)
                send_input(index, text_with_reason(call.input.empty() ? "{}" : call.input, call.verdict));
            return handlers_.record(call);
        }
        nlohmann::json& block = (*start)["content_block"];
        if (call.input.empty()) call.input = block.value("input", nlohmann::json::object()).dump();
        block["input"] = nlohmann::json::object();
        has_judged_input_ = true;
        if (const policy::Verdict verdict = judge_and_record(call.id, call.name, call.input); !verdict.allowed) {
            block["name"] = refused_name(call.name);
            call.input = text_with_reason(call.input, verdict);
        }
        send_first(*start);
        send_input(index, call.input);
    }

    void send_input(const Json& index, const std::string& input) {
        send_first({{"type", "content_block_delta"},
                    {"index", index.raw()},
                    {"delta", {{"type", "input_json_delta"}, {"partial_json", input}}}});
    }

    std::map<std::string, OpenCall> open_calls_;  // by the index of their block
    bool has_judged_input_ = false;
};

}  // namespace

std::unique_ptr<ReplyReader> Messages::read_reply(const Request& /*request*/, std::string_view content_type,
                                                  ToolCallHandlers handlers) const {
    const bool is_aws = lower(content_type).starts_with("application/vnd.amazon.eventstream");
    return std::make_unique<MessageReader>(
        *this, is_aws ? std::make_unique<AwsEventStream>() : framing_for(content_type), std::move(handlers));
}

}  // namespace cordon::model::anthropic
