// How every request begins and ends.
#include <fmt/core.h>
#include "bot/commands/account.hpp"
#include "bot/commands/decide.hpp"
#include "bot/commands/table.hpp"
#include "bot/lists.hpp"
#include "bot/state/labels.hpp"
#include "bot/state/next_step.hpp"

namespace cordon::bot {
namespace {

Effects react(const Request& request, std::string_view content) {
    if (request.origin != Origin::comment && request.origin != Origin::thread) return {};
    return {{React{std::string(content), request.comment, request.origin == Origin::thread}}};
}

// Marks the request as dealt with, so that nothing picks it up again.
Effects acknowledge(const Job& job, std::string_view content) {
    const Request& request = job.request;
    if (request.is_prelude) return {};
    return request.origin == Origin::label ? Effects{{remove_label(request.label)}} : react(request, content);
}

Effects tell_asker(const Job& job, const std::string& text, bool is_final = false) {
    PostComment say = job.answer((job.request.by_person() ? "@" + job.request.asker.login + " " : "") + text);
    say.marker = job.marker(Mark::failure, std::string(job.request.command->name), is_final ? 1 : 0);
    Effects effects{{say}, {DropStatus{job.request.key}}};
    append(effects, acknowledge(job, reaction::failed));
    return effects;
}

}  // namespace

Amend ended(const Comment& status, const std::string& how) {
    Marker marker = status.marker;
    marker.kind = Mark::note;
    return {status.id, status.place, marker, fmt::format("{} {}.", code_span(marker.subject), how)};
}

Effects on_start(const Job& job) {
    const Request& request = job.request;
    const CommandSpec& command = *request.command;
    if (!job.item || command.mode == Mode::none) return {};
    Effects effects = react(request, reaction::seen);
    if (command.withdraws_ready && !request.by_outside_author() && job.item->has_label(label::merge_ready)) {
        if (job.config.auto_merge) effects.push_back({StopAutoMerge{}});
        effects.push_back({remove_label(label::merge_ready)});
    }
    // Runs for one item never overlap, so another request's status is from a run that died.
    for (const Comment* status : job.item->statuses()) {
        if (status->marker.key != request.key) effects.push_back({ended(*status, "ended without a result")});
    }
    // An outside author's runs are counted by these comments, so each has one.
    if (!(command.is_long && request.by_person()) && !request.by_outside_author()) return effects;
    const std::string link = job.run.empty() ? "" : fmt::format(" [Follow the run]({}).", job.run_url());
    PostComment status =
        job.answer(fmt::format("Working on `{}` for {}.{}", command.settings_name(), request.asker.login, link));
    status.marker = job.marker(Mark::status, std::string(command.settings_name()));
    effects.push_back({status});
    return effects;
}

Effects on_success(const Job& job, std::string_view content) {
    Effects effects = acknowledge(job, content);
    if (job.item &&
        any(job.item->statuses(), [&](const Comment* status) { return status->marker.key == job.request.key; }))
        effects.push_back({DropStatus{job.request.key}});
    return effects;
}

Effects on_refusal(const Job& job, const std::string& reason, bool is_final) {
    return tell_asker(job, fmt::format("`{}` was not carried out: {}.", job.request.command->settings_name(), reason),
                      is_final);
}

Effects on_failure(const Job& job, const Json& report, const std::string& error) {
    const CommandSpec& command = *job.request.command;
    // Each sweep tries such a step again, but its failure is told only once.
    if (command.is_step && job.item->failed(command.name)) return {};
    const bool pauses =
        job.request.origin == Origin::step && command.uses_model() && in_loop(*job.item, job.config, job.repository);
    Page page;
    if (command.is_confidential) {
        page.add(
            "`scan` could not run. That is no finding: nothing is known about this item, good or bad. Automatic runs "
            "leave it alone until a collaborator asks for `/scan` again.");
    } else if (command.is_step) {
        page.add(fmt::format("GitHub refused the bot's next step, which was due since {}. Each sweep tries it again.",
                             job.request.reason));
    } else {
        page.add(fmt::format("`{}` failed.", command.settings_name()));
    }
    page.add(cause_and_cure(job, report, error));
    if (pauses) page.add(fmt::format("The loop is paused; remove `{}` to go on.", label::paused));
    if (!job.run.empty()) page.add(fmt::format("[The log]({}) has more.", job.run_url()));
    Effects effects = pauses ? Effects{{add_label(label::paused)}} : Effects{};
    append(effects, tell_asker(job, page.add(footer(job, report)).text()));
    return effects;
}

Effects on_cut_scan(const Job& job) {
    if (job.request.by_person() || cut_scans(*job.item) >= 2)
        return on_failure(job, Json::object({{"failure", Json::object({{"outcome", "cancelled"}})}}), "");
    return {
        {PostComment{job.marker(Mark::note, std::string(cut_scan)), "A push cut the scan short, so it starts again."}}};
}

}  // namespace cordon::bot
