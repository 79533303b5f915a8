#include "proxy/net/splice.hpp"

#include <utility>

namespace cordon::proxy {
namespace {

struct SpliceState {
    Signal finished;
    int directions_open = 2;
    std::optional<Fault> fault;
};

Task<> copy_bytes(SpliceState& state, SpliceEnd& from, Stream& to) {
    try {
        std::string& piece = from.unread;
        for (bool more = true; more;) {
            if (from.filter) from.filter(piece);
            from.bytes += piece.size();
            co_await to.write(piece);
            piece.clear();
            more = co_await from.stream.read(piece);
        }
        to.finish_writing();
    } catch (const Fault& fault) {
        if (!state.fault) state.fault = fault;
        for (Stream* stream : {&from.stream, &to}) {
            stream->reset_on_close();
            stream->give_up(fault);
        }
    }
    --state.directions_open;
    state.finished.notify();
}

}  // namespace

Task<std::optional<Fault>> splice(Loop& loop, SpliceEnd& one, SpliceEnd& other) {
    SpliceState state{Signal(loop)};
    for (SpliceEnd* end : {&one, &other}) end->stream.limit_waits(endless);
    loop.spawn(copy_bytes(state, one, other.stream));
    loop.spawn(copy_bytes(state, other, one.stream));
    while (state.directions_open > 0) co_await state.finished.wait();
    co_return state.fault;
}

}  // namespace cordon::proxy
