#include "proxy/http/connection.hpp"

namespace cordon::proxy {

Task<bool> Connection::read_head(Expecting expecting, Head& head) {
    reader_ = MessageReader::make(expecting);
    while (!reader_->take_head(input_, head)) {
        const bool more = co_await read(input_);
        if (more) continue;
        if (input_.empty()) co_return false;
        throw Fault(Fault::Kind::malformed, "malformed HTTP: the connection closed in the middle of the head");
    }
    co_return true;
}

Task<> Connection::read_body(std::string& body) {
    const std::size_t before = body.size();
    for (take_body(body); body.size() == before && !reader_->done(); take_body(body)) {
        const bool more = co_await read(input_);
        if (!more) reader_->take_end();
    }
}

}  // namespace cordon::proxy
