#include "model/json_reply.hpp"

#include <algorithm>
#include "base/text.hpp"
#include "model/event_stream.hpp"

namespace cordon::model {

JsonReply::JsonReply(const Protocol& protocol, std::unique_ptr<Framing> framing, ToolCallHandlers handlers)
    : handlers_(std::move(handlers)),
      facts_{.is_stream = framing != nullptr},
      protocol_(protocol),
      framing_(std::move(framing)) {}

void JsonReply::pass(std::string& piece, bool last) {
    if (!framing_) {
        if (const auto changed = check_text(piece); changed && !changed->empty()) piece = changed->back();
        return;
    }
    framing_->pass(piece, last, [this](const std::string& data) { return check_text(data); });
    if (last && facts_.began && !facts_.ended) throw BadReply("its stream ended before the message did", true);
}

std::optional<std::vector<std::string>> JsonReply::check_text(const std::string& text) {
    changed_ = held_ = false;
    // Data with no object in it cannot call a tool.
    if (framing_ && !contains(text, "{")) {
        if (trim(text) == "[DONE]") on_done();
        if (first_.empty()) return std::nullopt;
        first_.emplace_back("[DONE]");
        return std::exchange(first_, {});
    }
    const auto [document, problem] = parse_json(text);
    if (!problem.empty() || !document->is_structured())
        throw BadReply("its reply " + (problem.empty() ? "is not a JSON object" : problem));
    try {
        check(*document);
    } catch (const nlohmann::json::exception&) {
        throw BadReply("its reply has an unexpected shape");
    }
    if (!changed_ && !held_ && first_.empty()) return std::nullopt;
    if (!held_) first_.push_back(document->dump());
    return std::exchange(first_, {});
}

std::string JsonReply::stream_error(const std::string& message) const {
    return framing_->error_event(protocol_.error_body(502, message));
}

policy::Verdict JsonReply::judge_and_record(const std::string& id, const std::string& name, const std::string& input) {
    const ToolCall call{id, name, handlers_.judge(name, input), input};
    handlers_.record(call);
    return call.verdict;
}

std::unique_ptr<Framing> framing_for(std::string_view content_type) {
    return lower(content_type).starts_with("text/event-stream") ? std::make_unique<EventStream>() : nullptr;
}

std::string refused_name(std::string_view name) {
    constexpr std::size_t longest_name = 64;
    std::string plain(name.substr(0, longest_name - refused_tool_prefix.size()));
    std::ranges::replace_if(
        plain, [](unsigned char letter) { return letter > 0x7f || (std::isalnum(letter) == 0 && letter != '-'); }, '_');
    return std::string(refused_tool_prefix) + plain;
}

nlohmann::json with_reason(nlohmann::json input, const policy::Verdict& verdict) {
    if (!input.is_object()) input = nlohmann::json::object();
    input["cordon_refused_this"] = valid_utf8(verdict.reason);
    return input;
}

std::string text_with_reason(const std::string& input, const policy::Verdict& verdict) {
    const auto [document, problem] = parse_json(input.empty() ? "{}" : input);
    if (problem.empty() && document->is_object()) return with_reason(std::move(*document), verdict).dump();
    return with_reason(nlohmann::json{{"input", input}}, verdict).dump();
}

void raise_count(std::uint64_t& count, const Json& given) {
    count = std::max(count, static_cast<std::uint64_t>(std::min(given.amount(), 1e15)));
}

void set_counts(ReplyFacts& facts, const Json& input, const Json& output, const Json& cache_read,
                const Json& cache_write) {
    TokenCounts& tokens = facts.tokens;
    std::uint64_t all_input = tokens.input + tokens.cache_read + tokens.cache_write;
    raise_count(all_input, input);
    raise_count(tokens.output, output);
    raise_count(tokens.cache_read, cache_read);
    raise_count(tokens.cache_write, cache_write);
    tokens.input = all_input - std::min(all_input, tokens.cache_read + tokens.cache_write);
    facts.input_known |= input.is_number();
}

void append_held(std::string& input, std::string_view more) {
    if (input.size() + more.size() > largest_event)
        throw BadReply("a tool's input is larger than " + human_bytes(largest_event));
    input += more;
}

}  // namespace cordon::model
