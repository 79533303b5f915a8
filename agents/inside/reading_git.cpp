#include "agents/inside/reading_git.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <filesystem>
#include "base/text.hpp"
#include "sandbox/plan/plan.hpp"

namespace cordon::agents {
namespace {

constexpr const char* own_index = "/run/cordon/notes/index";
constexpr const char* own_objects = "/run/cordon/notes/objects";

}  // namespace

std::vector<std::string_view> split_diff(std::string_view diff) {
    std::vector<std::string_view> parts;
    while (!diff.empty()) {
        parts.push_back(diff.substr(0, std::min(diff.find("\ndiff --git "), diff.size() - 1) + 1));
        diff.remove_prefix(parts.back().size());
    }
    return parts;
}

ReadingGit::ReadingGit() {
    const auto environment = Environment::of_process();
    for (const char* name : {"PATH", "HOME", "GIT_CONFIG_SYSTEM", "GIT_SSL_CAINFO"})
        environment_[name] = environment.get_or(name, "");
    environment_.insert({{"GIT_OPTIONAL_LOCKS", "0"}, {"GIT_LITERAL_PATHSPECS", "1"}});
    top_ = ask({"rev-parse", "--show-toplevel"}).value_or("");

    Variables settings{{"core.fsmonitor", "false"},      {"core.hookspath", "/dev/null"},
                       {"core.splitindex", "false"},     {"core.quotepath", "false"},
                       {"core.safecrlf", "false"},       {"color.ui", "false"},
                       {"log.showsignature", "false"},   {"diff.noprefix", "false"},
                       {"diff.mnemonicprefix", "false"}, {"diff.relative", "false"}};
    const std::string filters = ask({"config", "--name-only", "--get-regexp", "^filter\\."}).value_or("");
    for (const std::string_view name : split(filters, '\n')) {
        if (!name.empty()) settings[std::string(name)] = "";
    }
    std::size_t count = 0;
    for (const auto& [name, value] : settings) {
        environment_[fmt::format("GIT_CONFIG_KEY_{}", count)] = name;
        environment_[fmt::format("GIT_CONFIG_VALUE_{}", count++)] = value;
    }
    environment_["GIT_CONFIG_COUNT"] = std::to_string(count);
    if (::access(own_objects, F_OK) == 0) use_own_index();
}

Finished ReadingGit::run(std::vector<std::string> arguments, std::string_view input) const {
    arguments.insert(arguments.begin(), "git");
    return run_command({std::move(arguments), environment_, top_}, input,
                       open_file(sandbox::notes_folder, O_TMPFILE | O_RDWR, 0600));
}

std::optional<std::string> ReadingGit::ask(std::vector<std::string> arguments) const {
    const Finished git = run(std::move(arguments));
    return git.status == 0 ? std::optional(std::string(trim(git.out))) : std::nullopt;
}

std::optional<std::string> ReadingGit::commit_named(const std::string& name) const {
    return ask({"rev-parse", "--verify", "--quiet", "--end-of-options", name + "^{commit}"});
}

Finished ReadingGit::compare(const std::string& command, std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(),
                     {command, "--no-ext-diff", "--no-textconv", "--find-renames", "--ignore-submodules=dirty"});
    Finished result = run(arguments);
    if (!contains(result.out, "\nBinary files ")) return result;
    // The checkout's attributes can call any file binary, which must not keep its changes from a reviewer.
    arguments.insert(arguments.begin() + 1, "--text");
    const std::string text = run(std::move(arguments)).out;
    std::vector<std::string_view> parts = split_diff(result.out);
    const std::vector<std::string_view> as_text = split_diff(text);
    for (std::size_t at = 0; at < parts.size() && parts.size() == as_text.size(); ++at) {
        if (as_text[at].find('\0') == std::string_view::npos) parts[at] = as_text[at];
    }
    std::string whole;
    for (const std::string_view part : parts) whole += part;
    result.out = std::move(whole);
    return result;
}

void ReadingGit::use_own_index() {
    environment_["GIT_ALTERNATE_OBJECT_DIRECTORIES"] =
        ask({"rev-parse", "--path-format=absolute", "--git-path", "objects"}).value_or("");
    environment_.insert({{"GIT_INDEX_FILE", own_index}, {"GIT_OBJECT_DIRECTORY", own_objects}});
}

void ReadingGit::list_new_files() {
    namespace fs = std::filesystem;
    const fs::path index = ask({"rev-parse", "--path-format=absolute", "--git-path", "index"}).value_or("");
    if (fs::exists(index)) {
        fs::copy_file(index, own_index);
        // Git compares this time with those of the files.
        fs::last_write_time(own_index, fs::last_write_time(index));
    }
    fs::create_directory(own_objects);
    use_own_index();
    std::ignore = run({"add", "--intent-to-add", "--ignore-removal", "--ignore-errors", "."});
}

}  // namespace cordon::agents
