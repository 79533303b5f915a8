#include "workspace/git/look_up.hpp"

#include <climits>
#include "base/process.hpp"
#include "base/text.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

// The settings keep the checkout's configuration from starting a program, or fetching what a partial clone lacks.
Finished ask_checkout(const Checkout& checkout, const std::vector<std::string>& arguments, std::string_view input,
                      const std::string& search_path, const std::string& folder = "/") {
    if (!find_program("git", search_path)) return {.status = 127};
    Command git{{"git", "-c", "core.fsmonitor=false", "-c", "log.showSignature=false"},
                {{"PATH", search_path},
                 {"LC_ALL", "C"},
                 {"GIT_DIR", checkout.git_folder()},
                 {"GIT_ALLOW_PROTOCOL", "none"},
                 {"GIT_NO_LAZY_FETCH", "1"},
                 {"GIT_CONFIG_NOSYSTEM", "1"},
                 {"GIT_NO_REPLACE_OBJECTS", "1"}},
                folder};
    git.arguments.insert(git.arguments.end(), arguments.begin(), arguments.end());
    return run_command(git, input);
}

}  // namespace

std::shared_ptr<Checkout> checkout_around(const std::string& folder) {
    for (std::string_view top = folder; !top.empty(); top = parent_of(top)) {
        if (auto checkout = Checkout::at(std::string(top))) return checkout;
    }
    return nullptr;
}

bool is_in_head(const Checkout& checkout, std::string_view text, const std::string& search_path) {
    // Git would treat each line as a separate pattern, so text of several lines cannot be searched for.
    if (contains(text, "\n")) return false;
    return ask_checkout(checkout, {"grep", "-qaF", "--no-textconv", "--no-recurse-submodules", "-f", "-", "HEAD", "--"},
                        text, search_path)
               .status == 0;
}

std::string resolve_name(const Checkout& checkout, const std::string& name, const std::string& search_path) {
    const Finished found =
        ask_checkout(checkout, {"rev-parse", "--verify", "--quiet", "--end-of-options", name}, "", search_path);
    return found.status == 0 ? std::string(trim(found.out)) : "";
}

std::string resolve_ref(const Checkout& checkout, const std::string& ref, const std::string& search_path) {
    const Finished found = ask_checkout(checkout, {"show-ref", "--verify", "--hash", "--", ref}, "", search_path);
    return found.status == 0 ? std::string(trim(found.out)) : "";
}

std::string what_is_checked_out(const std::string& folder, const std::string& search_path) {
    const auto around = checkout_around(folder);
    if (!around) return "";
    const Checkout& checkout = *around;
    std::string head(trim(read_following(checkout.git_folder() + "/HEAD", PATH_MAX).value_or("")));
    // With reftable, that file is only a stand-in.
    if (head == "ref: refs/heads/.invalid") {
        const Finished ref = ask_checkout(checkout, {"symbolic-ref", "--quiet", "HEAD"}, "", search_path);
        head = ref.status == 0 ? "ref: " + std::string(trim(ref.out)) : resolve_name(checkout, "HEAD", search_path);
    }
    constexpr std::string_view branches = "ref: refs/heads/";
    return head.starts_with(branches) ? "the branch " + head.substr(branches.size()) : "the commit " + head;
}

StagedChanges::StagedChanges(const Checkout& checkout, const std::string& search_path) {
    const Finished diff =
        ask_checkout(checkout, {"diff-index", "--cached", "--ignore-submodules", "--name-status", "-z", "HEAD", "--"},
                     "", search_path);
    known_ = diff.status == 0;
    const auto fields = split(diff.out, '\0');
    for (std::size_t at = 0; at + 1 < fields.size(); at += 2) statuses_.emplace(fields[at + 1], fields[at].at(0));
}

void StagedChanges::add_filtered(const Checkout& checkout, const std::string& callers_attributes,
                                 const std::string& search_path) {
    const Finished files =
        ask_checkout(checkout,
                     {"--work-tree=.", "-c", "core.attributesFile=/dev/stdin", "ls-files", "-z", "--",
                      ":(exclude,attr:!filter)", ":(exclude,attr:-filter)", ":(exclude,attr:filter=lfs)"},
                     callers_attributes, search_path, checkout.top());
    known_ &= files.status == 0;
    for (const std::string_view path : split(files.out, '\0')) statuses_[std::string(path)] = 'A';
}

bool StagedChanges::is_new(std::string_view path) const {
    const auto status = statuses_.find(path);
    return !known_ || (status != statuses_.end() && status->second == 'A');
}

std::vector<std::string> files_added_by_stashes(const Checkout& checkout, const std::string& search_path) {
    constexpr std::size_t most_stashes = 100;
    const auto log = read_following(checkout.common_folder() + "/logs/refs/stash", limits::settings_bytes);
    if (!log || log->empty()) return {};
    std::vector<std::string> arguments{
        "log",          "--no-walk",       "--ignore-missing", "--first-parent", "-m", "--root",
        "--no-renames", "--diff-filter=A", "--name-only",      "--format=",      "-z"};
    const auto lines = split(trim(*log), '\n');
    for (std::size_t line = lines.size() - std::min(lines.size(), most_stashes); line < lines.size(); ++line) {
        const auto words = split(lines[line], ' ');
        if (words.size() < 2 || words[1].find_first_not_of("0123456789abcdef") != std::string_view::npos) continue;
        // A stash's third parent holds its untracked files.
        arguments.insert(arguments.end(), {std::string(words[1]), std::string(words[1]) + "^3"});
    }
    const std::string names = ask_checkout(checkout, arguments, "", search_path).out;
    std::vector<std::string> files;
    for (const std::string_view name : split(names, '\0')) {
        if (!trim(name).empty()) files.emplace_back(trim(name));
    }
    return files;
}

}  // namespace cordon::workspace
