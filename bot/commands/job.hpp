#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bot/commands/effects.hpp"
#include "bot/config.hpp"
#include "bot/state/item.hpp"
#include "bot/state/readiness.hpp"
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
    handed,     // `investigate` passed its asker's wish on to `fix`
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
    bool overtook = false;    // its run may not have waited for the item's other runs
    bool is_prelude = false;  // a rebase that goes before the request, which stays unanswered meanwhile

    // Whether the request is on record, so that a later run finds it if this one leaves it unanswered.
    [[nodiscard]] bool can_wait() const {
        return origin == Origin::comment || origin == Origin::thread || origin == Origin::review ||
               origin == Origin::label;
    }
    [[nodiscard]] bool by_outside_author() const { return key.starts_with(author_key_prefix); }
    [[nodiscard]] bool by_person() const { return origin != Origin::automatic && origin != Origin::step; }
};

// A request together with its context. All of it comes from the event and from GitHub, and none from the model.
struct Job {
    Repository repository;
    Config config;
    std::optional<Item> item;
    Request request;
    std::string run;  // the id of the workflow's run, if there is one

    [[nodiscard]] const CommandSettings& settings() const;
    [[nodiscard]] bool on_pull() const { return item && item->pull; }
    // Returns the review thread in which the request was made, or null.
    [[nodiscard]] const Thread* thread() const;
    // Returns the pull request that an earlier `fix` opened for this issue, and that this one adds to; or null.
    [[nodiscard]] const Proposal* proposal() const;
    // Returns the commit that the command works on.
    [[nodiscard]] std::string start() const;
    // Returns the tip of base_branch().
    [[nodiscard]] std::string base() const { return on_pull() ? item->pull->base : repository.default_head; }
    [[nodiscard]] std::string run_url() const;
    // Returns the branch whose AGENTS.md and learnings apply.
    [[nodiscard]] std::string base_branch() const;
    [[nodiscard]] MarkdownCleaner cleaner() const { return MarkdownCleaner(repository.url); }
    [[nodiscard]] Marker marker(Mark kind, std::string subject = "", Id count = 0) const;
    // Makes a comment in the thread or conversation where the request was made.
    [[nodiscard]] PostComment answer(std::string text, Mark kind = Mark::note) const;
};

// A commit of another repository that a pull request names, and that has been rebased or merged since.
struct MovedPin {
    std::string repository;
    Id pull = 0;
    std::string from;
    std::string to;       // empty if the repository could not be read
    std::string blocker;  // why the pin has to stay, if it does
};

// One pull request of a stack, after `rebase`.
struct RebasedLayer {
    Id number = 0;
    BranchMove move;
    std::string new_base_branch;      // empty unless it changes
    std::vector<std::string> judged;  // paths where the result is not what git alone would give
    std::string base;                 // the commit that it now stands on
    std::vector<MovedPin> pins;
    Item item;
};

// What the post job gathers for a command to decide on, in addition to the model's result.
struct Facts {
    Json report;  // what cordon itself saw; see bot/analyze/runs.hpp
    Diff diff;
    std::map<std::string, Id> lengths;  // the lines in each file that a finding names outside the diff, if it exists
    std::vector<std::string> labels;    // the existing labels that the model may choose
    std::map<Id, Listed> named;         // the items that the result names, if they exist
    std::string start;                  // the commit that the model saw
    std::vector<FileChange> changes;    // a patch's files, or pictures
    std::vector<std::string> withheld;
    std::vector<RebasedLayer> layers;
    std::vector<Id> due;                      // the items that a sweep must wake
    std::vector<std::string> spent_branches;  // those with the pictures of closed pull requests
};

inline constexpr std::string_view pictures_branch_prefix = "cordon-screenshots/pr-";

}  // namespace cordon::bot
