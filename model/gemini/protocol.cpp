#include "model/gemini/protocol.hpp"

#include <array>
#include "base/json.hpp"
#include "base/text.hpp"
#include "policy/rules/github.hpp"
#include "policy/rules/network.hpp"
#include "policy/rules/wildcards.hpp"

namespace cordon::model::gemini {
namespace {

bool is_below_models(const std::vector<std::string>& parts) {
    // The others are Vertex's paths for the same API.
    return !parts.empty() && is_word_in("v1 v1beta v1beta1 v1alpha", parts.front()) &&
           (policy::segments_match("*/models/*", parts) ||
            policy::segments_match("*/publishers/google/models/*", parts) ||
            policy::segments_match("*/projects/*/locations/*/publishers/google/models/*", parts));
}

}  // namespace

std::pair<std::string, std::string> call_in(std::string_view target) {
    const auto path = policy::read_path(target);
    if (!path || path->segments != path->loosest || !is_below_models(path->segments)) return {};
    const auto parts = split(path->segments.back(), ':');
    if (parts.size() > 2 || !policy::is_plain_name(parts.front())) return {};
    return {std::string(parts.front()), parts.size() == 2 ? std::string(parts.back()) : ""};
}

Operation Api::operation(std::string_view method, std::string_view target) const {
    const auto [model, call] = call_in(target);
    if (method == "POST" && is_word_in("generateContent streamGenerateContent", call)) return Operation::generate;
    if (method == "POST" && call == "countTokens") return Operation::count_tokens;
    const bool models =
        (!model.empty() && call.empty()) || is_word_in("/v1/models /v1beta/models", target.substr(0, target.find('?')));
    return method == "GET" && models ? Operation::list_models : Operation::refused;
}

std::string_view Api::served_requests() const {
    return "POST /v1beta/models/MODEL:generateContent, :streamGenerateContent and :countTokens, and GET /v1beta/models";
}

std::span<const std::string_view> Api::request_fields() const {
    static constexpr std::array<std::string_view, 3> fields{"accept", "user-agent", "x-goog-api-client"};
    return fields;
}

// Other parameters could carry a key, or leave the counts out of the reply.
std::string Api::upstream_target(std::string_view target) const {
    std::vector<std::string> kept;
    const std::size_t query = std::min(target.find('?'), target.size());
    for (const std::string_view parameter : split(target.substr(std::min(query + 1, target.size())), '&')) {
        const bool is_paging =
            (parameter.starts_with("pageSize=") || parameter.starts_with("pageToken=")) && !contains(parameter, ";");
        if (parameter == "alt=sse" || is_paging) kept.emplace_back(parameter);
    }
    return std::string(target.substr(0, query)) + (kept.empty() ? "" : "?" + join(kept, "&"));
}

std::string Api::error_body(unsigned status, const std::string& message) const {
    const char* word = status == 401   ? "UNAUTHENTICATED"
                       : status == 400 ? "INVALID_ARGUMENT"
                       : status < 500  ? "PERMISSION_DENIED"
                                       : "UNAVAILABLE";
    return Json::object(
               {{"error", Json::object({{"code", static_cast<int>(status)}, {"message", message}, {"status", word}})}})
        .dump();
}

}  // namespace cordon::model::gemini
