#pragma once

#include <sys/stat.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sandbox/plan/plan.hpp"

namespace cordon::sandbox {

// The plan's programs as the kernel sees them: it allows files, under whatever name they are reached.
class AllowedPrograms {
public:
    explicit AllowedPrograms(const ProgramRules& rules) : rules_(rules) {}

    // The name to refuse, or nothing if the file may start. `called` has each name under which it is being started.
    std::optional<std::string> refusal(const std::string& real_path, const struct stat& status,
                                       const std::vector<std::string>& called);

private:
    using FileId = std::pair<dev_t, ino_t>;

    const std::map<FileId, std::set<std::string>>& names_by_file();

    const ProgramRules& rules_;
    std::optional<std::map<FileId, std::set<std::string>>> names_by_file_;
};

}  // namespace cordon::sandbox
