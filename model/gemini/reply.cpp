#include "model/gemini/protocol.hpp"
#include "model/json_reply.hpp"

namespace cordon::model::gemini {
namespace {

class GeminiReader final : public JsonReply {
public:
    GeminiReader(const Protocol& protocol, std::string_view content_type, ToolCallHandlers handlers)
        : JsonReply(protocol, framing_for(content_type), std::move(handlers)) {}

    void finish() override {}

private:
    // Without "alt=sse", a stream is one list of chunks.
    void check(nlohmann::json& document) override {
        if (document.is_object()) return check_chunk(document);
        for (nlohmann::json& chunk : document) check_chunk(chunk);
    }

    void check_chunk(nlohmann::json& document) {
        const Json chunk = Json::view_of(document);
        if (!chunk.is_object() || chunk.has("choices") || chunk.has("response"))
            throw BadReply("its reply is not one of Gemini's");
        facts_.began |= chunk.has("candidates");
        facts_.ended |= chunk.has("error") || chunk["promptFeedback"].has("blockReason");
        for (const Json& candidate : chunk["candidates"].items()) {
            facts_.ended |= candidate.has("finishReason");
            facts_.tokens.web_searches = std::max<std::uint64_t>(
                facts_.tokens.web_searches, candidate["groundingMetadata"]["webSearchQueries"].items().size());
        }
        meter(chunk);
        if (!chunk.has("candidates")) return;
        for (nlohmann::json& candidate : document["candidates"]) {
            if (!Json::view_of(candidate)["content"].has("parts")) continue;
            for (nlohmann::json& part : candidate["content"]["parts"]) {
                for (const char* key : {"functionCall", "function_call"}) {
                    if (Json::view_of(part).has(key)) check_call(part[key]);
                }
            }
        }
    }

    void meter(const Json& chunk) {
        if (const auto model = chunk["modelVersion"].view(); !model.empty()) facts_.model = model.substr(0, 256);
        const Json usage = chunk["usageMetadata"];
        if (!usage.has("promptTokenCount")) return;
        const auto sum = [&](const char* one, const char* other) {
            return Json(static_cast<std::int64_t>(std::min(usage[one].amount() + usage[other].amount(), 1e15)));
        };
        set_counts(facts_, sum("promptTokenCount", "toolUsePromptTokenCount"),
                   sum("candidatesTokenCount", "thoughtsTokenCount"), usage["cachedContentTokenCount"]);
        facts_.output_final |= facts_.ended || !facts_.is_stream;
    }

    // A call's arguments can follow in parts that have no name. A rule on arguments then finds none, and refuses the
    // call.
    void check_call(nlohmann::json& call) {
        const Json view = Json::view_of(call);
        const std::string name = view["name"].text();
        if (name.empty() && std::exchange(goes_on_, view["willContinue"].is_true())) return;
        goes_on_ = view["willContinue"].is_true();
        const bool is_whole = !goes_on_ && !view.has("partialArgs") && view.has("args");
        const policy::Verdict verdict = judge_and_record(view["id"].text(), name, is_whole ? view["args"].dump() : "");
        if (verdict.allowed) return;
        call["name"] = refused_name(name);
        call["args"] = with_reason(call["args"], verdict);
        mark_changed();
    }

    bool goes_on_ = false;
};

}  // namespace

std::unique_ptr<ReplyReader> Api::read_reply(const Request& /*request*/, std::string_view content_type,
                                             ToolCallHandlers handlers) const {
    return std::make_unique<GeminiReader>(*this, content_type, std::move(handlers));
}

}  // namespace cordon::model::gemini
