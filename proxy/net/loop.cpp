#include "proxy/net/loop.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace cordon::proxy {
namespace {

constexpr std::size_t scratch_size = 256 << 10;
// One timer serves every socket, so that a request costs no timer of its own.
constexpr Timeout watch_interval{250};

auto ignoring(boost::system::error_code& code) {
    return boost::asio::redirect_error(boost::asio::use_awaitable_t<Executor>(), code);
}

Fault run_ended() {
    return {Fault::Kind::abandoned, "the run ended"};
}

}  // namespace

// The hint turns off the locks that a single thread does not need.
Loop::Loop() : io_(BOOST_ASIO_CONCURRENCY_HINT_UNSAFE), tick_(executor()) {}

std::span<char> Loop::scratch() {
    if (!scratch_) scratch_ = std::make_unique_for_overwrite<char[]>(scratch_size);
    return {scratch_.get(), scratch_size};
}

void Loop::spawn(Task<> task) {
    boost::asio::co_spawn(executor(), std::move(task), [this](const std::exception_ptr& thrown) {
        try {
            if (thrown) std::rethrow_exception(thrown);
        } catch (const Fault&) {
            // A Fault ends only this task, which has already recorded whatever matters.
        } catch (...) {
            if (!failure_) failure_ = thrown;
            stop();
        }
    });
}

void Loop::run() {
    spawn(watch_sockets());
    io_.run();
    if (failure_) std::rethrow_exception(failure_);
}

void Loop::stop() {
    stopping_ = true;
    tick_.cancel();
    for (Socket* socket : sockets_) socket->descriptor_.cancel();
}

void Loop::require_no_failure() const {
    if (failure_) throw run_ended();
}

Task<> Loop::watch_sockets() {
    boost::system::error_code cancelled;
    while (!stopping_) {
        tick_.expires_after(watch_interval);
        co_await tick_.async_wait(ignoring(cancelled));
        for (Socket* socket : sockets_) socket->after_tick(watch_interval);
    }
}

Task<> Signal::wait() {
    boost::system::error_code cancelled;
    co_await timer_.async_wait(ignoring(cancelled));
}

Task<> pause_for(Loop& loop, Timeout time) {
    Timer timer(loop.executor(), time);
    boost::system::error_code cancelled;
    co_await timer.async_wait(ignoring(cancelled));
}

Socket::Socket(Loop& loop, Fd fd)
    : loop_(loop),
      fd_(fd.get()),
      descriptor_(loop.executor(), fd.release()),
      place_(loop.sockets_.insert(loop.sockets_.end(), this)) {}

Socket::~Socket() {
    loop_.sockets_.erase(place_);
}

void Socket::limit_waits(Timeout timeout, const Socket* client) {
    patience_ = timeout;
    client_ = client;
}

void Socket::give_up(const Fault& why) {
    given_up_ = why;
    descriptor_.cancel();
}

bool Socket::hung_up() const {
    pollfd state{.fd = fd_, .events = POLLRDHUP};
    return ::poll(&state, 1, 0) > 0;
}

void Socket::after_tick(Timeout tick) {
    if (!waiting_ || given_up_) return;
    if (client_ != nullptr && client_->hung_up()) return give_up({Fault::Kind::abandoned, "the client left"});
    if (std::exchange(waited_, waited_ + tick) < patience_) return;
    const double seconds = std::chrono::duration<double>(patience_).count();
    give_up({Fault::Kind::timed_out, fmt::format("no answer for {:g} s", seconds)});
}

// A wait that stop() cancels returns normally, so that its task checks once more for data that has arrived.
Task<> Socket::wait(Descriptor::wait_type kind) {
    if (loop_.stopping()) throw run_ended();
    if (!given_up_) {
        waiting_ = true;
        waited_ = {};
        boost::system::error_code cancelled;
        co_await descriptor_.async_wait(kind, ignoring(cancelled));
        waiting_ = false;
    }
    if (given_up_) throw Fault(*given_up_);
}

}  // namespace cordon::proxy
