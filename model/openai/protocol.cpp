#include "model/openai/protocol.hpp"

#include <array>
#include "base/json.hpp"
#include "base/text.hpp"
#include "policy/rules/github.hpp"
#include "policy/rules/network.hpp"

namespace cordon::model::openai {

Operation Api::operation(std::string_view method, std::string_view target) const {
    if (!policy::read_path(target) || policy::overrides_method(target)) return Operation::refused;
    const std::string_view path = target.substr(0, target.find('?'));
    if (method == "POST" && is_word_in("/responses /responses/compact /chat/completions", path))
        return Operation::generate;
    if (method == "POST" && path == "/responses/input_tokens") return Operation::count_tokens;
    constexpr std::string_view one_model = "/models/";
    const bool models =
        path == "/models" || (path.starts_with(one_model) && policy::is_plain_name(path.substr(one_model.size())));
    return method == "GET" && models ? Operation::list_models : Operation::refused;
}

std::string_view Api::served_requests() const {
    return "POST /responses, /responses/compact, /responses/input_tokens and /chat/completions, and GET /models";
}

std::span<const std::string_view> Api::request_fields() const {
    static constexpr std::array<std::string_view, 9> fields{
        "accept",     "user-agent", "openai-beta",         "x-stainless-*",      "originator",
        "session-id", "x-codex-*",  "x-openai-internal-*", "x-client-request-id"};
    return fields;
}

std::unique_ptr<ReplyReader> Api::read_reply(const Request& request, std::string_view content_type,
                                             ToolCallHandlers handlers) const {
    if (request.endpoint != "/chat/completions") return read_responses(*this, content_type, std::move(handlers));
    return read_chat(*this, content_type, std::move(handlers), request.hides_usage);
}

std::string Api::error_body(unsigned status, const std::string& message) const {
    const char* type = status < 500 ? "invalid_request_error" : "server_error";
    return Json::object({{"error", Json::object({{"message", message}, {"type", type}, {"code", "cordon"}})}}).dump();
}

}  // namespace cordon::model::openai
