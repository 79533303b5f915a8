#include <array>

#include "base/error.hpp"
#include "model/anthropic/protocol.hpp"

namespace cordon::model {

const Protocol& protocol_named(std::string_view name) {
    static const anthropic::Messages anthropic_messages;
    static const std::array<std::pair<std::string_view, const Protocol*>, 1> protocols{{
        {"anthropic", &anthropic_messages},
    }};
    for (const auto& [known, protocol] : protocols) {
        if (known == name) return *protocol;
    }
    fail("there is no model protocol {}", name);
}

policy::Verdict judge_operation(const Protocol& protocol, Operation operation) {
    if (operation != Operation::refused) return {true, "the model route"};
    return {false, fmt::format("the model route serves only {}", protocol.served_requests())};
}

}  // namespace cordon::model
