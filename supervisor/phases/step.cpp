#include "supervisor/phases/step.hpp"

#include <fcntl.h>

#include <algorithm>

#include "audit/wording.hpp"
#include "base/say.hpp"
#include "base/text.hpp"
#include "sandbox/linux/alarm.hpp"
#include "supervisor/hints/hints.hpp"
#include "supervisor/phases/step_log.hpp"
#include "supervisor/sandboxes/watch.hpp"

namespace cordon::supervisor {

void RunContext::hide_own_folders(sandbox::SandboxPlan& draft) const {
    sandbox::hide_from_agent(draft, {record.entry().folder, order.state_folder, order.work_area});
    if (order.setup) sandbox::hide_from_agent(draft, {order.setup->cache_folder});
}

FinishedPlan RunContext::finish_plan(sandbox::SandboxPlan draft, int starting_point) const {
    const policy::Limits& limits = order.policy.limits;
    const sandbox::WakeUpCall at_time_limit(limits.time);
    const auto deadline = std::chrono::steady_clock::now() + limits.time;
    const auto throw_if_cancelled = [&] {
        if (const auto cancelled = pending_cancellation(person)) throw Ending(*cancelled);
        if (std::chrono::steady_clock::now() > deadline) throw out_of_time(limits);
    };
    draft.traces_files = order.settings.trace_files;
    return survey_and_finish(std::move(draft), {order.policy, order.git, order.secrets, order.state_folder,
                                                order.search_path, starting_point, throw_if_cancelled});
}

std::string RunContext::make_storage(const std::string& name) const {
    return work && work->can_hold_overlays() ? work->make_folder(name, sandbox::own_ids()) : "";
}

void RunContext::record_missed(const sandbox::SandboxPlan& plan, const policy::Policy& policy, const Sandbox& sandbox,
                               const Ending& ending, std::string output) const {
    const bool failed = ending.outcome == outcome::failed || ending.outcome == outcome::signal ||
                        ending.outcome == outcome::cannot_run || ending.outcome == outcome::timeout;
    for (const audit::Missed& missed :
         find_missed({plan, policy, failed, std::move(output), sandbox.handles().clues.get()}, order))
        record.log().append(missed);
}

void RunContext::show_progress(const std::string& text) const {
    if (!order.settings.quiet) say(order.secrets.held_by_agent.empty() ? text : order.secrets.masked({text}).front());
}

Step::Step(const RunContext& run, const StepOrder& order, const Names& names,
           const std::vector<workspace::LowerLayer>& layers)
    : run_(run), order_(order), log_(run.record.file(names.log)) {
    if (const auto cancelled = pending_cancellation(run.person)) throw Ending(*cancelled);
    const RunSettings& settings = run.order.settings;
    const KnownSecrets& secrets = run.order.secrets;
    const std::string command = secrets.masked({order.draft.command.back()}).front();
    run.record.log().append(audit::Phase{names.phase, command});
    run.show_progress(fmt::format("{}: {}", names.title, audit::shortened(command, 200)));
    sandbox_.emplace(start_proxy(order.policy, order.proxy, secrets, settings.command_line, settings.own_variables),
                     run.record.log().fd(), secrets);
    FinishedPlan finished;
    try {
        sandbox::SandboxPlan draft = order.draft;
        outline_ = SandboxOutline::of(draft, order.policy, run.order.git);
        run.hide_own_folders(draft);
        sandbox::add_layers(draft, layers);
        finished = run.finish_plan(std::move(draft));
        hidden_ = std::move(finished.hidden);
        storage_ = run.make_storage("step");
        const OutputReader reader = [&](const AgentOutput& output) { return write_step_log(output, settings.quiet); };
        ending_ = sandbox_->run({finished.plan, order.policy, storage_, std::string(), reader, log_, secrets,
                                 run.person, run.order.under_runner});
    } catch (const Ending& ending) {
        ending_ = ending;
    } catch (const std::exception& error) {
        ending_ = Ending::error(error.what());
    }
    ending_ = sandbox_->finish(ending_);
    run.record.log().take_over();
    if (ending_.outcome == outcome::cancelled || ending_.outcome == outcome::error) throw Ending(ending_);
    constexpr std::size_t searched = 64 << 10;
    const std::size_t size = size_of(log_);
    run.record_missed(finished.plan, order.policy, *sandbox_, ending_,
                      read_part(log_, size - std::min(size, searched), searched, names.log));
}

std::string Step::log_tail() const {
    return in_worker({.descriptors = {log_}}, [&] { return last_lines_of(log_); });
}

workspace::Sealed Step::seal(workspace::Keeping keeping, const std::string& destination) const {
    const sandbox::SandboxHandles& handles = sandbox_->handles();
    // Init's descriptor is of another mount, from which nothing could be moved.
    const Fd storage =
        storage_.empty() ? duplicate(handles.storage.get()) : open_file(storage_, O_RDONLY | O_DIRECTORY);
    Written written{storage.get(), handles.workspace.get(), handles.layers};
    drop_unused_layers(written, outline_);
    const bool had_secret =
        std::ranges::any_of(order_.policy.network, [](const auto& rule) { return rule.secret.has_value(); });
    workspace::Sealed sealed =
        supervisor::seal({outline_, written, keeping, run_.order.secrets, destination, had_secret});
    std::ranges::move(std::exchange(sealed.notes, {}), std::back_inserter(run_.notes));
    return sealed;
}

}  // namespace cordon::supervisor
