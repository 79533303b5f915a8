#include "bot/state/item.hpp"

#include "base/text.hpp"
#include "bot/lists.hpp"

namespace cordon::bot {

bool Item::has_label(std::string_view name) const {
    return has(labels, lower(name));
}

const HistoryEvent* Item::latest(std::string_view kind, std::string_view label) const {
    return last(history, [&](const HistoryEvent& past) { return past.kind == kind && past.detail == lower(label); });
}

const Comment* Item::latest(Mark kind) const {
    return last(comments, [&](const Comment& comment) { return comment.marker.kind == kind; });
}

const Thread* Item::thread_with(Id comment) const {
    if (!pull) return nullptr;
    return last(pull->threads, [&](const Thread& thread) {
        return any(thread.comments, [&](const Comment& one) { return one.id == comment; });
    });
}

std::vector<const Comment*> Item::texts() const {
    std::vector<const Comment*> found;
    const auto gather = [&](const auto& list) {
        for (const Comment& text : list) found.push_back(&text);
    };
    gather(comments);
    if (!pull) return found;
    for (const Thread& thread : pull->threads) gather(thread.comments);
    gather(pull->reviews);
    return found;
}

std::vector<const Comment*> Item::records() const {
    auto found = texts();
    std::erase_if(found, [](const Comment* text) {
        return text->marker.kind == Mark::none || text->marker.kind == Mark::status;
    });
    sort_by(found, &Comment::updated);
    return found;
}

bool Item::head_has(Mark kind) const {
    return any(texts(), [&](const Comment* text) { return text->marker.kind == kind && text->marker.head == head(); });
}

bool Item::answered(std::string_view key) const {
    return any(records(),
               [&](const Comment* record) { return record->marker.key == key && record->marker.kind != Mark::behind; });
}

bool Item::failed(std::string_view command) const {
    return head_has(Mark::cancelled) || any(texts(), [&](const Comment* text) {
               return text->marker.kind == Mark::failure && text->marker.subject == command &&
                      text->marker.head == head();
           });
}

std::vector<const Comment*> Item::statuses() const {
    auto found = texts();
    std::erase_if(found,
                  [](const Comment* text) { return text->marker.kind != Mark::status || !text->author.is_us(); });
    return found;
}

bool unchanged_since(const Pull& pull, Time time) {
    // GitHub's list of pushes can lag behind the branch, and then it proves nothing.
    if (pull.pushes->empty() || pull.pushes->back().after != pull.head) return false;
    return !any(*pull.pushes, [&](const Push& push) { return push.time >= time && !push.actor.is_us(); });
}

Time retargeted_at(const Item& item) {
    const HistoryEvent* change = last(
        item.history, [](const HistoryEvent& past) { return past.kind == "baserefchanged" && !past.actor.is_us(); });
    return change != nullptr ? change->time : -1;
}

Id cut_scans(const Item& item) {
    return std::ranges::count(item.comments, cut_scan, [](const Comment& comment) { return comment.marker.subject; });
}

}  // namespace cordon::bot
