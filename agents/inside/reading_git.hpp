#pragma once

#include <optional>
#include <string>
#include <vector>
#include "base/process.hpp"

namespace cordon::agents {

// Git in the checkout, set so that it starts no other program and writes nothing there.
class ReadingGit {
public:
    // Once list_new_files() has been called in any process, every ReadingGit sees those files as added.
    ReadingGit();

    [[nodiscard]] const std::string& top() const { return top_; }
    [[nodiscard]] Finished run(std::vector<std::string> arguments, std::string_view input = {}) const;
    // What git printed, without the blanks around it, or nothing if it failed.
    [[nodiscard]] std::optional<std::string> ask(std::vector<std::string> arguments) const;
    [[nodiscard]] std::optional<std::string> commit_named(const std::string& name) const;
    // Runs diff, show or log, which must not call a program that the checkout's settings name.
    [[nodiscard]] Finished compare(const std::string& command, std::vector<std::string> arguments) const;

    void list_new_files();

private:
    void use_own_index();

    Variables environment_;
    std::string top_;
};

// Each file's part of a diff.
std::vector<std::string_view> split_diff(std::string_view diff);

}  // namespace cordon::agents
