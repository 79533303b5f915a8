#include "agents/inside/git_tools.hpp"

#include <unistd.h>
#include <array>
#include <filesystem>
#include <map>
#include "agents/inside/change.hpp"
#include "agents/inside/reading_git.hpp"
#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/mcp.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"

namespace cordon::agents {
namespace {

constexpr std::string_view tool_descriptions =
#include "agents/inside/git_tools.json.inc"
    ;

// One call's command line. The model chooses values, and never an option.
class GitCall {
public:
    GitCall(const ReadingGit& git, Json arguments)
        : git_(git), arguments_(std::move(arguments)), path_(arguments_["path"].text()) {
        if (const auto inside = path_below(git.top(), path_)) path_ = std::string(*inside);
    }

    Finished diff() {
        const bool has_base = std::filesystem::exists(base_file);
        if (!has_base && !arguments_.has("from") && !arguments_.has("to") && std::filesystem::exists(change_file))
            return {.out = part_of_saved_diff()};
        // A file that is asked for by name is shown even if it holds a zero byte.
        if (!path_.empty() && !std::filesystem::is_directory(git_.top() + "/" + path_)) words_.emplace_back("--text");
        add_revision("from", has_base ? read_file(base_file, 100) : "HEAD");
        add_revision("to");
        return git_.compare("diff", with_path());
    }

    Finished log() {
        words_ = {"--stat=200", "--date=short", fmt::format("--max-count={}", number("count", 20))};
        if (!arguments_["search"].view().empty()) words_.push_back("-S" + arguments_["search"].text());
        add_revision("revision", "HEAD");
        return git_.compare("log", with_path());
    }

    Finished show() {
        add_revision("revision", "HEAD");
        if (!path_.empty()) words_.back() += ":" + std::exchange(path_, "");
        return git_.compare("show", with_path());
    }

    Finished blame() {
        words_ = {"blame", "--no-textconv", "--date=short"};
        if (arguments_.has("start") || arguments_.has("end"))
            words_.push_back(fmt::format("-L{},{}", number("start", 1),
                                         arguments_.has("end") ? std::to_string(number("end", 1)) : ""));
        add_revision("revision");
        return git_.run(with_path());
    }

private:
    // With no history in the checkout, the change is the diff that GitHub gave.
    [[nodiscard]] std::string part_of_saved_diff() const {
        std::string diff = read_file(change_file, 1 << 30);
        const std::string path = path_.substr(0, path_.find_last_not_of('/') + 1);
        if (path.empty() || path == ".") return diff;
        std::string chosen;
        for (const std::string_view part : split_diff(diff)) {
            const std::string_view header = part.substr(0, part.find('\n'));
            if (header.ends_with(" b/" + path) || contains(header, " b/" + path + "/")) chosen += part;
        }
        if (chosen.empty()) fail("the change has no such path; leave out \"path\" to see all of it");
        return chosen;
    }

    [[nodiscard]] std::uint64_t number(std::string_view key, std::uint64_t otherwise) const {
        return arguments_[key].count() > 0 ? arguments_[key].count() : otherwise;
    }

    void add_revision(std::string_view key, const std::string& otherwise = "") {
        const std::string name = arguments_[key].view().empty() ? otherwise : arguments_[key].text();
        if (name.starts_with('-')) fail("\"{}\" takes a commit, and no option", key);
        if (!name.empty()) words_.push_back(name);
    }

    std::vector<std::string> with_path() {
        words_.emplace_back("--");
        if (!path_.empty()) words_.push_back(path_);
        return words_;
    }

    const ReadingGit& git_;
    Json arguments_;
    std::string path_;
    std::vector<std::string> words_;
};

Json call_git(const ReadingGit& git, const Json& parameters) try {
    const std::map<std::string_view, Finished (GitCall::*)()> tools{
        {"diff", &GitCall::diff}, {"log", &GitCall::log}, {"show", &GitCall::show}, {"blame", &GitCall::blame}};
    const auto tool = tools.find(parameters["name"].view());
    if (tool == tools.end()) fail("the tools are diff, log, show and blame");
    GitCall call(git, parameters["arguments"]);
    const Finished result = (call.*tool->second)();
    if (result.status != 0) return mcp::tool_result(mcp::page_of(result.err, 0), true);
    return mcp::tool_result(result.out.empty() ? "There is nothing to show."
                                               : mcp::page_of(result.out, parameters["arguments"]["offset"].count()),
                            false);
} catch (const std::exception& error) {
    return mcp::tool_result(error.what(), true);
}

}  // namespace

void serve_git_tools() {
    const std::vector<Json> tools = Json::parse(tool_descriptions, "the tools' descriptions").items();
    std::optional<ReadingGit> git;
    std::string pending;
    std::array<char, 4096> chunk{};
    for (ssize_t count = 0; (count = ::read(STDIN_FILENO, chunk.data(), chunk.size())) > 0;) {
        pending.append(chunk.data(), count);
        for (std::size_t end = 0; (end = pending.find('\n')) != std::string::npos; pending.erase(0, end + 1)) {
            const Json request = Json::parse_or_null(std::string_view(pending).substr(0, end));
            if (!request.has("id") || !request.has("method")) continue;
            auto result = mcp::plain_result(request, tools);
            if (request["method"].view() == "tools/call")
                result = call_git(git ? *git : git.emplace(), request["params"]);
            write_all(STDOUT_FILENO, mcp::answer_to(request, result) + "\n", "standard output");
        }
    }
}

}  // namespace cordon::agents
