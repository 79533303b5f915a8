#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cordon::workspace {

struct GitSetting {
    std::string section;  // in lower case
    std::optional<std::string> subsection;
    std::string key;                   // in lower case
    std::optional<std::string> value;  // a key alone means true

    bool operator==(const GitSetting&) const = default;
};

// One of git's configuration files. cordon parses it itself, because running git would double a run's start-up time.
struct GitConfig {
    std::vector<GitSetting> settings;
    std::string comments;
    bool well_formed = true;  // if not, `settings` holds those before the fault

    static GitConfig parse(std::string_view text);
    // The result leaves out the comments.
    [[nodiscard]] std::string format() const;
    // The last value of a name such as "remote.origin.url".
    [[nodiscard]] std::optional<std::string> get(std::string_view name) const;
};

}  // namespace cordon::workspace
