#include "model/anthropic/protocol.hpp"

#include <array>

#include "base/json.hpp"
#include "policy/rules/github.hpp"
#include "policy/rules/network.hpp"

namespace cordon::model::anthropic {
namespace {

std::string_view error_type(unsigned status) {
    switch (status) {
        case 401:
            return "authentication_error";
        case 402:
            return "billing_error";
        case 403:
            return "permission_error";
        case 413:
            return "request_too_large";
        case 429:
            return "rate_limit_error";
        default:
            return status < 500 ? "invalid_request_error" : "api_error";
    }
}

}  // namespace

Operation Messages::operation(std::string_view method, std::string_view target) const {
    if (!policy::read_path(target) || policy::overrides_method(target)) return Operation::refused;
    const std::string_view path = target.substr(0, target.find('?'));
    if (method == "POST" && path == "/v1/messages") return Operation::generate;
    if (method == "POST" && path == "/v1/messages/count_tokens") return Operation::count_tokens;
    constexpr std::string_view one_model = "/v1/models/";
    const bool models =
        path == "/v1/models" || (path.starts_with(one_model) && policy::is_plain_name(path.substr(one_model.size())));
    return method == "GET" && models ? Operation::list_models : Operation::refused;
}

std::string_view Messages::served_requests() const {
    return "POST /v1/messages, POST /v1/messages/count_tokens and GET /v1/models";
}

std::span<const std::string_view> Messages::request_fields() const {
    static constexpr std::array<std::string_view, 6> fields{
        "accept", "user-agent", "anthropic-*", "x-app", "x-stainless-*", "x-claude-code-*",
    };
    return fields;
}

std::string Messages::error_body(unsigned status, const std::string& message) const {
    const Json error = Json::object({{"type", error_type(status)}, {"message", message}});
    return Json::object({{"type", "error"}, {"error", error}}).dump();
}

}  // namespace cordon::model::anthropic
