// The bot claims only what cordon or GitHub saw.
#include "base/fd.hpp"
#include "tests/bot/project.hpp"

namespace cordon::bot {
namespace {

class BotClaims : public Project {
protected:
    bool is_ready(Id pull) { return testing::Value(labels(pull), Contains("merge-ready")); }
    bool is_draft(Id pull) { return record(pull)["pull"]["draft"].is_true(); }
    const Json broken =
        json(R"({"check": {"command": "npm test", "verdict": "failed", "exit": 127, "log_tail": "mocha: not found"}})");
};

TEST_F(BotClaims, APullRequestStatesTheVerdictAndIsADraftUnlessItPassed) {
    const Json boast = fix_result().with("testing", "All 12 tests pass.");
    const Json passing = std::exchange(report, Json::object({}));
    fix(comment("maya", open_issue("olly"), "/fix"), boast, multiply);
    EXPECT_THAT(record(2)["body"].text(), HasSubstr("**Not checked.**"));
    EXPECT_TRUE(is_draft(2));

    report = broken;
    fix(comment("maya", open_issue("olly"), "/fix"), boast, multiply);
    EXPECT_THAT(record(4)["body"].text(),
                testing::ContainsRegex("cordon's check.*Failed.*127.*mocha: not found.*model says it ran.*All 12"));
    EXPECT_TRUE(is_draft(4));
    answer(comment("maya", 4, "/review"), review_result());
    EXPECT_FALSE(is_ready(4));

    report = passing.with("check", passing["check"].with("changed_tests", Texts{"test.py"}));
    fix(comment("maya", 4, "/fix"), boast, "touch test.py");
    EXPECT_THAT(comments(4).back(),
                AllOf(HasSubstr("**Passed.**"), HasSubstr("change what the check runs: `test.py`")));
    EXPECT_FALSE(is_draft(4));
}

TEST_F(BotClaims, EditsThatBreakTheCheckAreNotPushedToAPersonsBranch) {
    const Id pull = open_pull("wren");
    const std::string before = head(pull);
    report = broken;
    fix(comment("maya", pull, "/fix"), fix_result(), "touch x");
    EXPECT_EQ(head(pull), before);
    EXPECT_THAT(comments(pull).back(), HasSubstr("Nothing was pushed"));
    report = broken.with("check", broken["check"].with("verdict", "already_failing"));
    fix(comment("maya", pull, "/fix"), fix_result(), "touch x");
    EXPECT_NE(head(pull), before);
    EXPECT_THAT(comments(pull).back(), HasSubstr("also fails without these edits"));
}

TEST_F(BotClaims, AnInvestigationThatCouldNotRunLabelsNothing) {
    const Id issue = open_issue("olly");
    const Json nothing = json(
        R"({"reproduced": false, "summary": "No luck.", "reproduction": "", "cause": null, "tried": [], "labels": ["bug"]})");
    const auto heading = [&](const Json& result, const char* seen) {
        report = json(seen);
        answer(comment("maya", issue, "/investigate"), result);
        return comments(issue).back();
    };
    EXPECT_THAT(
        heading(nothing.with("reproduced", Json()), R"({"commands": 3, "refused_hosts": ["pypi.org"]})"),
        AllOf(HasSubstr("## Could not tell"), HasSubstr("has no `setup`"), HasSubstr("refused to reach `pypi.org`")));
    EXPECT_THAT(heading(nothing.with("reproduced", true), R"({"commands": 0})"), HasSubstr("ran no command"));
    EXPECT_THAT(heading(nothing, R"({"commands": 3, "check": {"command": "npm test", "exit": 127}})"),
                HasSubstr("proves nothing"));
    EXPECT_THAT(labels(issue), IsEmpty());
    EXPECT_THAT(heading(nothing, R"({"commands": 3, "check": {"exit": 1, "exit_without_patch": 0}})"),
                HasSubstr("## Not reproduced"));
    EXPECT_THAT(labels(issue), ElementsAre("bug", "not-reproduced"));
}

TEST_F(BotClaims, MergeReadyFollowsCiAndRequestsForChanges) {
    const Id pull = open_pull("wren");
    finish_checks(pull, "failure");
    answer(comment("maya", pull, "/review"), review_result());
    EXPECT_THAT(reviews(pull).back(), HasSubstr("not `merge-ready`: CI is red"));
    answer(comment("maya", pull, "/approved"));
    EXPECT_FALSE(is_ready(pull));
    control("check", json(R"({"number": 1})"));
    answer(add_label("maya", pull, "bug"));
    EXPECT_FALSE(is_ready(pull));
    answer(finish_checks(pull, "success"));
    EXPECT_TRUE(is_ready(pull));

    answer(review("olly", pull, "REQUEST_CHANGES"));
    EXPECT_TRUE(is_ready(pull));
    answer(review("maya", pull, "REQUEST_CHANGES"));
    answer(comment("wren", pull, "/review"), review_result());
    EXPECT_FALSE(is_ready(pull));
    answer(review("maya", pull, "APPROVE"));
    EXPECT_TRUE(is_ready(pull));
    answer(finish_checks(pull, "failure"));
    EXPECT_FALSE(is_ready(pull));
}

TEST_F(BotClaims, AnIncompleteReviewGivesNoVerdict) {
    const Id pull = open_pull("wren");
    answer(comment("maya", pull, "/review"), review_result().with("unread", Texts{"cart.py"}));
    EXPECT_THAT(reviews(pull).back(),
                AllOf(HasSubstr("## Incomplete review: no verdict"), HasSubstr("1 of 1 file could not be read")));
    report = json(R"({"unconfirmed": 2, "failure": {"outcome": "budget"}})");
    answer(comment("maya", pull, "/review"), review_result());
    EXPECT_THAT(reviews(pull).back(),
                AllOf(HasSubstr("2 possible findings could not"), HasSubstr("`commands.review.budget_usd`")));
    EXPECT_FALSE(is_ready(pull));
    answer(comment("maya", pull, "/approved"));
    EXPECT_TRUE(is_ready(pull));
}

TEST_F(BotClaims, CiThatAwaitsApprovalIsNotGreenAndAForksCiIsHeard) {
    configure(R"({"auto_merge": true})");
    const Id pull = open_pull("olly");
    control("otherRun", json(R"({"number": 1, "conclusion": "action_required"})"));
    control("otherRun",
            json(R"({"number": 1, "conclusion": "action_required", "name": "cordon-bot #1", "workflow_id": 2})"));
    answer(comment("maya", pull, "/review"), review_result());
    EXPECT_THAT(reviews(pull).back(), HasSubstr("awaits approval"));
    add_label("maya", pull, "merge-ready");
    answer(review("maya", pull, "APPROVE"));
    EXPECT_EQ(record(pull)["state"].text(), "open");

    control("otherRun", json(R"({"number": 1, "conclusion": "success"})"));
    answer(finish_checks(pull, "success"));
    answer(take("workflow_dispatch"));
    EXPECT_EQ(record(pull)["state"].text(), "closed");
}

TEST_F(BotClaims, APullRequestInSomeonesForkIsNotOurs) {
    const Id pull = open_pull("wren");
    answer(comment("maya", pull, "/review"), review_result());
    Hook hook = finish_checks(pull, "failure");
    EXPECT_EQ(command_for(hook), "advance");
    const Json theirs = json(R"({"event": "push", "pull_requests": [{"number": 1, "base": {"repo": {"id": 77}}}]})");
    hook.payload = hook.payload.with("workflow_run", theirs);
    EXPECT_THAT(gate(hook)["reason"].text(), HasSubstr("no pull request of this repository"));
}

TEST_F(BotClaims, AFixThatCouldNotBePushedToAForkIsRefusedBeforeTheModelIsPaid) {
    const Id pull = open_pull("olly", "change", "", json(R"({"maintainer_can_modify": true})"));
    const Hook allowed = comment("maya", pull, "/fix");
    start(allowed);
    EXPECT_EQ(command_for(allowed), "fix");
    EXPECT_EQ(server_git("branch --list 'cordon*'", "olly"), "");

    control("settings", json(R"({"appsPushToForks": false})"));
    const Hook refused = comment("maya", pull, "/fix");
    start(refused);
    EXPECT_THAT(comments(pull).back(), HasSubstr("does not let the bot's token push to this fork"));
    analyze(refused, {});
    EXPECT_EQ(model_input(), "");
}

TEST_F(BotClaims, AFailureSaysWhyAndWhatToDo) {
    const Id issue = open_issue("olly");
    const auto told = [&](const char* failure, const std::string& script = "") {
        report = json(failure);
        const Hook hook = comment("maya", issue, "/fix");
        const std::string out = stage_fix(hook, fix_result(), script);
        if (script.empty()) folder.shell("rm " + out + "/result.json");
        EXPECT_EQ(post(hook, out).status, 1);
        return comments(issue).back();
    };
    EXPECT_THAT(
        told(
            R"({"failure": {"outcome": "budget"}, "has_patch": true, "models": ["m"], "cost_usd": 10.004, "seconds": 75})"),
        AllOf(HasSubstr("Raise `commands.fix.budget_usd`"), HasSubstr("`changes.patch` is in"),
              HasSubstr("`m` · $10.00 · 1 min 15 s · [audit](")));
    EXPECT_THAT(
        told(
            R"({"failure": {"outcome": "setup_failed"}, "setup": {"log_tail": "E403 @all"}, "refused_hosts": ["npm.example"]})"),
        AllOf(HasSubstr("set-up failed"), HasSubstr("```text\nE403 @all\n```"), HasSubstr("`npm.example`"),
              HasSubstr("`setup.network`")));
    EXPECT_THAT(told(R"({"has_patch": true})", "touch $(seq 301)"),
                AllOf(HasSubstr("more than 300 files"), HasSubstr("not lost")));
}

TEST_F(BotClaims, AReviewCoversNeitherACommitThatCameBackNorAnotherBase) {
    configure(R"({"auto_merge": true})");
    const Id pull = open_pull("olly");
    const std::string faulty = head(pull);
    answer(comment("maya", pull, "/review"), review_result({finding("One")}));
    push("olly", "change", multiply);
    answer(comment("olly", pull, "/review"), review_result({}, {thread_verdict(threads(pull)[0], "resolved")}));
    EXPECT_TRUE(is_ready(pull));
    folder.shell("git -C clone -c http.extraHeader='Authorization: Bearer user-olly' push -qf " +
                 variables["GITHUB_SERVER_URL"] + "/olly/shop.git " + faulty + ":change");
    answer(take("pull_request_target"));
    EXPECT_FALSE(is_ready(pull));

    push("wren", "wip", "touch unread");
    const Id stacked = open_pull("wren", "top", "touch x", json(R"({"base": "wip"})"));
    answer(comment("maya", stacked, "/review"), review_result());
    review("maya", stacked, "APPROVE");
    as("wren", "PATCH", "/pulls/2", json(R"({"base": "main"})"));
    answer(add_label("maya", stacked, "bug"));
    EXPECT_FALSE(is_ready(stacked));
    answer(comment("maya", stacked, "/review"), review_result());
    EXPECT_EQ(record(stacked)["state"].text(), "open");

    // A merge that GitHub refuses is explained once, and tried again.
    const Hook approved = review("maya", stacked, "APPROVE");
    for (int attempt = 0; attempt < 2; ++attempt) {
        control("fault", json(R"({"match": "/merge", "status": 405})"));
        post(approved);
    }
    EXPECT_THAT(comments(stacked), ElementsAre(AllOf(HasSubstr("GitHub refused"), HasSubstr("405"))));
    answer(approved);
    EXPECT_EQ(record(stacked)["state"].text(), "closed");
}

TEST_F(BotClaims, SkippedCiAndAHeadThatLagsGiveNoLabel) {
    const Id pull = open_pull("wren");
    answer(comment("maya", pull, "/review"), review_result());
    control("settings", json(R"({"headsLag": true})"));
    fix(comment("maya", pull, "/fix"), fix_result(), "touch more");
    EXPECT_FALSE(is_ready(pull));
    control("settings", json(R"({"headsLag": false})"));

    push("wren", "change",
         "git commit -q --allow-empty -m 'Tidy [Skip CI]'; git() { [ $1 = commit ] || command git \"$@\"; }");
    answer(comment("maya", pull, "/review why not"), review_result());
    EXPECT_THAT(reviews(pull).back(), HasSubstr("tells CI not to run"));

    // Another workflow's job of the same name does not stand in for one that failed.
    push("wren", "change", "touch again");
    finish_checks(pull, "failure");
    control("check", json(R"({"number": 1, "conclusion": "success", "workflow": "Other"})"));
    answer(comment("maya", pull, "/review"), review_result());
    EXPECT_FALSE(is_ready(pull));
}

}  // namespace
}  // namespace cordon::bot
