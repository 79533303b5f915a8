#pragma once

#include "model/protocol.hpp"

namespace cordon::model::anthropic {

// Anthropic's Messages API. request.cpp checks requests, and reply.cpp follows replies.
class Messages : public Protocol {
public:
    [[nodiscard]] Operation operation(std::string_view method, std::string_view target) const override;
    [[nodiscard]] std::string_view served_requests() const override;
    [[nodiscard]] std::span<const std::string_view> request_fields() const override;
    [[nodiscard]] Request check_request(const policy::Policy& policy, std::string_view target,
                                        std::string_view body) const override;
    [[nodiscard]] std::unique_ptr<ReplyReader> read_reply(const Request& request, std::string_view content_type,
                                                          ToolCallHandlers handlers) const override;
    [[nodiscard]] std::string error_body(unsigned status, const std::string& message) const override;

protected:
    // `model` is the one that the target names, or empty if the body must.
    static Request check_body(const policy::Policy& policy, std::string_view model, std::string_view body);
};

}  // namespace cordon::model::anthropic
