#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "policy/config/jsonc.hpp"
#include "policy/config/values.hpp"
#include "policy/policy.hpp"

namespace cordon::policy {

// A policy under construction: first the file is added, then the options. The methods check the rules that involve
// several entries. They throw an Error to which the caller adds the position in the file, or the option's name.
class Draft {
public:
    Draft(Mode mode, PathBases bases);

    void forget_default_tools() { has_default_tools_ = false; }
    void add_tool(std::string_view text);
    void add_program(std::string_view text);
    void add_hosts(std::string_view text);
    void add_setup_hosts(std::string_view text);
    void add_forward(std::string_view text);
    void add_publish(std::string_view text);
    void add_hide(std::string_view text);
    void add_protect(std::string_view text);
    // Call these three after claim_secret_*(), so that they can refuse to expose a rule's secret.
    void add_read(std::string_view text);
    void add_scratch(std::string_view text);
    void add_variable(std::string_view text);

    // These reserve a variable or a file as a rule's secret, and return its name or its absolute path.
    std::string claim_secret_variable(std::string_view text);
    std::string claim_secret_file(std::string_view text);

    // Drops duplicates. If they are in the workspace, it also protects the policy file and hides the secrets' files.
    Policy finish(std::string_view policy_path) &&;

    Policy policy;
    bool setup_has_own_network = false;  // otherwise it also gets the run's rules

private:
    std::string path_without_secrets(std::string_view text) const;
    void finish_tools();

    PathBases bases_;
    bool has_default_tools_ = true;
    std::set<std::string> hosts_;
    std::set<std::string> secret_variables_;
    std::set<std::string> secret_files_;
    std::map<std::string, std::optional<std::string>> variables_;
    std::map<std::uint16_t, Forward> forwards_;
};

// Adds every setting in a policy file except "mode", which the Draft's constructor takes.
void add_policy_file(const Setting& file, Draft& draft);

}  // namespace cordon::policy
