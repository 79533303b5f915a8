#pragma once

#include <string>
#include <string_view>

#include "audit/report.hpp"
#include "audit/timeline.hpp"

// A report in each of its forms. Whatever the agent wrote stays inert text in all of them.
namespace cordon::audit {

// "ok (exit 0)".
inline std::string ending_of(const Report& report) {
    return report.outcome() + (report.end ? " (exit " + std::to_string(report.end->exit) + ")" : "");
}

std::string as_run_json(const Report& report);
// The first key of a run.json that says something else than the log; an empty one if it is no JSON object.
std::optional<std::string> key_at_odds(const Report& report, std::string_view run_json);

std::string as_json(const Report& report);
std::string as_text(const Report& report);
// Always within the 1 MiB of a job summary.
std::string as_markdown(const Report& report);

// The beginning of a patch file.
struct PatchText {
    std::string name;
    std::string text;
    bool cut = false;
};

std::string as_html(const Report& report, const Timeline& timeline, const std::vector<PatchText>& patches);

}  // namespace cordon::audit
