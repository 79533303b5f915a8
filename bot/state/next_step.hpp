#pragma once

#include <optional>
#include <string>

#include "bot/config.hpp"
#include "bot/state/item.hpp"

namespace cordon::bot {

// Starts the key of each request that next_step made.
inline constexpr std::string_view step_key_prefix = "step-";

struct Step {
    enum class Kind {
        wait,
        drop_merge_ready,
        stop_auto_merge,
        rebase,
        review,
        fix,
        pause,
        hand_over,
        merge,
        close_duplicate,
        grant_merge_ready,
        ask_reviewers,
        screenshots,
        label_provenance,
        mark_stale,
        unmark_stale,
        close_stale,
    };

    Kind kind = Kind::wait;
    std::string reason;
};

// What the bot should do unasked. It depends on the state alone, so events may repeat, swap places or get lost.
Step next_step(const Item& item, const Config& config, const Repository& repository);

// What the loop alone would do. That work stays due while it runs, even if something more urgent turns up.
std::optional<Step> loop_step(const Item& item, const Config& config);

bool in_loop(const Item& item, const Config& config, const Repository& repository);
// The reviewers that the loop asks, and that have not reviewed the present head.
std::vector<std::string> absent_reviewers(const Item& item, const Config& config);
// Counts the fix rounds since a collaborator last lifted a pause.
int rounds_used(const Item& item);
int rounds_ever(const Item& item);

}  // namespace cordon::bot
