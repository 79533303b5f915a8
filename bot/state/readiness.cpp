#include "bot/state/readiness.hpp"

#include <fmt/core.h>
#include "base/text.hpp"
#include "bot/lists.hpp"
#include "bot/state/findings.hpp"
#include "bot/state/labels.hpp"

namespace cordon::bot {
namespace {

bool may_be_ready(const User& author, const Config& config) {
    return author.is_us() || has(config.ready_authors, lower(author.login)) || config.ready_role == Role::none ||
           (config.ready_role && *author.role >= *config.ready_role);
}

// Whether the last word on this head is one that its outside author asked for, after it had been reviewed.
bool was_argued(const Item& item) {
    std::string first_review;
    bool argued = false;
    for (const Comment* record : item.records()) {
        const Marker& marker = record->marker;
        const bool judges = marker.kind == Mark::review || marker.kind == Mark::overridden;
        if (marker.head != item.head() || !(judges || marker.kind == Mark::closed)) continue;
        if (marker.key.starts_with(author_key_prefix)) {
            argued |= !first_review.empty() && marker.key != first_review;
        } else if (judges) {
            argued = false;
        }
        if (judges && first_review.empty()) first_review = marker.key;
    }
    return argued;
}

bool skips_ci(std::string_view message) {
    const std::array<std::string_view, 7> orders{"[skip ci]",        "[ci skip]",      "[no ci]",
                                                 "[skip actions]",   "[actions skip]", "skip-checks:true",
                                                 "skip-checks: true"};
    return any(orders, [text = lower(message)](std::string_view order) { return contains(text, order); });
}

bool was_taken_off_by_hand(const Item& item) {
    const HistoryEvent* removal = item.latest("unlabeled", label::merge_ready);
    return removal != nullptr && removal->actor.is_person() && !any(item.records(), [&](const Comment* record) {
               const std::array settling{Mark::review, Mark::overridden, Mark::closed, Mark::dismissed};
               return has(settling, record->marker.kind) && record->updated > removal->time;
           });
}

}  // namespace

std::optional<std::string> why_unfit(const Item& item, const Config& config) {
    const Comment* judgement = judgement_of_head(item);
    if (judgement == nullptr) return "the latest commit has not been reviewed";
    if (judgement->marker.subject == partial_review) return "the review could not cover the whole change";
    if (!open_findings(item).empty() || loose_findings(item) > 0) return "a finding is open";
    if (!item.pull->failed_checks.empty()) return "CI is red";
    for (const Review* review : standing_verdicts(*item.pull)) {
        if (review->state == "CHANGES_REQUESTED" && review->author.is_trusted())
            return fmt::format("{} has requested changes", review->author.login);
    }
    if (!may_be_ready(item.author, config)) return "the bot's settings do not give it to this author";
    return std::nullopt;
}

std::optional<std::string> doubt_about_review(const Item& item) {
    const Comment* judgement = judgement_of_head(item);
    if (judgement == nullptr) return std::nullopt;
    if (!judgement->author.is_us()) return "the bot reviewed it under another account; ask for `review` again";
    if (was_argued(item)) return "its author asked for this look and the code is unchanged, so a collaborator decides";
    const bool broke_off = any(item.records(), [&](const Comment* record) {
        const Marker& marker = record->marker;
        const bool stops =
            marker.kind == Mark::cancelled || (marker.kind == Mark::failure && marker.subject == "review");
        return stops && record->updated > judgement->updated && !marker.key.starts_with(author_key_prefix);
    });
    if (broke_off) return "a later run did not finish; ask for `review` again";
    if (was_taken_off_by_hand(item)) return "a person took it off";
    return std::nullopt;
}

std::optional<std::string> unfinished_ci(const Pull& pull) {
    if (pull.checks_pending) return "CI has not finished";
    if (!pull.commits.empty() && skips_ci(pull.commits.back().message)) return "its latest commit tells CI not to run";
    if (!pull.has_checks && pull.merging->conflicts) return "it conflicts with its base, so CI has not run";
    if (*pull.ci_has_not_run) return "a workflow awaits approval or has not started";
    return std::nullopt;
}

std::optional<std::string> why_not_ready(const Item& item, const Config& config) {
    if (auto reason = why_unfit(item, config)) return reason;
    if (auto reason = doubt_about_review(item)) return reason;
    if (item.pull->draft) return "it is a draft";
    return unfinished_ci(*item.pull);
}

Item with_record(Item item, const Marker& marker) {
    const Comment record{.author = {"", Role::none, User::Kind::us},
                         .created = item.read_at + 1,
                         .updated = item.read_at + 1,
                         .marker = marker};
    if (marker.kind == Mark::review) {
        item.pull->reviews.push_back({record, "COMMENTED", marker.head});
    } else {
        item.comments.push_back(record);
    }
    return item;
}

Item with_closed(Item item, const Thread& thread) {
    for (Thread& one : item.pull->threads) {
        if (one.node != thread.node) continue;
        one.resolved = true;
        one.resolver.kind = User::Kind::us;
    }
    return item;
}

}  // namespace cordon::bot
