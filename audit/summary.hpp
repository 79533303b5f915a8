#pragma once

#include <string>
#include <vector>

namespace cordon::audit {

// What only the supervisor knows of a finished run.
struct RunFacts {
    std::string folder;
    std::string digest;
    std::vector<std::string> advice;  // what became of the patch, and what can be done next
};

struct Closing {
    std::string run_json;  // the text of run.json
    std::string summary;   // the closing lines for standard error, each starting with "cordon: "
};

// Reads the finished log.
Closing close_run(int log, const RunFacts& facts);

// Whether the log so far holds a refusal or a withheld change, for --fail-on-deny.
bool holds_refusal(int log);

}  // namespace cordon::audit
