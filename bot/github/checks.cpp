#include "bot/github/checks.hpp"

#include "base/text.hpp"
#include "bot/lists.hpp"

namespace cordon::bot {
namespace {

// The bot's own workflow and its jobs show up among a pull request's checks.
bool is_own_check(const Json& check) {
    return check["name"].view().starts_with("cordon-bot");
}

// A workflow can run twice for one commit, as after an edit of the title, and then only its later run counts.
bool was_replaced(const Json& check, const std::vector<Json>& checks) {
    const Json suite = check["checkSuite"];
    return any(checks, [&](const Json& other) {
        if (other["name"].view() != check["name"].view() ||
            other["databaseId"].number() <= check["databaseId"].number())
            return false;
        const bool ran_again = suite.has("workflowRun") && other["checkSuite"]["id"].view() != suite["id"].view() &&
                               other["checkSuite"]["workflowRun"].dump() == suite["workflowRun"].dump();
        const auto maker_of = [](const Json& one) { return one["app"].dump() + one["workflowRun"]["workflow"].dump(); };
        return ran_again ||
               (check["conclusion"].view() == "CANCELLED" && maker_of(other["checkSuite"]) == maker_of(suite));
    });
}

}  // namespace

void add_checks(Pull& pull, const std::vector<Json>& checks) {
    for (const Json& check : checks) {
        if (is_own_check(check) || was_replaced(check, checks)) continue;
        pull.has_checks = true;
        const std::string outcome = check[check.has("state") ? "state" : "conclusion"].text();
        if (outcome.empty() || is_word_in("PENDING EXPECTED ACTION_REQUIRED", outcome)) {
            pull.checks_pending = true;
        } else if (!is_word_in("SUCCESS NEUTRAL SKIPPED", outcome)) {
            const bool has_log = check["checkSuite"]["app"]["slug"].view() == "github-actions";
            pull.failed_checks.push_back({check["name"].text() + check["context"].text(),
                                          lower(outcome) + "\n" + check["summary"].text() + check["description"].text(),
                                          has_log ? check["databaseId"].number() : 0});
        }
    }
}

bool has_workflow_that_never_ran(const std::vector<Json>& workflow_runs) {
    return any(workflow_runs, [&](const Json& run) {
        const bool is_latest = !any(workflow_runs, [&](const Json& other) {
            return other["workflow_id"].number() == run["workflow_id"].number() &&
                   other["event"].view() == run["event"].view() && other["id"].number() > run["id"].number();
        });
        const bool never_ran = is_word_in("action_required startup_failure", run["conclusion"].view()) ||
                               is_word_in("action_required queued requested waiting pending", run["status"].view());
        return never_ran && is_latest && !is_own_check(run);
    });
}

}  // namespace cordon::bot
