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

// One of git's configuration files. It is read here because starting git would take as long as the rest of a start.
struct GitConfig {
    std::vector<GitSetting> settings;
    std::string comments;
    bool well_formed = true;  // if not, `settings` holds those before the fault

    static GitConfig parse(std::string_view text);
    // Without the comments.
    [[nodiscard]] std::string format() const;
    // The last value of a name such as "remote.origin.url".
    [[nodiscard]] std::optional<std::string> get(std::string_view name) const;
};

}  // namespace cordon::workspace
