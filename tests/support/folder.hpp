#pragma once

#include <string>
#include <string_view>

#include "base/process.hpp"

namespace cordon::test {

// A folder on disk that goes when the test ends.
class TempFolder {
public:
    TempFolder();
    TempFolder(const TempFolder&) = delete;
    TempFolder& operator=(const TempFolder&) = delete;
    ~TempFolder();

    [[nodiscard]] const std::string& path() const { return path_; }
    std::string operator/(const std::string& relative) const { return path_ + "/" + relative; }

    // Makes the parents too, and returns the file's path.
    std::string write(const std::string& relative, std::string_view bytes, mode_t mode = 0644) const;
    [[nodiscard]] std::string read(const std::string& relative) const;
    [[nodiscard]] bool has(const std::string& relative) const;
    // Runs a bash script here, with a git identity, and returns its output. Throws if any command fails.
    std::string shell(const std::string& script) const;

private:
    std::string path_;
};

Variables git_identity();
// The standard output of a step that has to succeed. Throws if it failed.
std::string output_of(const Finished& finished, const std::string& what);

}  // namespace cordon::test
