#include <array>

#include "agents/claude_code/claude_code.hpp"
#include "base/error.hpp"

namespace cordon::agents {

const Agent& agent_named(std::string_view name) {
    static constexpr std::array agents{
        Agent{claude_code::name, claude_code::launch, claude_code::read_answer, claude_code::conversations},
    };
    for (const Agent& agent : agents) {
        if (agent.name == name) return agent;
    }
    fail("there is no agent {}", name);
}

}  // namespace cordon::agents
