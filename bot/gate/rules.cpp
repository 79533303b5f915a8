#include "bot/gate/rules.hpp"

#include <fmt/core.h>

#include <tuple>

#include "base/sha256.hpp"
#include "base/text.hpp"
#include "bot/commands/table.hpp"
#include "bot/gate/event.hpp"
#include "bot/lists.hpp"
#include "bot/state/findings.hpp"
#include "bot/state/labels.hpp"
#include "bot/state/next_step.hpp"

namespace cordon::bot {
namespace {

Role least_role(const CommandSpec& command, const Config& config) {
    const Role floor = command.for_collaborators ? Role::write : Role::none;
    return std::max(config.of(command.settings_name()).min_role.value_or(std::max(config.min_role, floor)),
                    command.internal ? floor : Role::none);
}

// When `cancel` was last asked for. Its comment counts at once, even while its own run still waits.
Time cancelled_at(const Item& item, const Config& config) {
    Time time = 0;
    for (const Comment* text : item.texts()) {
        if (text->marker.kind == Mark::cancelled) time = std::max<Time>(time, text->marker.count);
        if (text->updated != text->created || !text->author.is_person()) continue;
        const auto request = request_in(*text, Origin::comment, config);
        if (request && request->command->name == "cancel" && config.of("cancel").enabled && may_ask(*request, config))
            time = std::max(time, text->created);
    }
    return time;
}

const Comment* asking_comment(const Job& job) {
    const auto is_it = [&](const Comment& comment) { return comment.id == job.request.comment; };
    if (job.request.origin == Origin::comment) return last(job.item->comments, is_it);
    return job.thread() != nullptr ? last(job.thread()->comments, is_it) : nullptr;
}

std::optional<std::string> wrong_target(const Job& job) {
    const CommandSpec& command = *job.request.command;
    if (!job.item && command.target != Target::item_or_nothing)
        return "it needs the number of an issue or pull request";
    if (!job.item && job.request.text.empty()) return "it needs a number or a request";
    if (command.target == Target::pull && !job.on_pull()) return "it works only on a pull request";
    if (command.target == Target::finding && (job.thread() == nullptr || !is_finding(*job.thread()))) {
        return "it works only as a reply to one of the bot's findings; `/approved` overrules those in a review's "
               "summary";
    }
    if (command.about_one_commit && job.item && !job.item->open) return "this is closed";
    if (!command.missing_text.empty() && job.request.text.empty()) return std::string(command.missing_text);
    if (const Proposal* proposal = job.proposal()) {
        if (proposal->is_blocked)
            return fmt::format("#{} is open for this, and is labelled `{}`", proposal->number, label::security);
        if (job.request.text.empty())
            return fmt::format(
                "#{} is already open for this. To add to it, say what to change, as in `/fix also cover empty lists`. "
                "To start afresh, close it",
                proposal->number);
    }
    const bool pushes = command.needs == Needs::patch || command.needs == Needs::bundle;
    if (pushes && job.on_pull() && !job.item->pull->can_push) {
        return job.item->pull->from_fork ? "the fork does not allow edits by maintainers"
                                         : "the bot never pushes to the default branch";
    }
    return std::nullopt;
}

// A request to run code or to override findings covers only what the asker saw, so a later change voids it.
std::optional<std::string> changed_since_asked(const Job& job) {
    const Request& request = job.request;
    if (!job.item || !request.by_person() || !(request.command->runs_code() || request.command->needs_same_head)) {
        return std::nullopt;
    }
    const Item& item = *job.item;
    if (item.pull && request.head != item.head() && !unchanged_since(*item.pull, request.time)) {
        return "the branch was pushed after the request, or GitHub does not show that it was not; look, and ask again";
    }
    if (!request.snapshot && item.edited >= request.time && !item.author.is_trusted()) {
        return "the description was edited after the request; look, and ask again";
    }
    return std::nullopt;
}

bool has_record(const Item& item, Mark kind, std::string_view subject, Time since = 0) {
    return any(item.records(), [&](const Comment* record) {
        return record->marker.kind == kind && (subject.empty() || record->marker.subject == subject) &&
               record->updated >= since;
    });
}

bool was_reviewed_or_tried(const Item& item, Time since = 0) {
    return has_record(item, Mark::review, "", since) || has_record(item, Mark::failure, "review", since) ||
           has_record(item, Mark::cancelled, "", since);
}

bool review_is_owed(const Item& item, bool is_recent) {
    if (item.pull->draft) return false;
    const HistoryEvent* reopened = item.latest("reopened", "");
    const bool is_back = reopened != nullptr && reopened->time > item.read_at - one_day;
    if (is_back && reopened->actor.is_collaborator() && !was_reviewed_or_tried(item, reopened->time)) return true;
    if (judgement_of_head(item) != nullptr || item.failed("review")) return false;
    // An outside author gets one review unasked, however often they push or reopen.
    if ((is_recent || is_back) && !was_reviewed_or_tried(item)) return true;
    const auto& pushes = *item.pull->pushes;
    return !pushes.empty() && pushes.back().after == item.head() && pushes.back().actor.is_trusted() &&
           pushes.back().time > item.read_at - one_day;
}

bool rebase_awaits_review(const Item& item) {
    return judgement_of_head(item) == nullptr && !item.failed("review") &&
           any(item.comments, [&](const Comment& comment) {
               return comment.author.is_us() && comment.marker.subject == judged_rebase &&
                      comment.marker.head == item.head();
           });
}

}  // namespace

bool may_ask(const Request& request, const Config& config) {
    return request.by_outside_author() ||
           (request.asker.is_person() && *request.asker.role >= least_role(*request.command, config));
}

std::string label_key(const HistoryEvent& applied) {
    return "label-" + sha256(applied.id).substr(0, 16);
}

std::optional<Rejection> refusal_of(const Job& job) {
    const Request& request = job.request;
    const CommandSpec& command = *request.command;
    if (request.by_person() && !may_ask(request, job.config)) {
        return Rejection{fmt::format("{} has the role {}, and {} needs {}", request.asker.login,
                                     name_of(*request.asker.role), command.settings_name(),
                                     name_of(least_role(command, job.config)))};
    }
    if (job.item && job.item->has_label(label::security) && !command.is_step && !command.jumps_queue) {
        return Rejection{fmt::format("it is labelled {}", label::security)};
    }
    if (request.origin == Origin::label && !job.item->has_label(request.label)) {
        return Rejection{fmt::format("the label {} is gone, so the request is cancelled or done", request.label)};
    }
    if (request.origin == Origin::comment || request.origin == Origin::thread) {
        const Comment* comment = asking_comment(job);
        if (comment == nullptr) return Rejection{"the comment was deleted"};
        if (*comment->acknowledgement == reaction::done) return Rejection{"the comment has been answered"};
    }
    if (job.item && request.by_person() && !command.jumps_queue && request.time <= cancelled_at(*job.item, job.config))
        return Rejection{"it was cancelled"};
    // The run that failed links its log, and may be run again. Another that waited for the same request may not pay
    // twice.
    const auto is_final = [&](const Comment* record) {
        const bool is_another_runs = !job.run.empty() && contains(record->body, "/actions/runs/") &&
                                     !contains(record->body, job.run_url() + ")");
        return record->marker.kind == Mark::failure && record->marker.key == request.key &&
               (record->marker.count == 1 || is_another_runs);
    };
    if (job.item && any(job.item->records(), is_final))
        return Rejection{"it has been refused, or has failed in another run"};
    if (!job.config.mistake.empty()) {
        return Rejection{"the bot's settings have a mistake, " + code_span(job.config.mistake), true};
    }
    if (!job.settings().enabled) return Rejection{fmt::format("it is not turned on in `{}`", config_path), true};
    if (const auto reason = wrong_target(job)) return Rejection{*reason, job.item.has_value()};
    if (const auto reason = changed_since_asked(job)) return Rejection{*reason, true};
    return std::nullopt;
}

Request narrowed(Request request, const Item& item, const Config& config) {
    const Thread* thread = request.origin == Origin::thread ? item.thread_with(request.comment) : nullptr;
    const bool in_finding = thread != nullptr && is_finding(*thread);
    if (!request.command->in_finding.empty() && in_finding)
        request.command = &command_named(request.command->in_finding);

    const bool is_author = item.pull && request.asker.is_person() && request.asker.login == item.author.login;
    const bool wants_a_look =
        request.command->settings_name() == "review" || (in_finding && request.command->name == "ask");
    if (!is_author || !wants_a_look || may_ask(request, config) || last_review(item) == nullptr ||
        config.of("review").daily_limit == 0 ||
        (request.origin != Origin::comment && request.origin != Origin::thread)) {
        return request;
    }
    request.command = &command_named(in_finding ? "recheck" : "review");
    request.key = std::string(author_key_prefix) + request.key;
    request.deep = false;
    return request;
}

Request with_prelude(Request request, const Item& item, const Config& config) {
    if (request.command->needs != Needs::patch || !item.pull || !item.open || !request.can_wait()) return request;
    Request rebase = request;
    rebase.command = &command_named("rebase");
    rebase.key = "before-" + request.key;
    rebase.is_prelude = true;
    const bool is_behind = any(item.records(), [&](const Comment* record) {
        return record->marker.kind == Mark::behind && record->marker.key == request.key &&
               record->marker.head == item.head();
    });
    const bool may_rebase = config.of("rebase").enabled && config.of("fix").enabled && may_ask(rebase, config) &&
                            may_ask(request, config) && item.pull->can_push && !item.failed("rebase") &&
                            !item.answered(rebase.key);
    return may_rebase && (is_behind || item.pull->merging->conflicts) ? rebase : request;
}

std::optional<Request> handed_request(const Item& item) {
    const Comment* brief = item.latest(Mark::ready);
    if (brief == nullptr || !item.open || item.proposal || brief->updated < item.read_at - one_day ||
        item.has_label(label::security))
        return std::nullopt;
    const Marker& marker = brief->marker;
    if (item.answered("handed-" + marker.key) || has_record(item, Mark::cancelled, "", marker.count))
        return std::nullopt;
    return Request{.command = &command_named("fix"),
                   .origin = Origin::handed,
                   .key = "handed-" + marker.key,
                   .reason = "investigate found it ready",
                   .asker = {marker.subject},
                   .time = marker.count,
                   .text = std::string(without_marker(brief->body))};
}

std::vector<Request> unanswered_requests(const Item& item, const Config& config) {
    std::vector<Request> found;
    if (item.has_label(label::security)) return found;
    // Requests made while the item had needs-security-review stay refused after the label is removed.
    const HistoryEvent* unblocked = item.latest("unlabeled", label::security);
    const Time since = std::max(item.read_at - one_day, unblocked != nullptr ? unblocked->time : 0);
    const auto gather = [&](const auto& comments, Origin origin) {
        for (const Comment& comment : comments) {
            // An edited comment is skipped, because anyone with write access could have made the edit.
            if (comment.created < since || comment.updated != comment.created) continue;
            const auto said = request_in(comment, origin, config);
            if (!said) continue;
            const Request request = narrowed(*said, item, config);
            if (may_ask(request, config) && !item.answered(request.key) && comment.acknowledgement->empty())
                found.push_back(request);
        }
    };
    gather(item.comments, Origin::comment);
    if (item.pull) gather(item.pull->reviews, Origin::review);
    for (const Thread& thread : item.pull ? item.pull->threads : std::vector<Thread>()) {
        gather(thread.comments, Origin::thread);
    }
    for (const std::string& name : item.labels) {
        const CommandSpec* command = command_for_label(name, config);
        const HistoryEvent* applied = item.latest("labeled", name);
        if (command == nullptr || applied == nullptr || applied->time < since) continue;
        found.push_back({.command = command,
                         .origin = Origin::label,
                         .key = label_key(*applied),
                         .asker = applied->actor,
                         .time = applied->time,
                         .label = name});
    }
    const Time cancelled = found.empty() ? 0 : cancelled_at(item, config);
    std::erase_if(found, [&](const Request& request) {
        return !may_ask(request, config) || (request.time <= cancelled && !request.command->jumps_queue);
    });
    std::sort(found.begin(), found.end(),
              [](const Request& a, const Request& b) { return std::tie(a.time, a.key) < std::tie(b.time, b.key); });
    return found;
}

std::optional<Request> automatic_request(const Item& item, const Config& config, bool is_new) {
    if (!item.open || item.has_label(label::security) || !(item.author.is_person() || item.author.is_us())) {
        return std::nullopt;
    }
    const bool is_recent = is_new || item.created > item.read_at - one_day;
    const auto is_on = [&](std::string_view name) { return config.of(name).enabled && config.of(name).automatic; };
    const auto owed = [&](std::string_view name, const std::string& serial = "0") {
        return Request{.command = &command_named(name),
                       .key = fmt::format("{}{}-{}", automatic_key_prefix, name, serial),
                       .reason = fmt::format("{} runs automatically", name),
                       .time = item.read_at};
    };
    const bool first_look = is_recent && item.author.is_person() && !has_record(item, Mark::cancelled, "");
    const bool scan_failed = has_record(item, Mark::failure, "scan");
    if (is_on("scan") && (first_look || scan_failed) && !*item.scanned)
        return scan_failed ? std::nullopt : std::optional(owed("scan", std::to_string(cut_scans(item))));
    const bool is_triaged = has_record(item, Mark::triage, "") || has_record(item, Mark::failure, "triage");
    const bool wants_triage =
        item.pull ? config.of("triage").enabled && config.of("triage").pull_requests && !item.pull->draft
                  : is_on("triage");
    if (wants_triage && first_look && !is_triaged) return owed("triage");
    // The loop reviews its own pull requests, so they get no automatic review while it is paused.
    if (!item.pull || !config.of("review").enabled || (item.author.is_us() && item.has_label(label::paused)))
        return std::nullopt;
    if (!rebase_awaits_review(item) && !(is_on("review") && review_is_owed(item, is_recent))) return std::nullopt;
    // A quiet review adds no record, but changes the last one.
    const Review* previous = last_review(item);
    return owed("review", fmt::format("{}-{}", item.records().size(), previous != nullptr ? previous->updated : 0));
}

std::optional<Request> step_request(const Item& item, const Step& step) {
    if (step.kind == Step::Kind::wait) return std::nullopt;
    const std::string_view name = step.kind == Step::Kind::review        ? "review"
                                  : step.kind == Step::Kind::fix         ? "fix"
                                  : step.kind == Step::Kind::rebase      ? "rebase"
                                  : step.kind == Step::Kind::screenshots ? "screenshots"
                                                                         : "advance";
    // Every step that runs a model leaves a marker or moves the head, so each step gets a different key.
    return Request{.command = &command_named(name),
                   .origin = Origin::step,
                   .key = fmt::format("{}{}-{}-{}", step_key_prefix, static_cast<int>(step.kind),
                                      item.head().substr(0, 12), item.records().size()),
                   .reason = step.reason,
                   .time = item.read_at};
}

}  // namespace cordon::bot
