#pragma once

#include "model/protocol.hpp"

namespace cordon::model::gemini {

// Google's Gemini API. request.cpp checks requests, and reply.cpp follows replies.
class Api final : public Protocol {
public:
    [[nodiscard]] Operation operation(std::string_view method, std::string_view target) const override;
    [[nodiscard]] std::string_view served_requests() const override;
    [[nodiscard]] std::span<const std::string_view> request_fields() const override;
    [[nodiscard]] Request check_request(const policy::Policy& policy, std::string_view target,
                                        std::string_view body) const override;
    [[nodiscard]] std::unique_ptr<ReplyReader> read_reply(const Request& request, std::string_view content_type,
                                                          ToolCallHandlers handlers) const override;
    [[nodiscard]] std::string upstream_target(std::string_view target) const override;
    [[nodiscard]] std::string error_body(unsigned status, const std::string& message) const override;
};

// The model and the method in a target such as "/v1beta/models/gemini-2.5-pro:generateContent". Both may be empty.
std::pair<std::string, std::string> call_in(std::string_view target);

}  // namespace cordon::model::gemini
