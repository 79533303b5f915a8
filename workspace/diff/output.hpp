#pragma once

#include <string>
#include <vector>

// Copying plain files out of a sandbox.
namespace cordon::workspace {

// Copies the plain files below `from` into `to`, within a size limit. Returns a sentence for each thing left out.
std::vector<std::string> collect_output(int from, int to);

// Copies these files to the same paths below `to`, as far as limits::kept_bytes allows. Returns those that it copied.
std::vector<std::string> keep_files(int from, const std::vector<std::string>& paths, int to);

}  // namespace cordon::workspace
