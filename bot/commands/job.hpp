#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bot/commands/effects.hpp"
#include "bot/config.hpp"
#include "bot/state/item.hpp"
#include "bot/text/cleaner.hpp"
#include "bot/text/diff_lines.hpp"

namespace cordon::bot {

struct CommandSpec;

enum class Origin {
    comment,
    thread,  // a comment on a line
    review,  // a review's summary
    label,
    dispatch,
    automatic,  // a new item or a push
    step,       // next_step chose it
};

// The title and body that an event carried.
struct Snapshot {
    std::string title;
    std::string body;
};

struct Request {
    const CommandSpec* command = nullptr;
    Origin origin = Origin::automatic;
    std::string key;  // identifies the request, and is the same in every job and run
    std::string reason;
    User asker;
    Time time = 0;
    std::string text;
    bool deep = false;
    Id comment = 0;
    std::string label;
    std::string head;  // the commit that the asker saw, if the event names it
    std::optional<Snapshot> snapshot;

    [[nodiscard]] bool by_person() const { return origin != Origin::automatic && origin != Origin::step; }
};

// A request together with its context. All of it comes from the event and from GitHub, and none from the model.
struct Job {
    Repository repository;
    Config config;
    std::optional<Item> item;
    Request request;

    [[nodiscard]] const CommandSettings& settings() const;
    [[nodiscard]] bool on_pull() const { return item && item->pull; }
    // Returns the review thread in which the request was made, or null.
    [[nodiscard]] const Thread* thread() const;
    // Returns the branch whose AGENTS.md and learnings apply.
    [[nodiscard]] std::string base_branch() const;
    [[nodiscard]] MarkdownCleaner cleaner() const { return MarkdownCleaner(repository.url); }
    [[nodiscard]] Marker marker(Mark kind, std::string subject = "", Id count = 0) const;
    // Makes a comment in the thread or conversation where the request was made.
    [[nodiscard]] PostComment answer(std::string text, Mark kind = Mark::note) const;
};

// One pull request of a stack, after `rebase`.
struct RebasedLayer {
    Id number = 0;
    BranchMove move;
    std::string new_base_branch;      // empty unless it changes
    std::vector<std::string> judged;  // paths where the result is not what git alone would give
};

// What the post job gathers for a command to decide on, in addition to the model's result.
struct Facts {
    Diff diff;
    std::vector<std::string> labels;  // the existing labels that the model may choose
    std::map<Id, Listed> named;       // the items that the result names, if they exist
    std::string start;                // the commit that the model saw
    std::vector<FileChange> changes;
    std::vector<std::string> withheld;
    std::vector<RebasedLayer> layers;
    std::vector<Id> due;  // the items that a sweep must wake
};

}  // namespace cordon::bot
