// A second JSON reader finds nothing forbidden in a request that is allowed.
#include <cstdint>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "model/protocol.hpp"

namespace {

bool has_outside_source(const nlohmann::json& content) {
    if (!content.is_array()) return false;
    return std::any_of(content.begin(), content.end(), [](const nlohmann::json& block) {
        if (!block.is_object()) return false;
        const nlohmann::json source = block.value("source", nlohmann::json());
        const nlohmann::json type = source.is_object() ? source.value("type", nlohmann::json()) : nullptr;
        return type == "url" || type == "file" || (block.contains("content") && has_outside_source(block["content"]));
    });
}

void check_other_protocols(const cordon::policy::Policy& policy, std::string_view body) {
    const auto is_allowed = [&](const char* protocol, const char* target) {
        return cordon::model::protocol_named(protocol).check_request(policy, target, body).verdict.allowed;
    };
    const bool for_openai = is_allowed("openai", "/chat/completions");
    const bool for_gemini = is_allowed("gemini", "/v1beta/models/m:generateContent");
    nlohmann::json request = nlohmann::json::parse(body, nullptr, false);
    if (!request.is_object()) return;
    if (for_openai && (request["model"] != "m" || request["store"] == true || request["conversation"].is_string()))
        std::abort();
    for (nlohmann::json& tool : request["tools"]) {
        if (for_openai && tool.is_object() && tool["type"] == "mcp") std::abort();
        if (for_gemini && tool.is_object() && tool["urlContext"].is_object()) std::abort();
    }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static const cordon::policy::Policy policy{.tools = {"*"}, .model = {.allow = {"m"}}};
    const std::string_view body(reinterpret_cast<const char*>(data), size);
    check_other_protocols(policy, body);
    if (!cordon::model::protocol_named("anthropic").check_request(policy, "/v1/messages", body).verdict.allowed)
        return 0;
    // It refuses numbers too large for a double, which are valid JSON.
    nlohmann::json request = nlohmann::json::parse(body, nullptr, false);
    if (request.is_discarded()) return 0;
    if (request["model"] != "m" || request["mcp_servers"].is_structured() || request["container"].is_string())
        std::abort();
    if (has_outside_source(request["messages"]) || has_outside_source(request["system"])) std::abort();
    for (nlohmann::json& tool : request["tools"]) {
        if (tool.is_object() && tool["type"].is_string() && tool["type"] != "custom") std::abort();
    }
    return 0;
}
