#pragma once

#include <set>
#include <string>
#include <string_view>

namespace cordon::audit {

// What a phase of a run started. Each set is bounded.
struct Started {
    std::set<std::string> programs;  // real paths
    std::set<std::string> names;     // as they were looked up on the PATH
    std::set<std::string> scripts;   // as they were given to an interpreter
};

Started started_in_phase(int log, std::string_view phase);

}  // namespace cordon::audit
