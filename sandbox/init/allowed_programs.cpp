#include "sandbox/init/allowed_programs.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace cordon::sandbox {
namespace {

// These are multi-call binaries, which act as whichever program they are started as.
constexpr std::string_view collections = " busybox coreutils toybox ";

// These are all different programs, so a file that answers to two of these names must be a multi-call binary.
constexpr std::string_view distinct_utilities =
    " awk base64 basename cat chmod chown chroot cmp comm cp cut date dd diff dirname du echo env false file find grep"
    " head id install kill ln ls mkdir mkfifo mktemp mv nc nice nl nohup od patch printenv printf pwd readlink realpath"
    " rm rmdir sed seq sh sha256sum shred sleep sort split stat tac tail tar tee test timeout touch tr true truncate"
    " uname uniq unlink wc wget whoami xargs yes ";

// A login shell's name starts with a dash.
std::string program_name(std::string_view path) {
    path.remove_prefix(path.rfind('/') + 1);
    return std::string(path.substr(path.starts_with('-') ? 1 : 0));
}

// A file with many hard links counts as a multi-call binary. Git is exempt, as its links are only its own subcommands.
bool is_multi_call_binary(const std::string& real_path, const struct stat& status) {
    constexpr nlink_t many_links = 32;
    const std::string name = program_name(real_path);
    return is_word_in(collections, name) || (status.st_nlink >= many_links && !name.starts_with("git"));
}

}  // namespace

const std::map<AllowedPrograms::FileId, std::set<std::string>>& AllowedPrograms::names_by_file() {
    if (names_by_file_) return *names_by_file_;
    names_by_file_.emplace();
    for (const NamedProgram& program : rules_.files) {
        struct stat status{};
        if (::stat(program.path.c_str(), &status) != 0) continue;
        (*names_by_file_)[{status.st_dev, status.st_ino}].insert(program.name);
    }
    return *names_by_file_;
}

std::optional<std::string> AllowedPrograms::refusal(const std::string& real_path, const struct stat& status,
                                                    const std::vector<std::string>& called) {
    const auto holds_it = [&](const std::string& folder) { return within(real_path, folder); };
    if (std::ranges::any_of(rules_.folders, holds_it)) return std::nullopt;
    const auto found = names_by_file().find({status.st_dev, status.st_ino});
    if (found == names_by_file().end()) return real_path;

    const std::set<std::string>& allowed = found->second;
    const auto allows_one_of = [&](std::string_view words) {
        return std::ranges::any_of(allowed, [&](const std::string& name) { return is_word_in(words, name); });
    };
    if (allows_one_of(collections)) return std::nullopt;
    for (const std::string& path : called) {
        const std::string name = program_name(path);
        if (allowed.contains(name)) continue;
        const bool is_other_utility = is_word_in(distinct_utilities, name) && allows_one_of(distinct_utilities);
        if (is_other_utility || is_multi_call_binary(real_path, status)) return path;
    }
    return std::nullopt;
}

}  // namespace cordon::sandbox
