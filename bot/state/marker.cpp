#include "bot/state/marker.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace cordon::bot {
namespace {

constexpr std::string_view marker_closing = " -->";
constexpr auto mark_names = std::to_array<std::string_view>(
    {"none",   "note",      "failure",    "triage",   "review",     "finding",     "closed",   "dismissed",
     "fixed",  "refuted",   "maintained", "disputed", "overridden", "round",       "handover", "remark",
     "status", "cancelled", "behind",     "ready",    "stale",      "screenshots", "asked"});
static_assert(mark_names.size() == static_cast<std::size_t>(Mark::asked) + 1);

}  // namespace

std::string with_marker(const Marker& marker, std::string_view text) {
    constexpr std::size_t longest = 64'000;
    const Json fields = Json::object({{"kind", mark_names.at(static_cast<std::size_t>(marker.kind))},
                                      {"key", marker.key},
                                      {"head", marker.head},
                                      {"subject", marker.subject},
                                      {"count", marker.count}});
    std::string body = fmt::format("{}{}{}\n\n{}", marker_opening, fields.dump(), marker_closing, text);
    // Cut at the end of a line, since cutting a code span open would make the mentions and links in it live.
    if (body.size() > longest) body = body.substr(0, body.rfind('\n', longest)) + "\n\n(Cut: too long for GitHub.)";
    return body;
}

Marker read_marker(std::string_view body) {
    std::string_view line = trim(body.substr(0, body.find('\n')));
    if (!body.starts_with(marker_opening) || !line.ends_with(marker_closing)) return {};
    line.remove_suffix(marker_closing.size());
    try {
        const Json fields = Json::parse(line.substr(std::min(line.size(), marker_opening.size())), "a marker");
        const auto* name = std::find(mark_names.begin(), mark_names.end(), fields["kind"].text());
        if (name == mark_names.end()) return {};
        return {static_cast<Mark>(name - mark_names.begin()), fields["key"].text(), fields["head"].text(),
                fields["subject"].text(), fields["count"].number()};
    } catch (const Error&) {
        return {};  // a maintainer edited it
    }
}

std::string_view without_marker(std::string_view body) {
    return body.starts_with(marker_opening) ? trim(body.substr(std::min(body.find('\n'), body.size()))) : body;
}

}  // namespace cordon::bot
