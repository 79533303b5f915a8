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

std::vector<Marker> Item::markers() const {
    std::vector<Marker> found;
    const auto gather = [&](const auto& texts) {
        for (const Comment& text : texts) {
            if (text.marker.kind != Mark::none) found.push_back(text.marker);
        }
    };
    gather(comments);
    if (!pull) return found;
    gather(pull->reviews);
    for (const Thread& thread : pull->threads) gather(thread.comments);
    return found;
}

bool Item::failed(std::string_view command) const {
    return any(markers(), [&](const Marker& marker) {
        return marker.kind == Mark::failure && marker.subject == command && marker.head == head();
    });
}

bool unchanged_since(const Pull& pull, Time time) {
    // GitHub's list of pushes can lag behind the branch, and then it proves nothing.
    if (pull.pushes.empty() || pull.pushes.back().after != pull.head) return false;
    return !any(pull.pushes, [&](const Push& push) { return push.time >= time && !push.actor.is_us(); });
}

}  // namespace cordon::bot
