#include "cli/run_folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <set>

#include "audit/formats.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/load_policy.hpp"
#include "sandbox/plan/paths.hpp"
#include "supervisor/state/state.hpp"

namespace cordon::cli {
namespace {

bool has(const RunEntry& run, Having having) {
    if (having == Having::any_patch) return static_cast<bool>(open_run_file(run.folder, "changes.patch"));
    if (having == Having::audit) return has_run_file(run.folder, "audit.jsonl");
    return has_run_file(run.folder, "changes.patch") || has_run_file(run.folder, "withheld.patch") ||
           has_run_file(run.folder, "commits.bundle");
}

RunEntry find_named_run(const std::string& named) {
    const supervisor::RunIndex index = callers_runs();
    const std::string folder = sandbox::trace(named).real;
    if (!named.empty() && sandbox::is_folder(folder))
        return index.find_by_folder(folder).value_or(RunEntry{.folder = folder});
    const auto run = index.find(named);
    if (!run) fail("{} is not a run folder, nor the id of a run; cordon runs lists those", named);
    if (!sandbox::is_folder(run->folder)) fail("the folder of that run, {}, is gone", run->folder);
    if (index.find_by_folder(run->folder).value_or(*run).id != run->id)
        fail("the folder of that run, {}, now holds a later run", run->folder);
    return *run;
}

RunEntry find_latest_run(Having having, const std::string& workspace, Elsewhere from_elsewhere) {
    const supervisor::RunIndex index = callers_runs();
    // The "latest" link may point to an --out folder that the index does not list.
    const RunEntry linked{.folder = sandbox::trace(index.state() + "/latest").real};
    if (!index.find_by_folder(linked.folder) && has(linked, having) && workspace_of(linked) == workspace) return linked;

    std::set<std::string> folders;
    std::optional<RunEntry> elsewhere;
    for (const std::string& id : index.ids()) {
        const auto run = index.find(id);
        if (!run || !folders.insert(run->folder).second) continue;
        const bool is_here = workspace_of(*run) == workspace || index.applied_to(id) == workspace;
        if ((!is_here && elsewhere) || !has(*run, having)) continue;
        if (is_here) return *run;
        elsewhere = run;
    }
    if (having == Having::patch && from_elsewhere == Elsewhere::refused)
        return find_latest_run(Having::any_patch, workspace, from_elsewhere);
    if (elsewhere && from_elsewhere == Elsewhere::taken) return *elsewhere;
    const char* what = having != Having::audit ? "run with a patch" : "run";
    if (elsewhere)
        fail("there is no {} in {}; the latest is {}, in {}. Go there, or name a run", what, workspace, elsewhere->id,
             workspace_of(*elsewhere));
    fail("there is no {} in {}; make one with cordon run{}, or name a run folder", what, workspace,
         having != Having::audit ? " --mode fix" : "");
}

}  // namespace

supervisor::RunIndex callers_runs() {
    return supervisor::RunIndex(supervisor::state_folder(Environment::of_process()));
}

Fd open_run_file(const std::string& folder, const std::string& name) {
    const Fd opened(::open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    Fd file = opened ? open_beneath(opened.get(), name, O_RDONLY | O_NONBLOCK) : Fd();
    if (!file && errno != ENOENT && errno != ELOOP)
        throw SystemError(errno, fmt::format("cannot open {}/{}", folder, name));
    struct stat status{};
    return file && ::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) ? std::move(file) : Fd();
}

bool has_run_file(const std::string& folder, const std::string& name) {
    struct stat status{};
    return ::lstat((folder + "/" + name).c_str(), &status) == 0 && status.st_size > 0;
}

RunOverview read_overview(const std::string& folder) {
    try {
        if (const Fd file = open_run_file(folder, "run.json"); file && size_of(file.get()) > 0) {
            const Json run = Json::parse_or_null(read_all(file.get(), 16U << 20, "run.json"));
            return {run["started"].text(), run["workspace"].text(),  run["mode"].text(),
                    run["outcome"].text(), run["cost_usd"].amount(), run["applied"].is_true()};
        }
        if (const Fd log = open_run_file(folder, "audit.jsonl")) {
            const audit::Report report = audit::tally_log(log.get());
            return {report.started, report.workspace, report.mode, report.outcome(), report.cost_usd};
        }
    } catch (const Error&) {
        // One damaged folder must not hide the other runs.
    }
    return {};
}

std::string typed_digest(std::string_view text) {
    std::string digest = lower(trim(text));
    if (digest.size() != audit::digest_before_first.size() ||
        digest.find_first_not_of("0123456789abcdef") != digest.npos) {
        fail("--digest takes the 64 hexadecimal digits that the run printed");
    }
    return digest;
}

std::string workspace_of(const RunEntry& run) {
    return run.workspace.empty() ? read_overview(run.folder).workspace : run.workspace;
}

bool is_applied(const RunEntry& run) {
    return run.workspace.empty() ? read_overview(run.folder).applied : !callers_runs().applied_to(run.id).empty();
}

RunEntry find_run(const std::optional<std::string>& named, Having having, const std::optional<std::string>& workspace,
                  Elsewhere from_elsewhere) {
    return named ? find_named_run(*named) : find_latest_run(having, locate_workspace(workspace), from_elsewhere);
}

}  // namespace cordon::cli
