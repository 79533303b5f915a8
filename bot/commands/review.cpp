#include <fmt/core.h>

#include <set>

#include "base/text.hpp"
#include "bot/commands/account.hpp"
#include "bot/commands/decide.hpp"
#include "bot/lists.hpp"
#include "bot/state/findings.hpp"
#include "bot/state/labels.hpp"
#include "bot/state/next_step.hpp"

namespace cordon::bot {
namespace {

struct ThreadOutcome {
    Effects effects;
    std::vector<const Thread*> still_open;  // the bot's own findings that block
    std::vector<const Thread*> resolved;
};

// Other people's threads are judged only in the loop, and only once `fix` has made a claim there.
ThreadOutcome judge_threads(const Job& job, const Json& result) {
    const auto verdicts = result["threads"].items();
    ThreadOutcome outcome;
    auto open = blocking_threads(*job.item);
    for (const Thread& thread : job.item->pull->threads) {
        if (is_remark(thread) && !thread.resolved) open.push_back(&thread);
    }
    for (const Thread* thread : open) {
        const bool ours = is_finding(*thread);
        if (!ours && !(awaits_review(*thread) && in_loop(*job.item, job.config, job.repository))) continue;
        const Json* given = last(verdicts, [&](const Json& verdict) { return verdict["id"].number() == thread->id(); });
        const bool settled = given != nullptr && (*given)["verdict"].text() == "resolved";
        const std::string reason =
            given != nullptr ? job.cleaner().block((*given)["reason"].text()) : "The review did not confirm this.";
        if (settled && (ours || standing_of(*thread) == Standing::claimed_fixed)) {
            append(outcome.effects, close_thread(job, *thread, Mark::closed, "**Resolved.**\n\n" + reason));
            outcome.resolved.push_back(thread);
            continue;
        }
        if (ours && !is_remark(*thread)) outcome.still_open.push_back(thread);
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
    std::vector<std::string> loose;  // blocking, but on no line of the diff
    std::vector<std::string> notes;
    std::size_t blocking = 0;
    std::vector<std::string> unreal_paths;
};

class FindingSorter {
public:
    FindingSorter(const Job& job, const Facts& facts, const ThreadOutcome& threads) : job_(job), facts_(facts) {
        for (const Thread& thread : job.item->pull->threads) {
            const std::string& print = thread.comments.front().marker.subject;
            const bool is_overruled = thread.resolved && thread.resolver.is_collaborator() &&
                                      thread.comments.front().marker.head == job.item->head();
            if (is_overruled || is_dismissed(thread) || has(threads.still_open, &thread)) known_.insert(print);
            if (is_remark(thread)) known_remarks_.insert(print);
        }
    }

    void add(const Json& finding) {
        const std::string path = finding["path"].text();
        const std::string severity = finding["severity"].text();
        const bool blocks = severity == "critical" || severity == "major";
        const std::string print = fingerprint(path, finding["title"].text());
        if (known_.contains(print) || (!blocks && known_remarks_.contains(print))) return;
        if (!facts_.lengths.contains(path) &&
            !any(facts_.diff, [&](const DiffFile& file) { return file.path == path; }))
            return sorted.unreal_paths.push_back(path);

        sorted.blocking += blocks ? 1 : 0;
        const Id first = finding["line"].number();
        const Id end = std::max(first, finding["end_line"].number());
        const std::string name = static_cast<char>(std::toupper(severity.front())) + severity.substr(1);
        const std::string title = job_.cleaner().line(finding["title"].text());
        const std::string detail = job_.cleaner().block(finding["detail"].text());
        if (severity == "advisory" || !can_anchor(facts_.diff, path, first, first)) {
            const std::string where = place(job_, job_.item->head(), path, exists(path, first) ? first : 0);
            return (blocks ? sorted.loose : sorted.notes)
                .push_back(Page().add(fmt::format("#### {}: {}", name, title)).add(where).add(detail).text());
        }
        // A suggestion replaces exactly the lines of its comment, so it goes only with the whole range.
        const bool is_whole = can_anchor(facts_.diff, path, first, end);
        Page page;
        page.add(fmt::format("**{}:** {}", name, title)).add(detail);
        if (is_whole && finding.has("suggestion")) page.add(suggestion_block(finding["suggestion"].view()));
        sorted.anchored.push_back({job_.marker(blocks ? Mark::finding : Mark::remark, print, first), page.text(), path,
                                   is_whole ? end : first, is_whole && end > first ? first : 0});
    }

    SortedFindings sorted;

private:
    [[nodiscard]] bool exists(const std::string& path, Id line) const {
        const auto length = facts_.lengths.find(path);
        return can_anchor(facts_.diff, path, line, line) || (length != facts_.lengths.end() && line <= length->second);
    }

    const Job& job_;
    const Facts& facts_;
    std::set<std::string> known_;  // fingerprints
    std::set<std::string> known_remarks_;
};

// What the review could not do. Any entry keeps it from counting as a pass.
std::vector<std::string> gaps_in(const Json& result, const Facts& facts) {
    std::vector<std::string> gaps;
    if (const auto unread = result["unread"].texts(); !unread.empty())
        gaps.push_back(fmt::format("{} of {} could not be read: {}", unread.size(), counted(facts.diff.size(), "file"),
                                   join(path_list(unread), ", ")));
    if (const auto count = facts.report["unconfirmed"].count(); count > 0)
        gaps.push_back(counted(count, "possible finding") + " could not be verified, and so went unposted");
    return gaps;
}

std::string review_summary(const Job& job, const Json& result, const Facts& facts, const SortedFindings& found,
                           const ThreadOutcome& threads, const std::optional<std::string>& obstacle) {
    const std::size_t blocking = found.blocking + threads.still_open.size();
    const auto gaps = gaps_in(result, facts);
    Page page;
    page.add(fmt::format("## {}: {}", gaps.empty() ? "Review" : "Incomplete review",
                         blocking > 0   ? counted(blocking, "blocking finding")
                         : gaps.empty() ? "no blocking findings"
                                        : "no verdict"));
    page.add(job.cleaner().block(result["summary"].text())).list("What is missing", gaps);
    if (!gaps.empty() && facts.report.has("failure")) page.add(cause_and_cure(job, facts.report, ""));
    for (const std::string& finding : found.loose) page.add(finding);
    if (!found.loose.empty()) page.add("A finding in this summary has no thread. To overrule it, write `/approved`.");
    std::vector<std::string> earlier;
    for (const Thread* thread : threads.still_open) earlier.push_back(thread_link(job, *thread));
    page.list("Still open", earlier);
    Page notes;
    for (const std::string& note : found.notes) notes.add(note);
    page.section("Not blocking", notes.text()).add(blocking == 0 ? not_ready_because(obstacle) : "");

    std::string method = fmt::format("Reviewed {} by reading; nothing was built or run.", job.item->head());
    if (const auto count = facts.report["disproved"].count(); count > 0)
        method += fmt::format(" A second pass ruled out {}.", counted(count, "finding"));
    if (const auto skimmed = facts.report["skimmed"].texts(); !skimmed.empty())
        method += " Not read line by line, as generated: " + join(path_list(skimmed), ", ") + ".";
    if (!threads.resolved.empty()) method += fmt::format(" Resolved {}.", counted(threads.resolved.size(), "thread"));
    if (!found.unreal_paths.empty())
        method +=
            " Findings in files that do not exist were dropped: " + join(path_list(found.unreal_paths), ", ") + ".";
    return page.add("<sub>" + method + "</sub>").text();
}

// A second look that has nothing to say is noted at the end of the last review, which notifies nobody.
std::optional<Amend> quiet_review(const Job& job, const Facts& facts, const Item& after, const Marker& marker) {
    constexpr std::string_view opening = "<sub>Looked again at ";
    const Review* previous = last_review(*job.item);
    // A review whose summary has findings or gaps would mislead as the last word. One that answers a command in
    // someone's review is the only record of that.
    if (previous == nullptr || !previous->author.is_us() || previous->marker.count > 0 ||
        !previous->marker.subject.empty() || previous->marker.key.starts_with("review-") || !job.request.text.empty() ||
        job.request.by_outside_author() || why_unfit(after, job.config)) {
        return std::nullopt;
    }
    Amend amend = with_new_marker(*previous, marker);
    const std::string note = fmt::format("{}{}, and found nothing.</sub>", opening, job.item->head());
    const std::string first_words(trim(amend.text.substr(0, amend.text.find("\n" + std::string(opening)))));
    amend.text = Page().add(first_words).add(note).add(footer(job, facts.report)).text();
    return amend;
}

}  // namespace

Effects decide_review(const Job& job, const Json& result, const Facts& facts) {
    const ThreadOutcome threads = judge_threads(job, result);
    FindingSorter sorter(job, facts, threads);
    for (const Json& finding : result["findings"].items()) sorter.add(finding);
    const SortedFindings& found = sorter.sorted;
    const Marker marker = job.marker(Mark::review, std::string(gaps_in(result, facts).empty() ? "" : partial_review),
                                     static_cast<Id>(found.loose.size()));

    Item after = with_record(*job.item, marker);
    for (const Thread* thread : threads.resolved) after = with_closed(std::move(after), *thread);
    const bool is_fit = found.blocking == 0 && !why_unfit(after, job.config);
    const auto obstacle = found.blocking > 0 ? "a finding is open" : why_not_ready(after, job.config);
    const bool found_nothing =
        found.anchored.empty() && found.loose.empty() && found.notes.empty() && found.unreal_paths.empty();

    Effects effects = threads.effects;
    if (const auto amend = found_nothing ? quiet_review(job, facts, after, marker) : std::nullopt) {
        effects.push_back({*amend});
    } else {
        effects.push_back(
            {PostReview{marker, review_summary(job, result, facts, found, threads, obstacle), found.anchored}});
    }
    if (job.request.by_outside_author())
        effects.push_back({job.answer(fmt::format("Looked again, as {} asked.", job.request.asker.login))});
    if (!obstacle || !is_fit) effects.push_back({SetLabel{std::string(label::merge_ready), is_fit}});
    if (job.request.origin == Origin::step) effects.push_back({remove_label(label::needs_human)});
    return effects;
}

Effects decide_recheck(const Job& job, const Json& result, const Facts&) {
    const std::string reason = job.cleaner().block(result["reason"].text());
    if (result["verdict"].text() != "resolved") return {{job.answer("**Maintained.**\n\n" + reason, Mark::maintained)}};
    return settle_finding(job, Mark::closed, "**Resolved.**\n\n" + reason);
}

}  // namespace cordon::bot
