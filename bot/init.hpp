#pragma once

#include <string>

namespace cordon::bot {

struct InitOptions {
    std::string folder = ".";
    std::string actions;  // where cordon's own actions come from
    std::string branch = "main";
    std::string ci = "CI";  // the name of the workflow whose result the loop waits for
};

// Writes the workflow and a starting configuration, keeping any that exist. Returns what is left to do by hand.
std::string init(const InitOptions& options);

}  // namespace cordon::bot
