#include <sys/stat.h>

#include <algorithm>

#include "agents/claude_code/claude_code.hpp"
#include "sandbox/plan/paths.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::agents::claude_code {

// The agent chose these names, so only a UUID is taken.
std::vector<std::string> conversations(const std::string& home) {
    std::vector<std::tuple<time_t, long, std::string>> found;
    for (const std::string& path : sandbox::expand_below(home, ".claude/projects/*/*.jsonl")) {
        const std::string id(workspace::stem_of(path));
        struct stat status{};
        if (id.size() != 36 || id.front() == '-' || id.find_first_not_of("0123456789abcdef-") != std::string::npos)
            continue;
        if (::lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode))
            found.emplace_back(status.st_mtim.tv_sec, status.st_mtim.tv_nsec, id);
    }
    std::ranges::sort(found, std::greater());
    std::vector<std::string> ids;
    for (auto& [seconds, nanoseconds, id] : found) ids.push_back(std::move(id));
    return ids;
}

}  // namespace cordon::agents::claude_code
