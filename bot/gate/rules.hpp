#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bot/commands/job.hpp"
#include "bot/state/next_step.hpp"

// The gate's decisions, as pure functions.
namespace cordon::bot {

inline constexpr std::string_view automatic_key_prefix = "auto-";

struct Rejection {
    std::string reason;
    bool tell = false;  // the asker had the right to ask, and is owed an answer
};

std::optional<Rejection> refusal_of(const Job& job);

// In the thread of a finding, turns `review` into `recheck`, which looks at that finding alone. It also lets an outside
// author ask for either, and gives such a request a key that says so.
Request narrowed(Request request, const Item& item, const Config& config);
// Returns a rebase in place of a `fix` that needs one first, and else the request itself.
Request with_prelude(Request request, const Item& item, const Config& config);
// The key of the request that applying a label made.
std::string label_key(const HistoryEvent& applied);
bool may_ask(const Request& request, const Config& config);

// Commands in comments and labels that no run has answered, oldest first.
std::vector<Request> unanswered_requests(const Item& item, const Config& config);

// The `fix` that `investigate` handed the issue on to. Its asker has no role yet.
std::optional<Request> handed_request(const Item& item);

// The scan, triage or review that the item has not had. `is_new` says that an event has just announced it;
// otherwise only recent items count, so that turning the bot on does not work through the backlog.
std::optional<Request> automatic_request(const Item& item, const Config& config, bool is_new);

// Returns the request for a step, or nothing if the step is to wait.
std::optional<Request> step_request(const Item& item, const Step& step);

}  // namespace cordon::bot
