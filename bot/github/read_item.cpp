#include <unistd.h>

#include "base/text.hpp"
#include "bot/github/reader.hpp"
#include "bot/lists.hpp"

namespace cordon::bot {
namespace {

// The jobs of the bot's own workflow show up among a pull request's checks.
constexpr std::string_view own_check_prefix = "cordon-bot";

bool is_one_of(const Json& word, std::initializer_list<std::string_view> words) {
    return has(words, word.text());
}

// A workflow that starts twice for one commit often cancels its first run, which says nothing about the code.
bool was_replaced(const Json& run, const std::vector<Json>& runs) {
    return run["conclusion"].text() == "cancelled" && any(runs, [&](const Json& other) {
               return other["name"].text() == run["name"].text() && other["id"].number() > run["id"].number();
           });
}

}  // namespace

std::vector<Reaction> Reader::reactions(const std::string& subject) {
    std::vector<Reaction> found;
    for (const Json& reaction : client_.list(path(subject + "/reactions"))) {
        const bool ours = lower(reaction["user"]["login"].text()) == lower(repository_.bot_login);
        found.push_back({ours ? user(reaction["user"]) : User{}, reaction["content"].text()});
    }
    return found;
}

Comment Reader::comment(const Json& json, std::string_view kind) {
    Comment read{json["id"].number(), user(json["user"]), json["body"].text(), time_of(json["created_at"]),
                 time_of(json["updated_at"])};
    if (read.author.is_us()) read.marker = read_marker(read.body);
    const Json counts = json["reactions"];
    if (counts[reaction::done].number() + counts[reaction::failed].number() == 0) return read;
    for (const Reaction& given : reactions(fmt::format("/{}/comments/{}", kind, read.id))) {
        if (given.author.is_us() && read.acknowledgement != reaction::done) read.acknowledgement = given.content;
    }
    return read;
}

std::vector<HistoryEvent> Reader::history(Id number) {
    std::vector<HistoryEvent> found;
    for (const Json& event : client_.list(path(fmt::format("/issues/{}/events", number)))) {
        if (!is_one_of(event["event"], {"labeled", "unlabeled", "reopened", "renamed"})) continue;
        found.push_back({event["id"].number(), event["event"].text(),
                         lower(event["label"]["name"].text()) + event["rename"]["from"].text(), user(event["actor"]),
                         time_of(event["created_at"])});
    }
    return found;
}

Json Reader::details(Id number, const Json& cursor) {
    constexpr std::string_view query =
#include "bot/github/item.graphql.inc"
        ;
    const auto name = split(repository_.name, '/');
    const Json variables =
        Json::object({{"owner", name[0]}, {"name", name[1]}, {"number", number}, {"cursor", cursor}});
    return client_.graphql(query, variables)["repository"]["issueOrPullRequest"];
}

std::vector<Review> Reader::reviews(Id number) {
    std::vector<Review> found;
    for (const Json& json : client_.list(path(fmt::format("/pulls/{}/reviews", number)))) {
        if (json["state"].text() == "PENDING") continue;
        Review review{comment(json, "pulls"), json["state"].text(), json["commit_id"].text()};
        review.created = time_of(json["submitted_at"]);
        review.updated = client_.now();  // GitHub does not say when a review was edited
        found.push_back(std::move(review));
    }
    return found;
}

// Only GraphQL knows whether a thread is resolved, and only REST lists all comments without nested pages.
std::vector<Thread> Reader::threads(Id number, Json page) {
    std::map<std::string, Json> by_first_comment;
    for (;;) {
        const Json listing = page["reviewThreads"];
        for (const Json& node : listing["nodes"].items()) {
            for (const Json& first : node["comments"]["nodes"].items()) by_first_comment[first["id"].text()] = node;
        }
        if (!listing["pageInfo"]["hasNextPage"].is_true()) break;
        page = details(number, listing["pageInfo"]["endCursor"]);
    }
    std::vector<Thread> found;
    std::map<Id, std::size_t> places;
    for (const Json& json : client_.list(path(fmt::format("/pulls/{}/comments", number)))) {
        if (const auto node = by_first_comment.find(json["node_id"].text()); node != by_first_comment.end()) {
            const Json& thread = node->second;
            places[json["id"].number()] = found.size();
            found.push_back({thread["id"].text(),
                             json["path"].text(),
                             json["line"].number(),
                             thread["isResolved"].is_true(),
                             actor(thread["resolvedBy"]),
                             {comment(json, "pulls")}});
        } else if (const auto at = places.find(json["in_reply_to_id"].number()); at != places.end()) {
            found[at->second].comments.push_back(comment(json, "pulls"));
        }
    }
    return found;
}

std::vector<Push> Reader::pushes(const Pull& pull) {
    std::vector<Push> found;
    if (pull.head_repository.empty()) return found;
    try {
        const std::string ref = escape_part("refs/heads/" + pull.branch);
        for (const Json& push : client_.get("/repos/" + pull.head_repository + "/activity?ref=" + ref).items()) {
            found.insert(found.begin(), {user(push["actor"]), time_of(push["timestamp"]), push["after"].text()});
        }
    } catch (const GitHubError& error) {
        // The token may not be able to read a private fork. Whatever needs the list of pushes is then refused.
        if (!pull.from_fork || (error.status() != 403 && error.status() != 404)) throw;
    }
    return found;
}

void Reader::read_checks(Pull& pull) {
    const auto runs = client_.list(path("/commits/" + pull.head + "/check-runs"), "check_runs");
    for (const Json& run : runs) {
        if (run["name"].text().starts_with(own_check_prefix) || was_replaced(run, runs)) continue;
        if (run["status"].text() != "completed" || run["conclusion"].text() == "action_required") {
            pull.checks_pending = true;
        } else if (!is_one_of(run["conclusion"], {"success", "neutral", "skipped"})) {
            pull.failed_checks.push_back({run["name"].text(),
                                          run["conclusion"].text() + "\n" + run["output"]["summary"].text(),
                                          run["app"]["slug"].text() == "github-actions" ? run["id"].number() : 0});
        }
    }
    for (const Json& status : client_.list(path("/commits/" + pull.head + "/status"), "statuses")) {
        pull.checks_pending |= status["state"].text() == "pending";
        if (is_one_of(status["state"], {"failure", "error"})) {
            pull.failed_checks.push_back({status["context"].text(), status["description"].text()});
        }
    }
}

// GitHub starts working out whether a pull request can merge only when asked, so this polls for the answer.
Json Reader::settled_pull(Id number) {
    const bool matters = config_.auto_merge || config_.of("rebase").enabled;
    for (unsigned wait = 0;; ++wait) {
        const Json json = client_.get(path(fmt::format("/pulls/{}", number)));
        if (!matters || !json["mergeable"].is_null() || json["state"].text() != "open" || wait == 4) return json;
        ::sleep(wait);
    }
}

Pull Reader::pull(Id number, const Json& first_details) {
    const Json json = settled_pull(number);
    Pull read{json["head"]["sha"].text(), json["head"]["ref"].text(), json["head"]["repo"]["full_name"].text(),
              json["base"]["ref"].text()};
    read.from_fork = read.head_repository != repository_.name;
    read.onto_default_branch = read.base_branch == repository_.default_branch;
    read.can_push =
        read.from_fork ? json["maintainer_can_modify"].is_true() : read.branch != repository_.default_branch;
    read.draft = json["draft"].is_true();
    read.conflicts = json["mergeable_state"].text() == "dirty";
    read.mergeable_now = is_one_of(json["mergeable_state"], {"clean", "unstable", "has_hooks"});
    if (const Json request = first_details["autoMergeRequest"]; !request.is_null()) {
        read.auto_merge = time_of(request["enabledAt"]);
    }
    read.pushes = pushes(read);
    read.reviews = reviews(number);
    read.threads = threads(number, first_details);
    read_checks(read);
    return read;
}

Item Reader::item(Id number) {
    const std::string subject = fmt::format("/issues/{}", number);
    const Json json = client_.find(path(subject));
    if (json["number"].number() != number) fail("{} has no issue or pull request #{}", repository_.name, number);
    Item read{number, json["title"].text(), json["body"].text(), user(json["user"])};
    read.open = json["state"].text() == "open";
    read.created = time_of(json["created_at"]);
    for (const Json& label : json["labels"].items()) read.labels.push_back(lower(label["name"].text()));
    for (const Json& one : client_.list(path(subject + "/comments"))) read.comments.push_back(comment(one, "issues"));
    if (json["reactions"]["total_count"].number() > 0) read.reactions = reactions(subject);
    if (const Comment* flag = read.latest(Mark::triage); flag != nullptr && flag->marker.count != 0) {
        read.reactions_to_flag = reactions(fmt::format("/issues/comments/{}", flag->id));
    }
    // The history and the time of the last edit are read after the text, so that they cover every edit in that text.
    read.history = history(number);
    const Json more = details(number, {});
    read.edited = time_of(more["lastEditedAt"]);
    if (!json["pull_request"].is_null()) read.pull = pull(number, more);
    read.read_at = client_.now();
    return read;
}

}  // namespace cordon::bot
