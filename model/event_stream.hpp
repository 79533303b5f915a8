#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace cordon::model {

// Passes on server-sent events, each as soon as it is whole and has been checked. It writes every line's end as LF and
// drops lines that are no part of the format, so no client can find an event that the check did not see.
class EventStream {
public:
    // `check` takes an event's data, and returns true if it changed it.
    explicit EventStream(std::function<bool(std::string&)> check) : check_(std::move(check)) {}

    // Replaces the piece with the events that it completes. Throws a BadReply if an event is too large.
    void pass(std::string& piece, bool last);

private:
    void take_line(std::string& out);
    void end_event(std::string& out);

    std::function<bool(std::string&)> check_;
    std::string line_;
    std::string lines_;        // of this event
    std::string other_lines_;  // this event's lines other than "data"
    std::string data_;
    bool has_data_ = false;
    bool after_cr_ = false;
};

}  // namespace cordon::model
