#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cordon::bot {

// What one of the bot's texts is.
enum class Mark {
    none,
    note,
    failure,     // subject: the command
    triage,      // count: the issue that this one duplicates
    review,      // count: blocking findings that are in the body, for want of a line
    finding,     // subject: its fingerprint
    closed,      // in a thread: it is dealt with
    dismissed,   // in a thread: a collaborator overruled it
    fixed,       // in a thread: `fix` claims that a commit deals with it
    refuted,     // in a thread: `fix` claims that it is wrong
    maintained,  // in a thread: a review rejected the claim
    disputed,    // in a thread: only a person can settle it
    overridden,  // subject: the key of the review that `approved` overrode
    round,       // one fix round of the loop
    handover,    // count: the rounds so far
};

// The hidden first line of each text that the bot writes. It is believed only there, and only from the bot's account.
struct Marker {
    Mark kind = Mark::none;
    std::string key;  // of the request that was answered
    std::string head;
    std::string subject;
    std::int64_t count = 0;

    bool operator==(const Marker&) const = default;
};

inline constexpr std::string_view marker_opening = "<!-- cordon-bot ";

// The whole body to send, cut to the length that GitHub takes.
std::string with_marker(const Marker& marker, std::string_view text);
Marker read_marker(std::string_view body);
std::string_view without_marker(std::string_view body);

}  // namespace cordon::bot
