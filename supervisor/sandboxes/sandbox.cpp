#include "supervisor/sandboxes/sandbox.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "sandbox/linux/alarm.hpp"
#include "sandbox/linux/obstacles.hpp"
#include "supervisor/sandboxes/watch.hpp"

namespace cordon::supervisor {
namespace {

// The output reader can say why a command failed, and whether one that exited with 0 really did its job.
Ending with_readers_view(Ending ending, Ending view) {
    if (view.succeeded()) return ending;
    if (!ending.succeeded()) return {ending.outcome, ending.exit, view.message};
    return view;
}

void start_reader(std::optional<Worker<Ending>>& reader, const SandboxTask& task, Streams streams) {
    reader.emplace(task.secrets.added_to({.descriptors = {streams.in, streams.out, streams.err, task.result_file}}),
                   [&] {
                       ::dup2(streams.out, STDOUT_FILENO);
                       ::dup2(streams.err, STDERR_FILENO);
                       return task.output_reader({streams.in, task.result_file, *task.secrets.screen()});
                   });
}

}  // namespace

Ending Sandbox::run(const SandboxTask& task) {
    const sandbox::SandboxPlan& plan = task.plan;
    const bool interactive =
        !task.input && !task.output_reader && ::isatty(STDIN_FILENO) != 0 && ::isatty(STDOUT_FILENO) != 0;
    StandardStreams streams({interactive, task.input, task.output_reader != nullptr, task.under_runner,
                             task.policy.phase != policy::Phase::agent},
                            plan.caller.privileged ? plan.agent : sandbox::own_ids());
    const sandbox::ChannelToInit to_init = start_init(task, streams.agent_streams());
    std::optional<Worker<Ending>> reader;
    if (task.output_reader) start_reader(reader, task, streams.reader_streams());
    streams.close_their_streams();
    if (!interactive) streams.start(-1, task.secrets);

    const sandbox::WakeUpCall at_time_limit(plan.limits.time);
    const auto deadline = std::chrono::steady_clock::now() + plan.limits.time;
    if (!init_->wait_for_input(to_init.fd(), plan.limits.time)) return out_of_time(plan.limits);
    wait_until_built(to_init);
    std::optional<Terminal> terminal;
    if (interactive) {
        terminal.emplace(handles_.terminal.get());
        streams.start(handles_.terminal.get(), task.secrets);
        to_init.send(sandbox::TerminalReady{});
    }

    LimitWatch limits(plan, cgroup_, handles_, !task.storage.empty());
    const Ending ending = watch({plan, *init_, to_init, proxy_, task.person, streams, limits, terminal, deadline});
    agent_has_ended_ = true;
    cgroup_.reset();
    ended_mid_line_ = streams.output().ended_mid_line();
    output_ = streams.output().finish();
    user_typed_ = streams.user_typed();
    // An agent gets SIGPIPE if the reader has given up, and then only the reader knows why.
    const bool ask_reader = ending.succeeded() || ending.outcome == outcome::failed || ending.exit == 128 + SIGPIPE;
    return reader && ask_reader ? with_readers_view(ending, reader->result()) : ending;
}

Ending Sandbox::finish(Ending ending) {
    if (!agent_has_ended_) init_.reset();
    // The long wait keeps a busy machine from failing a finished run. A cancelled run may be killed within seconds.
    const std::chrono::seconds timeout(ending.outcome == outcome::cancelled ? 2 : 60);
    // If the proxy failed, that is the cause of whatever init or the watch reported.
    const auto failure = proxy_.finish(timeout);
    return failure ? Ending::error(*failure) : std::move(ending);
}

void Sandbox::reap_later() {
    if (init_) init_->reap_later();
}

sandbox::ChannelToInit Sandbox::start_init(const SandboxTask& task, Streams streams) {
    if (auto made = sandbox::Cgroup::make(task.plan.limits)) cgroup_.emplace(std::move(*made));
    limits_enforced_by_ = cgroup_ ? cgroup_->version() : "rlimits and polling";
    const auto entrance = cgroup_ ? cgroup_->entrance() : sandbox::CgroupEntrance();
    auto ends = sandbox::ChannelToInit::make_pair();
    const sandbox::InitSetup setup{task.plan, task.policy, task.storage,     streams,
                                   entrance,  ends.second, proxy_.for_init()};
    try {
        init_.emplace(sandbox::namespaces_for(task.plan.caller), [&] { return sandbox::run_init(setup); });
    } catch (const SystemError& error) {
        sandbox::fail_with_cure(error.what(), error.code(), task.plan.caller);
    }
    proxy_.close_inits_end();
    return std::move(ends.first);
}

void Sandbox::wait_until_built(const sandbox::ChannelToInit& to_init) {
    auto message = to_init.receive();
    if (!message) fail("the sandbox's init died with status {} while building it", init_->wait());
    if (const auto* failure = std::get_if<Failure>(&*message))
        sandbox::fail_with_cure(failure->message, failure->error_number, sandbox::the_caller());
    handles_ = std::get<sandbox::SandboxHandles>(std::move(*message));
}

}  // namespace cordon::supervisor
