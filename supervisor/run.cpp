#include "supervisor/run.hpp"

#include "audit/summary.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "sandbox/linux/alarm.hpp"
#include "supervisor/patches/fix_run.hpp"
#include "supervisor/run_record.hpp"
#include "supervisor/sandboxes/sandbox.hpp"
#include "supervisor/sandboxes/survey.hpp"
#include "supervisor/sandboxes/watch.hpp"

namespace cordon::supervisor {
namespace {

class Run {
public:
    Run(RunOrder order, const RunHooks& hooks) : order_(std::move(order)), hooks_(hooks) {}

    RunReport carry_out() {
        sandbox_.emplace(std::move(order_.proxy), record_.log().fd(), order_.secrets);
        record_.log().append(order_.start);
        until_one_fails({&Run::prepare_workspace, &Run::finish_plan, &Run::run_agent});
        stop_sandbox();
        until_one_fails({&Run::record_hidden_and_screened});
        until_one_fails({&Run::save_work, &Run::check_for_refusals, &Run::apply_patch});
        return close();
    }

private:
    // A phase ends the run early by throwing an Ending, or an error.
    void until_one_fails(std::initializer_list<void (Run::*)()> phases) {
        try {
            for (const auto phase : phases) (this->*phase)();
        } catch (const Ending& ending) {
            ending_ = ending;
        } catch (const std::exception& error) {
            ending_ = Ending::error(error.what());
        }
    }

    void prepare_workspace() {
        if (const auto* failure = std::get_if<Ending>(&order_.draft)) throw Ending(*failure);
        auto& draft = std::get<sandbox::SandboxPlan>(order_.draft);
        // Only a writable overlay needs a folder on disk. Other scratch space is small, and quicker to make in memory.
        if (draft.has_writable_overlay()) work_.emplace(order_.work_area);
        sandbox::hide_from_agent(draft, {record_.entry().folder, order_.state_folder, order_.work_area});
        if (!draft.makes_patch()) return;
        fix_.emplace(FixRun::Setup{draft, order_.policy, order_.git, index_, record_.entry(), *work_, order_.secrets,
                                   order_.settings.apply_options, order_.search_path});
    }

    void finish_plan() {
        const policy::Limits& limits = order_.policy.limits;
        const sandbox::WakeUpCall at_time_limit(limits.time);
        const auto deadline = std::chrono::steady_clock::now() + limits.time;
        const auto throw_if_cancelled = [&] {
            if (const auto cancelled = pending_cancellation(operator_)) throw Ending(*cancelled);
            if (std::chrono::steady_clock::now() > deadline) throw out_of_time(limits);
        };
        finished_ = survey_and_finish(std::get<sandbox::SandboxPlan>(order_.draft),
                                      {order_.policy, order_.git, order_.secrets, order_.state_folder,
                                       order_.search_path, fix_ ? fix_->starting_point() : -1, throw_if_cancelled});
    }

    void run_agent() {
        const bool on_disk = work_ && work_->can_hold_overlays();
        ending_ = sandbox_->run({.plan = finished_.plan,
                                 .policy = order_.policy,
                                 .storage = on_disk ? work_->make_folder(WorkFolder::storage, sandbox::own_ids()) : "",
                                 .input = order_.input,
                                 .output_reader = hooks_.output_reader,
                                 .result_file = order_.has_result ? record_.make_result_file() : -1,
                                 .secrets = order_.secrets,
                                 .person = operator_,
                                 .under_runner = order_.under_runner});
    }

    void stop_sandbox() {
        ending_ = sandbox_->finish(ending_);
        record_.log().take_over();
    }

    void record_hidden_and_screened() {
        for (const audit::Hidden& hidden : finished_.hidden) record_.log().append(hidden);
        for (const audit::Screened& screened : sandbox_->screened()) record_.log().append(screened);
    }

    void save_work() {
        if (!sandbox_->handles().output) return fix_ ? fix_->abandon() : void();
        const bool output_is_saved = try_saving_output();
        if (!fix_) return;
        patch_ = &fix_->save(sandbox_->handles(), output_is_saved);
        notes_.insert(notes_.end(), patch_->notes.begin(), patch_->notes.end());
        if (patch_->run.id == record_.entry().id) {
            record_.add_files(patch_->files);
        } else {
            ending_ = Ending::error("the run folder did not take the patch");
        }
        for (const audit::Change& change : patch_->collected.changes) record_.log().append(change);
    }

    // Returns whether all of it is saved. A failure here must not cost the patch.
    bool try_saving_output() {
        try {
            auto saved = save_output(sandbox_->handles().output.get(), record_.entry().folder, order_.secrets);
            notes_ = std::move(saved.notes);
            record_.add_files(saved.files);
            for (const std::string& name : saved.screened) record_.log().append(audit::Screened{name, "CORDON_OUTPUT"});
            return notes_.empty() && saved.screened.empty();
        } catch (const Error& error) {
            ending_ = Ending::error(error.what());
            return false;
        }
    }

    void check_for_refusals() {
        if (!order_.settings.fail_on_deny || !ending_.succeeded()) return;
        const int log = record_.log().fd();
        if (in_worker({.descriptors = {log}}, [&] { return audit::holds_refusal(log); }))
            ending_ = {outcome::denied, exit_status::denied, "failed because of --fail-on-deny"};
    }

    void apply_patch() {
        if (patch_ == nullptr || !patch_->has_changes() || !order_.settings.apply) return;
        const workspace::Collected& collected = patch_->collected;
        const bool asks = sandbox_->user_typed() && collected.holds.empty() && collected.obstacles.empty();
        // A shell exits with the status of its last command, so someone who typed is asked even after a failure.
        if (!ending_.succeeded() && !(asks && ending_.outcome == outcome::failed)) return;
        // Making a large patch takes a while, so the operator may have cancelled meanwhile.
        if (const auto cancelled = pending_cancellation(operator_)) throw Ending(*cancelled);
        if (asks && !hooks_.confirm(*patch_, [&] { return read_answer(); })) return;
        sandbox_->close_handles();
        work_->remove_meanwhile(WorkFolder::storage);
        if (const auto refusal = fix_->apply()) ending_ = *refusal;
    }

    std::optional<std::string> read_answer() {
        auto typed = read_typed_line(operator_);
        if (auto* line = std::get_if<std::string>(&typed)) return *line;
        ending_ = std::get<Ending>(typed);
        return std::nullopt;
    }

    // A message can quote a file name that the agent chose, and that name could contain a secret.
    void mask_messages() {
        if (!ending_.message.empty()) notes_.push_back(ending_.message);
        if (notes_.empty()) return;
        try {
            notes_ = order_.secrets.masked(notes_);
        } catch (const Error& error) {
            // A machine that cannot confine a worker has run no agent, so its messages are safe to show.
            if (sandbox_->handles().proc || patch_ != nullptr) notes_ = {error.what()};
        }
        if (!ending_.message.empty()) ending_.message = notes_.back();
    }

    RunReport close() {
        mask_messages();
        const std::string advice = fix_ ? fix_->advice() : "";
        try {
            record_.end_log(ending_, fix_ && fix_->is_applied(), sandbox_->limits_enforced_by());
        } catch (const Error& error) {
            // The operator still has to hear where the work is.
            notes_.emplace_back(error.what());
            if (!advice.empty()) notes_.push_back(advice);
            throw Error(join(notes_, "; "));
        }
        RunReport report{ending_.exit, sandbox_->ended_mid_line(), notes_};
        if (!work_) sandbox_->reap_later();
        sandbox_.reset();
        fix_.reset();
        work_.reset();
        head_look_up_.reset();
        report.summary = record_.drop_privilege_and_summarise(advice);
        signals_.release();
        return report;
    }

    RunOrder order_;
    const RunHooks& hooks_;
    Signals signals_;
    const Operator operator_{signals_, hooks_.caller};
    const RunIndex index_{order_.state_folder};
    RunRecord record_{index_, order_.settings.out, order_.policy.workspace};
    std::optional<HeadLookUp> head_look_up_{std::in_place, order_.secrets, order_.policy.workspace, order_.search_path};

    FinishedPlan finished_;
    // These are destroyed in reverse order, so the sandbox is gone before the work folder is cleared.
    std::optional<WorkFolder> work_;
    std::optional<FixRun> fix_;
    std::optional<Sandbox> sandbox_;
    const SavedPatch* patch_ = nullptr;

    Ending ending_;
    std::vector<std::string> notes_;
};

}  // namespace

RunReport run(RunOrder order, const RunHooks& hooks) {
    return Run(std::move(order), hooks).carry_out();
}

}  // namespace cordon::supervisor
