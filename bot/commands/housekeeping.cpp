// The steps that need no model.
#include <fmt/core.h>

#include "base/text.hpp"
#include "bot/commands/decide.hpp"
#include "bot/commands/table.hpp"
#include "bot/lists.hpp"
#include "bot/state/findings.hpp"
#include "bot/state/labels.hpp"
#include "bot/state/next_step.hpp"

namespace cordon::bot {
namespace {

std::vector<std::string> open_points(const Job& job) {
    const Item& item = *job.item;
    std::vector<std::string> points;
    for (const Thread* thread : blocking_threads(item)) {
        const bool disputed = standing_of(*thread) == Standing::disputed;
        points.push_back((disputed ? "Disagreement in " : "Not fixed in ") + thread_link(job, *thread));
    }
    if (const Id loose = loose_findings(item))
        points.push_back(counted(loose, "finding") + " in the last review's summary");
    for (const FailedCheck& check : item.pull->failed_checks) points.push_back("Failing: " + code_span(check.name));
    if (item.pull->merging->conflicts) points.emplace_back("It conflicts with its base");
    if (const auto reason =
            points.empty() && !item.has_label(label::merge_ready) ? why_not_ready(item, job.config) : std::nullopt)
        points.push_back(fmt::format("It is not `{}`, since {}", label::merge_ready, *reason));
    for (const std::string& login : absent_reviewers(item, job.config))
        points.push_back(code_span(login) + " did not review it");
    return points;
}

Effects hand_over(const Job& job) {
    const auto points = open_points(job);
    Page page;
    page.add("## Ready for a person");
    page.add(fmt::format("The loop ended after {}{}.", counted(rounds_ever(*job.item), "fix round"),
                         points.empty() ? ", with nothing open" : ""));
    Effects effects{{add_label(label::needs_human)}};
    effects.push_back({PostComment{job.marker(Mark::handover, "", rounds_ever(*job.item)),
                                   page.list("Left for you", points).text()}});
    return effects;
}

Effects pause_loop(const Job& job, const std::string& reason) {
    Page page;
    page.add("## Loop paused").add(fmt::format("Stopped because {}. Remove `{}` to go on.", reason, label::paused));
    return {{add_label(label::paused)},
            {remove_label(label::needs_human)},
            {job.answer(page.list("Left for you", open_points(job)).text())}};
}

Effects mark_stale(const Job& job, const std::string& reason) {
    const std::string text = fmt::format(
        "This is stale, since {}. It will be closed in {} unless someone comments, pushes or adds the label `{}`.",
        reason, counted(job.config.stale->close_days, "day"), label::never_stale);
    return {{job.answer(text, Mark::stale)}, {add_label(label::stale)}};
}

Effects ask_reviewers(const Job& job) {
    const auto logins = absent_reviewers(*job.item, job.config);
    // The comment goes first, so that the loop stops waiting in the end even if GitHub refuses the request.
    return {{job.answer(fmt::format("Asking {} to review {}.", join(path_list(logins), ", "), job.item->head()),
                        Mark::asked)},
            {RequestReview{logins}}};
}

}  // namespace

Effects decide_advance(const Job& job, const Json&, const Facts&) {
    const Item& item = *job.item;
    const Step step = next_step(item, job.config, job.repository);
    switch (step.kind) {
        case Step::Kind::drop_merge_ready:
            return {{remove_label(label::merge_ready)}};
        case Step::Kind::grant_merge_ready:
            return {{add_label(label::merge_ready)}};
        case Step::Kind::ask_reviewers:
            return ask_reviewers(job);
        case Step::Kind::label_provenance:
            return {{add_label(label::ai_assisted)}};
        case Step::Kind::mark_stale:
            return mark_stale(job, step.reason);
        case Step::Kind::unmark_stale:
            return {{remove_label(label::stale)}};
        case Step::Kind::close_stale:
            return {{Close{"not_planned"}},
                    {job.answer(fmt::format("Closed, since {}. Reopen it to go on.", step.reason))}};
        case Step::Kind::stop_auto_merge:
            return {{StopAutoMerge{}}};
        case Step::Kind::pause:
            return pause_loop(job, step.reason);
        case Step::Kind::hand_over:
            return hand_over(job);
        case Step::Kind::merge:
            return {{Merge{item.head(), job.config.merge_method}}};
        case Step::Kind::close_duplicate:
            return {{Close{"duplicate"}},
                    {job.answer(fmt::format("Closed as a duplicate of #{}, since nobody objected in 14 days.",
                                            item.latest(Mark::triage)->marker.count))}};
        default:
            return {};
    }
}

Effects decide_sweep(const Job&, const Json&, const Facts& facts) {
    Effects effects;
    for (const Id number : facts.due) effects.push_back({Wake{}, number});
    for (const std::string& branch : facts.spent_branches) effects.push_back({DeleteBranch{branch}});
    return effects;
}

Effects decide_nothing(const Job&, const Json&, const Facts&) {
    return {};
}

}  // namespace cordon::bot
