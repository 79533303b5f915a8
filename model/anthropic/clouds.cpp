#include "model/anthropic/clouds.hpp"

#include <array>
#include "base/json.hpp"
#include "base/secret_text.hpp"
#include "base/text.hpp"
#include "model/json_walk.hpp"
#include "policy/rules/github.hpp"
#include "policy/rules/network.hpp"

namespace cordon::model::anthropic {
namespace {

// The decoded parts of a path, or none if a server could read the target in another way.
std::vector<std::string> parts_of(std::string_view target) {
    const auto path = policy::read_path(target);
    return path && !policy::overrides_method(target) ? path->segments : std::vector<std::string>();
}

// Bedrock serves other makers' models on the same paths, in formats that are not checked. An ARN names no maker, but
// only Claude takes a body with this version in it.
bool may_be_claude(std::string_view model, std::string_view body) {
    bool has_version = false;
    walk_json(body, [&](const JsonItem& item) {
        has_version |= item.path.size() == 1 && item.path.front() == "anthropic_version";
        return item.path.empty();
    });
    return model.starts_with("arn:") && has_version;
}

}  // namespace

Operation Bedrock::operation(std::string_view method, std::string_view target) const {
    const auto parts = parts_of(target);
    if (method == "GET" && !parts.empty() && parts.size() <= 2 && parts[0] == "inference-profiles")
        return Operation::list_models;
    if (method != "POST" || parts.size() != 3 || parts[0] != "model" || parts[1].empty()) return Operation::refused;
    if (parts[2] == "invoke" || parts[2] == "invoke-with-response-stream") return Operation::generate;
    return parts[2] == "count-tokens" ? Operation::count_tokens : Operation::refused;
}

std::string_view Bedrock::served_requests() const {
    return "POST /model/ID/invoke, invoke-with-response-stream and count-tokens, and GET /inference-profiles";
}

std::span<const std::string_view> Bedrock::request_fields() const {
    static constexpr std::array<std::string_view, 7> fields{
        "accept", "user-agent", "anthropic-*", "x-app", "x-stainless-*", "x-claude-code-*", "x-amzn-bedrock-accept"};
    return fields;
}

Request Bedrock::check_request(const policy::Policy& policy, std::string_view target, std::string_view body) const {
    const auto parts = parts_of(target);
    const std::string& model = parts.at(1);
    std::string inner;
    if (parts.at(2) == "count-tokens") {
        // Only this one form may be sent, since the other would not be checked.
        const auto [document, problem] = parse_json(body);
        const Json input = problem.empty() ? Json(document)["input"] : Json();
        if (input.keys().size() == 1) inner = from_base64(input["invokeModel"]["body"].view()).value_or("");
        body = inner;
    }
    if (!contains(model, "anthropic.") && !may_be_claude(model, body))
        return {.verdict = {false, "on Bedrock, only Claude's requests can be checked"}};
    return check_body(policy, model, body);
}

std::string Bedrock::error_body(unsigned /*status*/, const std::string& message) const {
    return Json::object({{"message", message}}).dump();
}

Operation Vertex::operation(std::string_view method, std::string_view target) const {
    const auto parts = parts_of(target);
    const bool has_shape = parts.size() == 8 && parts[0] == "projects" && policy::is_plain_name(parts[1]) &&
                           parts[2] == "locations" && policy::is_plain_name(parts[3]) && parts[4] == "publishers" &&
                           parts[5] == "anthropic" && parts[6] == "models" && !contains(parts[7], "/");
    if (method != "POST" || !has_shape) return Operation::refused;
    if (parts[7] == "count-tokens:rawPredict") return Operation::count_tokens;
    const auto call = split(parts[7], ':');
    return call.size() == 2 && !call[0].empty() && is_word_in("rawPredict streamRawPredict", call[1])
               ? Operation::generate
               : Operation::refused;
}

std::string_view Vertex::served_requests() const {
    return "POST /projects/PROJECT/locations/REGION/publishers/anthropic/models/ID:rawPredict and :streamRawPredict";
}

Request Vertex::check_request(const policy::Policy& policy, std::string_view target, std::string_view body) const {
    const std::string last = parts_of(target).back();
    return check_body(policy,
                      operation("POST", target) == Operation::count_tokens ? "" : last.substr(0, last.find(':')), body);
}

std::string Vertex::upstream_target(std::string_view target) const {
    return std::string(target.substr(0, target.find('?')));
}

}  // namespace cordon::model::anthropic
