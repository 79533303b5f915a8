#pragma once

#include <string>
#include <string_view>

#include "audit/report.hpp"
#include "audit/timeline.hpp"

// Renders a report in each format. All of them escape the agent's text, so that it cannot act as markup or a command.
namespace cordon::audit {

// "ok (exit 0)".
inline std::string ending_of(const Report& report) {
    return report.outcome() + (report.end ? " (exit " + std::to_string(report.end->exit) + ")" : "");
}

std::string as_run_json(const Report& report);
// Returns the first key in run.json that disagrees with the log, or "" if the file is not a JSON object.
std::optional<std::string> key_at_odds(const Report& report, std::string_view run_json);

std::string as_json(const Report& report);
std::string as_text(const Report& report);
// The result always fits in the 1 MiB that GitHub allows for a job summary.
std::string as_markdown(const Report& report);

// The beginning of a patch file.
struct PatchText {
    std::string name;
    std::string text;
    bool cut = false;
};

std::string as_html(const Report& report, const Timeline& timeline, const std::vector<PatchText>& patches);

}  // namespace cordon::audit
