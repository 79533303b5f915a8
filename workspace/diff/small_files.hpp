#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "base/fd.hpp"
#include "workspace/git/run_git.hpp"

namespace cordon::workspace {

// Has git compare many pairs of contents at once. They become two commits in a repository of cordon's own, with numbers
// as file names, so git never meets a hostile name or a symlink.
class GitComparison {
public:
    explicit GitComparison(const ScratchGit& git);

    // The two contents must differ.
    void add(std::string_view old_content, std::string_view new_content);
    void run();
    // Returns the patch body for the next pair, in the order of `add`. The view is valid until the next call.
    std::string_view next_body();

private:
    const ScratchGit& git_;
    std::string repository_;
    Fd stream_;                         // for git fast-import
    std::array<std::string, 2> trees_;  // the old and the new, as that stream lists them
    std::size_t count_ = 0;
    Fd output_;
    std::size_t output_read_ = 0;
    std::string buffer_;
    std::size_t buffer_used_ = 0;
};

}  // namespace cordon::workspace
