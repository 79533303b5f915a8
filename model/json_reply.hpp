#pragma once

#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>
#include "base/json.hpp"
#include "model/framing.hpp"
#include "model/protocol.hpp"

namespace cordon::model {

// What every protocol's reader shares. A reply is one JSON document, or a stream of them, and each is parsed only once.
class JsonReply : public ReplyReader {
public:
    void pass(std::string& piece, bool last) final;
    [[nodiscard]] const ReplyFacts& facts() const final { return facts_; }
    [[nodiscard]] std::string stream_error(const std::string& message) const final;

protected:
    // Without a framing, the reply is whole.
    JsonReply(const Protocol& protocol, std::unique_ptr<Framing> framing, ToolCallHandlers handlers);

    // Checks and meters one document, which it may edit.
    virtual void check(nlohmann::json& document) = 0;
    // Called for a stream's "[DONE]".
    virtual void on_done() {}

    // These three say what becomes of the document that is being checked.
    void mark_changed() { changed_ = true; }
    void hold_back() { held_ = true; }
    void send_first(const nlohmann::json& event) { first_.push_back(event.dump()); }

    // Judges a call whose input is whole, and records it.
    policy::Verdict judge_and_record(const std::string& id, const std::string& name, const std::string& input);

    ToolCallHandlers handlers_;
    ReplyFacts facts_;

private:
    std::optional<std::vector<std::string>> check_text(const std::string& text);

    const Protocol& protocol_;
    std::unique_ptr<Framing> framing_;
    bool changed_ = false;
    bool held_ = false;
    std::vector<std::string> first_;
};

// Server-sent events if the type says so, and otherwise null.
std::unique_ptr<Framing> framing_for(std::string_view content_type);

// The name with which a refused call passes. Its id stays, so the client answers with an error and the conversation
// goes on.
std::string refused_name(std::string_view name);
// The input with which it passes. The model reads it in the next request, and so learns why.
nlohmann::json with_reason(nlohmann::json input, const policy::Verdict& verdict);
// The same for an input that is JSON in a string, or free text.
std::string text_with_reason(const std::string& input, const policy::Verdict& verdict);

// Counts are cumulative, and a later event may leave one out.
void raise_count(std::uint64_t& count, const Json& given);
// For an API that counts the tokens from its cache as a part of the input.
void set_counts(ReplyFacts& facts, const Json& input, const Json& output, const Json& cache_read,
                const Json& cache_write = {});
// Throws a BadReply if so much input would be held back.
void append_held(std::string& input, std::string_view more);

}  // namespace cordon::model
