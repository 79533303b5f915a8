#include <array>

#include "base/error.hpp"
#include "model/anthropic/clouds.hpp"
#include "model/anthropic/protocol.hpp"
#include "model/gemini/protocol.hpp"
#include "model/openai/protocol.hpp"

namespace cordon::model {

const Protocol& protocol_named(std::string_view name) {
    static const anthropic::Messages anthropic_messages;
    static const anthropic::Bedrock bedrock;
    static const anthropic::Vertex vertex;
    static const openai::Api openai_api;
    static const gemini::Api gemini_api;
    static const std::array<std::pair<std::string_view, const Protocol*>, 5> protocols{{
        {"anthropic", &anthropic_messages},
        {"bedrock", &bedrock},
        {"vertex", &vertex},
        {"openai", &openai_api},
        {"gemini", &gemini_api},
    }};
    for (const auto& [known, protocol] : protocols) {
        if (known == name) return *protocol;
    }
    fail("there is no model protocol {}", name);
}

policy::Verdict judge_route(const policy::Routed& routed, std::string_view method) {
    if (!routed.open_model && routed.rule == nullptr) {
        const std::string name(name_of(routed.model.provider));
        return {false, fmt::format("the route to {} is not open", name), {{policy::Remedy::List::providers, name}}};
    }
    const Protocol& protocol = protocol_named(routed.model.protocol);
    if (protocol.operation(method, routed.target) == Operation::refused)
        return {false, fmt::format("the model route serves only {}", protocol.served_requests())};
    if (!routed.target.starts_with(routed.model.scope))
        return {false, "the model route serves only the project in ANTHROPIC_VERTEX_PROJECT_ID"};
    return {true, routed.rule == nullptr ? "the model route" : "the model route, by rule " + describe(*routed.rule)};
}

}  // namespace cordon::model
