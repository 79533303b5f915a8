// What collaborators tell the bot about its findings. No model runs.
#include <fmt/core.h>

#include "bot/commands/decide.hpp"
#include "bot/lists.hpp"
#include "bot/state/findings.hpp"
#include "bot/state/labels.hpp"

namespace cordon::bot {
namespace {

Effects declare_ready(const Job& job) {
    Effects effects{{add_label(label::merge_ready)}};
    // An author must not be able to order the approval that their own change needs.
    const User& author = job.item->author;
    if (job.config.approve && !author.is_us() && author.login != job.request.asker.login) {
        // GitHub's own auto-merge would count the bot's approval, so it is turned off first.
        effects.push_back({StopAutoMerge{}});
        effects.push_back({Approve{job.marker(Mark::note, "approval"), "No finding is open."}});
    }
    return effects;
}

Learn lesson(const Job& job, const std::string& rule) {
    return {job.base_branch(), job.config.learnings, fmt::format("{} (#{})", rule, job.item->number)};
}

}  // namespace

Effects close_thread(const Job& job, const Thread& thread, Mark kind, const std::string& text) {
    return {{PostComment{job.marker(kind, std::to_string(thread.id()), thread.resolved ? 1 : 0), text, thread.id()}},
            {Resolve{thread.node}}};
}

Effects settle_finding(const Job& job, Mark kind, const std::string& text) {
    const Thread& thread = *job.thread();
    const Item after = with_record(with_closed(*job.item, thread), job.marker(kind));
    const auto obstacle = why_not_ready(after, job.config);
    const bool was_last = !is_remark(thread) && open_findings(after).empty();
    Effects effects =
        close_thread(job, thread, kind, Page().add(text).add(was_last ? not_ready_because(obstacle) : "").text());
    if (!obstacle && !is_remark(thread)) append(effects, declare_ready(job));
    return effects;
}

Effects decide_resolved(const Job& job, const Json&, const Facts&) {
    return settle_finding(job, Mark::closed, fmt::format("Closed by {}.", job.request.asker.login));
}

Effects decide_dismiss(const Job& job, const Json&, const Facts&) {
    const Thread& thread = *job.thread();
    Effects effects = settle_finding(
        job, Mark::dismissed, fmt::format("Dismissed by {}; it will not be raised again.", job.request.asker.login));
    if (job.config.of("learn").enabled) {
        const std::string reason = job.request.text.empty() ? "" : "\nReason: " + job.request.text;
        effects.push_back(
            {lesson(job, fmt::format("Dismissed in {}: {}{}", code_span(thread.path), headline_of(thread), reason))});
    }
    return effects;
}

Effects decide_approved(const Job& job, const Json&, const Facts&) {
    const Item& item = *job.item;
    const std::string& who = job.request.asker.login;
    const Review* review = last_review(item);
    const Marker marker = job.marker(Mark::overridden, review != nullptr ? review->marker.key : "");
    Item after = with_record(item, marker);
    Effects effects;
    for (const Thread* thread : open_findings(item)) {
        append(effects, close_thread(job, *thread, Mark::dismissed, fmt::format("Overridden by {}.", who)));
        after = with_closed(std::move(after), *thread);
    }
    const auto obstacle = why_not_ready(after, job.config);
    const std::string text = fmt::format("{} overrode all open findings at {}.", who, item.head());
    effects.push_back({PostComment{marker, Page().add(text).add(not_ready_because(obstacle)).text()}});
    if (!obstacle) append(effects, declare_ready(job));
    return effects;
}

Effects decide_learn(const Job& job, const Json&, const Facts&) {
    return {{lesson(job, job.request.text)},
            {job.answer(fmt::format("Added to {} on {}. Later reviews read it.", code_span(job.config.learnings),
                                    code_span(job.base_branch())))}};
}

}  // namespace cordon::bot
