#include "audit/chain.hpp"

#include <fmt/core.h>

#include "base/sha256.hpp"

namespace cordon::audit {

std::string Chain::break_at(const Line& line) const {
    const Json& entry = line.entry;
    if (line.bytes.ends_with('\r'))
        return fmt::format("line {} ends in CRLF: a copy changed the line ends", line.number);
    if (!entry.is_object()) return fmt::format("line {} is not a record", line.number);
    if (ended_) return fmt::format("line {} comes after the end record", line.number);
    if (entry["seq"].count() != records_) {
        return fmt::format("line {} has seq {} where {} belongs: records were removed, added or reordered", line.number,
                           entry["seq"].count(), records_);
    }
    if (entry["prev"].view() != digest_) {
        return fmt::format("line {} does not hold the hash of the line before it: one of them was edited", line.number);
    }
    if (records_ == 0 && event_of(entry) != "start") return "line 1 is not a start record";
    return "";
}

void Chain::add(const Line& line) {
    cut_short_ = !line.whole;
    if (cut_short_) return;
    if (first_break_.empty()) first_break_ = break_at(line);
    digest_ = sha256(line.bytes);
    ended_ = event_of(line.entry) == "end";
    ++records_;
}

std::string Chain::fault(std::optional<std::string_view> digest) const {
    if (!first_break_.empty()) return first_break_;
    if (cut_short_) return fmt::format("line {} is cut off", records_ + 1);
    if (!ended_) return fmt::format("there is no end record after line {}: the log is incomplete", records_);
    if (digest && *digest != digest_) {
        return "the digest differs: the last record was edited, the log was rewritten, or this is another run";
    }
    return "";
}

}  // namespace cordon::audit
