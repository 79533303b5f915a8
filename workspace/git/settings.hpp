#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "base/environment.hpp"
#include "workspace/git/checkout.hpp"
#include "workspace/git/config.hpp"

// The caller's git settings that decide what git shows and writes.
namespace cordon::workspace {

// Where git would find the caller's settings. It is plain data, because workers have no environment of their own.
struct GitEnvironment {
    std::string home;
    std::string config_home;                // git's folder below XDG_CONFIG_HOME
    std::vector<std::string> config_files;  // the system's and the caller's, in the order in which git reads them
    std::string system_attributes;
    std::vector<GitSetting> overrides;  // from GIT_CONFIG_COUNT, and only those on the allowlist
};

GitEnvironment git_environment(const Environment& environment, const std::string& home);

// Reads a path in a setting as git does. A relative one starts from `folder`.
std::string expanded_path(std::string_view path, std::string_view folder, const std::string& home);

// Whether a setting names the caller's own file of ignore rules or of attributes.
bool names_rules_file(const GitSetting& setting);

class CallerSettings {
public:
    enum class Reader : std::uint8_t { cordon, agent };

    // With no checkout, the conditional includes do not count. `environment` must outlive this.
    CallerSettings(const GitEnvironment& environment, const Checkout* checkout);

    // Returns the caller's settings whose keys are on the allowlist. Of the checkout's own settings, it has only those
    // that are included from a file outside it.
    [[nodiscard]] GitConfig allowed() const;
    // The texts of the files that core.excludesFile and core.attributesFile name, or of git's defaults for them.
    [[nodiscard]] std::string ignore_rules(Reader reader) const;
    [[nodiscard]] std::string attributes(Reader reader) const;
    [[nodiscard]] bool ignores_letter_case() const;
    // Whether a filter other than that of LFS is set up, by the caller or the checkout.
    [[nodiscard]] bool has_filter() const;
    [[nodiscard]] std::optional<std::string> hooks_path() const { return callers_.get("core.hookspath"); }
    [[nodiscard]] const std::vector<GitSetting>& overrides() const { return environment_.overrides; }
    // Whether the last word on this setting of the checkout's is in a file that it includes from outside.
    [[nodiscard]] bool is_overruled(const GitSetting& setting) const { return overruled_.contains(full_name(setting)); }

private:
    using SettingName = std::tuple<std::string, std::optional<std::string>, std::string>;
    static SettingName full_name(const GitSetting& setting) {
        return {setting.section, setting.subsection, setting.key};
    }

    void add_file(GitConfig& config, const std::string& path, int depth);
    [[nodiscard]] bool holds(std::string_view condition, const std::string& file) const;
    [[nodiscard]] std::string read_rules(std::string_view key, std::string_view usual_name, Reader reader) const;

    const GitEnvironment& environment_;
    const Checkout* checkout_;
    GitConfig callers_;
    GitConfig checkouts_;
    std::vector<GitSetting> from_outside_;
    std::set<SettingName> overruled_;
};

}  // namespace cordon::workspace
