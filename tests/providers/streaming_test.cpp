// A call under a rule waits for its input, and the text around it does not wait.
#include <gmock/gmock.h>

#include "model/protocol.hpp"

namespace cordon::model {
namespace {

struct HeldCall {
    const char* protocol;
    const char* endpoint;
    std::vector<const char*> start;  // of a call of Bash, with a part of its input
    const char* text;
    std::vector<const char*> end;
};

TEST(Streaming, OnlyTheCallThatIsBeingJudgedIsHeldBack) {
    const std::vector<HeldCall> streams{
        {"anthropic",
         "",
         {R"({"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "id": "1", "name": "Bash", "input": {}}})",
          R"({"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": "{\"command\": \"make"}})"},
         R"({"type": "content_block_delta", "index": 1, "delta": {"type": "text_delta", "text": "words"}})",
         {R"({"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": "\"}"}})",
          R"({"type": "content_block_stop", "index": 0})"}},
        {"openai",
         "/responses",
         {R"({"type": "response.output_item.added", "output_index": 0, "item": {"type": "function_call", "name": "Bash"}})",
          R"({"type": "response.function_call_arguments.delta", "output_index": 0, "delta": "make"})"},
         R"({"type": "response.output_text.delta", "output_index": 1, "delta": "words"})",
         {R"({"type": "response.output_item.done", "output_index": 0, "item": {"type": "function_call", "name": "Bash", "arguments": "make"}})"}},
        {"openai",
         "/chat/completions",
         {R"({"choices": [{"delta": {"tool_calls": [{"id": "1", "function": {"name": "Bash", "arguments": "make"}}]}}]})"},
         R"({"choices": [{"delta": {"content": "words"}}]})",
         {R"({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]})"}}};
    for (const HeldCall& stream : streams) {
        const auto reader = protocol_named(stream.protocol)
                                .read_reply({.endpoint = stream.endpoint}, "text/event-stream",
                                            {[](const std::string&) { return true; },
                                             [](const std::string&, std::string_view) { return policy::Verdict{true}; },
                                             [](const ToolCall&) {}});
        const auto passed = [&](const std::vector<const char*>& events) {
            std::string piece;
            for (const char* event : events) piece += "data: " + std::string(event) + "\n\n";
            reader->pass(piece, false);
            return piece;
        };
        EXPECT_THAT(passed(stream.start), testing::Not(testing::HasSubstr("make")));
        EXPECT_THAT(passed({stream.text}), testing::HasSubstr("words"));
        EXPECT_THAT(passed(stream.end), testing::HasSubstr("make"));
    }
}

}  // namespace
}  // namespace cordon::model
