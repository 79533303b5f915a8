#include "supervisor/sandbox.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "supervisor/kernel/alarm.hpp"
#include "supervisor/kernel/obstacles.hpp"
#include "supervisor/watch.hpp"
#include "supervisor/worker.hpp"

namespace cordon::supervisor {
namespace {

// The reader knows why a command failed, and whether one that exited with 0 did its job.
Ending with_readers_view(Ending ending, Ending view) {
    if (view.succeeded()) return ending;
    if (!ending.succeeded()) return {ending.outcome, ending.exit, view.message};
    return view;
}

}  // namespace

Sandbox::Sandbox(const SandboxPlan& plan, const policy::Policy& policy, std::string storage)
    : plan_(plan), policy_(policy), storage_(std::move(storage)) {}

Ending Sandbox::run(const Job& job, const Company& company) {
    const bool interactive =
        !job.input && !job.output_reader && ::isatty(STDIN_FILENO) != 0 && ::isatty(STDOUT_FILENO) != 0;
    Relay relay({interactive, job.input, job.output_reader != nullptr, company.under_runner},
                plan_.caller.privileged ? plan_.agent : own_ids());
    auto [to_init, to_supervisor] = Channel::make_pair();
    start_init({plan_, policy_, storage_, relay.agent_streams(), to_supervisor, company.proxy.for_init()});
    make_cgroup(to_init);
    to_supervisor.release();
    company.proxy.close_inits_end();

    std::optional<Worker> reader;
    if (job.output_reader) {
        const Streams streams = relay.reader_streams();
        reader.emplace(
            plan_.caller,
            company.secrets.added_to({.descriptors = {streams.in, streams.out, streams.err, company.result_file}}),
            [&] {
                ::dup2(streams.out, STDOUT_FILENO);
                ::dup2(streams.err, STDERR_FILENO);
                return wire::encode(job.output_reader({streams.in, company.result_file, *company.secrets.screen()}));
            });
    }
    relay.close_their_streams();
    if (!interactive) relay.start(-1, company.secrets);
    const WakeUpCall at_time_limit(plan_.limits.time);
    const auto deadline = std::chrono::steady_clock::now() + plan_.limits.time;
    if (!init_->wait_for_input(to_init.fd(), plan_.limits.time)) {
        end();
        return out_of_time(plan_.limits);
    }
    wait_until_built(to_init);
    std::optional<Terminal> terminal;
    if (interactive) {
        terminal.emplace(handles_.terminal.get());
        relay.start(handles_.terminal.get(), company.secrets);
        to_init.send(Say::ready);
    }

    LimitWatch limits(plan_, cgroup_, handles_, !storage_.empty());
    const Ending ending = watch(
        {plan_, *init_, to_init, company.proxy, company.signals, company.caller, relay, limits, terminal, deadline});
    cgroup_.reset();
    ended_mid_line_ = relay.output().ended_mid_line();
    screened_ = relay.output().finish();
    user_typed_ = relay.user_typed();
    const bool ran_to_its_end = ending.succeeded() || ending.outcome == outcome::failed;
    return reader && ran_to_its_end ? with_readers_view(ending, wire::decode<Ending>(reader->result())) : ending;
}

void Sandbox::end() {
    init_.reset();
}

void Sandbox::leave() {
    if (init_) init_->leave();
}

void Sandbox::make_cgroup(const Channel& to_init) {
    if (auto made = Cgroup::make(plan_.limits)) cgroup_.emplace(std::move(*made));
    limits_enforced_by_ = cgroup_ ? cgroup_->version() : "rlimits and polling";
    const CgroupEntrance entrance = cgroup_ ? cgroup_->entrance() : CgroupEntrance();
    to_init.send(Say::cgroup, entrance.version, {}, numbers_of(entrance.fds));
}

void Sandbox::start_init(const InitSetup& setup) {
    try {
        init_.emplace(namespaces_for(plan_.caller), [&] { return run_init(setup); });
    } catch (const SystemError& error) {
        fail_with_cure(error.what(), error.code(), plan_.caller.privileged);
    }
}

void Sandbox::wait_until_built(const Channel& to_init) {
    auto message = to_init.receive();
    if (!message) fail("the sandbox's init died with status {} while building it", init_->wait());
    if (message->kind != Say::ready) fail_with_cure(message->text, message->number, plan_.caller.privileged);
    handles_ = SandboxHandles::from(std::move(*message));
}

}  // namespace cordon::supervisor
