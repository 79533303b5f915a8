#include "supervisor/run.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "audit/summary.hpp"
#include "base/error.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "policy/resolve.hpp"
#include "supervisor/kernel/alarm.hpp"
#include "supervisor/patches/fix_run.hpp"
#include "supervisor/plan/agent_environment.hpp"
#include "supervisor/sandbox.hpp"
#include "supervisor/state/state.hpp"
#include "supervisor/streams/runner_filter.hpp"
#include "supervisor/surveys.hpp"
#include "supervisor/watch.hpp"
#include "supervisor/worker.hpp"

namespace cordon::supervisor {
namespace {

void refuse_leaks(const proxy::Upstreams& upstreams, const policy::Policy& policy, const Job& job,
                  const Environment& environment) {
    const auto refuse = [&](std::string_view text, std::string_view place) {
        const std::string name = upstreams.tokens().find(text);
        if (!name.empty())
            fail(
                "{} holds the token in {}, which the agent must not get; take it out, since the proxy adds it to "
                "requests",
                place, name);
    };
    for (const std::string& argument : job.command) refuse(argument, "the command");
    for (const auto& [name, value] : policy.env)
        refuse(value ? *value : environment.get(name).value_or(""), "--env " + name);
    for (const auto& [path, text] : job.files) refuse(text, "a file for the agent");
    if (job.input) refuse(*job.input, "the prompt");
}

struct Interrupted {
    Ending ending;
};

class Run {
public:
    Run(const policy::Policy& policy, const Job& job, const RunSettings& settings)
        : policy_(policy), job_(job), settings_(settings) {}

    RunReport carry_out() {
        start_proxy();
        try {
            run_agent();
        } catch (const Interrupted& interrupted) {
            ending_ = interrupted.ending;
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
            for (const audit::Hidden& hidden : hidden_) log_->append(hidden);
            if (sandbox_ && sandbox_->handles().output) {
                bring_out_work();
            } else if (fix_) {
                fix_->abandon();
            }
        } catch (const std::exception& error) {
            ending_ = Ending::error(error.what());
        }
        return close();
    }

private:
    Fd create(const char* name, int flags = O_WRONLY) const {
        const CreateFilesAs owner(caller_.ids);
        return Fd(check(::openat(folder_.get(), name, flags | O_CREAT | O_EXCL | O_CLOEXEC, 0644), "cannot make {}/{}",
                        entry_.folder, name));
    }

    // The tokens exist in this process only in here, and in its environment until run_agent wipes that.
    void start_proxy() {
        const proxy::Upstreams upstreams(policy_, environment_);
        if (job_.needs_model && !upstreams.other_provider().empty()) throw Error(upstreams.other_provider());
        if (job_.needs_model && upstreams.model_credential().empty()) {
            fail(
                "there is no model token. Set ANTHROPIC_API_KEY; or CLAUDE_CODE_OAUTH_TOKEN, which "
                "`claude setup-token` makes for a subscription; or ANTHROPIC_AUTH_TOKEN or ANTHROPIC_CUSTOM_HEADERS, "
                "with ANTHROPIC_BASE_URL, for a gateway; or CF_AIG_TOKEN, CF_ACCOUNT_ID and CF_GATEWAY_ID for "
                "Cloudflare's");
        }
        refuse_leaks(upstreams, policy_, job_, environment_);
        secrets_.emplace(upstreams.tokens(), environment_, policy_.env);
        secrets_->start_referee(policy_.workspace, search_path_of(environment_));
        variables_ = upstreams.agent_variables();
        variables_.insert(job_.variables.begin(), job_.variables.end());

        entry_ = index_.make_run(settings_.out, policy_.workspace);
        running_ = index_.lock(entry_.id);
        index_.note_as_latest(entry_);
        folder_ = open_file(entry_.folder, O_RDONLY | O_DIRECTORY);
        log_.emplace(create("audit.jsonl", O_RDWR | O_APPEND));
        const auto screen = secrets_->screen();
        audit::Start start{job_.command, screen->masked(policy::to_json(policy_)), upstreams.model_credential(),
                           upstreams.github_credential(), secrets_->held_by_agent()};
        for (std::string& argument : start.command) argument = screen->masked(argument);
        log_->append(start);
        proxy_.emplace(policy_, upstreams, *secrets_, *log_, caller_);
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
                              {entry_.folder, index_.state(), area}});
        const workspace::GitEnvironment git = workspace::git_environment(environment_, caller_.home);
        const bool under_runner = is_under_runner(environment_);
        wipe_environment();
        // Without an overlay that writes to it, scratch space is small, and quicker to set up in memory.
        if (plan_.has_writable_overlay()) work_.emplace(area);
        if (plan_.makes_patch())
            fix_.emplace(
                FixRun::Setup{plan_, policy_, git, index_, entry_, *work_, *secrets_, settings_.apply_options});
        survey(git);
        if (job_.has_result) result_file_ = create("result.json", O_RDWR);
        sandbox_.emplace(plan_, policy_,
                         work_ && work_->can_hold_overlays() ? work_->make_folder(WorkFolder::storage, own_ids()) : "");
        ending_ =
            sandbox_->run(job_, {*proxy_, signals_, settings_.caller, result_file_.get(), *secrets_, under_runner});
    }

    void survey(const workspace::GitEnvironment& git) {
        const WakeUpCall at_time_limit(policy_.limits.time);
        const auto deadline = std::chrono::steady_clock::now() + policy_.limits.time;
        const auto check_in = [&] {
            if (const auto cancelled = late_cancellation(signals_, settings_.caller)) throw Interrupted{*cancelled};
            if (std::chrono::steady_clock::now() > deadline) throw Interrupted{out_of_time(policy_.limits)};
        };
        hidden_ =
            add_survey(plan_, {policy_, git, *secrets_, index_.state(), fix_ ? fix_->starting_point() : -1, check_in});
    }

    void bring_out_work() {
        for (const audit::Screened& screened : sandbox_->screened()) log_->append(screened);
        const bool output_is_saved = try_saving_output();
        const SavedPatch* patch = fix_ ? &fix_->save(sandbox_->handles(), output_is_saved) : nullptr;
        if (patch != nullptr) {
            notes_.insert(notes_.end(), patch->notes.begin(), patch->notes.end());
            if (patch->run.id != entry_.id) ending_ = Ending::error("the run folder did not take the patch");
            if (patch->run.id == entry_.id) files_.insert(files_.end(), patch->files.begin(), patch->files.end());
            for (const audit::Change& change : patch->collected.changes) log_->append(change);
        }
        if (settings_.fail_on_deny && ending_.succeeded() && log_holds_refusal()) {
            ending_ = {outcome::denied, exit_status::denied, "failed because of --fail-on-deny"};
        }
        if (patch == nullptr || !patch->has_changes() || !is_to_be_applied(*patch)) return;
        sandbox_->close_handles();
        work_->remove_meanwhile(WorkFolder::storage);
        if (const auto refusal = fix_->apply()) ending_ = *refusal;
    }

    // Returns whether all of it is saved. A failure here must not cost the patch.
    bool try_saving_output() {
        try {
            workspace::SavedOutput saved = save_output(sandbox_->handles().output.get(), entry_.folder, *secrets_);
            notes_ = std::move(saved.notes);
            files_ = std::move(saved.files);
            for (const std::string& name : saved.screened) log_->append(audit::Screened{name, "CORDON_OUTPUT"});
            return notes_.empty() && saved.screened.empty();
        } catch (const Error& error) {
            ending_ = Ending::error(error.what());
            return false;
        }
    }

    // Someone who leaves a shell after a command that failed has not failed, so they are asked too.
    bool is_to_be_applied(const SavedPatch& patch) {
        const bool asks = sandbox_->user_typed() && patch.collected.holds.empty() && patch.collected.obstacles.empty();
        if (!settings_.apply || !(ending_.succeeded() || (asks && ending_.outcome == outcome::failed))) return false;
        // Making a large patch takes long enough for the operator to think again.
        std::optional<Ending> cancelled = late_cancellation(signals_, settings_.caller);
        const auto read_line = [&]() -> std::optional<std::string> {
            auto typed = read_typed_line(signals_, settings_.caller);
            if (auto* line = std::get_if<std::string>(&typed)) return *line;
            cancelled = std::get<Ending>(typed);
            return std::nullopt;
        };
        const bool agreed = !cancelled && (!asks || settings_.confirm(patch, read_line));
        if (cancelled) ending_ = *cancelled;
        return agreed;
    }

    [[nodiscard]] bool log_holds_refusal() const {
        const int log = log_->fd();
        return in_worker(caller_, {.descriptors = {log}}, [&] { return audit::holds_refusal(log); });
    }

    // If the audit cannot be closed, the operator still has to hear where the work is.
    void end_log() {
        try {
            log_->append(audit::End{ending_.outcome, ending_.exit, fix_ && fix_->is_applied(), ending_.message,
                                    std::string(sandbox_ ? sandbox_->limits_enforced_by() : ""), files_});
        } catch (const Error& error) {
            notes_.emplace_back(error.what());
            if (fix_ && !fix_->advice().empty()) notes_.push_back(fix_->advice());
            throw Error(join(notes_, "; "));
        }
    }

    RunReport close() {
        // A message can quote a name that the agent chose. No sandbox is forked from here on.
        if (!ending_.message.empty() || !notes_.empty()) {
            const auto screen = secrets_->screen();
            ending_.message = screen->masked(ending_.message);
            for (std::string& note : notes_) note = screen->masked(note);
        }
        if (!ending_.message.empty()) notes_.push_back(ending_.message);
        if (result_file_ && size_of(result_file_.get()) == 0) {
            ::unlinkat(folder_.get(), "result.json", 0);
        } else if (result_file_) {
            files_.push_back({"result.json", sha256_of_file(result_file_.get())});
        }
        end_log();
        const Fd run_json = create("run.json");
        const audit::RunFacts facts{entry_.folder, log_->digest(), fix_ ? fix_->advice() : ""};
        const bool ended_mid_line = sandbox_ && sandbox_->ended_mid_line();
        proxy_.reset();
        if (sandbox_ && !work_) sandbox_->leave();
        sandbox_.reset();
        fix_.reset();
        work_.reset();
        secrets_.reset();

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
    const Caller& caller_ = the_caller();
    const Environment environment_ = Environment::of_process();
    Signals signals_;

    const RunIndex index_{state_folder(environment_)};
    RunEntry entry_;
    Fd running_;
    Fd folder_;
    Fd result_file_;
    std::optional<audit::Log> log_;
    Variables variables_;
    std::optional<KnownSecrets> secrets_;
    SandboxPlan plan_;
    std::vector<audit::Hidden> hidden_;
    std::vector<audit::FileDigest> files_;
    // They go in the opposite order: the work folder can be cleared only once the sandbox is gone.
    std::optional<WorkFolder> work_;
    std::optional<FixRun> fix_;
    std::optional<ProxyProcess> proxy_;
    std::optional<Sandbox> sandbox_;

    Ending ending_;
    std::vector<std::string> notes_;
};

}  // namespace

SandboxPlan preview(const policy::Policy& policy, const Job& job) {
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
                                     {state_folder(environment), work_area(environment)}});
    KnownSecrets secrets(upstreams.tokens(), environment, policy.env);
    secrets.start_referee(policy.workspace, search_path_of(environment));
    add_survey(
        plan, {policy, workspace::git_environment(environment, the_caller().home), secrets, state_folder(environment)});
    return plan;
}

RunReport run(const policy::Policy& policy, const Job& job, const RunSettings& settings) {
    require_root_rights(the_caller());
    return Run(policy, job, settings).carry_out();
}

}  // namespace cordon::supervisor
