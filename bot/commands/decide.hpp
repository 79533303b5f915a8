#pragma once

#include "bot/commands/job.hpp"

// The pure function of each command, and the few pieces that they share.
namespace cordon::bot {

using Decide = Effects(const Job& job, const Json& result, const Facts& facts);

Decide decide_review, decide_recheck;
Decide decide_triage, decide_scan, decide_answer, decide_repro, decide_issue, decide_investigate;
Decide decide_fix, decide_rebase, decide_screenshots;
Decide decide_resolved, decide_dismiss, decide_approved, decide_learn;
Decide decide_help, decide_clarify, decide_cancel, decide_abort, decide_requeue;
Decide decide_advance, decide_sweep, decide_nothing;

// What the bot does, whatever the command, when a request begins, has been dealt with or has come to nothing.
Effects on_start(const Job& job);
Effects on_success(const Job& job, std::string_view content = reaction::done);
// With `is_final`, no later job of the run takes the request up.
Effects on_refusal(const Job& job, const std::string& reason, bool is_final = false);
// `error` is the post job's own, and counts unless the report names a failure.
Effects on_failure(const Job& job, const Json& report, const std::string& error);
// A push cancels the scan under way. It starts again, but only so often.
Effects on_cut_scan(const Job& job);
// Turns a status comment into a last word on its request.
Amend ended(const Comment& status, const std::string& how);

// Builds a Markdown text, leaving out empty parts.
class Page {
public:
    Page& add(const std::string& paragraph);
    Page& section(std::string_view heading, const std::string& body);
    Page& list(std::string_view heading, const std::vector<std::string>& entries);
    [[nodiscard]] const std::string& text() const { return text_; }

private:
    std::string text_;
};

// Returns "`path:line`" as a link to that line of the commit.
std::string place(const Job& job, const std::string& commit, const std::string& path, Id line);
// Returns the first few paths as code, and how many more there are.
std::vector<std::string> path_list(const std::vector<std::string>& paths);
// A sentence on why merge-ready stays off, or nothing.
std::string not_ready_because(const std::optional<std::string>& obstacle);
std::string thread_link(const Job& job, const Thread& thread);
// Replies in a thread and resolves it.
Effects close_thread(const Job& job, const Thread& thread, Mark kind, const std::string& text);
// Closes a finding, and adds merge-ready and any approval if that was all that stood in the way.
Effects settle_finding(const Job& job, Mark kind, const std::string& text);

}  // namespace cordon::bot
