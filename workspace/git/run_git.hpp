#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/fd.hpp"

namespace cordon::workspace {

// Git, started in a scratch folder of cordon's own. It never reads a checkout's configuration, attributes or hooks, or
// the caller's, so it cannot be steered and converts nothing. Its memory, time and output are bounded.
class ScratchGit {
public:
    ScratchGit(std::string scratch, std::string search_path);

    [[nodiscard]] const std::string& scratch() const { return scratch_; }

    struct Result {
        int status = 0;
        Fd output;  // a file with no name
        std::string complaint;
    };
    // `input` is an open file, or -1.
    [[nodiscard]] Result run(std::vector<std::string> arguments, int input = -1) const;
    // What git printed, or nothing if it failed.
    [[nodiscard]] std::optional<std::string> ask(std::vector<std::string> arguments, std::string_view input = {}) const;

private:
    std::string scratch_;
    std::string search_path_;
};

}  // namespace cordon::workspace
