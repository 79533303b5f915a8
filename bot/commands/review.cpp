#include <fmt/core.h>

#include <set>

#include "base/text.hpp"
#include "bot/commands/decide.hpp"
#include "bot/lists.hpp"
#include "bot/state/findings.hpp"
#include "bot/state/labels.hpp"
#include "bot/state/next_step.hpp"

namespace cordon::bot {
namespace {

struct ThreadOutcome {
    Effects effects;
    std::vector<const Thread*> still_open;  // the bot's own findings
    std::size_t resolved = 0;
};

// Other people's threads are judged only in the loop, and only once `fix` has made a claim there.
ThreadOutcome judge_threads(const Job& job, const Json& result) {
    const auto verdicts = result["threads"].items();
    ThreadOutcome outcome;
    for (const Thread* thread : blocking_threads(*job.item)) {
        const bool ours = is_finding(*thread);
        if (!ours && !(awaits_review(*thread) && in_loop(*job.item, job.config, job.repository))) continue;
        const Json* given = last(verdicts, [&](const Json& verdict) { return verdict["id"].number() == thread->id(); });
        const bool settled = given != nullptr && (*given)["verdict"].text() == "resolved";
        const std::string reason =
            given != nullptr ? job.cleaner().block((*given)["reason"].text()) : "The review did not confirm this.";
        if (settled && (ours || standing_of(*thread) == Standing::claimed_fixed)) {
            append(outcome.effects, close_thread(job, *thread, Mark::closed, "**Resolved.**\n\n" + reason));
            ++outcome.resolved;
            continue;
        }
        if (ours) outcome.still_open.push_back(thread);
        if (!awaits_review(*thread)) continue;
        const std::string opening = settled ? "**The objection holds**, but a person decides." : "**Maintained.**";
        outcome.effects.push_back(
            {PostComment{job.marker(settled ? Mark::disputed : Mark::maintained, std::to_string(thread->id())),
                         Page().add(opening).add(reason).text(), thread->id()}});
    }
    return outcome;
}

struct SortedFindings {
    std::vector<LineComment> anchored;
    std::vector<std::string> loose;
    std::vector<std::string> advisory;
};

SortedFindings sort_findings(const Job& job, const Json& result, const Facts& facts, const ThreadOutcome& threads) {
    std::set<std::string> dismissed_or_open;
    for (const Thread& thread : job.item->pull->threads) {
        if (is_dismissed(thread) || has(threads.still_open, &thread)) {
            dismissed_or_open.insert(thread.comments.front().marker.subject);
        }
    }
    const MarkdownCleaner words = job.cleaner();
    SortedFindings sorted;
    for (const Json& finding : result["findings"].items()) {
        const std::string path = finding["path"].text();
        const Id line = finding["line"].number();
        const std::string print = fingerprint(path, finding["title"].text());
        if (dismissed_or_open.contains(print)) continue;
        const std::string title = words.line(finding["title"].text());
        const std::string detail = words.block(finding["detail"].text());
        const std::string where = place(job, job.item->head(), path, line);
        if (finding["severity"].text() != "blocking") {
            sorted.advisory.push_back(Page().add(fmt::format("#### Note: {}", title)).add(where).add(detail).text());
        } else if (can_anchor(facts.diff, path, line)) {
            const std::string text = Page().add("**Blocking:** " + title).add(detail).text();
            sorted.anchored.push_back({job.marker(Mark::finding, print, line), text, path, line});
        } else {
            sorted.loose.push_back(Page().add(fmt::format("#### Blocking: {}", title)).add(where).add(detail).text());
        }
    }
    return sorted;
}

std::string review_summary(const Job& job, const Json& result, const SortedFindings& found,
                           const ThreadOutcome& threads, std::size_t blocking) {
    Page page;
    page.add("## Review: " + (blocking == 0 ? "no blocking findings" : counted(blocking, "blocking finding")));
    page.add(job.cleaner().block(result["summary"].text()));
    for (const std::string& finding : found.loose) page.add(finding);
    std::vector<std::string> earlier;
    for (const Thread* thread : threads.still_open) earlier.push_back(thread_link(job, *thread));
    page.list("Still open", earlier);
    Page notes;
    for (const std::string& note : found.advisory) notes.add(note);
    page.section("Advisory", notes.text());
    const std::string resolved = threads.resolved == 0 ? "" : " Resolved " + counted(threads.resolved, "thread") + ".";
    return page
        .add(fmt::format("<sub>Reviewed {} by reading; nothing was built or run.{}</sub>", job.item->head(), resolved))
        .text();
}

}  // namespace

Effects decide_review(const Job& job, const Json& result, const Facts& facts) {
    const ThreadOutcome threads = judge_threads(job, result);
    const SortedFindings found = sort_findings(job, result, facts, threads);
    const std::size_t blocking = found.anchored.size() + found.loose.size() + threads.still_open.size();

    // A `review` with text after it rewrites the last review's summary. A bare `review` posts a new one.
    const Review* previous = last_review(*job.item);
    const Id replaces = previous != nullptr && !job.request.text.empty() ? previous->id : 0;

    Effects effects = threads.effects;
    effects.push_back({PostReview{job.marker(Mark::review, "", static_cast<Id>(found.loose.size())),
                                  review_summary(job, result, found, threads, blocking), found.anchored, replaces}});
    effects.push_back({SetLabel{std::string(label::merge_ready), blocking == 0}});
    if (job.request.origin == Origin::step) effects.push_back({remove_label(label::needs_human)});
    return effects;
}

Effects decide_recheck(const Job& job, const Json& result, const Facts&) {
    const Thread& thread = *job.thread();
    const std::string reason = job.cleaner().block(result["reason"].text());
    if (result["verdict"].text() != "resolved") return {{job.answer("**Maintained.**\n\n" + reason, Mark::maintained)}};
    Effects effects = close_thread(job, thread, Mark::closed, "**Resolved.**\n\n" + reason);
    append(effects, ready_without(job, thread));
    return effects;
}

}  // namespace cordon::bot
