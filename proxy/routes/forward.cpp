// Raw TCP from the sandbox's localhost to a service that the operator named.
#include "proxy/tasks.hpp"

namespace cordon::proxy {
namespace {

struct Splice {
    Context& context;
    Stream& one;
    Stream& other;
    Signal finished;
    int directions_open = 2;
    std::string error;
};

// Copies one direction. At the end of the input the other direction stays open, but a failure ends both.
Task<> copy_bytes(Splice& splice, Stream& from, Stream& to, std::uint64_t& count) {
    StreamScreen screen(splice.context.kept_from_agent);
    SecretNames found;
    try {
        for (std::string piece;; piece.clear()) {
            const bool more = co_await from.read(piece);
            if (!more) break;
            if (&from == &splice.one) screen.pass(piece, true, found);
            if (!found.empty()) {
                splice.context.recorder.add(audit::Screened{*found.begin(), "a forwarded connection"});
                throw Fault(Fault::Kind::abandoned, "the agent sent the secret in " + *found.begin());
            }
            count += piece.size();
            co_await to.write(piece);
        }
        to.finish_writing();
    } catch (const Fault& fault) {
        if (splice.error.empty()) splice.error = fault.what();
        for (Stream* stream : {&splice.one, &splice.other}) {
            stream->reset_on_close();
            stream->give_up(fault);
        }
    }
    --splice.directions_open;
    splice.finished.notify();
}

}  // namespace

Task<> serve_forward(Context& context, Fd socket, const policy::Forward& forward) {
    Stream client(context.loop, std::move(socket));
    const auto began = Clock::now();
    audit::Response record{.host = forward.target_host};
    record.request = context.recorder.add(
        audit::Connect{forward.target_host, forward.target_port, {true, fmt::format("forward {}", forward.port)}});
    try {
        const auto service = co_await context.dialer.dial_directly(forward.target_host, forward.target_port);
        service->limit_waits(endless);
        Splice splice{context, client, *service, Signal(context.loop)};
        context.loop.spawn(copy_bytes(splice, client, *service, record.bytes_sent));
        context.loop.spawn(copy_bytes(splice, *service, client, record.bytes_received));
        while (splice.directions_open > 0) co_await splice.finished.wait();
        if (!context.loop.stopping()) record.error = splice.error;
    } catch (const Fault& fault) {
        record.error = fault.what();
        client.reset_on_close();
    }
    record.milliseconds = std::chrono::duration<double, std::milli>(Clock::now() - began).count();
    context.recorder.add(std::move(record));
}

}  // namespace cordon::proxy
