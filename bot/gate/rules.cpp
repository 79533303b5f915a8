#include "bot/gate/rules.hpp"

#include <fmt/core.h>

#include <tuple>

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

bool may_ask(const Request& request, const Config& config) {
    return request.asker.is_person() && request.asker.role >= least_role(*request.command, config);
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
        return "it works only as a reply to one of the bot's findings";
    }
    if (command.about_one_commit && job.item && !job.item->open) return "this is closed";
    if (!command.missing_text.empty() && job.request.text.empty()) return std::string(command.missing_text);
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

bool was_scanned(const Item& item) {
    return any(item.reactions,
               [](const Reaction& given) { return given.author.is_us() && given.content == reaction::scanned; });
}

bool review_is_owed(const Item& item, bool is_recent) {
    if (item.pull->draft || head_was_judged(item) || item.failed("review")) return false;
    const auto& pushes = item.pull->pushes;
    const bool tried = any(item.markers(), [](const Marker& marker) {
        return marker.kind == Mark::review || (marker.kind == Mark::failure && marker.subject == "review");
    });
    // An outside author gets one review unasked, however often they push.
    return (is_recent && !tried) || (!pushes.empty() && pushes.back().after == item.head() &&
                                     pushes.back().actor.is_trusted() && pushes.back().time > item.read_at - one_day);
}

}  // namespace

std::optional<Rejection> refusal_of(const Job& job) {
    const Request& request = job.request;
    const CommandSpec& command = *request.command;
    if (request.by_person() && !may_ask(request, job.config)) {
        return Rejection{fmt::format("{} has the role {}, and {} needs {}", request.asker.login,
                                     name_of(request.asker.role), command.settings_name(),
                                     name_of(least_role(command, job.config)))};
    }
    if (job.item && job.item->has_label(label::security) && !command.is_step) {
        return Rejection{fmt::format("it is labelled {}", label::security)};
    }
    if (request.origin == Origin::label && !job.item->has_label(request.label)) {
        return Rejection{fmt::format("the label {} is gone, so the request is cancelled or done", request.label)};
    }
    if (request.origin == Origin::comment || request.origin == Origin::thread) {
        const Comment* comment = asking_comment(job);
        if (comment == nullptr) return Rejection{"the comment was deleted"};
        if (comment->acknowledgement == reaction::done) return Rejection{"the comment has been answered"};
    }
    if (!job.config.mistake.empty()) {
        return Rejection{"the bot's settings have a mistake, " + code_span(job.config.mistake), true};
    }
    if (!job.settings().enabled) return Rejection{fmt::format("it is not turned on in `{}`", config_path), true};
    if (const auto reason = wrong_target(job)) return Rejection{*reason, job.item.has_value()};
    if (const auto reason = changed_since_asked(job)) return Rejection{*reason, true};
    return std::nullopt;
}

Request narrowed(Request request, const Item& item) {
    const Thread* thread = request.origin == Origin::thread ? item.thread_with(request.comment) : nullptr;
    if (!request.command->in_finding.empty() && thread != nullptr && is_finding(*thread)) {
        request.command = &command_named(request.command->in_finding);
    }
    return request;
}

std::vector<Request> unanswered_requests(const Item& item, const Config& config) {
    std::vector<Request> found;
    if (item.has_label(label::security)) return found;
    // Requests made while the item had needs-security-review stay refused after the label is removed.
    const HistoryEvent* unblocked = item.latest("unlabeled", label::security);
    const Time since = std::max(item.read_at - one_day, unblocked != nullptr ? unblocked->time : 0);
    const auto gather = [&](const std::vector<Comment>& comments, Origin origin) {
        for (const Comment& comment : comments) {
            // An edited comment is skipped, because anyone with write access could have made the edit.
            if (comment.created < since || comment.updated != comment.created || !comment.acknowledgement.empty())
                continue;
            if (auto request = request_in(comment, origin, config)) found.push_back(narrowed(*request, item));
        }
    };
    gather(item.comments, Origin::comment);
    for (const Thread& thread : item.pull ? item.pull->threads : std::vector<Thread>()) {
        gather(thread.comments, Origin::thread);
    }
    for (const std::string& name : item.labels) {
        const CommandSpec* command = command_for_label(name, config);
        const HistoryEvent* applied = item.latest("labeled", name);
        if (command == nullptr || applied == nullptr || applied->time < since) continue;
        found.push_back({.command = command,
                         .origin = Origin::label,
                         .key = fmt::format("label-{}", applied->id),
                         .asker = applied->actor,
                         .time = applied->time,
                         .label = name});
    }
    std::erase_if(found, [&](const Request& request) { return !may_ask(request, config); });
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
    const auto owed = [&](std::string_view name, std::size_t serial) {
        return Request{.command = &command_named(name),
                       .key = fmt::format("{}{}-{}", automatic_key_prefix, name, serial),
                       .reason = fmt::format("{} runs automatically", name),
                       .time = item.read_at};
    };
    const bool first_look = is_recent && item.author.is_person();
    if (is_on("scan") && first_look && !was_scanned(item)) return owed("scan", 0);
    if (item.pull) {
        // The loop reviews its own pull requests, so they get no automatic review while it is paused.
        const bool loop_paused = item.author.is_us() && item.has_label(label::paused);
        if (is_on("review") && !loop_paused && review_is_owed(item, is_recent))
            return owed("review", item.markers().size());
    } else if (is_on("triage") && first_look && item.latest(Mark::triage) == nullptr && !item.failed("triage")) {
        return owed("triage", 0);
    }
    return std::nullopt;
}

std::optional<Request> step_request(const Item& item, const Config& config, const Repository& repository) {
    const Step step = next_step(item, config, repository);
    if (step.kind == Step::Kind::wait) return std::nullopt;
    const std::string_view name = step.kind == Step::Kind::review   ? "review"
                                  : step.kind == Step::Kind::fix    ? "fix"
                                  : step.kind == Step::Kind::rebase ? "rebase"
                                                                    : "advance";
    // Every step that runs a model leaves a marker or moves the head, so each step gets a different key.
    return Request{.command = &command_named(name),
                   .origin = Origin::step,
                   .key = fmt::format("{}{}-{}-{}", step_key_prefix, static_cast<int>(step.kind),
                                      item.head().substr(0, 12), item.markers().size()),
                   .reason = step.reason,
                   .time = item.read_at};
}

}  // namespace cordon::bot
