#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/fd.hpp"
#include "supervisor/state/run_index.hpp"

// Finding a run and reading its folder, which may be a downloaded CI artifact and so is not trusted.
namespace cordon::cli {

using supervisor::RunEntry;

supervisor::RunIndex callers_runs();

// Returns an empty Fd unless the file is a regular one, since a symlink could pull any local file into a report.
Fd open_run_file(const std::string& folder, const std::string& name);
// Whether the file exists and is not empty.
bool has_run_file(const std::string& folder, const std::string& name);

// A summary of a run, read from its folder. Fields that the folder does not record are left empty.
struct RunOverview {
    std::string started;
    std::string workspace;
    std::string mode;
    std::string outcome;
    double cost_usd = 0;
    bool applied = false;
};
RunOverview read_overview(const std::string& folder);

// Checks the value of --digest, and returns it in lower case.
std::string typed_digest(std::string_view text);

std::string workspace_of(const RunEntry& run);
bool is_applied(const RunEntry& run);

// What a run must have to be chosen. `any_patch` accepts an empty patch, whose run can still say what it left out.
enum class Having : std::uint8_t { audit, patch, any_patch };
// Whether the latest run of another workspace will do, if this one has none.
enum class Elsewhere : std::uint8_t { refused, taken };
// Finds the run whose folder or id is `named`; the result has no id if the folder is not in the caller's index. With no
// name, finds the workspace's latest run that has what `having` asks for. Throws if there is none.
RunEntry find_run(const std::optional<std::string>& named, Having having,
                  const std::optional<std::string>& workspace = {}, Elsewhere from_elsewhere = Elsewhere::refused);

}  // namespace cordon::cli
