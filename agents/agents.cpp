#include <array>

#include "agents/claude_code/claude_code.hpp"
#include "agents/codex/codex.hpp"
#include "agents/gemini_cli/gemini_cli.hpp"
#include "base/error.hpp"

namespace cordon::agents {

namespace {

constexpr std::array agents{
    Agent{claude_code::name, policy::Provider::anthropic, claude_code::launch, claude_code::read_answer,
          claude_code::conversations, claude_code::prepare_any_job},
    // For Codex, "-c" is a setting.
    Agent{codex::name, policy::Provider::openai, codex::launch, codex::read_answer, codex::conversations, nullptr,
          false},
    Agent{gemini_cli::name, policy::Provider::gemini, gemini_cli::launch, gemini_cli::read_answer,
          gemini_cli::conversations},
};

}  // namespace

const Agent& agent_named(std::string_view name) {
    for (const Agent& agent : agents) {
        if (agent.name == name) return agent;
    }
    fail("there is no agent {}", name);
}

void prepare_for_every_agent(supervisor::Job& job) {
    for (const Agent& agent : agents) {
        if (agent.prepare_any_job != nullptr) agent.prepare_any_job(job);
    }
}

}  // namespace cordon::agents
