#include <array>

#include "agents/claude_code/claude_code.hpp"
#include "base/error.hpp"

namespace cordon::agents {

namespace {

constexpr std::array agents{
    Agent{claude_code::name, claude_code::launch, claude_code::read_answer, claude_code::conversations,
          claude_code::prepare_any_job},
};

}  // namespace

const Agent& agent_named(std::string_view name) {
    for (const Agent& agent : agents) {
        if (agent.name == name) return agent;
    }
    fail("there is no agent {}", name);
}

void prepare_for_every_agent(supervisor::Job& job) {
    for (const Agent& agent : agents) agent.prepare_any_job(job);
}

}  // namespace cordon::agents
