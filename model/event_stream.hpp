#pragma once

#include <functional>
#include <string>
#include <string_view>
#include "model/framing.hpp"

namespace cordon::model {

// Passes on server-sent events, each as soon as it is whole and has been checked. It writes every line's end as LF and
// drops lines that are no part of the format, so no client can find an event that the check did not see.
class EventStream final : public Framing {
public:
    void pass(std::string& piece, bool last, const Check& check) override;
    [[nodiscard]] std::string error_event(const std::string& error) const override;

private:
    void take_line(std::string& out);
    void end_event(std::string& out, const Check& check);

    std::string line_;
    std::string lines_;  // of this event
    std::string data_;
    bool has_data_ = false;
    bool has_names_ = false;  // each event is named for its data's "type"
    bool after_cr_ = false;
};

}  // namespace cordon::model
