#include "bot/gate/limits.hpp"

#include <set>
#include "base/text.hpp"
#include "bot/commands/table.hpp"
#include "bot/lists.hpp"

namespace cordon::bot {

// Counts the items that outsiders opened in the 24 hours before this item. That needs no record of runs, and gives
// every job the same answer, however many items arrive at once.
bool over_daily_limit(const Item& item, const CommandSpec& command, Reader& reader) {
    if (item.author.is_trusted()) return false;
    const int limit = reader.config().of(command.name).daily_limit;
    const auto too_old = [&](const Json& issue, std::size_t) {
        return time_of(issue["created_at"]) < item.created - one_day;
    };
    std::vector<User> authors;
    for (const Json& issue : reader.client().list(reader.path("/issues?state=all"), "", too_old)) {
        const bool same_kind = command.limit_spans_kinds || issue["pull_request"].is_null() == !item.pull;
        if (!too_old(issue, 0) && issue["number"].number() < item.number && same_kind)
            authors.push_back(reader.user(issue["user"]));
    }
    reader.roles().settle(authors, 0);
    return std::ranges::count_if(authors, [](const User& author) {
               return author.is_person() && !(author.role.is_known() && author.is_collaborator());
           }) >= limit;
}

// Counts the bot's own comments, since an author can delete theirs. A run that has its comment has been let in.
bool over_daily_limit(const Request& request, const Item& item, Reader& reader) {
    if (any(item.statuses(), [&](const Comment* status) { return status->marker.key == request.key; })) return false;
    const Time since = item.read_at - one_day;
    std::set<std::string> keys;
    for (const char* kind : {"issues", "pulls"}) {
        for (const Json& comment : reader.client().list(
                 reader.path(fmt::format("/{}/comments?since={}", kind, escape_part(timestamp_of(since)))))) {
            const Marker marker = read_marker(comment["body"].view());
            const bool was_turned_away = marker.kind == Mark::failure && marker.count == 1;
            if (marker.key.starts_with(author_key_prefix) && !was_turned_away &&
                time_of(comment["created_at"]) >= since &&
                lower(comment["user"]["login"].view()) == lower(reader.repository().bot_login)) {
                keys.insert(marker.key);
            }
        }
    }
    keys.erase(request.key);
    return std::ssize(keys) >= reader.config().of("review").daily_limit;
}

}  // namespace cordon::bot
