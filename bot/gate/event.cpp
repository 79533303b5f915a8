#include "bot/gate/event.hpp"

#include <fmt/core.h>

#include <charconv>

#include "base/sha256.hpp"
#include "base/text.hpp"
#include "bot/commands/table.hpp"
#include "bot/github/client.hpp"
#include "bot/lists.hpp"
#include "bot/state/labels.hpp"
#include "bot/text/mention.hpp"

namespace cordon::bot {
namespace {

using EventKind = Event::Kind;

Event nothing_because(std::string reason, Id number = 0) {
    return {EventKind::nothing, std::move(reason), number};
}

Event asking(Request request, const Json& item) {
    request.snapshot = Snapshot{item["title"].text(), item["body"].text()};
    request.head = item["head"]["sha"].text();
    return {EventKind::request, "", item["number"].number(), std::move(request)};
}

Event comment_event(const Json& text, Origin origin, const Json& item, const Config& config) {
    const Time time = time_of(text[origin == Origin::review ? "submitted_at" : "created_at"]);
    if (auto request = request_in({text["id"].number(), {}, text["body"].text(), time}, origin, config)) {
        // The workflow lets a comment that opens with one of these pass the item's queue.
        const std::array openings{std::string("/cancel"), std::string("/stop"), lower("@" + config.mention + " stop"),
                                  lower("@" + config.mention + " cancel"),
                                  lower("@" + config.mention + " please cancel")};
        request->overtook = origin == Origin::comment && any(openings, [&](const std::string& opening) {
                                return lower(text["body"].view()).starts_with(opening);
                            });
        return asking(std::move(*request), item);
    }
    const bool is_stale =
        any(item["labels"].items(), [](const Json& one) { return lower(one["name"].view()) == label::stale; });
    if (origin == Origin::comment && !(is_stale && config.stale))
        return nothing_because("the comment holds no command", item["number"].number());
    return {EventKind::change, "", item["number"].number()};
}

Event item_event(const std::string& action, const Json& payload, const Json& item, const Config& config) {
    const Id number = item["number"].number();
    if (action == "opened" || action == "ready_for_review" || (action == "reopened" && item.has("head")))
        return {EventKind::opened, "", number};
    if (action == "synchronize") return {EventKind::pushed, "", number};
    const std::string label = payload["label"]["name"].text();
    if (const CommandSpec* command = action == "labeled" ? command_for_label(label, config) : nullptr) {
        return asking({.command = command, .origin = Origin::label, .label = label}, item);
    }
    if (action == "unlabeled" && (command_for_label(label, config) != nullptr || lower(label) == label::loop))
        return {EventKind::withdrawn, "", number, {.label = label}};
    // Only these wait in the item's queue when they are removed, since only they can make work due.
    const bool held_work_up = has(std::array{label::merge_ready, label::paused, label::security}, lower(label)) ||
                              contains(lower(label), "land");
    if (action == "unlabeled" && !held_work_up) return nothing_because("that label means nothing to the bot", number);
    if (action == "labeled" || action == "unlabeled" || action == "converted_to_draft") {
        return {EventKind::change, "", number};
    }
    return nothing_because(fmt::format("the action \"{}\" starts nothing", action), number);
}

Event dispatch_event(const Json& inputs, const std::string& run) {
    const std::string typed = inputs["number"].text();
    std::string_view digits = trim(typed);
    if (digits.starts_with('#')) digits.remove_prefix(1);
    Id number = inputs["number"].number();
    const auto parsed = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (!digits.empty() && (parsed.ec != std::errc() || parsed.ptr != digits.data() + digits.size() || number <= 0)) {
        return nothing_because(fmt::format("\"{}\" is not the number of an issue or pull request", typed));
    }
    const std::string word = lower(trim(inputs["command"].text()));
    if (word == "sweep") return {EventKind::sweep};
    if (word == "prepare") return {EventKind::prepare};
    if (word == "advance")
        return number == 0 ? nothing_because("advance needs a number") : Event{EventKind::wake, "", number};
    const CommandSpec* command = command_called(word);
    if (command == nullptr) return nothing_because(fmt::format("there is no command \"{}\"", word), number);
    const Call call = make_call(command->name, inputs["request"].text());
    const std::string key = "run-" + (run.empty() ? sha256(inputs.dump()).substr(0, 16) : run);
    return {EventKind::request,
            "",
            number,
            {.command = command, .origin = Origin::dispatch, .key = key, .text = call.request, .deep = call.deep}};
}

Event checks_event(const Json& suite, const Json& repository) {
    // The list also has pull requests of other repositories, such as one in a fork that takes our branch.
    const auto is_ours = [&](const Json& pull) {
        return pull["base"]["repo"]["id"].number() == repository["id"].number();
    };
    const auto pulls = suite["pull_requests"].items();
    // The workflow puts this run in the queue of the first one. For a fork's run, GitHub names none.
    if (!pulls.empty() && is_ours(pulls.front())) return {EventKind::checks, "", pulls.front()["number"].number()};
    if (any(pulls, is_ours) || suite["event"].view().starts_with("pull_request"))
        return {EventKind::sweep, "", 0, {.head = suite["head_sha"].text()}};
    return nothing_because("the checks belong to no pull request of this repository");
}

Event push_event(const Json& payload, const Config& config) {
    if (payload["ref"].text() != "refs/heads/" + payload["repository"]["default_branch"].text()) {
        return nothing_because("the push is not to the default branch");
    }
    const CommandSettings& rebase = config.of("rebase");
    return rebase.enabled && rebase.automatic ? Event{EventKind::sweep} : nothing_because("automatic rebases are off");
}

}  // namespace

std::optional<Request> request_in(const Comment& comment, Origin origin, const Config& config) {
    const auto call = find_call(comment.body, config.mention);
    if (!call) return std::nullopt;
    const std::string_view kind = origin == Origin::thread ? "line" : origin == Origin::review ? "review" : "comment";
    return Request{.command = &command_named(call->command),
                   .origin = origin,
                   .key = fmt::format("{}-{}", kind, comment.id),
                   .asker = comment.author,
                   .time = comment.created,
                   .text = call->request,
                   .deep = call->deep,
                   .comment = comment.id};
}

Id number_in(const Json& payload) {
    return payload[payload.has("issue") ? "issue" : "pull_request"]["number"].number();
}

Event read_event(const std::string& name, const Json& payload, const Config& config, const std::string& run) {
    const std::string action = payload["action"].text();
    const Json item = payload[payload["issue"].is_null() ? "pull_request" : "issue"];
    if (name == "issues" || name == "pull_request" || name == "pull_request_target") {
        return item_event(action, payload, item, config);
    }
    if (name == "issue_comment" && action == "created") {
        return comment_event(payload["comment"], Origin::comment, item, config);
    }
    if (name == "pull_request_review_comment" && action == "created") {
        return comment_event(payload["comment"], Origin::thread, item, config);
    }
    if (name == "pull_request_review" && action == "submitted") {
        return comment_event(payload["review"], Origin::review, item, config);
    }
    if (name == "pull_request_review" && action == "dismissed") return {EventKind::change, "", item["number"].number()};
    if ((name == "workflow_run" || name == "check_suite") && action == "completed") {
        return checks_event(payload[name], payload["repository"]);
    }
    if (name == "workflow_dispatch") return dispatch_event(payload["inputs"], run);
    if (name == "push") return push_event(payload, config);
    if (name == "schedule") return {EventKind::sweep};
    return nothing_because(fmt::format("the event {}{}{} starts nothing", name, action.empty() ? "" : ".", action),
                           item["number"].number());
}

}  // namespace cordon::bot
