#pragma once

#include <memory>
#include <string>

#include <utility>
#include "proxy/http/wire.hpp"
#include "proxy/net/stream.hpp"

namespace cordon::proxy {

// A stream that carries HTTP messages, one after another.
class Connection : public Stream {
public:
    using Stream::Stream;

    // Returns false if the connection ended before the message began.
    Task<bool> read_head(Expecting expecting, Head& head);
    // Appends the part of the body that has already arrived.
    void take_body(std::string& body) { reader_->take_body(input_, body); }
    // Appends more of the body, unless it ends first.
    Task<> read_body(std::string& body);

    // The message whose head was read last.
    [[nodiscard]] const MessageReader& message() const { return *reader_; }
    [[nodiscard]] bool has_unread_input() const { return !input_.empty(); }
    // What came after the last message, for when the connection stops carrying HTTP.
    std::string take_unread_input() { return std::exchange(input_, {}); }
    // Gives back the memory that a large body needed.
    void shrink() { input_.shrink_to_fit(); }

private:
    std::string input_;
    std::unique_ptr<MessageReader> reader_;
};

}  // namespace cordon::proxy
