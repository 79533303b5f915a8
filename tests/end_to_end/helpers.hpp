#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"
#include "tests/support/machine.hpp"
#include "tests/support/scene.hpp"
#include "tests/support/server.hpp"

namespace cordon::test {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Arguments = std::vector<std::string>;

inline const Arguments fix_mode{"--mode", "fix"};
inline const std::string made_up_model_token = "sk-ant-made-up-8c1f0e7d5b3a49261c0d";
inline const std::string made_up_github_token = "ghp_madeUp4f7e2a9c1b8d6e305f7a2c9e1b4d8";

Arguments operator+(Arguments first, const Arguments& second);

// Polls for up to a minute.
bool eventually(const std::function<bool()>& holds);

// cordon run OPTIONS -- python3 -c CODE; and the same code unconfined.
Finished run_python(const Scene& scene, const Arguments& options, const std::string& code);
Finished run_python_unconfined(const Scene& scene, const std::string& code);

// The live processes that have `marker` in their command line.
std::vector<pid_t> processes_marked(const std::string& marker);
std::vector<pid_t> children_of(pid_t parent);

// A run in the background, whose script prints a line once it is under way. Every process of it, cordon's own too, has
// marker() in its command line.
class LiveRun {
public:
    LiveRun(const Scene& scene, const Arguments& options, const std::string& script);

    [[nodiscard]] const std::string& marker() const { return marker_; }
    [[nodiscard]] pid_t pid() const { return process_->pid(); }
    [[nodiscard]] pid_t init() const;
    [[nodiscard]] pid_t proxy() const;
    // The run's own, if it has any.
    [[nodiscard]] Arguments cgroups() const;
    // Closes its standard input, and waits.
    Finished finish();

private:
    [[nodiscard]] pid_t child(bool in_sandbox) const;

    std::string marker_;
    Pipe in_ = make_pipe();
    Pipe out_ = make_pipe();
    Pipe err_ = make_pipe();
    std::optional<Background> process_;
};

}  // namespace cordon::test
