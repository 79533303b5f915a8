#pragma once

#include <string>
#include <vector>

#include "sandbox/plan/plan.hpp"

namespace cordon::sandbox {

// One installed tool's folders and files.
struct Toolchain {
    std::string_view family;  // those of one family come in together
    TracedPath base;
    std::vector<std::string> read;
    std::vector<std::string> caches;
    std::vector<std::string> credentials;
    std::vector<std::string> keystores;
    Variables variables;
};

std::vector<Toolchain> find_toolchains(const Environment& environment, const std::string& home);

}  // namespace cordon::sandbox
