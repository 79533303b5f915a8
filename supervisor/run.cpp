#include "supervisor/run.hpp"

#include <fcntl.h>
#include <unistd.h>
#include "audit/summary.hpp"
#include "base/error.hpp"
#include "base/say.hpp"
#include "base/text.hpp"
#include "supervisor/patches/fix_run.hpp"
#include "supervisor/phases/carry_on.hpp"
#include "supervisor/phases/check.hpp"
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
        until_one_fails({&Run::set_up, &Run::prepare_workspace, &Run::finish_plan, &Run::run_agent});
        stop_sandbox();
        until_one_fails({&Run::record_differences});
        until_one_fails(
            {&Run::save_work, &Run::keep_for_later, &Run::check_patch, &Run::check_for_refusals, &Run::apply_patch});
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

    void set_up() {
        if (const auto* failure = std::get_if<Ending>(&order_.draft)) throw Ending(*failure);
        if (order_.check)
            check_ = {order_.secrets.masked({order_.policy.check.text}).front(), {}, audit::CheckResult::not_run};
        if (!order_.setup) return;
        work_.emplace(order_.work_area);
        setup_.emplace(context_).carry_out();
    }

    void prepare_workspace() {
        auto& draft = std::get<sandbox::SandboxPlan>(order_.draft);
        const auto& earlier = order_.settings.earlier;
        if (setup_) sandbox::add_layers(draft, setup_->layers());
        if (earlier) bring_back_files(context_, draft);
        outline_ = SandboxOutline::of(draft, order_.policy, order_.git);
        context_.hide_own_folders(draft);
        to_keep_ = {.id = record_.entry().id,
                    .folder = draft.folder,
                    .reach = order_.settings.reach,
                    .had_setup = setup_.has_value(),
                    .had_check = order_.check != nullptr,
                    .could_edit = draft.makes_patch()};
        if (earlier) to_keep_.earlier = earlier->kept.earlier;
        if (earlier) to_keep_.earlier.insert(to_keep_.earlier.begin(), earlier->kept.id);
        // Only a writable overlay needs a folder on disk. Other scratch space is small, and quicker to make in memory.
        if (draft.has_writable_overlay() && !work_) work_.emplace(order_.work_area);
        if (!draft.makes_patch()) return;
        fix_.emplace(FixRun::Setup{draft, order_.policy, order_.git, index_, record_.entry(), *work_, order_.secrets,
                                   order_.settings.apply_options, order_.search_path,
                                   setup_ ? setup_->changes() : workspace::SetUpChanges(),
                                   has_unapplied_edits(order_) ? earlier->edited.holds : std::vector<std::string>(),
                                   to_keep_, outline_, earlier ? earlier->ignored : std::vector<std::string>()});
    }

    void finish_plan() {
        const int starting_point = fix_ ? fix_->starting_point() : -1;
        finished_ = context_.finish_plan(std::get<sandbox::SandboxPlan>(order_.draft), starting_point);
        to_keep_.place = finished_.place;
        if (order_.settings.earlier) bring_back_edits(context_, finished_.plan, starting_point);
    }

    void run_agent() {
        if (order_.setup || order_.check) record_.log().append(audit::Phase{audit::Phase::agent});
        storage_ = context_.make_storage(WorkFolder::storage);
        if (fix_ && !storage_.empty()) fix_->follow_outside_edits(storage_);
        ending_ = sandbox_->run({.plan = finished_.plan,
                                 .policy = order_.policy,
                                 .storage = storage_,
                                 .input = order_.input,
                                 .output_reader = hooks_.output_reader,
                                 .result_file = order_.has_result ? record_.file("result.json") : -1,
                                 .secrets = order_.secrets,
                                 .person = operator_,
                                 .under_runner = order_.under_runner});
        ended_mid_line_ = sandbox_->ended_mid_line();
    }

    void stop_sandbox() {
        ending_ = sandbox_->finish(ending_);
        record_.log().take_over();
    }

    void record_differences() {
        std::ranges::copy(sandbox_->handles().notes, std::back_inserter(notes_));
        for (const audit::Hidden& hidden : finished_.hidden) record_.log().append(hidden);
        for (const audit::Screened& screened : sandbox_->screened()) record_.log().append(screened);
        context_.record_missed(finished_.plan, order_.policy, *sandbox_, ending_, sandbox_->end_of_output());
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
            notes_.insert(notes_.end(), saved.notes.begin(), saved.notes.end());
            record_.add_files(saved.files);
            for (const std::string& name : saved.screened) record_.log().append(audit::Screened{name, "CORDON_OUTPUT"});
            return saved.notes.empty() && saved.screened.empty();
        } catch (const Error& error) {
            ending_ = Ending::error(error.what());
            return false;
        }
    }

    // A failure here must not cost the patch.
    void keep_for_later() try {
        const sandbox::SandboxHandles& handles = sandbox_->handles();
        if (!handles.storage) return;
        // Init's descriptor is of another mount, from which nothing could be moved.
        const Fd storage =
            storage_.empty() ? duplicate(handles.storage.get()) : open_file(storage_, O_RDONLY | O_DIRECTORY);
        const auto notes = keep_run(order_.state_folder, to_keep_, outline_,
                                    {storage.get(), handles.workspace.get(), handles.layers}, patch_, order_.secrets);
        is_kept_ = notes.has_value();
        if (notes) notes_.insert(notes_.end(), notes->begin(), notes->end());
    } catch (const Error& error) {
        // A half-made copy may be what has filled the disk.
        expire_kept_runs(order_.state_folder);
        // With --out, a run must work where the state folder cannot be written.
        if (::access(order_.state_folder.c_str(), W_OK) == 0)
            notes_.push_back(fmt::format("nothing is kept for --continue: {}", error.what()));
    }

    // A shell exits with the status of its last command, so someone who typed is asked even after a failure.
    [[nodiscard]] bool wants_patch() const {
        return ending_.succeeded() || (ending_.outcome == outcome::failed && sandbox_->user_typed());
    }

    void check_patch() {
        if (!check_ || patch_ == nullptr || !wants_patch() || !patch_->collected.obstacles.empty()) return;
        sandbox_->close_handles();
        work_->remove_meanwhile(WorkFolder::storage);
        if (!order_.settings.quiet && std::exchange(ended_mid_line_, false)) write_to_standard_error("\n");
        ::clock_gettime(CLOCK_REALTIME, &check_started_);
        if (patch_->has_changes()) checked_ = fix_->lay();
        if (checked_ && !checked_->conflict.empty())
            throw Ending{outcome::conflict, exit_status::cordon_failed, checked_->conflict};
        run_check(context_, setup_ ? setup_->layers() : std::vector<workspace::LowerLayer>(),
                  checked_ ? &*checked_ : nullptr, *check_);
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
        if (!wants_patch() || (!ending_.succeeded() && !asks)) return;
        // Making a large patch takes a while, so the operator may have cancelled meanwhile.
        if (const auto cancelled = pending_cancellation(operator_)) throw Ending(*cancelled);
        if (asks && !hooks_.confirm(*patch_, [&] { return read_answer(); })) return;
        sandbox_->close_handles();
        work_->remove_meanwhile(WorkFolder::storage);
        const auto unseen = checked_ ? fix_->changed_since(check_started_) : std::vector<std::string>();
        if (const auto refusal = fix_->apply()) ending_ = *refusal;
        if (!checked_ || !fix_->applied()) return;
        if (!unseen.empty())
            notes_.push_back("these changed in the checkout too late for the check: " + first_few(unseen));
        if (!unseen.empty() || fix_->applied()->merged != checked_->merged)
            check_->verdict = audit::CheckResult::merged;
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

    std::vector<std::string> final_advice() {
        if (fix_ && check_ && !check_->passed()) fix_->note_not_verified();
        std::vector<std::string> advice = fix_ ? fix_->advice() : std::vector<std::string>();
        advice.insert(advice.begin(), order_.advice.begin(), order_.advice.end());
        const bool is_unfinished =
            !ending_.succeeded() && ending_.outcome != outcome::conflict && ending_.outcome != outcome::held;
        if (setup_ && setup_->result().cached && check_ && check_->verdict != audit::CheckResult::failed &&
            ending_.outcome == outcome::check_failed)
            advice.push_back("if the cached set-up lacks something, have it run again: rm -rf " +
                             shell_word(setup_->result().cache_entry));
        if (is_kept_ && ((order_.is_agent && (is_unfinished || sandbox_->user_typed())) ||
                         ending_.outcome == outcome::check_failed))
            advice.emplace_back("to carry on from here, repeat the command with --continue");
        return advice;
    }

    RunReport close() {
        if (order_.settings.quiet && ending_.outcome == outcome::check_failed)
            notes_.emplace_back("the check failed, so nothing was applied; see cordon audit show");
        mask_messages();
        const std::vector<std::string> advice = final_advice();
        try {
            record_.end_log({ending_.outcome,
                             ending_.exit,
                             fix_ && fix_->applied(),
                             ending_.message,
                             std::string(sandbox_->limits_enforced_by()),
                             {},
                             setup_ ? std::optional(setup_->result()) : std::nullopt,
                             check_});
        } catch (const Error& error) {
            // The operator still has to hear where the work is.
            notes_.emplace_back(error.what());
            notes_.insert(notes_.end(), advice.begin(), advice.end());
            throw Error(join(notes_, "; "));
        }
        RunReport report{ending_.exit, ended_mid_line_, notes_};
        if (!work_) sandbox_->reap_later();
        sandbox_.reset();
        fix_.reset();
        if (setup_) setup_->finish();
        setup_.reset();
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
    std::vector<std::string> notes_;
    const RunContext context_{order_, record_, operator_, work_, notes_};
    std::optional<Setup> setup_;
    std::optional<FixRun> fix_;
    std::optional<Sandbox> sandbox_;
    const SavedPatch* patch_ = nullptr;

    std::string storage_;
    SandboxOutline outline_;
    KeptRun to_keep_;
    bool is_kept_ = false;
    std::optional<workspace::LaidPatch> checked_;
    std::optional<audit::CheckResult> check_;
    timespec check_started_{};
    bool ended_mid_line_ = false;
    Ending ending_;
};

}  // namespace

RunReport run(RunOrder order, const RunHooks& hooks) {
    return Run(std::move(order), hooks).carry_out();
}

}  // namespace cordon::supervisor
