#pragma once

#include <string>
#include <vector>

namespace cordon::bot {

struct InitOptions {
    std::string folder = ".";
    std::string actions;          // where cordon's own actions come from
    std::string branch;           // the default branch; by default the checkout is asked
    std::vector<std::string> ci;  // the names of the workflows to wait for; by default those for pull requests
};

// Writes the workflow and a starting configuration, keeping any that exist. Returns what is left to do by hand.
std::string init(InitOptions options);

}  // namespace cordon::bot
