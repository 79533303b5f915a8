#include "base/text.hpp"
#include "bot/gate/gate.hpp"
#include "bot/lists.hpp"
#include "bot/log.hpp"
#include "bot/state/labels.hpp"
#include "bot/state/next_step.hpp"

namespace cordon::bot {
namespace {

// GITHUB_TOKEN has 1,000 points an hour for GraphQL, and an item takes a few.
constexpr std::size_t most_swept = 100;

bool is_carried(const Json& pull, const Reader& reader) {
    const bool ready =
        any(pull["labels"].items(), [](const Json& one) { return lower(one["name"].text()) == label::merge_ready; });
    const bool ours = lower(pull["user"]["login"].text()) == lower(reader.repository().bot_login);
    return ours || !pull["auto_merge"].is_null() || (ready && reader.config().auto_merge);
}

// The workflow sweeps every three hours. Each sweep takes the next share, so that no item waits for ever.
std::vector<Id> next_share(std::vector<Id> numbers, std::size_t room, Time now) {
    if (numbers.size() <= room) return numbers;
    std::ranges::sort(numbers);
    const auto first = static_cast<std::size_t>(now / (3 * 3600)) * room % numbers.size();
    std::rotate(numbers.begin(), numbers.begin() + static_cast<std::ptrdiff_t>(first), numbers.end());
    tell(fmt::format("looking at {} of {} items; later sweeps take the others", room, numbers.size()));
    numbers.resize(room);
    return numbers;
}

std::vector<Id> sweep_candidates(Reader& reader, const Request& request) {
    const bool everything = request.key == "sweep";
    std::vector<Id> lively;
    std::vector<Id> quiet;
    const auto add = [&](std::vector<Id>& list, const Json& item) {
        const Id number = item["number"].number();
        if (!has(lively, number) && !has(quiet, number)) list.push_back(number);
    };
    Client& client = reader.client();
    if (everything) {
        const std::string since = escape_part(timestamp_of(client.now() - one_day));
        for (const Json& item : client.list(reader.path("/issues?state=open&sort=updated&since=" + since)))
            add(lively, item);
    }
    for (const Json& pull : client.list(reader.path("/pulls?state=open&sort=updated&direction=desc"))) {
        if (request.head.empty() ? is_carried(pull, reader) : pull["head"]["sha"].view() == request.head)
            add(lively, pull);
        // Resolving a thread sends no event and changes no date, and a pull request goes stale by lying still.
        if (everything) add(quiet, pull);
    }
    if (everything && reader.config().close_duplicates != Switch::off) {
        for (const Json& item :
             client.list(reader.path(fmt::format("/issues?state=open&labels={}", label::duplicate)))) {
            if (time_of(item["created_at"]) <= client.now() - 14 * one_day) add(quiet, item);
        }
    }
    lively = next_share(lively, most_swept - std::min(quiet.size(), most_swept / 4), client.now());
    append(lively, next_share(quiet, most_swept - lively.size(), client.now()));
    return lively;
}

}  // namespace

std::vector<std::string> spent_branches(Reader& reader) {
    std::vector<std::string> spent;
    if (!reader.config().of("screenshots").enabled) return spent;
    std::vector<std::string> in_use;
    // The branches are listed first, so that one made meanwhile is not taken for spent.
    const auto refs =
        reader.client().get(reader.path(fmt::format("/git/matching-refs/heads/{}", pictures_branch_prefix))).items();
    for (const Json& pull : reader.client().list(reader.path("/pulls?state=open")))
        in_use.push_back(fmt::format("{}{}", pictures_branch_prefix, pull["number"].number()));
    for (const Json& ref : refs) {
        const std::string branch = ref["ref"].text().substr(std::string_view("refs/heads/").size());
        const bool is_ours = branch.find_first_not_of("0123456789", pictures_branch_prefix.size()) == std::string::npos;
        if (is_ours && !has(in_use, branch)) spent.push_back(branch);
    }
    return spent;
}

std::vector<Id> sweep_items(Reader& reader, const Request& request) {
    std::vector<Id> due;
    for (const Id number : sweep_candidates(reader, request)) {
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
