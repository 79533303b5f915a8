#include "sandbox/plan/programs.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "sandbox/linux/loader.hpp"
#include "sandbox/linux/proc_files.hpp"

namespace cordon::sandbox {
namespace {

// Programs that look at files. None is a shell, and those that can start one are refused when they try.
constexpr std::string_view inspection_names =
    "basename cat cmp comm cut diff dirname du echo false file find git grep head jq ls nl od printf pwd readlink "
    "realpath rg sed sha256sum sort stat tac tail test tr true uniq wc";

struct ProgramSearch {
    const SandboxPlan& plan;
    const std::string& search_path;
    std::vector<Program> found;

    void add(const std::string& name, bool chosen_by_workspace, bool is_loader) {
        const auto path = contains(name, "/") ? name : find_program(name, search_path);
        if (!path || found.size() > 8) return;  // the kernel would not follow a longer chain of interpreters
        Program program{trace(*path), path->substr(path->rfind('/') + 1), chosen_by_workspace, is_loader};
        if (!program.route.exists) return;
        program.chosen_by_workspace |=
            program.route.has_link_in(plan.workspace) || within(program.route.real, plan.workspace);

        struct stat status{};
        const bool plain = ::stat(program.route.real.c_str(), &status) == 0 && S_ISREG(status.st_mode);
        if (!plain && chosen_by_workspace) return;
        const Fd file(plain && !is_loader ? ::open(program.route.real.c_str(), O_RDONLY | O_CLOEXEC) : -1);
        const auto interpreters = script_interpreters(file.get());
        const auto loader = loader_of(file.get());
        program.is_script = !interpreters.empty();
        const bool tainted = program.chosen_by_workspace;
        found.push_back(std::move(program));
        for (const std::string& interpreter : interpreters) add(interpreter, tainted, false);
        if (loader) add(*loader, tainted, true);
    }
};

}  // namespace

std::vector<std::string> script_interpreters(int file) {
    std::array<char, 256> start{};  // as much as the kernel reads
    if (::pread(file, start.data(), start.size() - 1, 0) < 0) return {};
    std::string line(split(start.data(), '\n').front());
    if (!line.starts_with("#!")) return {};
    std::ranges::replace(line, '\t', ' ');
    std::vector<std::string> names;
    for (const std::string_view word : split(std::string_view(line).substr(2), ' ')) {
        const bool is_for_env = !names.empty() && (word.starts_with('-') || contains(word, "="));
        if (word.empty() || is_for_env) continue;
        names.emplace_back(word);
        if (!word.ends_with("/env")) break;
    }
    return names;
}

std::string find_command(const std::string& name, const std::string& search_path) {
    const auto path = contains(name, "/") ? name : find_program(name, search_path);
    if (!path)
        throw CommandError(127,
                           fmt::format("{}: command not found on the PATH{}", name,
                                       contains(name, " ") ? "; leave out the quotes, or put sh -c before them" : ""));
    struct stat status{};
    if (::stat(path->c_str(), &status) != 0) throw CommandError(127, fmt::format("{}: no such file", name));
    if (!S_ISREG(status.st_mode) || (status.st_mode & 0111) == 0) {
        throw CommandError(126, fmt::format("{} is not an executable file", name));
    }
    return path->starts_with('/') ? *path : trace(".").real + "/" + *path;
}

std::vector<Program> find_with_interpreters(const std::string& name, const SandboxPlan& plan,
                                            const std::string& search_path) {
    ProgramSearch search{plan, search_path};
    search.add(name, false, false);
    return std::move(search.found);
}

std::vector<std::string> inspection_programs() {
    std::vector<std::string> paths = git_helpers();
    const auto names = split(inspection_names, ' ');
    for (const std::string_view name : names) paths.push_back(fmt::format("/usr/bin/{}", name));
    for (const std::string& name : names_in(AT_FDCWD, "/usr/local/bin/.")) {
        if (std::ranges::find(names, name) != names.end()) paths.push_back("/usr/local/bin/" + name);
    }
    return paths;
}

std::vector<std::string> git_helpers() {
    std::vector<std::string> paths;
    for (const char* folder : {"/usr/lib/git-core", "/usr/libexec/git-core", "/usr/local/libexec/git-core"}) {
        for (const char* name : {"git", "git-remote-http", "git-remote-https"})
            paths.push_back(fmt::format("{}/{}", folder, name));
    }
    return paths;
}

}  // namespace cordon::sandbox
