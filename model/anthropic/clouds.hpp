#pragma once

#include "model/anthropic/protocol.hpp"

namespace cordon::model::anthropic {

// The Messages API as two clouds serve it. The path names the model, and the bodies are the same.

class Bedrock final : public Messages {
public:
    [[nodiscard]] Operation operation(std::string_view method, std::string_view target) const override;
    [[nodiscard]] std::string_view served_requests() const override;
    [[nodiscard]] std::span<const std::string_view> request_fields() const override;
    [[nodiscard]] Request check_request(const policy::Policy& policy, std::string_view target,
                                        std::string_view body) const override;
    [[nodiscard]] std::string error_body(unsigned status, const std::string& message) const override;
};

class Vertex final : public Messages {
public:
    [[nodiscard]] Operation operation(std::string_view method, std::string_view target) const override;
    [[nodiscard]] std::string_view served_requests() const override;
    [[nodiscard]] Request check_request(const policy::Policy& policy, std::string_view target,
                                        std::string_view body) const override;
    [[nodiscard]] std::string upstream_target(std::string_view target) const override;
};

}  // namespace cordon::model::anthropic
