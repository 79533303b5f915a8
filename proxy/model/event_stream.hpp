#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace cordon::proxy {

// Passes on server-sent events, each as soon as it is whole and has been checked. It writes every line's end as LF and
// drops lines that are no part of the format, so no client can find an event that the check did not see.
class EventStream {
public:
    // `check` takes an event's data, and returns true if it changed it.
    explicit EventStream(std::function<bool(std::string&)> check) : check_(std::move(check)) {}

    // Replaces the piece with the events that it completes. Throws a Fault if an event is too large.
    void pass(std::string& piece);
    // Whether an event has begun and not ended.
    [[nodiscard]] bool in_event() const { return !line_.empty() || has_data_; }

private:
    void take_line(std::string& out);
    void end_event(std::string& out);

    std::function<bool(std::string&)> check_;
    std::string line_;
    std::string lines_;        // of this event
    std::string other_lines_;  // those that are not data
    std::string data_;
    bool has_data_ = false;
    bool after_cr_ = false;
};

// An error as Anthropic's API writes it.
std::string model_error(unsigned status, const std::string& message);

}  // namespace cordon::proxy
