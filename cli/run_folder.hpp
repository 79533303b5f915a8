#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/fd.hpp"
#include "supervisor/state/run_index.hpp"

// Finding a run and reading its folder, which may have travelled as an artifact and so is not trusted.
namespace cordon::cli {

using supervisor::RunEntry;

supervisor::RunIndex callers_runs();

// Empty unless it is a plain file: a link could put any file of the reader's into a report.
Fd open_run_file(const std::string& folder, const std::string& name);
// Whether it is there and not empty.
bool has_run_file(const std::string& folder, const std::string& name);

// What a run's folder says of it. What it does not say is empty.
struct RunOverview {
    std::string started;
    std::string workspace;
    std::string mode;
    std::string outcome;
    double cost_usd = 0;
    bool applied = false;
};
RunOverview read_overview(const std::string& folder);

// The value of --digest, in lower case.
std::string typed_digest(std::string_view text);

std::string workspace_of(const RunEntry& run);
bool is_applied(const RunEntry& run);

// Where no run has a patch with anything in it, one with an empty patch can still say what it left out.
enum class Having : std::uint8_t { audit, patch, any_patch };
// Whether the latest run of another workspace will do, if this one has none.
enum class Elsewhere : std::uint8_t { refused, taken };
// The run that `named` is the folder or the id of; the result has no id if the folder came from elsewhere. With no
// name, the latest in the workspace that has what is asked for. Throws if there is none.
RunEntry find_run(const std::optional<std::string>& named, Having having,
                  const std::optional<std::string>& workspace = {}, Elsewhere from_elsewhere = Elsewhere::refused);

}  // namespace cordon::cli
