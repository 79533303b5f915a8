#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "policy/config/jsonc.hpp"
#include "policy/config/values.hpp"
#include "policy/policy.hpp"

namespace cordon::policy {

// A policy while the file and then the options are added to it. The methods hold the rules that span entries, and
// throw an Error without a place.
class Draft {
public:
    Draft(Mode mode, PathBases bases);

    void add_tool(std::string_view text);
    void add_program(std::string_view text);
    void add_hosts(std::string_view text);
    void add_forward(std::string_view text);
    void add_hide(std::string_view text);
    void add_protect(std::string_view text);
    // Call these three after the secrets are claimed.
    void add_read(std::string_view text);
    void add_scratch(std::string_view text);
    void add_variable(std::string_view text);

    // These return the name and the absolute path.
    std::string claim_secret_variable(std::string_view text);
    std::string claim_secret_file(std::string_view text);

    // Drops repeats, and shields the policy file and the secrets' files if they are in the workspace.
    Policy finish(std::string_view policy_path) &&;

    Policy policy;

private:
    std::string shown_path(std::string_view text) const;

    PathBases bases_;
    std::set<std::string> hosts_;
    std::set<std::string> secret_variables_;
    std::set<std::string> secret_files_;
    std::map<std::string, std::optional<std::string>> variables_;
    std::map<std::uint16_t, Forward> forwards_;
};

// Adds all of a policy file but its mode.
void add_policy_file(const Setting& file, Draft& draft);

}  // namespace cordon::policy
