#include <fcntl.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/load_policy.hpp"
#include "cli/run_folder.hpp"
#include "cli/say.hpp"
#include "supervisor/changes.hpp"
#include "supervisor/plan/agent_environment.hpp"

namespace cordon::cli {
namespace {

// A patch that only adds files applies anywhere, so being in the wrong project would go unnoticed.
void refuse_other_project(const std::string& folder, const std::string& workspace, const supervisor::Caller& caller) {
    const Fd file(::open((folder + "/run.json").c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (!file) return;
    const std::string original =
        supervisor::Worker(
            caller, {.descriptors = {file.get()}},
            [&] {
                const auto run = nlohmann::json::parse(read_all(file.get(), 64 << 20, "run.json"), nullptr, false);
                const auto found = run.find("workspace");
                return supervisor::Strings{found != run.end() && found->is_string() ? found->get<std::string>() : ""};
            })
            .result()
            .at(0);
    if (original != workspace && supervisor::is_folder(original)) {
        fail("that run was in {}, not in {}; go there, or say which with --workspace", original, workspace);
    }
}

}  // namespace

// The run folder may have travelled as an artifact, so the rules come from this command line, never from its audit.
int apply(const std::optional<std::string>& run_folder, const PolicyArguments& arguments) {
    const std::string folder = find_run_folder(run_folder);
    const std::string path = folder + "/changes.patch";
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
    const supervisor::Caller& caller = supervisor::the_caller();
    if (!arguments.workspace) refuse_other_project(folder, policy.workspace, caller);
    const supervisor::WorkFolder work(supervisor::work_area(environment));
    const std::size_t count = supervisor::apply_as_owner(
        {.patch = patch.get(), .search_path = supervisor::search_path_of(environment)}, policy, caller, work);
    say(fmt::format("applied {} to {}", counted(count, "change"), policy.workspace));
    return 0;
}

}  // namespace cordon::cli
