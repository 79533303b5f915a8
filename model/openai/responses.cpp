// Checks and meters a reply of the Responses API.
#include <map>
#include <set>
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "model/json_reply.hpp"
#include "model/openai/protocol.hpp"

namespace cordon::model::openai {
namespace {

// The API runs the calls of these types itself. The client may run any other.
constexpr std::string_view apis_calls =
    "web_search_call file_search_call code_interpreter_call image_generation_call mcp_call";

struct CallItem {
    std::string id;
    std::string name;
    const char* input_key = nullptr;  // null for a call with no name, whose whole item is its input
    std::string input;
    bool is_run_by_api = false;
};

std::optional<CallItem> call_in(const Json& item) {
    const std::string_view type = item["type"].view();
    if (!type.ends_with("_call")) return std::nullopt;
    CallItem call{item.has("call_id") ? item["call_id"].text() : item["id"].text(),
                  std::string(type.substr(0, type.rfind('_')))};
    call.is_run_by_api =
        is_word_in(apis_calls, type) || (type == "tool_search_call" && item["execution"].view() == "server");
    if (type != "function_call" && type != "custom_tool_call") {
        if (!call.is_run_by_api)
            call.input = (item.has("operation") ? item["operation"]
                          : item.has("action")  ? item["action"]
                                                : item["arguments"])
                             .dump();
        return call;
    }
    const std::string space = item["namespace"].text();
    const char* joint = space.ends_with("__") ? "" : space.starts_with("mcp__") ? "__" : ".";
    call.name = (space.empty() || space == "functions" ? "" : space + joint) + item["name"].text();
    call.input_key = type == "function_call" ? "arguments" : "input";
    call.input = item[call.input_key].text();
    return call;
}

// A call comes three times: when it is added, when it is done, and in the closing response. Clients differ in which
// they run, so each is checked. One that needs its input, or is refused, is held back until it is done.
class ResponsesReader final : public JsonReply {
public:
    ResponsesReader(const Protocol& protocol, std::string_view content_type, ToolCallHandlers handlers)
        : JsonReply(protocol, framing_for(content_type), std::move(handlers)) {}

    void finish() override {
        for (const auto& [index, call] : std::exchange(open_, {})) handlers_.record(call);
    }

private:
    void check(nlohmann::json& document) override {
        if (!document.is_object() || document.contains("choices")) throw BadReply("its reply is not a response");
        const Json event = Json::view_of(document);
        const std::string type = event["type"].text();
        facts_.began |= type.starts_with("response.");
        facts_.ended |=
            is_word_in("response.completed response.incomplete response.failed error", type) || event.has("error");
        if (document.contains("response") && document["response"].is_object()) check_response(document["response"]);
        if (document.contains("output")) check_response(document);

        const std::string index = event["output_index"].dump();
        if (document.contains("item"))
            return type.ends_with(".done") ? close_item(document, index) : open_item(event["item"], index);
        const bool is_input = contains(type, "_call_arguments.") || contains(type, "_call_input.") ||
                              type.starts_with("response.shell_call") || type.starts_with("response.apply_patch_call");
        if (is_input && judged_whole_.contains(index)) hold_back();
    }

    void check_response(nlohmann::json& response) {
        const Json view = Json::view_of(response);
        if (const auto model = view["model"].view(); !model.empty()) facts_.model = model.substr(0, 256);
        const Json usage = view["usage"];
        set_counts(facts_, usage["input_tokens"], usage["output_tokens"],
                   usage["input_tokens_details"]["cached_tokens"], usage["input_tokens_details"]["cache_write_tokens"]);
        facts_.output_final |= usage["output_tokens"].is_number() && (facts_.ended || !facts_.is_stream);
        if (!view.has("output")) return;
        for (nlohmann::json& item : response["output"]) check_item(item);
    }

    void open_item(const Json& item, const std::string& index) {
        constexpr std::size_t most_calls = 10'000;
        const auto call = call_in(item);
        if (!call || call->is_run_by_api) return;
        if (open_.size() + judged_whole_.size() > most_calls) throw BadReply("it has too many tool calls");
        const bool is_held =
            call->input_key == nullptr || handlers_.needs_input(call->name) || !handlers_.judge(call->name, "").allowed;
        open_[index] = {
            call->id, call->name, {!is_held, is_held ? "the reply ended before the call's input did" : "tool allowed"}};
        if (!is_held) return;
        judged_whole_.insert(index);
        hold_back();
    }

    void close_item(nlohmann::json& document, const std::string& index) {
        nlohmann::json& item = document["item"];
        check_item(item);
        if (open_.erase(index) == 0 || !judged_whole_.contains(index)) return;
        const auto call = call_in(Json::view_of(item));
        nlohmann::json added{{"type", "response.output_item.added"},
                             {"output_index", document["output_index"]},
                             {"sequence_number", document.value("sequence_number", 0)},
                             {"item", item}};
        if (!call || call->input_key == nullptr) return send_first(added);
        added["item"][call->input_key] = "";
        send_first(added);
        added.erase("item");
        added["item_id"] = item.value("id", "");
        added["type"] = fmt::format("response.{}_{}.delta", item.value("type", ""), call->input_key);
        added["delta"] = call->input;
        send_first(added);
    }

    void check_item(nlohmann::json& item) {
        const auto call = call_in(Json::view_of(item));
        if (!call) return;
        const policy::Verdict verdict =
            call->is_run_by_api ? policy::Verdict{true, "run by the API"} : handlers_.judge(call->name, call->input);
        if (recorded_.insert(sha256(call->id + '\0' + call->name + '\0' + call->input)).second) {
            handlers_.record({call->id, call->name, verdict, call->input});
            facts_.tokens.web_searches += call->is_run_by_api && call->name == "web_search" ? 1 : 0;
        }
        std::erase_if(open_, [&](const auto& open) { return facts_.ended && open.second.id == call->id; });
        if (verdict.allowed) return;
        if (call->input_key == nullptr)
            item = {{"type", "function_call"},
                    {"id", "fc_" + sha256(call->id).substr(0, 32)},
                    {"call_id", call->id},
                    {"status", "completed"}};
        item["name"] = refused_name(call->name);
        item[call->input_key != nullptr ? call->input_key : "arguments"] = text_with_reason(call->input, verdict);
        item.erase("namespace");
        mark_changed();
    }

    std::map<std::string, ToolCall> open_;  // added and not yet done, by their index
    std::set<std::string> judged_whole_;    // the indexes whose input passes only as it was judged
    std::set<std::string> recorded_;
};

}  // namespace

std::unique_ptr<ReplyReader> read_responses(const Api& api, std::string_view content_type, ToolCallHandlers handlers) {
    return std::make_unique<ResponsesReader>(api, content_type, std::move(handlers));
}

}  // namespace cordon::model::openai
