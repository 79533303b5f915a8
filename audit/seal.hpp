#pragma once

#include <string>
#include <string_view>

#include "audit/report.hpp"

// The end record names each file that the run produced, so the log's digest covers the whole run folder.
namespace cordon::audit {

// Returns a file's name as the end record writes it: valid UTF-8, escaped so that different names stay different.
std::string sealed_name(std::string_view name);

// Returns the SHA-256 that the end record gives for a file, or an empty string.
std::string sealed_digest(const Report& report, std::string_view name);

// Describes the first file in the run folder that differs from the log, or returns "". Check the log's chain first.
std::string first_altered_file(const std::string& folder, const Report& report);

}  // namespace cordon::audit
