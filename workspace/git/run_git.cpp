#include "workspace/git/run_git.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>

#include "base/process.hpp"
#include "base/text.hpp"
#include "workspace/rules/limits.hpp"

namespace cordon::workspace {
namespace {

// Git's resources are limited because a few hostile objects can describe an endless tree, or a file of any size.
void limit_resources(pid_t git) {
    constexpr rlim_t seconds = 60;
    constexpr std::array<std::pair<__rlimit_resource, rlim_t>, 3> bounds{
        {{RLIMIT_DATA, 8 * limits::changed_bytes}, {RLIMIT_FSIZE, limits::patch_bytes}, {RLIMIT_CPU, seconds}}};
    for (const auto& [resource, most] : bounds) {
        const rlimit limit{most, most};
        ::prlimit(git, resource, &limit, nullptr);
    }
}

}  // namespace

ScratchGit::ScratchGit(std::string scratch, std::string search_path)
    : scratch_(std::move(scratch)), search_path_(std::move(search_path)) {}

ScratchGit::Result ScratchGit::run(std::vector<std::string> arguments, int input) const {
    arguments.insert(arguments.begin(), "git");
    const Command command{std::move(arguments),
                          {{"PATH", search_path_},
                           {"LC_ALL", "C"},
                           {"GIT_DIR", "/nonexistent"},
                           {"GIT_CONFIG_NOSYSTEM", "1"},
                           {"GIT_ATTR_NOSYSTEM", "1"},
                           {"GIT_NO_REPLACE_OBJECTS", "1"},
                           // Otherwise git's heap grows and shrinks for each object, which nearly doubles its time.
                           {"MALLOC_TOP_PAD_", "1048576"}},
                          scratch_};
    const std::string output_path = scratch_ + "/output";
    Result result{.output = open_file(output_path, O_RDWR | O_CREAT | O_EXCL, 0600)};
    ::unlink(output_path.c_str());
    const Fd nothing = open_file("/dev/null", O_RDONLY);
    const Fd complaints = make_memory_file();
    ::lseek(input, 0, SEEK_SET);
    const pid_t git = spawn(command, {input < 0 ? nothing.get() : input, result.output.get(), complaints.get()});
    limit_resources(git);
    result.status = wait_for(git);
    result.complaint = printable(trim(read_part(complaints.get(), 0, 300, "git's messages")));
    return result;
}

std::optional<std::string> ScratchGit::ask(std::vector<std::string> arguments, std::string_view input) const {
    const Fd file = make_memory_file();
    write_all(file.get(), input, "git's input");
    const Result result = run(std::move(arguments), file.get());
    if (result.status != 0 || size_of(result.output.get()) > limits::changed_bytes) return std::nullopt;
    return read_whole(result.output.get(), limits::changed_bytes, "git's output");
}

}  // namespace cordon::workspace
