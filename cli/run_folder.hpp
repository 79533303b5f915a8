#pragma once

#include <optional>
#include <string>

namespace cordon::cli {

// Holds runs/, and a link to the latest run.
std::string state_folder();

// Makes the folder for a new run, at `out` or below the state folder, and notes it as the latest.
std::string make_run_folder(const std::optional<std::string>& out, const std::string& workspace);

// The folder named, else that of the latest run. Throws if there is none.
std::string find_run_folder(const std::optional<std::string>& named);

}  // namespace cordon::cli
