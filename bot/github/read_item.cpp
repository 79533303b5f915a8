#include <unistd.h>
#include <charconv>
#include "base/text.hpp"
#include "bot/github/checks.hpp"
#include "bot/github/reader.hpp"
#include "bot/lists.hpp"
#include "bot/state/labels.hpp"

namespace cordon::bot {
namespace {

// Ids no longer fit in GraphQL's integers, so they come as text.
Id id_of(const Json& node) {
    const std::string_view digits = node["fullDatabaseId"].view();
    Id id = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), id);
    return id;
}

bool has_reaction(const Json& node, std::string_view content) {
    return any(node["reactionGroups"].items(), [&](const Json& group) {
        return group["content"].view() == content && group["reactors"]["totalCount"].count() > 0;
    });
}

std::vector<std::string> labels_of(const Json& node) {
    std::vector<std::string> names;
    for (const Json& label : node["labels"]["nodes"].items()) names.push_back(lower(label["name"].view()));
    return names;
}

// A pull request learns of a push some seconds after its branch does.
std::string head_of(const Json& pull) {
    return (pull.has("headRef") && !pull["closed"].is_true() ? pull["headRef"]["target"]["oid"] : pull["headRefOid"])
        .text();
}

Json tip_of(const Json& pull) {
    const auto nodes = pull["tip"]["nodes"].items();
    return nodes.empty() ? Json() : nodes.back()["commit"];
}

Json list_in(const Json& item, std::string_view name) {
    return name == "checks" ? tip_of(item)["statusCheckRollup"]["contexts"] : item[name];
}

Mergeability mergeability_of(const Json& pull) {
    return {pull["mergeable"].view() == "CONFLICTING",
            is_word_in("CLEAN UNSTABLE HAS_HOOKS", pull["mergeStateStatus"].view())};
}

}  // namespace

// Reads one item, with all the pages of its lists.
class ItemReader {
public:
    ItemReader(Reader& reader, Id number) : reader_(reader), number_(number) {
        json_ = std::exchange(reader.prefetched_, {});
        if (json_["number"].number() != number) json_ = reader.query(number, false)["repository"]["item"];
        if (json_["number"].number() != number)
            fail("{} has no issue or pull request #{}", reader.repository().name, number);
        read_pages();
    }

    Item item() {
        Item read{number_, json_["title"].text(), json_["body"].text(), reader_.user(json_["author"])};
        read.open = !json_["closed"].is_true();
        read.created = time_of(json_["createdAt"]);
        read.edited = edited_;
        read.labels = labels_of(json_);
        for (const Json& node : lists_["comments"]) read.comments.push_back(comment(node, Place::conversation));
        for (const Json& node : lists_["history"]) read.history.push_back(event(node));
        read.disliked = has_reaction(json_, "THUMBS_DOWN");
        if (has_reaction(json_, "EYES"))
            read.scanned = Lazy<bool>::from([reader = &reader_, number = number_] {
                return any(reader->client().list(
                               reader->path(fmt::format("/issues/{}/reactions?content={}", number, reaction::scanned))),
                           [&](const Json& given) {
                               return lower(given["user"]["login"].view()) == lower(reader->repository().bot_login);
                           });
            });
        if (json_["__typename"].view() == "PullRequest") read.pull = pull();
        read.proposal = proposal();
        read.read_at = reader_.client().now();
        return read;
    }

private:
    void read_pages() {
        Json cursors = Json::object({});
        std::vector<Json> pages{json_};
        for (;; pages.push_back(reader_.query(number_, false, cursors)["repository"]["item"])) {
            bool has_more = false;
            for (const char* name : {"comments", "history", "reviews", "threads", "checks"}) {
                const Json list = list_in(pages.back(), name);
                append(lists_[name], list["nodes"].items());
                if (list["pageInfo"].has("endCursor")) cursors = cursors.with(name, list["pageInfo"]["endCursor"]);
                has_more |= list["pageInfo"]["hasNextPage"].is_true();
            }
            checks_fit_head_ &= tip_of(pages.back())["oid"].view() == head_of(json_);
            if (!has_more) break;
        }
        edited_ = time_of(pages.back()["lastEditedAt"]);
    }

    // Any app's reaction counts, so that the bot answers nothing twice when it moves to another account.
    Lazy<std::string> acknowledgement(const Comment& comment) {
        const std::string path =
            fmt::format("/{}/comments/{}/reactions", comment.place == Place::thread ? "pulls" : "issues", comment.id);
        return Lazy<std::string>::from([reader = &reader_, path] {
            std::string found;
            for (const Json& given : reader->client().list(reader->path(path))) {
                const std::string content = given["content"].text();
                if (!given["user"]["login"].view().ends_with("[bot]")) continue;
                if (content == reaction::done || (content == reaction::failed && found.empty())) found = content;
            }
            return found;
        });
    }

    Comment comment(const Json& node, Place place) {
        const Time created = time_of(node[place == Place::review ? "submittedAt" : "createdAt"]);
        Comment read{id_of(node), reader_.user(node["author"]), node["body"].text(), created,
                     std::max(created, time_of(node["lastEditedAt"]))};
        read.place = place;
        read.disliked = has_reaction(node, "THUMBS_DOWN");
        if (read.author.is_or_was_us()) read.marker = read_marker(read.body);
        // Other workflows write as a former account too, and a forged one of these would start or approve something.
        const bool is_weighty = read.marker.kind == Mark::overridden || read.marker.kind == Mark::ready ||
                                (read.marker.kind == Mark::review && place != Place::review);
        if (!read.author.is_us() && is_weighty) read.marker.kind = Mark::note;
        if (place != Place::review && (has_reaction(node, "ROCKET") || has_reaction(node, "CONFUSED")))
            read.acknowledgement = acknowledgement(read);
        return read;
    }

    HistoryEvent event(const Json& node) {
        const std::string type = lower(node["__typename"].view());
        return {node["id"].text(), type == "renamedtitleevent" ? "renamed" : type.substr(0, type.rfind("event")),
                lower(node["label"]["name"].view()) + node["previousTitle"].text(), reader_.user(node["actor"]),
                time_of(node["createdAt"])};
    }

    Thread thread(const Json& node) {
        Thread read{node["id"].text(), node["path"].text(), node["line"].number(), node["isResolved"].is_true(),
                    reader_.user(node["resolvedBy"])};
        for (const char* part : {"opening", "latest"}) {
            for (const Json& one : node[part]["nodes"].items()) {
                if (read.comments.empty() || id_of(one) != read.id())
                    read.comments.push_back(comment(one, Place::thread));
            }
        }
        return read;
    }

    [[nodiscard]] bool is_here(const Json& node) const {
        return node["repository"]["nameWithOwner"].view() == reader_.repository().name;
    }

    std::optional<Proposal> proposal() {
        for (const Json& node : json_["closedByPullRequestsReferences"]["nodes"].items()) {
            const std::string branch = node["headRefName"].text();
            if (!is_here(node) || node["closed"].is_true() || node["isCrossRepository"].is_true() ||
                !branch.starts_with(fmt::format("cordon/issue-{}-", number_)) ||
                !reader_.user(node["author"]).is_or_was_us()) {
                continue;
            }
            return Proposal{node["number"].number(), read_marker(node["body"].view()).key, branch,
                            node["headRefOid"].text(), has(labels_of(node), label::security)};
        }
        return std::nullopt;
    }

    static std::vector<Push> pushes(Reader& reader, const std::string& repository, const std::string& branch) try {
        std::vector<Push> found;
        if (repository.empty()) return found;
        const Json list =
            reader.client().get("/repos/" + repository + "/activity?ref=" + escape_part("refs/heads/" + branch));
        for (const Json& push : list.items())
            found.insert(found.begin(), {reader.user(push["actor"]), time_of(push["timestamp"]), push["after"].text()});
        return found;
    } catch (const GitHubError& error) {
        // The token may not be able to read a private fork. Whatever needs the list of pushes is then refused.
        if (repository == reader.repository().name || (error.status() != 403 && error.status() != 404)) throw;
        return {};
    }

    // GitHub starts working out whether a pull request can merge only when asked, so this polls for the answer.
    static Mergeability settled(Reader& reader, Id number) {
        for (unsigned wait = 0; wait < 4; ++wait) {
            ::sleep(wait);
            const Json pull = reader.query(number, false)["repository"]["item"];
            if (pull["mergeable"].view() != "UNKNOWN" && head_of(pull) == pull["headRefOid"].view())
                return mergeability_of(pull);
        }
        return {};
    }

    Pull pull() {
        const Repository& repository = reader_.repository();
        const bool is_open = !json_["closed"].is_true();
        Pull read{json_["id"].text(),
                  head_of(json_),
                  json_["headRefName"].text(),
                  json_["headRepository"]["nameWithOwner"].text(),
                  json_["baseRefName"].text(),
                  (is_open && json_.has("baseRef") ? json_["baseRef"]["target"]["oid"] : json_["baseRefOid"]).text()};
        read.from_fork = read.head_repository != repository.name;
        read.onto_default_branch = read.base_branch == repository.default_branch;
        read.can_push =
            read.from_fork ? json_["maintainerCanModify"].is_true() : read.branch != repository.default_branch;
        read.draft = json_["isDraft"].is_true();
        if (json_.has("autoMergeRequest")) read.auto_merge = time_of(json_["autoMergeRequest"]["enabledAt"]);
        read.merging = mergeability_of(json_);
        if (is_open && (json_["mergeable"].view() == "UNKNOWN" || !checks_fit_head_))
            read.merging =
                Lazy<Mergeability>::from([reader = &reader_, number = number_] { return settled(*reader, number); });
        read.pushes = Lazy<std::vector<Push>>::from([reader = &reader_, name = read.head_repository,
                                                     branch = read.branch] { return pushes(*reader, name, branch); });

        for (const Json& node : lists_["reviews"]) {
            if (node["state"].view() != "PENDING")
                read.reviews.push_back(
                    {comment(node, Place::review), node["state"].text(), node["commit"]["oid"].text()});
        }
        for (const Json& node : lists_["threads"]) read.threads.push_back(thread(node));
        std::erase_if(read.threads, [](const Thread& one) { return one.comments.empty(); });
        for (const Json& node : json_["commits"]["nodes"].items())
            read.commits.push_back({node["commit"]["oid"].text(), node["commit"]["message"].text()});
        for (const Json& node : json_["closingIssuesReferences"]["nodes"].items()) {
            if (is_here(node)) read.closes.push_back(node["number"].number());
        }
        read.checks_pending = !checks_fit_head_;
        if (checks_fit_head_) add_checks(read, lists_["checks"]);
        read.ci_has_not_run = Lazy<bool>::from([reader = &reader_, head = read.head] {
            return has_workflow_that_never_ran(
                reader->client().list(reader->path("/actions/runs?head_sha=" + head), "workflow_runs"));
        });
        return read;
    }

    Reader& reader_;
    Id number_;
    Json json_;
    std::map<std::string, std::vector<Json>> lists_;
    Time edited_ = 0;
    bool checks_fit_head_ = true;
};

Item Reader::item(Id number) {
    return ItemReader(*this, number).item();
}

}  // namespace cordon::bot
