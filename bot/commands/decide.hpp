#pragma once

#include "bot/commands/job.hpp"

// The pure function of each command, and the few pieces that they share.
namespace cordon::bot {

using Decide = Effects(const Job& job, const Json& result, const Facts& facts);

Decide decide_review, decide_recheck;
Decide decide_triage, decide_scan, decide_answer, decide_repro, decide_issue, decide_investigate;
Decide decide_fix, decide_rebase;
Decide decide_resolved, decide_dismiss, decide_approved, decide_learn;
Decide decide_advance, decide_sweep;

// What the bot does, whatever the command, when a request has been dealt with or has come to nothing.
Effects on_success(const Job& job);
Effects on_refusal(const Job& job, const std::string& reason);
Effects on_failure(const Job& job, const std::string& log_url);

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
std::string thread_link(const Job& job, const Thread& thread);
// Replies in a thread and resolves it.
Effects close_thread(const Job& job, const Thread& thread, Mark kind, const std::string& text);
// Adds merge-ready, and an approval where configured, if the head was judged and `thread` is the last open finding.
Effects ready_without(const Job& job, const Thread& thread);

}  // namespace cordon::bot
