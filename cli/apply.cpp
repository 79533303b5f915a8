#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/load_policy.hpp"
#include "cli/run_folder.hpp"
#include "cli/say.hpp"
#include "supervisor/changes.hpp"
#include "supervisor/plan/agent_environment.hpp"

namespace cordon::cli {

// The run folder may have travelled as an artifact, so the rules come from this command line, never from its audit.
int apply(const std::optional<std::string>& run_folder, const PolicyArguments& arguments) {
    const std::string path = find_run_folder(run_folder) + "/changes.patch";
    const Fd patch(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (!patch && errno == ENOENT) fail("there is no {}; only a run with --mode fix leaves a patch", path);
    struct stat status{};
    check(patch ? ::fstat(patch.get(), &status) : -1, "cannot open {}", path);
    if (!S_ISREG(status.st_mode)) fail("{} is not a plain file", path);
    if (status.st_size == 0) {
        say("the patch is empty, so there is nothing to apply");
        return 0;
    }

    const auto environment = Environment::of_process();
    const policy::Policy policy = load_policy(arguments);
    const supervisor::WorkFolder work(supervisor::work_area(environment));
    const std::size_t count =
        supervisor::apply_as_owner({.patch = patch.get(), .search_path = supervisor::search_path_of(environment)},
                                   policy, supervisor::identify_caller(environment), work);
    say(fmt::format("applied {} change{} to {}", count, count == 1 ? "" : "s", policy.workspace));
    return 0;
}

}  // namespace cordon::cli
