#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cordon::bot {

// The kind of a text that the bot posted. The notes say what a Marker's `subject` or `count` holds for that kind.
enum class Mark {
    none,
    note,        // count, in a pull request's description: when it was asked for
    failure,     // subject: the command; count: 1 if running it again cannot help
    triage,      // count: the issue that this one duplicates
    review,      // count: blocking findings that fit no line of the diff; subject: `partial_review`, or empty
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
    remark,      // a finding that does not block; subject: its fingerprint
    status,      // work is under way; subject: the command
    cancelled,   // count: when `cancel` was asked for
    behind,      // `fix` needs a rebase first
    ready,       // `investigate` hands the issue on to `fix`; subject: who asked; count: when
    stale,
    screenshots,
    asked,  // the loop asked other reviewers
};

inline constexpr std::string_view partial_review = "partial";
// The subject of the note on a rebase whose result is not what git alone would give.
inline constexpr std::string_view judged_rebase = "judged-rebase";
// The subject of the note on a scan that a push cancelled.
inline constexpr std::string_view cut_scan = "cut-scan";

// The hidden first line of each text that the bot writes. It is trusted only on that line, from the bot's account.
struct Marker {
    Mark kind = Mark::none;
    std::string key;  // of the request that was answered
    std::string head;
    std::string subject;
    std::int64_t count = 0;

    bool operator==(const Marker&) const = default;
};

inline constexpr std::string_view marker_opening = "<!-- cordon-bot ";

// Returns the marker followed by `text`, cut to the length that GitHub accepts.
std::string with_marker(const Marker& marker, std::string_view text);
Marker read_marker(std::string_view body);
std::string_view without_marker(std::string_view body);

}  // namespace cordon::bot
