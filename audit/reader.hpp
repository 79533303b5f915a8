#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "audit/records.hpp"
#include "base/json.hpp"

// Reads audit logs. A log may come from another machine, so nothing in it is trusted.
namespace cordon::audit {

inline std::string_view event_of(const Json& entry) {
    return entry["event"].view();
}

inline bool is_refused(const Json& entry) {
    return entry["verdict"].view() == "deny";
}

// What would have allowed a refused attempt.
policy::Remedies remedies_of(const Json& entry);
// Recovers the remedies from the "cure" text of a record that has no "remedies". Only options are recognised.
policy::Remedies remedies_in_old_cure(std::string_view cure);

struct Line {
    std::uint64_t number = 0;  // from 1
    std::string_view bytes;    // without the newline
    bool whole = true;         // false for a last line that has no newline
    Json entry;                // null if the line is not JSON
};

// Visits each line in order, holding only one in memory. Leaves the descriptor's offset alone.
// Throws if a line is longer than any that cordon writes, or if the log is of a later format.
void read_log(int log, const std::function<void(const Line&)>& visit);

}  // namespace cordon::audit
