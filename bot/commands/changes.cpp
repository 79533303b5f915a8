// The commands that change branches.
#include <fmt/core.h>

#include "base/sha256.hpp"
#include "bot/commands/decide.hpp"
#include "bot/lists.hpp"
#include "bot/state/findings.hpp"
#include "bot/state/labels.hpp"
#include "bot/state/next_step.hpp"

namespace cordon::bot {
namespace {

std::vector<std::string> path_list(const std::vector<std::string>& paths) {
    constexpr std::size_t most = 30;
    std::vector<std::string> entries;
    for (std::size_t at = 0; at < std::min(paths.size(), most); ++at) entries.push_back(code_span(paths[at]));
    if (paths.size() > most) entries.push_back(fmt::format("and {} more", paths.size() - most));
    return entries;
}

Page& add_summary(Page& page, const Job& job, const Json& result, const Facts& facts) {
    page.add(job.cleaner().block(result["summary"].text()));
    page.section("Testing", job.cleaner().block(result["testing"].text()));
    return page.list("Withheld: edits to protected paths are never pushed", path_list(facts.withheld));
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
            {OpenPull{job.marker(Mark::note, "pull"), branch, title, page.text(), labels}}};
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

Effects fix_on_pull(const Job& job, const Json& result, const Facts& facts) {
    const Item& item = *job.item;
    const bool in_round = job.request.origin == Origin::step;
    const bool commits = !facts.changes.empty();
    const bool pauses = !facts.withheld.empty() && in_loop(item, job.config, job.repository);
    Page page;
    if (in_round) page.add(fmt::format("## Fix round {} of {}", rounds_used(item) + 1, job.config.max_rounds));
    add_summary(page.add(commits ? "" : "No changes were made."), job, result, facts);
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
    }
    append(effects, thread_replies(job, result, commits));
    if (!in_round) effects.push_back({PostComment{job.marker(Mark::note), page.text(), 0, commits}});
    return effects;
}

}  // namespace

Effects decide_fix(const Job& job, const Json& result, const Facts& facts) {
    return job.on_pull() ? fix_on_pull(job, result, facts) : fix_with_new_pull(job, result, facts);
}

Effects decide_rebase(const Job& job, const Json& result, const Facts& facts) {
    Effects before;
    Effects after;
    PushBranches push{job.item->pull->head_repository, {}};
    for (const RebasedLayer& layer : facts.layers) {
        if (layer.move.from != layer.move.to) push.moves.push_back(layer.move);
        if (!layer.new_base_branch.empty()) after.push_back({Retarget{layer.new_base_branch}, layer.number});
        if (layer.judged.empty()) continue;
        append(before, {{StopAutoMerge{}, layer.number}, {remove_label(label::merge_ready), layer.number}});
        Page page;
        page.add("## Rebased, with conflicts that took judgment").add(job.cleaner().block(result["choices"].text()));
        page.list("Not as git alone would merge them", path_list(layer.judged));
        page.section("Testing", job.cleaner().block(result["testing"].text()));
        page.add(fmt::format("Auto-merge is off. Please review {} before this merges.", layer.move.to));
        after.push_back({PostComment{job.marker(Mark::note), page.text()}, layer.number});
    }
    if (!push.moves.empty()) before.push_back({push});
    append(before, after);
    return before;
}

}  // namespace cordon::bot
