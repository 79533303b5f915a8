#pragma once

#include <sys/stat.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sandbox/plan/plan.hpp"

namespace cordon::sandbox {

// Predicts whether Landlock will let a file start; Landlock goes by inode, whatever the name. For a multi-call binary
// such as BusyBox, this also checks the name under which it is started.
class AllowedPrograms {
public:
    explicit AllowedPrograms(const ProgramRules& rules) : rules_(rules) {}

    // Returns the name to report as refused, or nothing if the file may start. `called` holds the names under which it
    // is being started: the path and argv[0].
    std::optional<std::string> refusal(const std::string& real_path, const struct stat& status,
                                       const std::vector<std::string>& called);

private:
    using FileId = std::pair<dev_t, ino_t>;

    const std::map<FileId, std::set<std::string>>& names_by_file();

    const ProgramRules& rules_;
    std::optional<std::map<FileId, std::set<std::string>>> names_by_file_;
};

}  // namespace cordon::sandbox
