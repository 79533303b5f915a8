#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sandbox/plan/paths.hpp"

// Finds what a program needs beside itself, wherever it is installed.
namespace cordon::sandbox {

// A folder or file to show for a tool's sake.
struct Package {
    std::string path;                   // with no symlink in it
    std::vector<std::string> left_out;  // names in the folder that are no part of the tool
};

class PackageFinder {
public:
    // Both paths have no symlink in them.
    PackageFinder(std::string home, std::string workspace) : home_(std::move(home)), workspace_(std::move(workspace)) {}

    // For a folder on the PATH, which must not be a private one.
    [[nodiscard]] Package of_folder(const std::string& folder) const;
    // For a program's real file. Without `whole`, a compiled program from npm comes alone.
    [[nodiscard]] Package of_program(const std::string& file, bool whole) const;

    // Whether the folder holds much more than a tool, as the home does, and so is never shown as a whole.
    [[nodiscard]] bool is_private(const std::string& folder) const;

private:
    [[nodiscard]] Package installed_in(const std::string& prefix, const std::string& needed,
                                       std::string_view program) const;

    std::string home_;
    std::string workspace_;
};

}  // namespace cordon::sandbox
