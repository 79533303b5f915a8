#pragma once

#include <string>
#include <string_view>

#include "audit/report.hpp"

// A report in each of its forms. Whatever the agent wrote stays inert text in all of them.
namespace cordon::audit {

// "ok (exit 0)".
inline std::string ending_of(const Report& report) {
    return report.outcome() + (report.end ? " (exit " + std::to_string(report.end->exit) + ")" : "");
}

std::string as_run_json(const Report& report, std::string_view limits_enforced_by);
std::string as_json(const Report& report);

}  // namespace cordon::audit
