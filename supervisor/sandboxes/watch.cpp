#include "supervisor/sandboxes/watch.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"

namespace cordon::supervisor {
namespace {

using namespace std::chrono_literals;

// The Actions runner sends SIGTERM 7.5 s after SIGINT, and SIGKILL 2.5 s later. The agent gets only part of that time,
// so that the patch and the audit can still be written.
constexpr auto grace_after_cancel = 4s;
constexpr auto grace_after_timeout = 2s;
constexpr auto grace_for_last_output = 1s;

class Watch {
public:
    explicit Watch(const Watched& run) : run_(run), caller_(run.person.caller) {}

    Ending until_ended() {
        while (!status_) wait_once(run_.to_init.fd(), [this] { read_from_init(); });
        proxy_alive_ = false;  // from here on, the proxy is expected to exit
        if (!reason_) reason_ = run_.limits.check();
        // A slow reader gets all the time it needs, unless the run was stopped.
        deadline_ = reason_ ? Clock::now() + grace_for_last_output : Clock::time_point::max();
        for (bool done = false; !done && Clock::now() < deadline_;)
            wait_once(run_.streams.output().done(), [&] { done = true; });
        return ending();
    }

private:
    using Clock = std::chrono::steady_clock;

    template <typename Handler>
    void wait_once(int main_fd, Handler on_ready) {
        const bool takes_input = !status_ && (!run_.terminal || run_.terminal->taken());
        std::array<pollfd, 5> waiting{{{main_fd, POLLIN},
                                       {run_.person.signals.fd(), POLLIN},
                                       {caller_ != nullptr ? caller_->fd() : -1, POLLIN},
                                       {proxy_alive_ ? run_.proxy.fd() : -1, POLLIN},
                                       takes_input ? run_.streams.input_to_wait_for() : pollfd{-1}}};
        const auto pause =
            std::chrono::ceil<std::chrono::milliseconds>(std::min(next_check_, deadline_) - Clock::now());
        ::poll(waiting.data(), waiting.size(), std::max(static_cast<int>(pause.count()), 0));
        if (waiting[0].revents != 0) return on_ready();
        if (waiting[1].revents != 0) take_signal(run_.person.signals.next());
        if (waiting[2].revents != 0) read_from_caller();
        if (waiting[3].revents != 0) {
            proxy_alive_ = false;
            // The proxy also exits normally when init closes their channel, just after init's last message.
            if (!is_readable(run_.to_init.fd())) stop_now(Ending::error("the proxy ended"));
        }
        if (waiting[4].revents != 0) run_.streams.move_input();
        if (Clock::now() >= std::min(next_check_, deadline_)) check_limits();
    }

    void read_from_init() {
        const auto message = run_.to_init.receive();
        if (!message) {
            status_ = run_.init.wait();
            if (!reason_) reason_ = run_.limits.check().value_or(Ending::error("the sandbox's init was killed"));
        } else {
            std::visit([this](const auto& kind) { on_message(kind); }, *message);
        }
    }

    void on_message(const sandbox::AgentExited& exited) {
        status_ = exit_status_of(exited.wait_status);
        signalled_ = WIFSIGNALED(exited.wait_status);
    }

    // An agent that stops itself, with no Ctrl-Z typed, must not be able to suspend its supervisor.
    void on_message(const sandbox::AgentStopped& /*stopped*/) {
        run_.streams.take_suspend_key() ? suspend() : pass_on(SIGCONT);
    }

    void on_message(const sandbox::ExecFailed& failed) {
        const char* why = failed.error_number == ENOENT
                              ? "it, or its interpreter, is not visible in the sandbox; add --read"
                              : std::strerror(failed.error_number);
        reason_ = {outcome::cannot_run, exit_status::cannot_run,
                   fmt::format("cannot run {}: {}", run_.plan.command.front(), why)};
    }

    void on_message(const Failure& failure) { stop_now(Ending::error(failure.message)); }
    void on_message(const sandbox::SandboxHandles& /*again*/) { stop_now(Ending::error("init reported ready twice")); }

    void read_from_caller() {
        if (const auto number = next_signal_from(*caller_)) return take_signal(*number);
        caller_ = nullptr;
        stop_now(caller_died());
    }

    void take_signal(int number) {
        if (number == SIGWINCH) {
            if (run_.terminal) run_.terminal->copy_size();
        } else if (number == SIGCONT) {
            // Past the time limit, SIGCONT comes from WakeUpCall rather than `fg`, so cordon may be in the background,
            // where it must not take the terminal.
            if (run_.terminal && Clock::now() < run_.time_limit) run_.terminal->take();
            pass_on(SIGCONT);
        } else if (number == SIGTSTP) {
            pass_on(SIGSTOP);
            suspend();
        } else if (number == SIGUSR1 || number == SIGUSR2) {
            pass_on(number);
        } else if (is_cancellation(number)) {
            cancel(number);
        }
    }

    void cancel(int number) {
        if (!reason_) {
            ask_to_stop(cancelled_by(number), number, status_ ? 0s : grace_after_cancel);
        } else if (Clock::now() - asked_at_ > 500ms) {
            // A second signal ends the grace period. One within 500 ms is taken for sudo's copy of the first.
            deadline_ = Clock::now();
        }
    }

    void suspend() {
        if (reason_) return;
        if (run_.terminal) run_.terminal->give_back();
        if (caller_ != nullptr) {
            caller_->send(sandbox::AgentStopped{});
        } else {
            ::kill(::getpid(), SIGSTOP);
        }
    }

    void check_limits() {
        next_check_ = Clock::now() + LimitWatch::interval;
        if (status_) return run_.streams.output().resume();
        if (Clock::now() >= deadline_) {
            deadline_ = Clock::time_point::max();
            if (reason_) return run_.init.kill();
            return ask_to_stop(out_of_time(run_.plan.limits), SIGTERM, grace_after_timeout);
        }
        if (auto reached = run_.limits.check()) stop_now(std::move(*reached));
        if (run_.streams.output().size() > run_.plan.limits.disk) {
            stop_now({outcome::disk_limit, exit_status::killed,
                      fmt::format("stopped after {} of output; raise limits.disk in the policy",
                                  human_bytes(run_.plan.limits.disk))});
        }
    }

    void pass_on(int number) const { run_.to_init.send(sandbox::PassSignal{number}); }

    void ask_to_stop(Ending reason, int number, Clock::duration grace) {
        reason_ = std::move(reason);
        asked_at_ = Clock::now();
        deadline_ = asked_at_ + grace;
        pass_on(number);
        pass_on(SIGCONT);
    }

    void stop_now(Ending reason) {
        if (!reason_) reason_ = std::move(reason);
        deadline_ = Clock::now();
        run_.init.kill();
    }

    [[nodiscard]] Ending ending() const {
        if (reason_) {
            // A cancelled command that handles the signal keeps its own exit status, unless that looks like success.
            const bool own_status =
                reason_->outcome == outcome::cancelled && *status_ != 0 && *status_ != exit_status::killed;
            return {reason_->outcome, own_status ? *status_ : reason_->exit, reason_->message};
        }
        if (const int error = run_.streams.output().error()) {
            return Ending::error(fmt::format("cannot pass on the agent's output: {}", std::strerror(error)));
        }
        if (signalled_ && *status_ == 128 + SIGXFSZ)
            return {outcome::signal, *status_,
                    "the command made a file that is larger than the policy's limits.disk, or than its own ulimit"};
        return {*status_ == 0 ? outcome::ok : signalled_ ? outcome::signal : outcome::failed, *status_};
    }

    const Watched& run_;
    const ChannelToCaller* caller_;
    bool proxy_alive_ = true;
    bool signalled_ = false;
    std::optional<int> status_;
    std::optional<Ending> reason_;  // why cordon stopped the run; the first cause stands
    Clock::time_point deadline_ = run_.time_limit;
    Clock::time_point next_check_ = Clock::now() + LimitWatch::interval;
    Clock::time_point asked_at_;
};

}  // namespace

Ending out_of_time(const policy::Limits& limits) {
    const double seconds = std::chrono::duration<double>(limits.time).count();
    return {outcome::timeout, exit_status::timeout,
            fmt::format("stopped at the time limit of {} s; raise it with --timeout", seconds)};
}

Ending watch(const Watched& run) {
    return Watch(run).until_ended();
}

}  // namespace cordon::supervisor
