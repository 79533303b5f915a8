#pragma once

#include <string>
#include <vector>

#include "sandbox/plan/plan.hpp"

namespace cordon::sandbox {

// One installed tool's folders and files.
struct Toolchain {
    std::string_view family;  // if one toolchain of a family is needed, all of them are shown
    TracedPath base;
    std::vector<std::string> read;
    std::vector<std::string> caches;
    std::vector<std::string> credentials;
    std::vector<std::string> keystores;
    Variables variables;
};

std::vector<Toolchain> find_toolchains(const Environment& environment, const std::string& home);

}  // namespace cordon::sandbox
