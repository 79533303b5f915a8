#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "policy/rules/path_patterns.hpp"

namespace cordon::workspace {

// Finds the files that protected files bring in, such as a workflow's local actions. Paths are relative to the tree.
class Pointers {
public:
    explicit Pointers(std::string top);

    // Call it for each file of the tree.
    void see(const std::string& path, bool is_ignored);
    // The paths that are pointed to. They need not exist, since the agent could make them.
    [[nodiscard]] const std::set<std::string>& targets() const { return targets_; }
    // The targets that have a wildcard, as gitignore patterns.
    [[nodiscard]] const std::vector<std::string>& patterns() const { return patterns_; }

    enum class Syntax : std::uint8_t { workflow, action, pipeline, instructions, settings };

private:
    void follow(const std::string& path, Syntax syntax);
    void add(std::string_view from_folder, std::string_view named, std::optional<Syntax> syntax);
    void read_action_line(const std::string& path, std::string_view line, Syntax syntax);
    void read_pipeline(const std::string& path, std::string_view text);
    void read_instructions(const std::string& path, std::string_view text);
    void read_settings(const std::string& path, std::string_view text);

    std::string top_;
    std::vector<std::pair<policy::PathPattern, Syntax>> sources_;
    std::set<std::string> followed_;
    std::set<std::string> targets_;
    std::vector<std::string> patterns_;
};

}  // namespace cordon::workspace
