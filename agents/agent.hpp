#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "policy/policy.hpp"
#include "supervisor/job.hpp"

// How each agent is started and how its answer is read. To add an agent, add a folder that implements the
// functions of Agent, and a row in agents.cpp.
namespace cordon::agents {

// What the operator asks of an agent, as typed. The paths are not read yet.
struct AgentOptions {
    std::optional<std::string> instructions;
    std::optional<std::string> skills;
    std::optional<std::string> schema;
    std::optional<std::string> model;
    std::optional<std::string> program;
    std::optional<std::string> base;  // if it is empty, the agent is told of no change
    bool trust = false;
    bool quiet = false;
    std::vector<std::string> passed_on;  // extra arguments for the agent's own command line
    std::string conversation;            // to go on with, as Agent::conversations gave it
};

// Returns the prompt, or nothing if the agent is to run interactively. It may block on standard input.
using ReadPrompt = std::function<std::optional<std::string>()>;

// How the agent's output is turned into an answer.
struct AnswerSettings {
    std::string agent;
    std::optional<std::string> schema;
    bool on_terminal = false;
    bool quiet = false;
};

struct Launch {
    supervisor::Job job;
    std::optional<AnswerSettings> answer;  // empty if the output goes to the caller as it is
};

struct Agent {
    std::string_view name;
    policy::Provider provider;  // Anthropic stands for all that serve Claude
    // Prepares the agent's job. It may add to the policy what the options need, such as a folder of skills.
    Launch (*launch)(const AgentOptions& options, const ReadPrompt& read_prompt, policy::Policy& policy);
    // Runs in a worker. Progress goes to standard error, and the answer to standard output.
    supervisor::Ending (*read_answer)(const supervisor::AgentOutput& output, const AnswerSettings& settings);
    // The ids of the conversations in a home folder that an earlier run left, the newest first.
    std::vector<std::string> (*conversations)(const std::string& home);
    // Adds what keeps the agent quiet and working when any command starts it, as a script or an SDK does.
    void (*prepare_any_job)(supervisor::Job& job) = nullptr;
    bool continues_with_dash_c = true;
};

const Agent& agent_named(std::string_view name);

void prepare_for_every_agent(supervisor::Job& job);

}  // namespace cordon::agents
