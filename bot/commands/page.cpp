#include <fmt/core.h>

#include "base/text.hpp"
#include "bot/commands/decide.hpp"
#include "bot/github/client.hpp"
#include "bot/lists.hpp"
#include "bot/state/labels.hpp"

namespace cordon::bot {

Page& Page::add(const std::string& paragraph) {
    if (!paragraph.empty()) text_ += (text_.empty() ? "" : "\n\n") + paragraph;
    return *this;
}

Page& Page::section(std::string_view heading, const std::string& body) {
    return body.empty() ? *this : add(fmt::format("### {}", heading)).add(body);
}

Page& Page::list(std::string_view heading, const std::vector<std::string>& entries) {
    return entries.empty() ? *this : section(heading, "- " + join(entries, "\n- "));
}

std::string place(const Job& job, const std::string& commit, const std::string& path, Id line) {
    const std::string shown = code_span(line > 0 ? fmt::format("{}:{}", path, line) : path);
    // A browser would follow ".." out of the repository.
    if (path.empty() || has(split(path, '/'), "..")) return shown;
    return fmt::format("[{}]({}/blob/{}/{}{})", shown, job.repository.url, commit, escape_path(path),
                       line > 0 ? fmt::format("#L{}", line) : "");
}

std::string thread_link(const Job& job, const Thread& thread) {
    return fmt::format("[{}]({}/pull/{}#discussion_r{})", code_span(thread.path), job.repository.url, job.item->number,
                       thread.id());
}

std::vector<std::string> path_list(const std::vector<std::string>& paths) {
    constexpr std::size_t most = 30;
    std::vector<std::string> entries;
    for (std::size_t at = 0; at < std::min(paths.size(), most); ++at) entries.push_back(code_span(paths[at]));
    if (paths.size() > most) entries.push_back(fmt::format("and {} more", paths.size() - most));
    return entries;
}

std::string not_ready_because(const std::optional<std::string>& obstacle) {
    return obstacle ? fmt::format("When this was written, it was not `{}`: {}.", label::merge_ready, *obstacle) : "";
}

}  // namespace cordon::bot
