#pragma once

#include <optional>
#include <string>
#include <vector>

#include <map>
#include "workspace/git/config.hpp"
#include "workspace/git/settings.hpp"

// The settings that git finds inside the sandbox.
namespace cordon::workspace {

inline constexpr const char* ignore_file_inside = "/etc/git/ignore";
inline constexpr const char* attributes_file_inside = "/etc/git/attributes";

struct GitFilesInside {
    std::string config;  // goes at the end of /etc/gitconfig
    std::string ignore_rules;
    std::string attributes;
    std::map<std::string, std::string> variables;  // the settings that win over the checkout's own
};

// `checkout_filters` are the filter settings in the checkouts' own configuration.
GitFilesInside git_files_inside(const CallerSettings& settings, const std::vector<GitSetting>& checkout_filters);

// The text to show in place of a checkout's own configuration file, or nothing if it can be shown as it is.
std::optional<std::string> checkout_config_inside(const GitConfig& config);

}  // namespace cordon::workspace
