#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace cordon::model {

// How a stream is cut into events.
class Framing {
public:
    // Takes an event's data. Returns the events to send in its place, which may be none, or nothing to leave it as it
    // is.
    using Check = std::function<std::optional<std::vector<std::string>>(const std::string& data)>;

    virtual ~Framing() = default;
    // Replaces the piece with the events that it completes. Throws a BadReply if one is broken or too large.
    virtual void pass(std::string& piece, bool last, const Check& check) = 0;
    // The bytes that end a stream with an error, which is in the protocol's JSON.
    [[nodiscard]] virtual std::string error_event(const std::string& error) const = 0;
};

inline constexpr std::size_t largest_event = 16 << 20;

}  // namespace cordon::model
