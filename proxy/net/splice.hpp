#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include "proxy/net/stream.hpp"

namespace cordon::proxy {

// One of two streams that are joined.
struct SpliceEnd {
    Stream& stream;
    std::function<void(std::string& piece)> filter;  // for what comes from it, if set; it may throw a Fault
    std::string unread;                              // what came from it earlier
    std::uint64_t bytes = 0;                         // how much of that was passed on
};

// Copies both ways until both have ended, with no time limit. A failure ends both, and is returned.
Task<std::optional<Fault>> splice(Loop& loop, SpliceEnd& one, SpliceEnd& other);

}  // namespace cordon::proxy
