// Checks and meters a reply of the Chat Completions API.
#include <algorithm>
#include <map>
#include "model/json_reply.hpp"
#include "model/openai/protocol.hpp"

namespace cordon::model::openai {
namespace {

using nlohmann::json;

// Adds a later piece of a function's name and input. Some gateways repeat the whole name each time.
void add_piece(json& whole, const json& piece) {
    for (const auto& [key, value] : piece.items()) {
        if (!value.is_string()) continue;
        json& known = whole[key];
        if (!known.is_string()) known = "";
        if (key != "name" || known != value)
            append_held(known.get_ref<std::string&>(), value.get_ref<const std::string&>());
    }
}

// Even a call's name can come in pieces, which clients join in different ways. So each call is held back until its
// choice ends, and then passes whole.
class ChatReader final : public JsonReply {
public:
    ChatReader(const Protocol& protocol, std::string_view content_type, ToolCallHandlers handlers, bool hides_usage)
        : JsonReply(protocol, framing_for(content_type), std::move(handlers)), hides_usage_(hides_usage) {}

    void finish() override {
        for (const auto& [index, delta] : std::exchange(waiting_, {})) {
            for (const Json& call : Json::view_of(delta)["tool_calls"].items())
                handlers_.record({call["id"].text(),
                                  call["function"]["name"].text(),
                                  {false, "the reply ended before the call's input did"}});
        }
    }

private:
    void check(json& document) override {
        if (!document.is_object() || document.contains("output") || document.contains("content"))
            throw BadReply("its reply is not a chat completion");
        const Json chunk = Json::view_of(document);
        meter(chunk);
        facts_.ended |= chunk.has("error");
        if (hides_usage_ && facts_.is_stream && chunk.has("usage") && !chunk.has("error") &&
            chunk["choices"].items().empty())
            return hold_back();
        if (!chunk.has("choices")) return;
        facts_.began = true;
        if (envelope_.is_null() || !chunk["id"].view().empty())
            envelope_ = {{"id", chunk["id"].raw()},
                         {"object", chunk["object"].raw()},
                         {"created", chunk["created"].raw()},
                         {"model", chunk["model"].raw()}};
        for (json& choice : document["choices"]) {
            const Json view = Json::view_of(choice);
            if (view.has("message")) judge_calls(choice["message"]);
            const std::uint64_t index = view["index"].count();
            if (view.has("delta") && facts_.is_stream) hold_calls(index, choice["delta"]);
            if (view.has("delta") && !facts_.is_stream) judge_calls(choice["delta"]);
            if (view["finish_reason"].view().empty()) continue;
            facts_.ended = true;
            release(index);
        }
    }

    void meter(const Json& chunk) {
        if (const auto model = chunk["model"].view(); !model.empty()) facts_.model = model.substr(0, 256);
        const Json usage = chunk.has("usage") ? chunk["usage"] : chunk["x_groq"]["usage"];
        const Json details = usage["prompt_tokens_details"];
        set_counts(facts_, usage["prompt_tokens"], usage["completion_tokens"], details["cached_tokens"],
                   details["cache_write_tokens"]);
        // Some gateways count a model's reasoning only in the total.
        const std::uint64_t total = usage["total_tokens"].count();
        if (usage.has("prompt_tokens"))
            facts_.tokens.output =
                std::max(facts_.tokens.output, total - std::min(total, usage["prompt_tokens"].count()));
        const auto choices = chunk["choices"].items();
        const bool is_last =
            !facts_.is_stream || facts_.ended || choices.empty() || choices.front().has("finish_reason");
        facts_.output_final |= usage["completion_tokens"].is_number() && is_last;
    }

    void on_done() override {
        facts_.ended = true;
        while (!waiting_.empty()) release(waiting_.begin()->first);
    }

    void hold_calls(std::uint64_t choice, json& delta) {
        constexpr std::size_t most_calls = 1000;
        const Json view = Json::view_of(delta);
        if (!view.has("function_call") && !view.has("tool_calls")) return;
        if (view.has("function_call")) add_piece(waiting_[choice]["function_call"], delta["function_call"]);
        for (const Json& piece : view["tool_calls"].items()) {
            json& calls = waiting_[choice]["tool_calls"];
            if (calls.size() > most_calls || waiting_.size() > most_calls) throw BadReply("it has too many tool calls");
            // Some gateways give every call the same index, and tell them apart by their ids.
            const auto goes_on = [&](const json& call) {
                const Json known = Json::view_of(call);
                return known["index"].count() == piece["index"].count() &&
                       (piece["id"].view().empty() || piece["id"].view() == known["id"].view());
            };
            const auto call = std::find_if(calls.rbegin(), calls.rend(), goes_on);
            if (call == calls.rend()) {
                calls.push_back(piece.raw());
                continue;
            }
            for (const char* kind : {"function", "custom"}) {
                if (piece.has(kind)) add_piece((*call)[kind], piece[kind].raw());
            }
            // A gateway may add something of its own, such as a signature that the model wants back.
            if (piece.is_object()) call->insert(piece.raw().begin(), piece.raw().end());
        }
        delta.erase("function_call");
        delta.erase("tool_calls");
        mark_changed();
    }

    // A client may stop reading at the end of its choice, so the calls go first, in a chunk of their own.
    void release(std::uint64_t choice) {
        auto node = waiting_.extract(choice);
        if (!node) return;
        json& delta = node.mapped();
        for (std::size_t at = 0; delta.contains("tool_calls") && at < delta["tool_calls"].size(); ++at)
            delta["tool_calls"][at]["index"] = calls_sent_[choice]++;
        judge_calls(delta);
        json chunk = envelope_;
        chunk["choices"] = json::array({{{"index", choice}, {"delta", delta}, {"finish_reason", nullptr}}});
        send_first(chunk);
    }

    void judge_calls(json& message) {
        const Json view = Json::view_of(message);
        if (view.has("function_call")) judge_function("", message["function_call"], "arguments");
        if (!view.has("tool_calls")) return;
        for (json& call : message["tool_calls"]) {
            const Json one = Json::view_of(call);
            if (!one.has("function") && !one.has("custom")) throw BadReply("a tool call is of an unknown kind");
            if (one.has("function")) judge_function(one["id"].text(), call["function"], "arguments");
            if (one.has("custom")) judge_function(one["id"].text(), call["custom"], "input");
        }
    }

    void judge_function(const std::string& id, json& function, const char* input_key) {
        const Json view = Json::view_of(function);
        const std::string name = view["name"].text();
        const std::string input = view[input_key].is_object() ? view[input_key].dump() : view[input_key].text();
        const policy::Verdict verdict = judge_and_record(id, name, input);
        if (verdict.allowed) return;
        function["name"] = refused_name(name);
        function[input_key] = text_with_reason(input, verdict);
        mark_changed();
    }

    bool hides_usage_;
    json envelope_;
    std::map<std::uint64_t, json> waiting_;  // a delta with the calls so far, by its choice
    std::map<std::uint64_t, std::size_t> calls_sent_;
};

}  // namespace

std::unique_ptr<ReplyReader> read_chat(const Api& api, std::string_view content_type, ToolCallHandlers handlers,
                                       bool hides_usage) {
    return std::make_unique<ChatReader>(api, content_type, std::move(handlers), hides_usage);
}

}  // namespace cordon::model::openai
