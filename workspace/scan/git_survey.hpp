#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "workspace/git/config.hpp"
#include "workspace/git/settings.hpp"

namespace cordon::workspace {

// What a survey has found so far. Paths are absolute.
struct Findings {
    std::map<std::string, std::optional<std::string>> masks;  // each path's Mask::replacement
    std::map<std::string, std::string> reasons;               // for the masks that a GitSurvey added
    std::vector<std::string> obeyed;                          // hooks and configuration, wherever they lie
    std::vector<GitSetting> filters;
};

// Finds the credentials in git's own folders.
class GitSurvey {
public:
    GitSurvey(Findings& findings, std::string home) : findings_(findings), home_(std::move(home)) {}

    // Also searches the git folders of submodules and worktrees. `top` is the checkout, or empty if there is none.
    void add_git_folder(const std::string& folder, const std::string& top);
    // `setting` is a value of core.hooksPath.
    void add_hooks_path(std::string_view setting, const std::string& top);
    // Takes out of the checkout's file what its includes overrule, since those count only as the system's settings
    // inside.
    void leave_out_overruled(const Checkout& checkout, const CallerSettings& settings);

private:
    [[nodiscard]] std::string joined_path(std::string_view folder, std::string_view path) const;
    void mask(const std::string& path, std::optional<std::string> replacement, const char* reason);
    void add_nested(const std::string& folder, int depth);
    void add_config(const std::string& path, const std::string& top);
    void follow_setting(const GitSetting& setting, const std::string& file, const std::string& top);
    void add_hooks(const std::string& folder);
    void add_log(const std::string& path);
    void add_logs_below(const std::string& folder);

    Findings& findings_;
    std::string home_;
    std::set<std::string> seen_;
};

}  // namespace cordon::workspace
