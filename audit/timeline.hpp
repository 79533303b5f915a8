#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "audit/reader.hpp"

namespace cordon::audit {

// Returns nothing unless both are timestamps in the log's format.
std::optional<std::int64_t> milliseconds_between(std::string_view from, std::string_view to);

struct Moment {
    std::string time;
    std::string event;
    std::string what;
    std::string detail;
    double milliseconds = 0;  // how long it took
    bool refused = false;
};

// Keeps a run's first events of each kind. Refusals have their own limit, so that a busy run cannot crowd them out.
class Timeline {
public:
    void add(const Line& line);

    // The keys are the records' sequence numbers.
    [[nodiscard]] const std::map<std::uint64_t, Moment>& moments() const { return moments_; }
    [[nodiscard]] std::uint64_t left_out() const { return left_out_; }

private:
    void add_response(const Json& entry);

    std::map<std::uint64_t, Moment> moments_;
    std::map<std::pair<std::string_view, bool>, std::size_t> kept_;
    std::uint64_t left_out_ = 0;
};

}  // namespace cordon::audit
