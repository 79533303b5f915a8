#pragma once

#include <string>

#include "workspace/apply/apply.hpp"
#include "workspace/diff/collect.hpp"

// What to tell the operator about a saved patch. A command is offered only if it would go through.
namespace cordon::supervisor {

// The arguments with which a later command names the run and its rules. Both are quoted for a shell.
struct RunReference {
    std::string run;
    std::string options;  // each with a space before it
};

std::string advice_on_unapplied(const workspace::Collected& patch, const RunReference& words);
// Empty unless the patch was merged with other edits. It starts with a comma.
std::string words_on_merge(const workspace::Applied& applied);
std::string advice_on_held(const RunReference& words);

}  // namespace cordon::supervisor
