#include <fmt/core.h>

#include "base/sha256.hpp"
#include "bot/commands/account.hpp"
#include "bot/commands/decide.hpp"
#include "bot/lists.hpp"
#include "bot/state/findings.hpp"
#include "bot/state/labels.hpp"
#include "bot/state/next_step.hpp"

namespace cordon::bot {
namespace {

// The model's words and cordon's verdict have separate headings, since only the verdict was observed.
Page& add_summary(Page& page, const Job& job, const Json& result, const Facts& facts) {
    page.add(job.cleaner().block(result["summary"].text()));
    page.section(job.on_pull() || job.proposal() != nullptr ? "cordon's check" : "cordon's check of the first commit",
                 facts.changes.empty() ? "" : verdict(facts.report));
    page.section("What the model says it ran", job.cleaner().block(result["testing"].text()));
    if (facts.changes.empty()) page.add(refused_hosts(facts.report));
    return page.list("Withheld: edits to protected paths are never pushed", path_list(facts.withheld));
}

// The bot's own pull request is a draft for as long as its latest commit has not passed the check.
Effects draft_by_verdict(const Facts& facts, Id number) {
    return facts.report.has("check") ? Effects{{SetDraft{!is_verified(facts.report)}, number}} : Effects{};
}

Effects add_to_proposal(const Job& job, const Json& result, const Facts& facts) {
    const Proposal& proposal = *job.proposal();
    Page page;
    Effects effects{{StopAutoMerge{}, proposal.number},
                    {remove_label(label::merge_ready), proposal.number},
                    {Commit{job.repository.name, proposal.branch, false, facts.start,
                            plain_title(result["title"].text()), facts.changes}}};
    append(effects, draft_by_verdict(facts, proposal.number));
    effects.push_back({job.answer(fmt::format("Added a commit to #{}. It has {}passed a check.", proposal.number,
                                              is_verified(facts.report) ? "" : "not "))});
    effects.push_back(
        {PostComment{job.marker(Mark::note), add_summary(page, job, result, facts).text(), 0, true}, proposal.number});
    return effects;
}

// The name is a hash of the request and its edits, so posting again finds the same branch and other edits do not.
std::string new_branch_name(const Job& job, const Facts& facts) {
    std::string identity = job.request.key + facts.start;
    for (const FileChange& file : facts.changes) identity += file.path + file.mode + sha256(file.bytes);
    return fmt::format("cordon/{}-{}", job.item ? fmt::format("issue-{}", job.item->number) : "request",
                       sha256(identity).substr(0, 8));
}

Effects fix_with_new_pull(const Job& job, const Json& result, const Facts& facts) {
    Page page;
    if (facts.changes.empty()) {
        return {{job.answer(add_summary(page.add("## No changes to propose"), job, result, facts).text())}};
    }
    if (job.proposal() != nullptr) return add_to_proposal(job, result, facts);
    std::vector<std::string> labels{std::string(label::ai_made)};
    if (job.item) page.add(fmt::format("Closes #{}.", job.item->number));
    add_summary(page, job, result, facts);
    if (job.config.loop && job.repository.has_app()) {
        labels.emplace_back(label::loop);
        if (!facts.withheld.empty()) labels.emplace_back(label::paused);
    } else if (job.config.loop) {
        page.add("The fix loop is not running: it needs a GitHub App's token, and the bot is using `GITHUB_TOKEN`.");
    }
    page.add(fmt::format("<sub>Written by a model in a sandbox, at the request of {}. Read it before you run it.</sub>",
                         job.request.asker.login));

    const std::string title = plain_title(result["title"].text());
    const std::string branch = new_branch_name(job, facts);
    return {{Commit{job.repository.name, branch, true, facts.start, title, facts.changes}},
            {OpenPull{job.marker(Mark::note, "pull", job.request.time), branch, title, page.text(), labels,
                      !is_verified(facts.report)}}};
}

// These replies resolve no thread. That is left to a review, so that a fix does not judge its own work.
Effects thread_replies(const Job& job, const Json& result, bool committed) {
    const auto replies = result["replies"].items();
    const auto blocking = blocking_threads(*job.item);
    Effects effects;
    for (const Thread& thread : job.item->pull->threads) {
        const Standing standing = standing_of(thread);
        const bool in_round = job.request.origin == Origin::step;
        if (standing == Standing::closed ||
            (in_round && (standing != Standing::needs_fix || !has(blocking, &thread)))) {
            continue;
        }
        const std::string id = std::to_string(thread.id());
        const Json* reply = last(replies, [&](const Json& one) { return one["id"].number() == thread.id(); });
        if (reply == nullptr) {
            if (in_round)
                effects.push_back(
                    {PostComment{job.marker(Mark::note, id), "Not dealt with in this round.", thread.id()}});
            continue;
        }
        const bool fixed = committed && (*reply)["outcome"].text() == "fixed";
        const std::string text =
            Page().add(fixed ? "" : "**No change made.**").add(job.cleaner().block((*reply)["text"].text())).text();
        effects.push_back({PostComment{job.marker(fixed ? Mark::fixed : Mark::refuted, id), text, thread.id(), fixed}});
    }
    return effects;
}

// The request stays unanswered, so the gate starts a rebase for it and then the fix again. That happens once.
bool waits_for_rebase(const Job& job, const Json& result, const Facts& facts) {
    const auto has_waited = [&](const Comment* record) {
        return record->marker.kind == Mark::behind && record->marker.key == job.request.key;
    };
    return result["needs_rebase"].is_true() && facts.changes.empty() && job.request.can_wait() &&
           job.config.of("rebase").enabled && !any(job.item->records(), has_waited);
}

Effects fix_on_pull(const Job& job, const Json& result, const Facts& facts) {
    const Item& item = *job.item;
    const bool in_round = job.request.origin == Origin::step;
    const bool breaks_it = facts.report["check"]["verdict"].view() == "failed" && !item.author.is_us();
    const bool commits = !facts.changes.empty() && !breaks_it;
    const bool pauses = !facts.withheld.empty() && in_loop(item, job.config, job.repository);
    Page page;
    if (in_round) page.add(fmt::format("## Fix round {} of {}", rounds_used(item) + 1, job.config.max_rounds));
    if (breaks_it)
        page.add(
            "**Nothing was pushed**, since the edits break the check. They are in `changes.patch`, in the run's "
            "artifact.");
    add_summary(page.add(facts.changes.empty() ? "No changes were made." : ""), job, result, facts);
    if (result["needs_rebase"].is_true())
        page.add("The work needs newer commits of the base branch. Rebase this, and ask again.");
    if (pauses) page.add("The loop is paused, because this needs a change to a protected path.");

    Effects effects;
    // The round is on record before its commit exists, so that no crash can leave one uncounted.
    if (in_round) effects = {{PostComment{job.marker(Mark::round), page.text()}}, {remove_label(label::needs_human)}};
    if (pauses) effects.push_back({add_label(label::paused)});
    if (commits) {
        append(effects, {{StopAutoMerge{}},
                         {remove_label(label::merge_ready)},
                         {Commit{item.pull->head_repository, item.pull->branch, false, facts.start,
                                 plain_title(result["title"].text()), facts.changes}}});
        if (item.author.is_us()) append(effects, draft_by_verdict(facts, 0));
    }
    if (!breaks_it) append(effects, thread_replies(job, result, commits));
    if (!in_round) effects.push_back({PostComment{job.marker(Mark::note), page.text(), 0, commits}});
    return effects;
}

}  // namespace

Effects decide_fix(const Job& job, const Json& result, const Facts& facts) {
    if (!job.on_pull()) return fix_with_new_pull(job, result, facts);
    if (!waits_for_rebase(job, result, facts)) return fix_on_pull(job, result, facts);
    return {{job.answer("The work needs newer commits of the base branch, so this is rebased first.", Mark::behind)}};
}

}  // namespace cordon::bot
