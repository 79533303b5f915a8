#include "bot/state/staleness.hpp"

#include <fmt/core.h>
#include <array>
#include "base/text.hpp"
#include "bot/lists.hpp"
#include "bot/state/labels.hpp"

namespace cordon::bot {
namespace {

// The names under which coding agents sign commits and open pull requests.
constexpr auto agent_names = std::to_array<std::string_view>(
    {"noreply@anthropic.com", "claude[bot]", "claude code", "copilot", "codex", "cursoragent", "cursor[bot]",
     "devin-ai", "google-labs-jules", "gemini", "aider", "openhands", "opencode"});

bool names_an_agent(std::string_view text) {
    return any(agent_names, [&](std::string_view name) { return contains(text, name); });
}

bool is_signed_by_an_agent(std::string_view text) {
    const std::string words = lower(text);
    return any(split(words, '\n'), [](std::string_view line) {
        const bool signs = line.starts_with("co-authored-by:") || line.starts_with("assisted-by:") ||
                           contains(line.substr(0, 24), "generated with");
        return signs && names_an_agent(line);
    });
}

bool is_ai_assisted(const Item& item) {
    return (!item.author.is_person() && names_an_agent(lower(item.author.login))) || is_signed_by_an_agent(item.body) ||
           any(item.pull->commits, [](const PullCommit& commit) { return is_signed_by_an_agent(commit.message); });
}

bool has_provenance_label(const Item& item) {
    return item.has_label(label::ai_made) || item.has_label(label::ai_assisted);
}

// Whether a person has done anything since `time`. A push counts whoever made it, unless that was the bot.
bool is_active_since(const Item& item, Time time) {
    return std::max(item.created, item.edited) > time ||
           any(item.texts(), [&](const Comment* text) { return text->author.is_person() && text->created > time; }) ||
           any(item.history, [&](const HistoryEvent& past) { return past.actor.is_person() && past.time > time; }) ||
           any(*item.pull->pushes, [&](const Push& push) { return !push.actor.is_or_was_us() && push.time > time; });
}

}  // namespace

int days_until_stale(const Item& item, const Staleness& periods) {
    return item.author.is_or_was_us() || has_provenance_label(item) ? periods.ai_days : periods.days;
}

std::optional<Step> stale_step(const Item& item, const Config& config) {
    if (!config.stale) return std::nullopt;
    if (!has_provenance_label(item) && item.latest("unlabeled", label::ai_assisted) == nullptr && is_ai_assisted(item))
        return Step{Step::Kind::label_provenance, "a coding agent signed it"};

    // A label that someone else applied is theirs, and closes nothing.
    const Comment* warning = item.latest(Mark::stale);
    const HistoryEvent* applied = item.latest("labeled", label::stale);
    const bool is_ours = applied != nullptr && applied->actor.is_or_was_us() && warning != nullptr;
    if (item.has_label(label::stale)) {
        if (!is_ours) return std::nullopt;
        if (item.has_label(label::never_stale) || is_active_since(item, warning->created))
            return Step{Step::Kind::unmark_stale, "someone has acted on it"};
        if (item.read_at < warning->created + config.stale->close_days * one_day) return std::nullopt;
        return Step{Step::Kind::close_stale,
                    fmt::format("it has been stale for {}", counted(config.stale->close_days, "day"))};
    }
    const int days = days_until_stale(item, *config.stale);
    if (item.has_label(label::never_stale) || is_active_since(item, item.read_at - days * one_day)) return std::nullopt;
    return Step{Step::Kind::mark_stale, fmt::format("nobody has acted on it for {}", counted(days, "day"))};
}

}  // namespace cordon::bot
