#include "audit/timeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>

#include "audit/report.hpp"
#include "audit/wording.hpp"
#include "base/text.hpp"

namespace cordon::audit {
namespace {

constexpr std::size_t longest_moment_text = 400;
constexpr std::array<std::string_view, 7> timeline_events{"phase", "request", "dns",   "connect",
                                                          "tool",  "exec",    "change"};

std::optional<std::int64_t> milliseconds_at(std::string_view time) {
    using namespace std::chrono;
    if (time.size() != std::string_view("2026-01-02T03:04:05.678Z").size()) return std::nullopt;
    const auto part = [&](std::size_t start, std::size_t length) {
        unsigned value = 0;
        std::from_chars(time.data() + start, time.data() + start + length, value);
        return value;
    };
    const year_month_day date(year(static_cast<int>(part(0, 4))), month(part(5, 2)), day(part(8, 2)));
    if (!date.ok()) return std::nullopt;
    const auto since_midnight =
        hours(part(11, 2)) + minutes(part(14, 2)) + seconds(part(17, 2)) + milliseconds(part(20, 3));
    return (sys_days(date).time_since_epoch() + since_midnight).count();
}

std::string what_happened(const Json& entry) {
    if (event_of(entry) == "change") return fmt::format("{} {}", entry["kind"].view(), entry["path"].view());
    if (event_of(entry) == "request" || event_of(entry) == "connect") return subject_of(entry);
    std::string text(entry["name"].view());
    if (entry.has("input")) text.append(" ").append(entry["input"].view());
    if (entry.has("command")) text.append(": ").append(entry["command"].view());
    const auto arguments = entry["arguments"].texts();
    for (std::size_t i = 1; i < arguments.size(); ++i) text += " " + shell_word(arguments[i]);
    return text;
}

}  // namespace

std::optional<std::int64_t> milliseconds_between(std::string_view from, std::string_view to) {
    const auto first = milliseconds_at(from);
    const auto last = milliseconds_at(to);
    return first && last ? std::optional(*last - *first) : std::nullopt;
}

void Timeline::add_response(const Json& entry) {
    const auto request = moments_.find(entry["request"].count());
    if (request == moments_.end() || request->second.refused) return;
    Moment& moment = request->second;
    moment.milliseconds = entry["ms"].amount();
    moment.detail = entry.has("error") ? shortened(entry["error"].view(), longest_moment_text)
                                       : fmt::format("{}, {}, {:.0f} ms", entry["status"].count(),
                                                     human_bytes(entry["bytes_received"].count()), moment.milliseconds);
}

void Timeline::add(const Line& line) {
    const Json& entry = line.entry;
    if (event_of(entry) == "response") return add_response(entry);
    if (const auto call = moments_.find(entry["overrules"].count()); entry.has("overrules") && call != moments_.end()) {
        call->second.refused = true;
        call->second.detail = shortened(entry["reason"].view(), longest_moment_text);
        return;
    }
    const auto event = std::ranges::find(timeline_events, event_of(entry));
    if (event == timeline_events.end()) return;
    const bool refused = is_refused(entry) || entry["fate"].view() == "withheld";
    if (++kept_[{*event, refused}] > most_rows) {
        ++left_out_;
        return;
    }
    const auto brief = [](std::string_view text) { return shortened(text, longest_moment_text); };
    moments_[entry["seq"].count()] = {.time = brief(entry["time"].view()),
                                      .event = std::string(*event),
                                      .what = brief(what_happened(entry)),
                                      .detail = brief(entry[refused ? "reason" : "fate"].view()),
                                      .refused = refused};
}

}  // namespace cordon::audit
