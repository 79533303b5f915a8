#pragma once

#include <utility>  // Boost 1.81's awaitable.hpp needs it first

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <exception>
#include <list>
#include <optional>
#include <span>
#include <vector>

#include "base/fd.hpp"
#include "proxy/net/fault.hpp"

namespace cordon::proxy {

using Executor = boost::asio::io_context::executor_type;
template <typename Result = void>
using Task = boost::asio::awaitable<Result, Executor>;
using Clock = std::chrono::steady_clock;
using Timer = boost::asio::basic_waitable_timer<Clock, boost::asio::wait_traits<Clock>, Executor>;
using Timeout = std::chrono::milliseconds;
inline constexpr Timeout endless = Timeout::max();

class Socket;

// The event loop, which runs all of the proxy's tasks on one thread.
class Loop {
public:
    Loop();

    // A Fault from the task ends only that task. Any other exception stops the loop.
    void spawn(Task<> task);
    // Returns when every task has ended, and throws what stopped the loop, if anything did.
    void run();
    // From now on nothing waits: each task deals with what has already arrived, and ends.
    void stop();
    [[nodiscard]] bool stopping() const { return stopping_; }

    // Throws a Fault once the loop has failed, as the agent is then still running and could keep a task busy for ever.
    void require_no_failure() const;

    Executor executor() { return io_.get_executor(); }
    // Returns a buffer that all tasks share. Its contents are valid only until the calling task next waits.
    std::span<char> scratch();

private:
    friend class Socket;
    Task<> watch_sockets();

    std::list<Socket*> sockets_;
    boost::asio::io_context io_;
    Timer tick_;
    std::unique_ptr<char[]> scratch_;
    std::exception_ptr failure_;
    bool stopping_ = false;
};

// Lets tasks wait for something that other tasks change.
class Signal {
public:
    explicit Signal(Loop& loop) : timer_(loop.executor(), Clock::time_point::max()) {}

    Task<> wait();
    void notify() { timer_.cancel(); }

private:
    Timer timer_;
};

// A non-blocking descriptor that tasks can wait for. A wait throws a Fault when it is given up.
class Socket {
public:
    Socket(Loop& loop, Fd fd);
    Socket(const Socket&) = delete;
    Socket& operator=(const Socket&) = delete;
    ~Socket();

    [[nodiscard]] int fd() const { return fd_; }
    Task<> readable() { return wait(Descriptor::wait_read); }
    Task<> writable() { return wait(Descriptor::wait_write); }

    // Each later wait is given up after `timeout`, or when the other end of `client` closes.
    void limit_waits(Timeout timeout, const Socket* client = nullptr);
    void give_up(const Fault& why);
    [[nodiscard]] bool hung_up() const;

protected:
    Loop& loop_;

private:
    friend class Loop;
    using Descriptor = boost::asio::posix::basic_stream_descriptor<Executor>;

    Task<> wait(Descriptor::wait_type kind);
    void after_tick(Timeout tick);

    int fd_;
    Descriptor descriptor_;
    std::list<Socket*>::iterator place_;
    Timeout patience_ = endless;
    Timeout waited_{};
    const Socket* client_ = nullptr;
    bool waiting_ = false;
    std::optional<Fault> given_up_;
};

Task<> pause_for(Loop& loop, Timeout time);

}  // namespace cordon::proxy
