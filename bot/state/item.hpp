#pragma once

#include <cstdint>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/state/lazy.hpp"
#include "bot/state/marker.hpp"
#include "bot/state/user.hpp"

// An issue or pull request as plain data. All lists are oldest first.
namespace cordon::bot {

using Id = std::int64_t;
using Time = std::time_t;
inline constexpr Time one_day = Time{24} * 60 * 60;

// The bot leaves these reactions to remember what it has dealt with, since not every run posts a comment.
namespace reaction {
inline constexpr std::string_view done = "rocket";
inline constexpr std::string_view failed = "confused";
inline constexpr std::string_view seen = "eyes";     // on a comment: its request has begun
inline constexpr std::string_view scanned = "eyes";  // on an item
}  // namespace reaction

enum class Place { conversation, thread, review };

struct Comment {
    Id id = 0;
    User author;
    std::string body;
    Time created = 0;
    Time updated = 0;
    Marker marker;  // empty unless the bot wrote it
    Place place = Place::conversation;
    bool disliked = false;              // someone gave it a thumbs-down
    Lazy<std::string> acknowledgement;  // reaction::done or reaction::failed, if a bot left one
};

struct Review : Comment {
    std::string state;  // APPROVED, CHANGES_REQUESTED, COMMENTED or DISMISSED
    std::string commit;
};

struct Thread {
    std::string node;
    std::string path;
    Id line = 0;
    bool resolved = false;
    User resolver;
    std::vector<Comment> comments;  // never empty

    [[nodiscard]] Id id() const { return comments.front().id; }
};

struct HistoryEvent {
    std::string id;
    std::string kind;    // labeled, unlabeled, reopened, renamed or baserefchanged
    std::string detail;  // the label in lower case, or the previous title
    User actor;
    Time time = 0;
};

// A push as GitHub recorded it. Commit dates are not used, because their author can choose them.
struct Push {
    User actor;
    Time time = 0;
    std::string after;
};

struct FailedCheck {
    std::string name;
    std::string summary;
    Id job = 0;  // the job's id, if GitHub Actions ran the check
};

struct PullCommit {
    std::string id;
    std::string message;
};

struct Mergeability {
    bool conflicts = false;
    bool allowed = false;  // GitHub would accept a merge now
};

struct Pull {
    std::string node;
    std::string head;
    std::string branch;
    std::string head_repository;
    std::string base_branch;
    std::string base;  // the tip of that branch, or what it was when the pull request closed
    bool from_fork = false;
    bool onto_default_branch = true;
    bool can_push = true;
    bool draft = false;
    Lazy<Mergeability> merging;
    std::optional<Time> auto_merge;  // when someone turned on GitHub's own auto-merge
    bool has_checks = false;
    bool checks_pending = false;
    Lazy<bool> ci_has_not_run;  // a workflow has no checks yet, as when it awaits approval
    std::vector<FailedCheck> failed_checks;
    Lazy<std::vector<Push>> pushes;
    std::vector<Review> reviews;
    std::vector<Thread> threads;
    std::vector<PullCommit> commits;  // the last hundred
    std::vector<Id> closes;
};

// The open pull request that the bot made for an issue.
struct Proposal {
    Id number = 0;
    std::string key;  // of the request that opened it
    std::string branch;
    std::string head;
    bool is_blocked = false;  // it is labelled needs-security-review
};

struct Item {
    Id number = 0;
    std::string title;
    std::string body;
    User author;
    bool open = true;
    Time created = 0;
    Time edited = 0;  // when the body was last edited
    Time read_at = 0;
    std::vector<std::string> labels;  // in lower case
    std::vector<Comment> comments;
    std::vector<HistoryEvent> history;
    bool disliked = false;
    Lazy<bool> scanned;
    std::optional<Pull> pull;
    std::optional<Proposal> proposal;

    [[nodiscard]] bool has_label(std::string_view name) const;
    [[nodiscard]] const HistoryEvent* latest(std::string_view kind, std::string_view label) const;
    [[nodiscard]] const Comment* latest(Mark kind) const;
    [[nodiscard]] const Thread* thread_with(Id comment) const;
    // Every comment and review, also those in threads.
    [[nodiscard]] std::vector<const Comment*> texts() const;
    // The bot's texts that record what it did, in the order in which they were last written.
    [[nodiscard]] std::vector<const Comment*> records() const;
    // Whether there is a record of that kind about the present head.
    [[nodiscard]] bool head_has(Mark kind) const;
    // Whether the request with that key has had its answer.
    [[nodiscard]] bool answered(std::string_view key) const;
    // Whether `command` failed on the present head, or a run there was cancelled.
    [[nodiscard]] bool failed(std::string_view command) const;
    // The comments that say that work is under way.
    [[nodiscard]] std::vector<const Comment*> statuses() const;
    [[nodiscard]] std::string head() const { return pull ? pull->head : ""; }
};

Id cut_scans(const Item& item);
// When someone other than the bot last changed the pull request's base, and so what it would merge; or -1.
Time retargeted_at(const Item& item);
// Whether GitHub's record shows that nobody but the bot has pushed since `time`.
bool unchanged_since(const Pull& pull, Time time);

struct Repository {
    std::string name;  // owner/name
    std::string url;   // of its web page
    std::string default_branch;
    std::string bot_login;
    std::string default_head;

    [[nodiscard]] bool has_app() const { return bot_login != actions_login; }
};

// One line of a list of issues and pull requests.
struct Listed {
    Id number = 0;
    std::string title;
    bool is_pull = false;
    bool open = true;
};

}  // namespace cordon::bot
