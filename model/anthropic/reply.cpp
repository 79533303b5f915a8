// Checks and meters a reply, which is either one JSON object or a stream of events. Each object is parsed only once.
#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "base/text.hpp"
#include "model/anthropic/protocol.hpp"
#include "model/event_stream.hpp"

namespace cordon::model::anthropic {
namespace {

constexpr std::size_t longest_tool_name = 128;
constexpr std::size_t longest_kept_input = 256 << 10;
constexpr std::size_t most_open_calls = 16;

// Counts are cumulative, and a later event may leave one out. Returns whether one was given.
bool raise_count(std::uint64_t& count, const Json& given) {
    count = std::max(count, static_cast<std::uint64_t>(std::min(given.amount(), 1e15)));
    return given.is_number();
}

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

class MessageReader final : public ReplyReader {
public:
    MessageReader(const Messages& protocol, bool is_stream, ToolCallHandlers handlers)
        : protocol_(protocol), handlers_(std::move(handlers)), facts_{.is_stream = is_stream} {}

    void pass(std::string& piece, bool last) override {
        if (!facts_.is_stream) {
            check(piece);
            return;
        }
        events_.pass(piece, last);
        if (last && facts_.began && !facts_.ended) throw BadReply("its stream ended before the message did", true);
    }

    void finish() override {
        for (const auto& [index, call] : std::exchange(open_calls_, {})) handlers_.record(call);
    }

    [[nodiscard]] const ReplyFacts& facts() const override { return facts_; }

    [[nodiscard]] std::string stream_error(const std::string& message) const override {
        return "event: error\ndata: " + protocol_.error_body(502, message) + "\n\n";
    }

private:
    // Takes the whole reply, or one event's data. Returns true if it changed the text.
    bool check(std::string& text) {
        const auto [document, problem] = parse_json(text);
        if (!problem.empty() || !document->is_object())
            throw BadReply("its reply " + (problem.empty() ? "is not a JSON object" : problem));
        const Json event = Json::view_of(*document);
        const std::string_view type = event["type"].view();
        facts_.began |= type == "message_start";
        facts_.ended |= type == "message_stop" || type == "error";
        meter(facts_, type == "message_start" ? event["message"] : event, type != "message_start");

        if (type == "content_block_delta") add_input(event);
        if (type == "content_block_stop") {
            if (auto call = open_calls_.extract(event["index"].dump())) handlers_.record(call.mapped());
        } else if (type == "message_delta" || facts_.ended) {
            finish();
        }

        bool changed = false;
        for_each_block(*document, [&](nlohmann::json& block) { changed |= check_block(event, block); });
        if (changed) text = event.dump();
        return changed;
    }

    // Returns true if the block is a refused call, which it has renamed.
    bool check_block(const Json& event, nlohmann::json& editable) {
        const Json block = Json::view_of(editable);
        const std::string_view kind = block["type"].view();
        if (!kind.ends_with("tool_use")) return false;
        const std::string name = block["name"].text();
        const bool is_run_by_api = kind == "server_tool_use" || kind == "mcp_tool_use";
        const bool has_input = !block["input"].keys().empty();
        const ToolCall call{block["id"].text(), name,
                            is_run_by_api ? policy::Verdict{true, "run by the API"} : handlers_.judge(name),
                            has_input ? block["input"].dump() : ""};
        const bool input_follows =
            event["type"].view() == "content_block_start" && !has_input && open_calls_.size() < most_open_calls;
        if (!input_follows || !open_calls_.emplace(event["index"].dump(), call).second) handlers_.record(call);
        if (call.verdict.allowed) return false;
        // The block and its id stay, so the client answers with an error result and the conversation goes on.
        const bool plain = std::ranges::all_of(name, [](char c) { return c > ' ' && c < 0x7f; });
        editable["name"] = (std::string(refused_tool_prefix) + (plain ? name : "")).substr(0, longest_tool_name);
        return true;
    }

    void add_input(const Json& event) {
        if (open_calls_.empty()) return;
        const auto call = open_calls_.find(event["index"].dump());
        if (call == open_calls_.end() || call->second.input.size() > longest_kept_input) return;
        call->second.input += event["delta"]["partial_json"].view();
    }

    const Messages& protocol_;
    ToolCallHandlers handlers_;
    ReplyFacts facts_;
    EventStream events_{[this](std::string& data) { return check(data); }};
    std::map<std::string, ToolCall> open_calls_;  // by the index of their block
};

}  // namespace

std::unique_ptr<ReplyReader> Messages::read_reply(std::string_view content_type, ToolCallHandlers handlers) const {
    return std::make_unique<MessageReader>(*this, lower(content_type).starts_with("text/event-stream"),
                                           std::move(handlers));
}

}  // namespace cordon::model::anthropic
