// cordon diff prints the patch, then lists what was withheld or left out as "#" lines, which `git apply` ignores.
#include "audit/seal.hpp"
#include "base/error.hpp"
#include "base/say.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "cli/actions_runner.hpp"
#include "cli/commands.hpp"
#include "cli/run_folder.hpp"
#include "cli/show_patch.hpp"

namespace cordon::cli {

int diff(const std::optional<std::string>& named, const std::optional<std::string>& workspace) {
    const RunEntry run = find_run(named, Having::patch, workspace);
    const Fd patch = open_run_file(run.folder, "changes.patch");
    if (!patch)
        fail("{} holds no plain file changes.patch; only a run with --mode fix leaves a patch, when it ends",
             run.folder);
    if (Environment::of_process().get("GITHUB_ACTIONS") == "true") stop_workflow_commands();
    print_patch(patch.get());

    std::string withheld;
    std::string left_out;
    if (const Fd log = open_run_file(run.folder, "audit.jsonl")) {
        const audit::Report report = audit::tally_log(log.get(), [&](const audit::Line& line) {
            const Json& change = line.entry;
            if (audit::event_of(change) != "change" || change["fate"].view() == "accepted") return;
            const bool is_withheld = change["fate"].view() == "withheld";
            (is_withheld ? withheld : left_out) +=
                fmt::format("# {} {}: {}\n", is_withheld ? "withheld" : "left out", printable(change["path"].view()),
                            printable(change["reason"].view()));
        });
        const std::string sealed = audit::sealed_digest(report, "changes.patch");
        if (!sealed.empty() && sealed != sha256_of_file(patch.get()))
            say("this is not the patch that the run made, so apply takes it only with --force");
    }
    print_result(withheld + left_out);
    if (has_run_file(run.folder, "withheld.patch"))
        print_result(fmt::format("# see {}/withheld.patch\n", printable(run.folder)));
    return 0;
}

}  // namespace cordon::cli
