#include "workspace/scan/git_inside.hpp"

#include <map>
#include <set>

#include <fmt/core.h>
#include "base/text.hpp"
#include "workspace/scan/credentials.hpp"

namespace cordon::workspace {
namespace {

// Git skips a filter that fails unless it is required, and would then write an LFS pointer over the real file.
GitConfig requiring_filters(const std::vector<GitSetting>& settings) {
    std::map<std::string, std::set<std::string>> commands;
    for (const GitSetting& setting : settings) {
        const bool is_command = setting.key == "clean" || setting.key == "smudge" || setting.key == "process";
        if (setting.section == "filter" && setting.subsection && is_command && setting.value != "") {
            commands[*setting.subsection].insert(setting.key);
        }
    }
    GitConfig config;
    for (const auto& [name, keys] : commands) {
        config.settings.push_back({"filter", name, "required", "true"});
        // A required filter needs a command for each direction. "cat" changes nothing, just as a missing one did.
        for (const char* key : {"clean", "smudge"}) {
            if (!keys.contains(key) && !keys.contains("process"))
                config.settings.push_back({"filter", name, key, "cat"});
        }
    }
    return config;
}

}  // namespace

GitFilesInside git_files_inside(const CallerSettings& settings, const std::vector<GitSetting>& checkout_filters) {
    GitFilesInside files{.ignore_rules = settings.ignore_rules(CallerSettings::Reader::agent),
                         .attributes = settings.attributes(CallerSettings::Reader::agent)};
    GitConfig callers = settings.allowed();
    std::erase_if(callers.settings, names_rules_file);
    if (!files.ignore_rules.empty()) callers.settings.push_back({"core", {}, "excludesfile", ignore_file_inside});
    if (!files.attributes.empty()) callers.settings.push_back({"core", {}, "attributesfile", attributes_file_inside});

    std::vector<GitSetting> all = checkout_filters;
    all.insert(all.end(), callers.settings.begin(), callers.settings.end());
    files.config = requiring_filters(all).format() + clean_git_config(callers).value_or(callers.format());
    const GitConfig overrides{settings.overrides()};
    const GitConfig clean = GitConfig::parse(clean_git_config(overrides).value_or(overrides.format()));
    for (std::size_t count = 0; const GitSetting& setting : clean.settings) {
        if (names_rules_file(setting) || setting.section == "filter") continue;
        files.variables[fmt::format("GIT_CONFIG_KEY_{}", count)] =
            setting.section + (setting.subsection ? "." + *setting.subsection + "." : ".") + setting.key;
        files.variables[fmt::format("GIT_CONFIG_VALUE_{}", count)] = setting.value.value_or("");
        files.variables["GIT_CONFIG_COUNT"] = std::to_string(++count);
    }
    return files;
}

// The settings that are removed here are supplied by the sandbox's /etc/gitconfig instead.
std::optional<std::string> checkout_config_inside(const GitConfig& config) {
    GitConfig shown = config;
    const bool edited = 0 < std::erase_if(shown.settings, [](const GitSetting& setting) {
                            const std::string value = lower(setting.value.value_or("true"));
                            if (names_rules_file(setting)) return value.starts_with('/') || value.starts_with('~');
                            return setting.section == "filter" && setting.key == "required" && value != "true";
                        });
    auto clean = clean_git_config(shown);
    return clean || !edited ? clean : shown.format();
}

}  // namespace cordon::workspace
