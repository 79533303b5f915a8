#include <sys/stat.h>

#include <algorithm>

#include "agents/conversations.hpp"
#include "sandbox/plan/paths.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::agents {

std::string id_in_name(const std::string& path) {
    constexpr std::size_t length = 36;
    const std::string_view stem = std::string_view(path).substr(0, path.rfind('.'));
    return std::string(stem.substr(stem.size() - std::min(stem.size(), length)));
}

std::vector<std::string> conversations_in(const std::string& home, std::string_view pattern,
                                          const std::function<std::string(const std::string& path)>& id_of) {
    std::vector<std::tuple<time_t, long, std::string>> found;
    for (const std::string& path : sandbox::expand_below(home, pattern)) {
        struct stat status{};
        if (sandbox::trace(path).has_link_in(home) || ::lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
            continue;
        const std::string id = id_of(path);
        if (id.size() == 36 && id.front() != '-' && id.find_first_not_of("0123456789abcdef-") == std::string::npos)
            found.emplace_back(status.st_mtim.tv_sec, status.st_mtim.tv_nsec, id);
    }
    std::ranges::sort(found, std::greater());
    std::vector<std::string> ids;
    for (auto& [seconds, nanoseconds, id] : found) ids.push_back(std::move(id));
    return ids;
}

}  // namespace cordon::agents
