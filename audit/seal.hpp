#pragma once

#include <string>
#include <string_view>

#include "audit/report.hpp"

// The end record names each file that the run produced, so the log's digest covers the whole run folder.
namespace cordon::audit {

// A file's name as that record has it: any bytes, as text from which no two files get the same.
std::string sealed_name(std::string_view name);

// The SHA-256 that the record gives for a file, or empty.
std::string sealed_digest(const Report& report, std::string_view name);

// A sentence on the first file in the run's folder that is not as its whole and unbroken log says, or empty.
std::string first_altered_file(const std::string& folder, const Report& report);

}  // namespace cordon::audit
