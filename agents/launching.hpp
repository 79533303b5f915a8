#pragma once

#include <string>
#include <vector>
#include "agents/agent.hpp"

namespace cordon::agents {

// What starting any agent shares.

// The agent's program. Throws a CommandError, with the npm package to install, if it is not on the PATH.
std::string agents_program(const AgentOptions& options, const std::string& name, std::string_view package);
// The caller's home folder, as the sandbox has it.
std::string home_inside();
// How the agent's answer is read. With a schema, it also gives the job a result.
AnswerSettings answer_settings(const char* agent, const AgentOptions& options, const policy::Policy& policy,
                               supervisor::Job& job);

// A server of tools, at a URL or started by a command.
struct McpServer {
    std::string name;
    std::string url;
    std::vector<std::string> command;
};
// cordon's own that the agent is to have. It has the job start through cordon if the change or git's tools need that.
std::vector<McpServer> prepare_review(supervisor::Job& job, const AgentOptions& options, const policy::Policy& policy,
                                      bool undo_variables = false);
// The operator's instructions, those of `more`, and the briefing. They go to instructions_file.
void add_instructions(supervisor::Job& job, const AgentOptions& options, const policy::Policy& policy,
                      std::vector<std::string> more = {});

}  // namespace cordon::agents
