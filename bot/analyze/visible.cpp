#include <fmt/core.h>

#include <random>

#include "base/text.hpp"
#include "bot/analyze/briefing.hpp"
#include "bot/commands/table.hpp"
#include "bot/lists.hpp"

namespace cordon::bot {
namespace {

// The loop's fixer acts unasked on what its reviewer finds, so that reviewer is shielded as the fixer is.
bool can_steer_code(const Request& request) {
    return request.command->runs_code() || request.origin == Origin::step;
}

void restore_description(Item& item, const Request& request) {
    if (!request.by_person()) {
        if (!item.author.is_trusted()) item.title = item.body = "(left out: an outside author wrote it)";
        return;
    }
    if (request.snapshot) {
        item.title = request.snapshot->title;
        item.body = request.snapshot->body;
        return;
    }
    // The gate has already refused a body that an outsider edited after the request, so only the title is restored.
    for (auto past = item.history.rbegin(); past != item.history.rend() && past->time >= request.time; ++past) {
        if (past->kind == "renamed") item.title = past->detail;
    }
}

}  // namespace

Item visible_item(const Job& job) {
    Item item = *job.item;
    const Request& request = job.request;
    if (!can_steer_code(request)) return item;
    const auto is_hidden = [&](const Comment& comment) {
        if (!request.by_person()) return !comment.author.is_trusted();
        // Only collaborators can edit a trusted bot's comment, so its creation counts. For others, the last edit does.
        const Time settled = comment.author.is_trusted() ? comment.created : comment.updated;
        return !comment.author.is_collaborator() && settled >= request.time;
    };
    restore_description(item, request);
    std::erase_if(item.comments, is_hidden);
    if (!item.pull) return item;
    std::erase_if(item.pull->reviews, is_hidden);
    for (Thread& thread : item.pull->threads) {
        // The first comment gives the thread its id, so when it is hidden only its text is removed.
        Comment& first = thread.comments.front();
        const Id id = first.id;
        const bool hides_first = is_hidden(first);
        if (hides_first) first.body = "(left out)";
        std::erase_if(thread.comments, [&](const Comment& comment) { return comment.id != id && is_hidden(comment); });
        if (hides_first && thread.comments.size() == 1) thread.comments.clear();
    }
    std::erase_if(item.pull->threads, [](const Thread& thread) { return thread.comments.empty(); });
    return item;
}

std::optional<Item> visible_issue(const Job& job, Item issue) {
    const Request& request = job.request;
    if (!can_steer_code(request)) return issue;
    // The bot's own pull request records when its issue was read by whoever asked for it.
    const Item& pull = *job.item;
    const Time opened_for = pull.author.is_us() ? read_marker(pull.body).count : 0;
    const Time read_at = request.by_person() ? request.time : opened_for != 0 ? opened_for : pull.created;
    const bool was_renamed =
        any(issue.history, [&](const HistoryEvent& past) { return past.kind == "renamed" && past.time >= read_at; });
    if (!pull.author.is_trusted() && pull.edited >= read_at) return std::nullopt;
    if (!issue.author.is_trusted() && (std::max(issue.created, issue.edited) >= read_at || was_renamed))
        return std::nullopt;
    std::erase_if(issue.comments, [&](const Comment& comment) {
        return !comment.author.is_collaborator() && (!request.by_person() || comment.updated >= read_at);
    });
    return issue;
}

Fence::Fence() {
    std::random_device random;
    tag_ = fmt::format("untrusted-{:08x}{:08x}{:08x}", random(), random(), random());
}

std::string Fence::around(std::string_view text, std::string_view attributes) const {
    return fmt::format("<{0}{1}{2}>\n{3}\n</{0}>\n\n", tag_, attributes.empty() ? "" : " ", attributes, text);
}

}  // namespace cordon::bot
