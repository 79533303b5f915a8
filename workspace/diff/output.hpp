#pragma once

#include <string>
#include <vector>

#include "audit/records.hpp"
#include "base/screen.hpp"

// Copying plain files out of a sandbox.
namespace cordon::workspace {

struct SavedOutput {
    std::vector<std::string> notes;  // a sentence for each thing left out
    std::vector<audit::FileDigest> files;
    std::vector<std::string> screened;  // the secrets that were overwritten
};

// Copies the plain files below `from` into `to`, within a size limit, and with no secret in a name or a file.
SavedOutput collect_output(int from, int to, const Screen& secrets);

// Copies these files to the same paths below `to`, as far as limits::kept_bytes allows. Returns those that it copied.
std::vector<std::string> keep_files(int from, const std::vector<std::string>& paths, int to);

}  // namespace cordon::workspace
