#pragma once

#include <chrono>
#include <string>
#include <vector>
#include "bot/analyze/analyze.hpp"
#include "bot/analyze/briefing.hpp"
#include "bot/github/git.hpp"

namespace cordon::bot {

// One run of cordon that has ended.
struct Run {
    std::string name;
    std::string folder;
    int status = 0;
    Json audit;              // as `cordon audit show` gives it; null if cordon refused to start
    Json result;             // the model's answer, if it gave one and the run is sound
    std::string last_words;  // cordon's last line
    std::string output;      // the end of the command's own

    [[nodiscard]] bool check_failed() const { return audit["outcome"].view() == "check_failed"; }
    [[nodiscard]] bool has_patch() const;
};

struct Question {
    std::string name;
    std::string prompt;
    std::string_view schema;
    double budget_usd = 0;
    std::vector<std::string> options;  // more for cordon
};

// Starts cordon for one job, as often as that takes, and keeps the job's report. The report has `models`, `cost_usd`,
// `seconds`, `commands`, `refused_hosts` and `withheld` of all runs, and `setup`, `check` and `failure` of one.
class Runs {
public:
    Runs(const Job& job, const Environment& environment, const AnalyzeOptions& options);

    // These three come before any run.
    void use_policy(const Json& policy);
    void use_workspace(std::string folder) { workspace_ = std::move(folder); }
    void use_briefing(const Briefing& briefing);
    // The sandbox can read this folder.
    [[nodiscard]] std::string briefing_folder() const { return scratch_ / "briefing"; }
    [[nodiscard]] const std::string& workspace() const { return workspace_; }

    // Runs a command without a model. `words` are options, "--" and the command.
    Run command(const std::string& name, const std::vector<std::string>& words);
    Run ask(const Question& question) { return ask_at_once({question}).front(); }
    std::vector<Run> ask_at_once(const std::vector<Question>& questions);

    [[nodiscard]] double budget_left() const { return budget_usd_ - cost_usd_; }
    // Whether another run is worth starting: money is left, and the job is not near its own time limit.
    [[nodiscard]] bool has_room() const;
    // Makes this run's verdict, patch and audit those of the job.
    void adopt(const Run& run);
    void note_failure(const Run& run);
    void note(std::string_view key, const Json& value) { notes_ = notes_.with(key, value); }
    [[nodiscard]] Json report() const;

private:
    [[nodiscard]] Command cordon(const std::vector<std::string>& arguments) const;
    [[nodiscard]] Run start(const std::string& name, const std::string& subcommand,
                            const std::vector<std::string>& rest) const;
    [[nodiscard]] std::vector<std::string> model_options() const;
    void count(const Run& run);

    const Job& job_;
    const AnalyzeOptions& options_;
    Scratch scratch_;
    std::string workspace_;
    std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
    double budget_usd_ = 0;
    double cost_usd_ = 0;
    Id commands_ = 0;
    std::vector<std::string> models_;
    std::vector<std::string> refused_hosts_;
    std::vector<std::string> withheld_;
    Json notes_ = Json::object({});
};

// The effort for the job's model, or nothing for the agent's own default.
std::string effort_of(const Job& job);
// Whether it was asked for with --deep, or is the loop's review of the fixer's work.
bool is_deep(const Job& job);

}  // namespace cordon::bot
