#pragma once

#include <optional>
#include <string>
#include <vector>
#include "audit/records.hpp"
#include "policy/rules/path_patterns.hpp"
#include "sandbox/plan/packages.hpp"
#include "sandbox/plan/plan.hpp"

namespace cordon::supervisor {

// Compares what the host has at a path with what a sandbox showed there.
class OutsidePaths {
public:
    // No option is offered for anything in `own_folders`.
    OutsidePaths(const sandbox::SandboxPlan& plan, const policy::Policy& policy, std::vector<std::string> own_folders);

    // These take a path as the agent wrote it, and return nothing unless the sandbox made the difference.
    [[nodiscard]] std::optional<audit::Missed> explain_missing(std::string_view written) const;
    [[nodiscard]] std::optional<audit::Missed> explain_read_only(std::string_view written) const;
    [[nodiscard]] std::optional<audit::Missed> explain_not_created(std::string_view written) const;

    // `path` has no symlink in it.
    [[nodiscard]] bool was_shown(const std::string& path) const;

private:
    [[nodiscard]] std::optional<sandbox::TracedPath> route_of(std::string_view written) const;
    [[nodiscard]] bool holds_much_else(const std::string& folder) const;
    [[nodiscard]] bool may_hold_credentials(const std::string& path) const;
    [[nodiscard]] std::string whole_of(const std::string& path) const;
    [[nodiscard]] audit::Missed unwritable(const sandbox::TracedPath& route) const;

    const sandbox::SandboxPlan& plan_;
    std::string home_;
    std::vector<std::string> own_folders_;
    policy::PathPatterns hidden_;
    sandbox::PackageFinder packages_;
};

}  // namespace cordon::supervisor
