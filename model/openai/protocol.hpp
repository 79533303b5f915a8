#pragma once

#include "model/protocol.hpp"

namespace cordon::model::openai {

// OpenAI's Responses and Chat Completions, which many gateways speak too.
class Api final : public Protocol {
public:
    [[nodiscard]] Operation operation(std::string_view method, std::string_view target) const override;
    [[nodiscard]] std::string_view served_requests() const override;
    [[nodiscard]] std::span<const std::string_view> request_fields() const override;
    [[nodiscard]] Request check_request(const policy::Policy& policy, std::string_view target,
                                        std::string_view body) const override;
    [[nodiscard]] std::unique_ptr<ReplyReader> read_reply(const Request& request, std::string_view content_type,
                                                          ToolCallHandlers handlers) const override;
    [[nodiscard]] std::string error_body(unsigned status, const std::string& message) const override;
};

std::unique_ptr<ReplyReader> read_responses(const Api& api, std::string_view content_type, ToolCallHandlers handlers);
// With `hides_usage`, the chunk that only the proxy asked for does not pass.
std::unique_ptr<ReplyReader> read_chat(const Api& api, std::string_view content_type, ToolCallHandlers handlers,
                                       bool hides_usage);

}  // namespace cordon::model::openai
