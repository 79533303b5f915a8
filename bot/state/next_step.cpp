#include "bot/state/next_step.hpp"

#include <fmt/core.h>

#include <set>

#include "base/text.hpp"
#include "bot/lists.hpp"
#include "bot/state/findings.hpp"
#include "bot/state/labels.hpp"
#include "bot/state/readiness.hpp"
#include "bot/state/staleness.hpp"

namespace cordon::bot {
namespace {

using StepKind = Step::Kind;

// Failed rounds count too, since they cost as much as any other.
int rounds_since(const Item& item, Time start) {
    std::set<std::string> keys;
    for (const Comment& comment : item.comments) {
        const Marker& marker = comment.marker;
        const bool failed =
            marker.kind == Mark::failure && marker.subject == "fix" && marker.key.starts_with(step_key_prefix);
        if (comment.created >= start && (failed || marker.kind == Mark::round)) keys.insert(marker.key);
    }
    return static_cast<int>(keys.size());
}

bool says_do_not_land(std::string_view text) {
    std::string words = lower(text);
    std::replace(words.begin(), words.end(), '-', ' ');
    return contains(words, label::do_not_land);
}

// A person's own merge-ready stands until someone pushes. The bot's pushes take it off themselves where they must.
std::optional<std::string> why_merge_ready_must_go(const Item& item, const Config& config) {
    auto reason = item.has_label(label::merge_ready) ? why_unfit(item, config) : std::nullopt;
    const HistoryEvent* applied = item.latest("labeled", label::merge_ready);
    if (!reason || applied == nullptr || applied->actor.is_or_was_us()) return reason;
    const auto is_later = [&](const Push& push) { return push.time > applied->time && !push.actor.is_us(); };
    return retargeted_at(item) > applied->time || any(*item.pull->pushes, is_later) ? reason : std::nullopt;
}

std::optional<std::string> merge_blocker(const Item& item, const Config& config) {
    const Pull& pull = *item.pull;
    const auto verdicts = standing_verdicts(pull);
    if (!config.auto_merge) return "auto-merge is not configured";
    if (pull.draft) return "it is a draft";
    if (!pull.onto_default_branch) return "it is not aimed at the default branch";
    if (item.has_label(label::security)) return "it needs a security review";
    if (any(item.labels, says_do_not_land) || says_do_not_land(item.title)) return "it is marked do not land";
    if (!item.has_label(label::merge_ready)) return "it is not merge-ready";
    if (any(verdicts, [](const Review* review) { return review->state == "CHANGES_REQUESTED"; })) {
        return "changes were requested";
    }
    const bool approved = any(verdicts, [&](const Review* review) {
        return review->state == "APPROVED" && review->author.is_collaborator() && review->commit == pull.head &&
               review->created > retargeted_at(item);
    });
    if (!approved) return "no collaborator has approved the latest commit";
    return std::nullopt;
}

std::optional<Step> withdrawal(const Item& item, const Config& config) {
    if (const auto since = item.pull->auto_merge; since && config.auto_merge && !item.has_label(label::merge_ready)) {
        const HistoryEvent* lost = item.latest("unlabeled", label::merge_ready);
        if (lost != nullptr && lost->time > *since) return Step{StepKind::stop_auto_merge, "it lost merge-ready"};
    }
    if (const auto reason = why_merge_ready_must_go(item, config)) return Step{StepKind::drop_merge_ready, *reason};
    return std::nullopt;
}

bool wants_rebase(const Item& item, const Config& config) {
    const Pull& pull = *item.pull;
    const CommandSettings& rebase = config.of("rebase");
    if (!rebase.enabled || !rebase.automatic || !pull.can_push) return false;
    if (item.failed("rebase") || item.has_label(label::paused)) return false;
    return (item.author.is_us() || pull.auto_merge || !merge_blocker(item, config)) && pull.merging->conflicts;
}

// Finds a reason for a fix round outside the threads. Failed checks and loose findings get one round for each head.
std::optional<std::string> threadless_complaint(const Item& item) {
    const Comment* round = item.latest(Mark::round);
    const bool tried = round != nullptr && round->marker.head == item.head();
    const bool changes_requested = any(standing_verdicts(*item.pull), [&](const Review* review) {
        return review->state == "CHANGES_REQUESTED" && review->author.is_trusted() &&
               (round == nullptr || review->created > round->created);
    });
    if (changes_requested) return "changes were requested";
    if (!tried && !item.pull->failed_checks.empty()) return "CI is red";
    if (!tried && loose_findings(item) > 0) return "the review has blocking findings";
    return std::nullopt;
}

// The bot merges one commit by its id, and never turns on GitHub's auto-merge. Auto-merge survives a collaborator's
// push and counts an app's approval, so one lost event would let it merge a commit that no person approved.
Step merge_step(const Item& item, const Config& config) {
    const Pull& pull = *item.pull;
    if (const auto blocker = merge_blocker(item, config)) return {StepKind::wait, "nothing is due, and " + *blocker};
    if (!pull.failed_checks.empty()) return {StepKind::wait, "CI is red"};
    if (const auto reason = unfinished_ci(pull)) return {StepKind::wait, *reason};
    if (pull.merging->conflicts) return {StepKind::wait, "it conflicts with its base"};
    if (pull.merging->allowed) return {StepKind::merge, "it is approved, merge-ready and green"};
    return {StepKind::wait, "it merges once the branch's rules allow"};
}

Step duplicate_step(const Item& item, const Config& config) {
    const Comment* flag = item.latest(Mark::triage);
    if (flag == nullptr || flag->marker.count == 0 || !item.has_label(label::duplicate)) {
        return {StepKind::wait, "nothing is due"};
    }
    const auto replies = [&](const Comment& comment) { return comment.id > flag->id && comment.author.is_person(); };
    if (config.close_duplicates == Switch::off) return {StepKind::wait, "closing duplicates is not configured"};
    if (any(item.comments, replies) || flag->disliked || item.disliked ||
        any(item.history, [](const HistoryEvent& past) { return past.kind == "reopened"; })) {
        return {StepKind::wait, "someone objected to closing it as a duplicate"};
    }
    if (item.read_at < flag->created + 14 * one_day) return {StepKind::wait, "it was flagged less than 14 days ago"};
    const std::string what = fmt::format("close it as a duplicate of #{}", flag->marker.count);
    if (config.close_duplicates == Switch::dry_run) return {StepKind::wait, "dry run: would " + what};
    return {StepKind::close_duplicate, "nobody objected in 14 days, so " + what};
}

}  // namespace

std::optional<Step> loop_step(const Item& item, const Config& config) {
    // The triage role can change labels, but may not start a fix.
    const HistoryEvent* started = last(item.history, [](const HistoryEvent& past) {
        return (past.kind == "labeled" && past.detail == label::loop) ||
               (past.kind == "unlabeled" && past.detail == label::paused);
    });
    if (started != nullptr && started->actor.is_person() && !started->actor.is_collaborator())
        return Step{StepKind::pause, "only a collaborator can start or resume it"};

    const auto threads = blocking_threads(item);
    if (any(threads, [](const Thread* thread) { return awaits_review(*thread); })) {
        return Step{StepKind::review, "the loop has claims to check"};
    }
    if (judgement_of_head(item) == nullptr) return Step{StepKind::review, "the loop has a commit to review"};

    const bool unanswered =
        any(threads, [](const Thread* thread) { return standing_of(*thread) == Standing::needs_fix; });
    if (const auto complaint = unanswered ? "blocking threads are open" : threadless_complaint(item)) {
        if (rounds_used(item) < config.max_rounds) return Step{StepKind::fix, *complaint};
        return Step{StepKind::pause, fmt::format("{} after {} fix rounds", *complaint, config.max_rounds)};
    }

    const Comment* told = item.latest(Mark::handover);
    const bool ended = told != nullptr && told->marker.head == item.head() && told->marker.count == rounds_ever(item);
    if (ended) {
        const CommandSettings& pictures = config.of("screenshots");
        if (!pictures.enabled || !pictures.automatic || item.head_has(Mark::screenshots) || item.failed("screenshots"))
            return std::nullopt;
        return Step{StepKind::screenshots, "the loop has handed it to a person"};
    }
    if (!absent_reviewers(item, config).empty()) {
        constexpr Time patience = Time{60} * 60;
        if (!item.head_has(Mark::asked)) return Step{StepKind::ask_reviewers, "the loop wants another opinion"};
        if (item.read_at < item.latest(Mark::asked)->created + patience) return std::nullopt;
    }
    if (item.pull->checks_pending) return std::nullopt;
    return Step{StepKind::hand_over, "the loop has nothing left to do"};
}

bool in_loop(const Item& item, const Config& config, const Repository& repository) {
    return config.loop && repository.has_app() && item.pull && item.author.is_us() && item.has_label(label::loop) &&
           !item.has_label(label::paused);
}

std::vector<std::string> absent_reviewers(const Item& item, const Config& config) {
    std::vector<std::string> absent = config.requested_reviewers;
    for (const Review& review : item.pull->reviews) {
        if (review.commit == item.head()) std::erase(absent, lower(review.author.login));
    }
    return absent;
}

int rounds_ever(const Item& item) {
    return rounds_since(item, 0);
}

int rounds_used(const Item& item) {
    const HistoryEvent* resumed = last(item.history, [](const HistoryEvent& past) {
        return past.kind == "unlabeled" && past.detail == label::paused && past.actor.is_collaborator();
    });
    return rounds_since(item, resumed != nullptr ? resumed->time : 0);
}

Step next_step(const Item& item, const Config& config, const Repository& repository) {
    if (!item.open) return {StepKind::wait, "it is closed"};
    if (item.pull) {
        if (auto step = withdrawal(item, config)) return *step;
    }
    if (item.has_label(label::security)) return {StepKind::wait, "it is labelled needs-security-review"};
    if (!item.pull) return duplicate_step(item, config);
    if (auto step = stale_step(item, config)) return *step;
    if (wants_rebase(item, config)) return {StepKind::rebase, "it conflicts with its base"};
    const bool is_busy =
        any(item.statuses(), [&](const Comment* status) { return status->created > item.read_at - one_day / 8; });
    if (!item.has_label(label::merge_ready) && !is_busy && !why_not_ready(item, config))
        return {StepKind::grant_merge_ready, "nothing stands in its way any more"};
    if (in_loop(item, config, repository)) {
        if (auto step = loop_step(item, config)) return *step;
    }
    Step step = merge_step(item, config);
    if (step.kind == StepKind::wait && config.loop && !repository.has_app() && item.has_label(label::loop)) {
        step.reason = "the loop needs a GitHub App's token, because CI does not run on what GITHUB_TOKEN pushes";
    }
    return step;
}

}  // namespace cordon::bot
