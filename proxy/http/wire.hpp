#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "proxy/http/head.hpp"

// HTTP/1.1's syntax. This is the only place that uses Beast.
namespace cordon::proxy {

inline constexpr std::size_t largest_head = 60 << 10;

enum class Expecting { request, reply, reply_without_body };

// Reads one message. Whatever is malformed, or could be framed in two ways, throws a Fault.
class MessageReader {
public:
    static std::unique_ptr<MessageReader> make(Expecting expecting);
    virtual ~MessageReader() = default;

    // Both remove what they parse from the front of `input`. take_head() returns false until the head is complete.
    virtual bool take_head(std::string& input, Head& head) = 0;
    virtual void take_body(std::string& input, std::string& body) = 0;
    // Call this when the connection has ended. It throws if that leaves the message incomplete.
    virtual void take_end() = 0;

    [[nodiscard]] virtual bool done() const = 0;
    [[nodiscard]] virtual bool keeps_alive() const = 0;
    [[nodiscard]] virtual std::optional<std::uint64_t> length() const = 0;
};

// Writes a status line if `head` has a status, and a request line otherwise.
void append_head(std::string& out, const Head& head);
void append_chunk(std::string& out, std::string_view piece, bool last);

}  // namespace cordon::proxy
