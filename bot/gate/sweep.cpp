#include "base/text.hpp"
#include "bot/gate/gate.hpp"
#include "bot/lists.hpp"
#include "bot/log.hpp"
#include "bot/state/labels.hpp"
#include "bot/state/next_step.hpp"

namespace cordon::bot {
namespace {

// Reading an item takes about a dozen requests, and GITHUB_TOKEN has 1,000 an hour.
constexpr std::size_t most_swept = 60;

std::vector<Id> sweep_candidates(Reader& reader, bool everything) {
    std::vector<Id> numbers;
    const auto add = [&](const Json& item) {
        if (!has(numbers, item["number"].number())) numbers.push_back(item["number"].number());
    };
    Client& client = reader.client();
    for (const Json& pull : client.list(reader.path("/pulls?state=open&sort=updated&direction=desc"))) {
        const bool ready = any(pull["labels"].items(),
                               [](const Json& one) { return lower(one["name"].text()) == label::merge_ready; });
        const bool ours = lower(pull["user"]["login"].text()) == lower(reader.repository().bot_login);
        if (ours || !pull["auto_merge"].is_null() || (ready && reader.config().auto_merge)) add(pull);
    }
    if (!everything) return numbers;
    const std::string since = escape_part(timestamp_of(client.now() - one_day));
    for (const Json& item : client.list(reader.path("/issues?state=open&sort=updated&since=" + since))) add(item);
    if (reader.config().close_duplicates == Switch::off) return numbers;
    for (const Json& item : client.list(reader.path(fmt::format("/issues?state=open&labels={}", label::duplicate)))) {
        if (time_of(item["created_at"]) <= client.now() - 14 * one_day) add(item);
    }
    return numbers;
}

}  // namespace

std::vector<Id> sweep_items(Reader& reader, bool everything) {
    std::vector<Id> candidates = sweep_candidates(reader, everything);
    if (candidates.size() > most_swept) {
        // The workflow sweeps every three hours. Each sweep takes the next share, so that no item waits for ever.
        const auto first =
            static_cast<std::size_t>(reader.client().now() / (3 * 3600)) * most_swept % candidates.size();
        std::rotate(candidates.begin(), candidates.begin() + static_cast<std::ptrdiff_t>(first), candidates.end());
        tell(fmt::format("looking at {} of {} items; later sweeps take the others", most_swept, candidates.size()));
        candidates.resize(most_swept);
    }
    std::vector<Id> due;
    for (const Id number : candidates) {
        const Item item = reader.item(number);
        const auto requests = due_requests(item, reader);
        if (!requests.empty()) due.push_back(number);
        tell(fmt::format(
            "#{}: {}", number,
            requests.empty() ? next_step(item, reader.config(), reader.repository()).reason : requests.front().reason));
    }
    return due;
}

}  // namespace cordon::bot
