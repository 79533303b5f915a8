#include "supervisor/run.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "audit/summary.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "policy/resolve.hpp"
#include "supervisor/changes.hpp"
#include "supervisor/sandbox.hpp"
#include "supervisor/sandbox/root.hpp"
#include "supervisor/surveys.hpp"
#include "supervisor/watch.hpp"
#include "supervisor/worker.hpp"
#include "workspace/conflict.hpp"

namespace cordon::supervisor {
namespace {

constexpr const char* storage_name = "storage";

// Found out now, rather than after the agent has done its work.
void require_fix_mode_needs(const SandboxPlan& plan) {
    if (!find_program("git", plan.environment.at("PATH")))
        fail("fix mode makes its patch with git, which is not on the PATH; install it");
    // Overlayfs cannot copy a file whose owner or group has no id in the user namespace.
    const Ids owner = owner_of(plan.workspace);
    if (!plan.caller.privileged && (owner.uid != plan.caller.ids.uid || owner.gid != plan.caller.ids.gid)) {
        fail(
            "the workspace belongs to {}:{} rather than to your {}:{}, so a rootless agent could not edit it; use "
            "--sudo, or run cordon with that group through sg",
            owner.uid, owner.gid, plan.caller.ids.uid, plan.caller.ids.gid);
    }
}

void refuse_leaks(const proxy::Upstreams& upstreams, const policy::Policy& policy, const Job& job,
                  const Environment& environment) {
    const auto refuse = [&](std::string_view text, std::string_view place) {
        const std::string name = upstreams.secret_in(text);
        if (!name.empty())
            fail("{} holds the token in {}, which the agent must not get; the proxy adds it to requests", place, name);
    };
    for (const std::string& argument : job.command) refuse(argument, "the command");
    for (const auto& [name, value] : policy.env)
        refuse(value ? *value : environment.get(name).value_or(""), "--env " + name);
    for (const auto& [path, text] : job.files) refuse(text, "a file for the agent");
    if (job.input) refuse(*job.input, "the prompt");
}

class Run {
public:
    Run(const policy::Policy& policy, const Job& job, const RunSettings& settings, Surveyor& surveyor)
        : policy_(policy), job_(job), settings_(settings), surveyor_(surveyor) {}

    RunReport carry_out() {
        start_proxy();
        try {
            run_agent();
        } catch (const CommandError& error) {
            ending_ = {error.status == exit_status::not_found ? outcome::not_found : outcome::cannot_run, error.status,
                       error.what()};
        } catch (const std::exception& error) {
            ending_ = Ending::error(error.what());
            if (sandbox_) sandbox_->end();
        }
        // A busy machine must not fail a run that is done, but a cancelled one has only seconds until it is killed.
        const std::chrono::seconds patience(ending_.outcome == outcome::cancelled ? 2 : 60);
        // The proxy's death is the cause, rather than what init or the watch made of it.
        if (const auto failure = proxy_->finish(patience)) ending_ = Ending::error(*failure);
        log_->take_over();
        try {
            if (sandbox_ && sandbox_->handles().output) bring_out_work();
        } catch (const std::exception& error) {
            ending_ = Ending::error(error.what());
        }
        return close();
    }

private:
    Fd create(const char* name, int flags = O_WRONLY) const {
        const CreateFilesAs owner(caller_.ids);
        return Fd(check(::openat(folder_.get(), name, flags | O_CREAT | O_EXCL | O_CLOEXEC, 0644), "cannot make {}/{}",
                        folder_path_, name));
    }

    // The tokens exist in this process only in here, and in its environment until run_agent wipes that.
    void start_proxy() {
        const proxy::Upstreams upstreams(policy_, environment_);
        if (job_.needs_model && upstreams.model_credential().empty()) {
            fail(
                "there is no model token. Set ANTHROPIC_API_KEY; or CLAUDE_CODE_OAUTH_TOKEN, which "
                "`claude setup-token` makes for a subscription; or ANTHROPIC_AUTH_TOKEN or ANTHROPIC_CUSTOM_HEADERS, "
                "with ANTHROPIC_BASE_URL, for a gateway; or CF_AIG_TOKEN, CF_ACCOUNT_ID and CF_GATEWAY_ID for "
                "Cloudflare's");
        }
        refuse_leaks(upstreams, policy_, job_, environment_);
        variables_ = upstreams.agent_variables();
        variables_.insert(job_.variables.begin(), job_.variables.end());

        folder_path_ = settings_.make_folder();
        folder_ = open_file(folder_path_, O_RDONLY | O_DIRECTORY);
        log_.emplace(create("audit.jsonl", O_RDWR | O_APPEND));
        log_->append(audit::Start{job_.command, policy::to_json(policy_), upstreams.model_credential(),
                                  upstreams.github_credential()});
        proxy_.emplace(policy_, upstreams, *log_, caller_);
    }

    void run_agent() {
        const std::string area = work_area(environment_);
        plan_ = plan_sandbox({policy_,
                              caller_,
                              environment_,
                              job_.command,
                              variables_,
                              job_.files,
                              job_.links,
                              {folder_path_, settings_.state_folder, area}});
        if (policy_.mode == policy::Mode::fix) require_fix_mode_needs(plan_);
        wipe_environment();
        ::clock_gettime(CLOCK_REALTIME, &start_.time);
        surveyor_.start_survey(plan_, policy_);
        // Without an overlay that writes to it, scratch space is small, and quicker to set up in memory.
        if (plan_.has_writable_overlay()) work_.emplace(area);
        if (job_.has_result) result_file_ = create("result.json");
        sandbox_.emplace(plan_, policy_,
                         work_ && work_->can_hold_overlays() ? work_->make_folder(storage_name, own_ids()) : "");
        ending_ =
            sandbox_->run(job_, {*proxy_, signals_, settings_.caller, result_file_.get(), surveyor_.worker().answer()});
    }

    void bring_out_work() {
        notes_ = save_output(caller_, sandbox_->handles().output.get(), make_output_folder().get());
        PatchFiles patches;
        const bool has_edits = sandbox_->handles().workspace && save_edits(patches);
        if (settings_.fail_on_deny && ending_.succeeded() && log_holds_refusal()) {
            ending_ = {outcome::denied, exit_status::denied, "failed because of --fail-on-deny"};
        }
        if (!has_edits || !settings_.apply || !ending_.succeeded()) return;
        // Making a large patch takes long enough for the operator to think again.
        if (const auto cancelled = late_cancellation(signals_, settings_.caller)) {
            ending_ = *cancelled;
        } else {
            apply(patches.changes.get());
        }
    }

    // Returns whether there is anything to apply.
    bool save_edits(PatchFiles& patches) {
        std::vector<audit::Change> changes;
        try {
            start_.listing = add_survey(plan_, surveyor_.worker().result());
            patches = {create("changes.patch", O_RDWR), create("withheld.patch")};
            changes = save_patches(plan_, policy_, sandbox_->handles(), start_, *work_, patches);
        } catch (const Error& error) {
            for (const char* name : {"changes.patch", "withheld.patch"}) ::unlinkat(folder_.get(), name, 0);
            if (!work_->can_hold_overlays()) throw;
            fail("no patch could be made: {}. The files that the agent changed are kept, unchecked, in {}",
                 error.what(), work_->keep(fmt::format("{}/{}", storage_name, workspace_layer), caller_));
        }
        for (const audit::Change& change : changes) log_->append(change);
        return std::ranges::any_of(changes, [](const audit::Change& change) { return change.fate == "accepted"; });
    }

    [[nodiscard]] Fd make_output_folder() const {
        const CreateFilesAs owner(caller_.ids);
        check(::mkdirat(folder_.get(), "output", 0755), "cannot make {}/output", folder_path_);
        return open_beneath(folder_.get(), "output", O_RDONLY | O_DIRECTORY);
    }

    [[nodiscard]] bool log_holds_refusal() const {
        const int log = log_->fd();
        return !Worker(caller_, {.descriptors = {log}}, [&] { return Strings(audit::holds_refusal(log) ? 1 : 0); })
                    .result()
                    .empty();
    }

    void apply(int patch) {
        try {
            ::lseek(patch, 0, SEEK_SET);
            apply_as_owner({patch, start_.listing, plan_.environment.at("PATH")}, policy_, caller_, *work_);
            applied_ = true;
        } catch (const workspace::Conflict& conflict) {
            ending_ = {outcome::conflict, exit_status::cordon_failed, conflict.what()};
        }
    }

    RunReport close() {
        log_->append(audit::End{ending_.outcome, ending_.exit, applied_, ending_.message});
        if (result_file_ && ::lseek(result_file_.get(), 0, SEEK_END) == 0) ::unlinkat(folder_.get(), "result.json", 0);
        const Fd run_json = create("run.json");
        const audit::RunFacts facts{folder_path_, log_->digest(),
                                    std::string(sandbox_ ? sandbox_->limits_enforced_by() : "")};
        const bool ended_mid_line = sandbox_ && sandbox_->ended_mid_line();
        if (!ending_.message.empty()) notes_.push_back(ending_.message);
        surveyor_.worker().end();
        proxy_.reset();
        if (sandbox_ && !work_) sandbox_->leave();
        sandbox_.reset();
        work_.reset();

        // The log holds the agent's words, so it is read only now.
        drop_privilege(caller_.privileged ? std::optional(worker_ids) : std::nullopt);
        const audit::Closing closing = audit::close_run(log_->fd(), facts);
        write_all(run_json.get(), closing.run_json, "run.json");
        signals_.release();
        return {ending_.exit, ended_mid_line, notes_, closing.summary};
    }

    const policy::Policy& policy_;
    const Job& job_;
    const RunSettings& settings_;
    Surveyor& surveyor_;
    const Caller& caller_ = the_caller();
    const Environment environment_ = Environment::of_process();
    Signals signals_;

    std::string folder_path_;
    Fd folder_;
    Fd result_file_;
    std::optional<audit::Log> log_;
    Variables variables_;
    SandboxPlan plan_;
    StartingTree start_;
    // They go in the opposite order: the work folder can be cleared only once the sandbox is gone.
    std::optional<WorkFolder> work_;
    std::optional<ProxyProcess> proxy_;
    std::optional<Sandbox> sandbox_;

    Ending ending_;
    bool applied_ = false;
    std::vector<std::string> notes_;
};

}  // namespace

SandboxPlan preview(const policy::Policy& policy, const Job& job, const std::string& state_folder, Surveyor& surveyor) {
    const auto environment = Environment::of_process();
    const proxy::Upstreams upstreams(policy, environment);
    refuse_leaks(upstreams, policy, job, environment);
    SandboxPlan plan = plan_sandbox({policy,
                                     the_caller(),
                                     environment,
                                     job.command,
                                     upstreams.agent_variables(),
                                     job.files,
                                     job.links,
                                     {state_folder, work_area(environment)}});
    surveyor.start_survey(plan, policy);
    add_survey(plan, surveyor.worker().result());
    return plan;
}

RunReport run(const policy::Policy& policy, const Job& job, const RunSettings& settings, Surveyor& surveyor) {
    require_root_rights(the_caller());
    return Run(policy, job, settings, surveyor).carry_out();
}

}  // namespace cordon::supervisor
