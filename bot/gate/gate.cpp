#include "bot/gate/gate.hpp"

#include "base/text.hpp"
#include "bot/commands/table.hpp"
#include "bot/gate/event.hpp"
#include "bot/gate/limits.hpp"
#include "bot/lists.hpp"
#include "bot/state/labels.hpp"
#include "bot/state/next_step.hpp"

namespace cordon::bot {
namespace {

Decision skip(std::string reason, Id number) {
    return {std::nullopt, false, std::move(reason), number};
}

struct Due {
    std::vector<Request> requests;
    std::string otherwise;  // the reason to give if there is no request
};

Due find_due(const Item& item, Reader& reader, bool with_automatic, bool is_new) {
    const Config& config = reader.config();
    const Step next = next_step(item, config, reader.repository());
    Due due{{}, next.reason};
    for (Request& request : unanswered_requests(item, config)) {
        request.reason = fmt::format("{} asked and got no answer", request.asker.login);
        if (const Request first = with_prelude(request, item, config); first.is_prelude) due.requests.push_back(first);
        due.requests.push_back(request);
    }
    if (auto request = handed_request(item)) {
        request->asker = reader.user(Json::object({{"login", request->asker.login}}));
        if (may_ask(*request, config)) due.requests.push_back(*request);
    }

    const bool looping = in_loop(item, config, reader.repository());
    if (auto request = with_automatic && !looping ? automatic_request(item, config, is_new) : std::nullopt) {
        if (over_daily_limit(item, *request->command, reader)) {
            due.otherwise = fmt::format("the daily limit of automatic {} runs for outside authors is reached",
                                        request->command->name);
        } else {
            due.requests.push_back(std::move(*request));
        }
    } else if (item.open && !item.has_label(label::security) && !looping) {
        if (!with_automatic) due.otherwise = "only a collaborator's push is reviewed automatically";
        if (is_new) {
            due.otherwise = item.pull && item.pull->draft
                                ? "drafts are not reviewed automatically"
                                : fmt::format("no automatic run is owed; \"auto\" in {} turns them on", config_path);
        }
    }
    if (auto step = step_request(item, next)) {
        // Removing merge-ready or stopping auto-merge is urgent, so it goes ahead of requests that run a model.
        const Step::Kind kind = next.kind;
        const bool urgent = kind == Step::Kind::stop_auto_merge || kind == Step::Kind::drop_merge_ready;
        const bool review_does_it = kind == Step::Kind::drop_merge_ready && !due.requests.empty() &&
                                    due.requests.front().command->withdraws_ready &&
                                    !due.requests.front().by_outside_author();
        due.requests.insert(urgent && !review_does_it ? due.requests.begin() : due.requests.end(), std::move(*step));
    }
    const auto work = looping && item.open && !item.has_label(label::security) ? loop_step(item, config) : std::nullopt;
    if (work && work->kind != next.kind) due.requests.push_back(*step_request(item, *work));
    return due;
}

// Treats the item as open and not a draft. Otherwise its author could change either during an automatic run, to escape
// a scan's verdict, or to leave the run unrecorded and so get another.
Item as_when_begun(Item item) {
    item.open = true;
    if (item.pull) item.pull->draft = false;
    return item;
}

bool may_send(const Event& event, const User& sender) {
    switch (event.kind) {
        case Event::Kind::checks:
        case Event::Kind::sweep:
            return true;
        case Event::Kind::wake:
        case Event::Kind::prepare:
            return sender.is_person() || sender.is_us() || sender.login == actions_login;
        case Event::Kind::change:
            return sender.is_person() || sender.kind == User::Kind::reviewer_bot;
        default:
            return sender.is_person();
    }
}

Time dispatch_time(const Webhook& webhook, Reader& reader) {
    if (webhook.run.empty()) return reader.client().now();
    return time_of(reader.client().get(reader.path("/actions/runs/" + escape_part(webhook.run)))["created_at"]);
}

Decision gate_request(Job job, const Webhook& webhook, Reader& reader) {
    Request& request = job.request;
    request.reason = fmt::format("{} asked", request.asker.login);
    if (request.origin == Origin::dispatch) request.time = dispatch_time(webhook, reader);
    if (job.item) request = narrowed(request, *job.item, job.config);
    if (request.origin == Origin::label) {
        const HistoryEvent* applied = job.item->latest("labeled", request.label);
        if (applied == nullptr || applied->actor.login != request.asker.login) {
            return skip(fmt::format("{} is not who last applied {}", request.asker.login, request.label),
                        job.item->number);
        }
        request.key = label_key(*applied);
        request.time = applied->time;
    }
    if (request.overtook && !request.command->jumps_queue && may_ask(request, job.config)) {
        request = {
            .command = &command_named("requeue"), .key = "requeue", .reason = "the request has to wait its turn"};
    }
    if (job.item && webhook.expected_key != request.key) request = with_prelude(request, *job.item, job.config);
    if (!webhook.expected_key.empty() && webhook.expected_key != request.key) {
        return skip("the request was withdrawn and made again", job.item ? job.item->number : 0);
    }
    return admit(std::move(job), reader);
}

// The run under way is for what was due first while the label was still on.
Decision gate_withdrawal(Job job, Reader& reader) {
    const std::string name = job.request.label;
    Item before = *job.item;
    before.labels.push_back(lower(name));
    const auto due = due_requests(before, reader);
    const auto serves_label = [&](const Request& request) {
        if (lower(name) == label::loop) return request.origin == Origin::step && !request.command->is_step;
        return request.origin == Origin::label && lower(request.label) == lower(name);
    };
    if (job.item->has_label(name) || due.empty() || !serves_label(due.front()))
        return skip("no run was serving that label", before.number);
    job.request = {.command = &command_named("abort"), .key = "abort", .reason = name + " was taken off"};
    return admit(std::move(job), reader);
}

Decision gate_sweep(Job job, const Webhook& webhook, Reader& reader) {
    const bool everything = webhook.name == "schedule" || webhook.name == "workflow_dispatch";
    job.request = {
        .command = &command_named("sweep"), .key = everything ? "sweep" : "sweep-pulls", .head = job.request.head};
    if (!job.request.head.empty() && webhook.expected_key.empty() && sweep_items(reader, job.request).empty())
        return skip("nothing is due on a pull request at that commit", 0);
    return {std::move(job), true, "something may be due on any item"};
}

}  // namespace

Json Decision::to_json() const {
    const CommandSpec* command = runs ? job->request.command : nullptr;
    const Json ref = !runs                                          ? Json()
                     : job->on_pull() || job->proposal() != nullptr ? job->start()
                                                                    : job->repository.default_branch;
    return Json::object({{"command", runs ? Json(command->name) : Json()},
                         {"reason", reason},
                         {"mode", runs && command->mode != Mode::none ? Json(name_of(command->mode)) : Json()},
                         {"number", number != 0 ? Json(number) : Json()},
                         {"ref", ref},
                         {"key", job ? Json(job->request.key) : Json()}});
}

Decision admit(Job job, Reader& reader) {
    const Id number = job.item ? job.item->number : 0;
    auto refusal = refusal_of(job);
    if (!refusal && job.request.by_outside_author() && over_daily_limit(job.request, *job.item, reader))
        refusal = Rejection{
            "outside authors have had today's share of reviews; ask again tomorrow, or ask a maintainer", true};
    if (refusal && !refusal->tell) return skip(refusal->reason, number);
    std::string reason = refusal ? refusal->reason : job.request.reason;
    return {std::move(job), !refusal, std::move(reason), number};
}

std::vector<Request> due_requests(const Item& item, Reader& reader) {
    return find_due(item, reader, true, false).requests;
}

Decision gate(const Webhook& webhook, Reader& reader) {
    const Event event = read_event(webhook.name, webhook.payload, reader.config(), webhook.run);
    // The post job reports a bad configuration to whoever asked. With nobody to tell, fail so that it is noticed.
    if (const std::string& mistake = reader.config().mistake;
        !mistake.empty() && (event.kind != Event::Kind::request || event.number == 0)) {
        fail("{}", mistake);
    }
    if (event.kind == Event::Kind::nothing) return skip(event.reason, event.number);
    Job job{reader.repository(), reader.config(), std::nullopt, event.request, webhook.run};
    if (event.kind == Event::Kind::sweep) return gate_sweep(std::move(job), webhook, reader);
    const User sender = reader.user(webhook.payload["sender"]);
    if (!may_send(event, sender))
        return skip(fmt::format("{} is a bot, and bots start nothing", sender.login), event.number);
    if (event.kind == Event::Kind::prepare) {
        job.request = {.command = &command_named("prepare"), .key = "prepare"};
        return {std::move(job), true, "the set-up may not be in the cache"};
    }
    if (event.number != 0) job.item = reader.item(event.number);
    if (event.kind == Event::Kind::withdrawn) return gate_withdrawal(std::move(job), reader);
    if (event.kind == Event::Kind::request) {
        job.request.asker = sender;
        return gate_request(std::move(job), webhook, reader);
    }

    const bool outsider_pushed = event.kind == Event::Kind::pushed && !sender.is_collaborator();
    const Item judged = webhook.expected_key.starts_with(automatic_key_prefix) ? as_when_begun(*job.item) : *job.item;
    const Due due = find_due(judged, reader, !outsider_pushed, event.kind == Event::Kind::opened);
    for (const Request& request : due.requests) {
        if (!webhook.expected_key.empty() && request.key != webhook.expected_key) continue;
        job.request = request;
        return admit(std::move(job), reader);
    }
    return skip(webhook.expected_key.empty() ? due.otherwise : "what this run set out to do is no longer due",
                event.number);
}

}  // namespace cordon::bot
