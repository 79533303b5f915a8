#pragma once

#include <string>

#include "base/environment.hpp"

namespace cordon::supervisor {

inline bool is_under_runner(const Environment& environment) {
    return environment.get("GITHUB_ACTIONS") || environment.get("TF_BUILD");
}

// Puts a space into each marker that the runners of GitHub Actions and Azure Pipelines take for a command: "::name" at
// the start of a line, and "##[" and "##vso[" anywhere.
class RunnerFilter {
public:
    // Filters `piece` in place. Text that may become a marker is held for the next piece, unless this is the last.
    void pass(std::string& piece, bool last);

private:
    void take(char byte, std::string& out);
    void release(bool is_command, std::string& out);

    bool at_line_start_ = true;
    std::string held_;    // the text held back since a colon at the start of a line
    std::string recent_;  // the last few bytes, if a marker may be starting in them
};

}  // namespace cordon::supervisor
