#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/json.hpp"
#include "bot/state/item.hpp"

// All that the bot can do to GitHub, as data. Commands return these, and post/perform.cpp carries them out.
namespace cordon::bot {

struct PostComment {
    static constexpr std::string_view name = "comment";
    Marker marker;
    std::string text;
    Id thread = 0;              // 0 for the item's own conversation
    bool cites_commit = false;  // the text starts by naming the commit just made
};

struct LineComment {
    Marker marker;
    std::string text;
    std::string path;
    Id line = 0;
    Id first_line = 0;  // 0 unless it is about several lines
};

struct PostReview {
    static constexpr std::string_view name = "review";
    Marker marker;
    std::string text;
    std::vector<LineComment> comments;
};

// Rewrites one of the bot's own texts where it stands.
struct Amend {
    static constexpr std::string_view name = "amend";
    Id id = 0;
    Place place = Place::conversation;
    Marker marker;
    std::string text;
};

// Deletes the request's status comment, unless its answer has already taken that comment's place.
struct DropStatus {
    static constexpr std::string_view name = "drop-status";
    std::string key;
};

struct Approve {
    static constexpr std::string_view name = "approve";
    Marker marker;
    std::string text;
};

struct Resolve {
    static constexpr std::string_view name = "resolve";
    std::string thread_node;
};

struct SetLabel {
    static constexpr std::string_view name = "label";
    std::string label;
    bool on = true;
};

struct Close {
    static constexpr std::string_view name = "close";
    std::string reason;  // completed, not_planned or duplicate
};

struct OpenIssue {
    static constexpr std::string_view name = "open-issue";
    Marker marker;
    std::string title;
    std::string text;
    std::vector<std::string> labels;
};

struct FileChange {
    std::string path;
    std::string mode;
    bool deleted = false;
    std::string bytes;
};

struct Commit {
    static constexpr std::string_view name = "commit";
    std::string repository;
    std::string branch;
    bool new_branch = false;
    std::string parent;  // without one, the commit replaces whatever the branch held
    std::string message;
    std::vector<FileChange> files;
};

struct OpenPull {
    static constexpr std::string_view name = "open-pull";
    Marker marker;
    std::string branch;
    std::string title;
    std::string text;
    std::vector<std::string> labels;
    bool draft = true;
};

struct SetDraft {
    static constexpr std::string_view name = "draft";
    bool on = true;
};

struct RequestReview {
    static constexpr std::string_view name = "request-review";
    std::vector<std::string> logins;
};

struct DeleteBranch {
    static constexpr std::string_view name = "delete-branch";
    std::string branch;
};

// Cancels the workflow's other runs that are at work on the item.
struct CancelRuns {
    static constexpr std::string_view name = "cancel-runs";
};

struct BranchMove {
    std::string branch;
    std::string from;
    std::string to;
};

struct PushBranches {
    static constexpr std::string_view name = "push";
    std::string repository;
    std::vector<BranchMove> moves;
};

struct Retarget {
    static constexpr std::string_view name = "retarget";
    std::string base_branch;
};

struct Learn {
    static constexpr std::string_view name = "learn";
    std::string branch;
    std::string path;
    std::string rule;
};

struct StopAutoMerge {
    static constexpr std::string_view name = "stop-auto-merge";
};

struct Merge {
    static constexpr std::string_view name = "merge";
    std::string head;
    std::string method;
};

struct React {
    static constexpr std::string_view name = "react";
    std::string content;
    Id comment = 0;  // 0 for the item itself
    bool in_thread = false;
};

// Starts a run of the workflow. By default, that does whatever is due on the item.
struct Wake {
    static constexpr std::string_view name = "wake";
    std::string command = "advance";
};

using Action = std::variant<PostComment, PostReview, Approve, Resolve, SetLabel, Close, OpenIssue, Commit, OpenPull,
                            PushBranches, Retarget, Learn, StopAutoMerge, Merge, React, Wake, Amend, DropStatus,
                            SetDraft, RequestReview, DeleteBranch, CancelRuns>;

struct Effect {
    Action action;
    Id number = 0;  // 0 for the event's own item

    [[nodiscard]] std::string_view name() const;
};

using Effects = std::vector<Effect>;

// Describes an effect as --dry-run prints it.
Json describe(const Effect& effect);

// Keeps the text, and changes only the marker.
inline Amend with_new_marker(const Comment& comment, const Marker& marker) {
    return {comment.id, comment.place, marker, std::string(without_marker(comment.body))};
}

inline SetLabel add_label(std::string_view name) {
    return {std::string(name), true};
}

inline SetLabel remove_label(std::string_view name) {
    return {std::string(name), false};
}

}  // namespace cordon::bot
