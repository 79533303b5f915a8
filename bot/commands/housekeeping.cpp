// The steps that need no model, and how every request ends.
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
    if (item.pull->conflicts) points.emplace_back("It conflicts with its base");
    return points;
}

Effects hand_over(const Job& job) {
    const auto points = open_points(job);
    Page page;
    page.add("## Ready for a person");
    page.add(fmt::format("The loop ended after {}{}.", counted(rounds_ever(*job.item), "fix round"),
                         points.empty() ? ", with nothing open" : ""));
    Effects effects{{add_label(label::needs_human)}};
    if (points.empty()) effects.push_back({add_label(label::merge_ready)});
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

// Marks the request as dealt with, so that nothing picks it up again.
Effects acknowledge(const Job& job, std::string_view content) {
    const Request& request = job.request;
    if (request.origin == Origin::label) return {{remove_label(request.label)}};
    if (request.origin != Origin::comment && request.origin != Origin::thread) return {};
    return {{React{std::string(content), request.comment, request.origin == Origin::thread}}};
}

Effects tell_asker(const Job& job, const std::string& text) {
    PostComment say = job.answer((job.request.by_person() ? "@" + job.request.asker.login + " " : "") + text);
    say.marker = job.marker(Mark::failure, std::string(job.request.command->name));
    Effects effects{{say}};
    append(effects, acknowledge(job, reaction::failed));
    return effects;
}

}  // namespace

Effects decide_advance(const Job& job, const Json&, const Facts&) {
    const Item& item = *job.item;
    const Step step = next_step(item, job.config, job.repository);
    switch (step.kind) {
        case Step::Kind::drop_merge_ready:
            return {{remove_label(label::merge_ready)}};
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
    return effects;
}

Effects on_success(const Job& job) {
    return acknowledge(job, reaction::done);
}

Effects on_refusal(const Job& job, const std::string& reason) {
    return tell_asker(job, fmt::format("`{}` was not carried out: {}.", job.request.command->settings_name(), reason));
}

Effects on_failure(const Job& job, const std::string& log_url) {
    const CommandSpec& command = *job.request.command;
    if (command.is_confidential) {
        Effects effects = command.decide(job, Json(), {});
        append(effects, on_success(job));
        return effects;
    }
    std::string text = fmt::format("`{}` failed.", command.settings_name());
    if (!log_url.empty()) text += fmt::format(" [The log]({}) says why.", log_url);
    if (job.request.origin != Origin::step || !in_loop(*job.item, job.config, job.repository)) {
        return tell_asker(job, text);
    }
    Effects effects{{add_label(label::paused)}};
    append(effects, tell_asker(job, fmt::format("{} The loop is paused; remove `{}` to go on.", text, label::paused)));
    return effects;
}

}  // namespace cordon::bot
