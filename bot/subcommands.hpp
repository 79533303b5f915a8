#pragma once

#include <string>

#include "base/environment.hpp"
#include "bot/analyze/analyze.hpp"

// What each subcommand of cordon-bot does. Each returns the exit status.
namespace cordon::bot {

struct TrialOptions {
    std::string command;
    std::string request;
    std::string repository;
    std::string config;  // a local file in place of the default branch's
    Id number = 0;
    Id thread = 0;
    bool deep = false;
    bool fresh = false;  // as if the item were open and had no discussion
    AnalyzeOptions analyze;
};

// Also appends NAME=VALUE lines to the file `outputs`, if one is named.
int run_gate(const Environment& environment, const std::string& outputs);
int run_start(const Environment& environment);
int run_analyze(const Environment& environment, const AnalyzeOptions& options);
int run_post(const Environment& environment, const std::string& folder, bool dry_run);
// Runs analyze and prints the effects. It changes nothing on GitHub, so it needs no event and no role.
int run_trial(const Environment& environment, TrialOptions options);

}  // namespace cordon::bot
