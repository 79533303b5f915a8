#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bot/state/item.hpp"

// The state of a pull request's findings, worked out from its threads and markers.
namespace cordon::bot {

enum class Standing {
    closed,
    needs_fix,
    claimed_fixed,  // this and claimed_wrong wait for a review
    claimed_wrong,
    disputed,
};

Standing standing_of(const Thread& thread);
bool awaits_review(const Thread& thread);
bool is_finding(const Thread& thread);
// Whether it is a finding that does not block.
bool is_remark(const Thread& thread);
bool is_dismissed(const Thread& thread);
// The first line of a finding.
std::string headline_of(const Thread& thread);
// Returns an id that recognises a finding when it is raised again, even on another line.
std::string fingerprint(std::string_view path, std::string_view title);

std::vector<const Thread*> open_findings(const Item& item);
// Open findings that block, and open threads that collaborators or named reviewer bots began.
std::vector<const Thread*> blocking_threads(const Item& item);

const Review* last_review(const Item& item);
// Counts the blocking findings in the last review's body, or returns 0 if `approved` overrode them.
Id loose_findings(const Item& item);
// The bot's latest review of the present head, or the record that a collaborator used `approved` on it; or null.
const Comment* judgement_of_head(const Item& item);

// Each reviewer's standing approval or request for changes.
std::vector<const Review*> standing_verdicts(const Pull& pull);

}  // namespace cordon::bot
