#include "base/fd.hpp"
#include "base/text.hpp"
#include "tests/bot/project.hpp"

namespace cordon::bot {
namespace {

class BotFix : public Project {
protected:
    Id open_loop_pull(const std::string& config = R"({"loop": true})") {
        configure(config);
        fix(comment("maya", open_issue("olly"), "/fix"), fix_result(), multiply);
        return 2;
    }

    Hook woken() { return take("workflow_dispatch"); }
};

TEST_F(BotFix, AnIssueBecomesOnePullRequestWithExactlyTheModelsEdits) {
    use_github_token();
    configure(R"({"loop": true})", "echo old > gone; echo kept > kept; echo a > becomes-link");
    const Id issue = open_issue("olly");
    const Hook hook = dispatch("maya", json(R"({"command": "pr", "number": "1"})"));
    const std::string edits = multiply + R"(; rm gone; ln -sf kept becomes-link; mkdir -p 'a b'
        printf 'x\r\n' > 'a b/ü.sh'; chmod +x 'a b/ü.sh'; printf '\0\377' > image)";
    const std::string out =
        stage_fix(hook, fix_result().with("summary", "Also fixes #7."), edits, "echo x > .github/ci.yml");
    EXPECT_EQ(post(hook, out).status, 0);

    EXPECT_EQ(server_git("diff --binary --full-index --no-renames main " + head(2)),
              std::string(trim(read_file(out + "/changes.patch", 9999))));
    EXPECT_THAT(record(2)["body"].text(), AllOf(HasSubstr("Closes #1."), HasSubstr("fixes issue \\#7"),
                                                HasSubstr("- `.github/ci.yml`"), HasSubstr("needs a GitHub App")));
    EXPECT_THAT(labels(2), ElementsAre("ai-generated"));
    EXPECT_THAT(comments(issue), ElementsAre(HasSubstr("Opened #2")));
    writes();
    EXPECT_EQ(post(hook, out).status, 0);
    EXPECT_THAT(writes(), IsEmpty());
}

TEST_F(BotFix, ARequestAloneIsEnoughAndNoChangesMeanAComment) {
    fix(dispatch("maya", json(R"({"command": "fix", "request": "Multiply"})")), fix_result(), multiply);
    EXPECT_THAT(record(1)["body"].text(), Not(HasSubstr("Closes")));
    const Id issue = open_issue("olly");
    fix(comment("maya", issue, "/fix"), fix_result(), "");
    EXPECT_THAT(comments(issue), ElementsAre(HasSubstr("No changes to propose")));
}

TEST_F(BotFix, ATamperedPatchOrStartingPointIsRefused) {
    configure(R"({"commands": {"fix": {"policy": "ci/policy.json"}}})",
              R"(mkdir ci; echo '{"files": {"protect": ["jest.config.js"],},}' > ci/policy.json)");
    const Id issue = open_issue("olly");
    const Hook hook = comment("maya", issue, "/fix");
    for (const char* path : {".github/review.md", "AGENTS.md", "jest.config.js", "ci/policy.json"}) {
        const Finished finished = post(hook, stage_fix(hook, fix_result(), std::string("echo x >> ") + path));
        EXPECT_THAT(finished.err, AllOf(HasSubstr(path), HasSubstr("protected")));
    }
    const std::string foreign = head(open_pull("olly", "evil", "echo x > AGENTS.md"));
    const std::string out = stage_fix(hook, fix_result(), multiply);
    const std::string honest = read_file(out + "/job.json", 999);
    write_file(out + "/job.json", json(honest).with("start", foreign).dump());
    EXPECT_THAT(post(hook, out).err, HasSubstr("not on the default branch"));
    EXPECT_EQ(server_git("branch --list 'cordon/*'"), "");

    write_file(out + "/job.json", honest);
    push("maya", "main", "touch later");
    EXPECT_EQ(post(hook, out).status, 0);
    EXPECT_NE(server_git("branch --list 'cordon/*'"), "");
}

TEST_F(BotFix, OnAForkItMakesOneCommitAndRepliesInTheThreads) {
    const Id pull = open_pull("olly", "change", "", json(R"({"maintainer_can_modify": true})"));
    review(
        "maya", pull, "COMMENT",
        json(R"([{"path": "cart.py", "line": 4, "body": "Times."}, {"path": "cart.py", "line": 3, "body": "No."}])"));
    const std::string before = head(pull);
    const auto ids = threads(pull);
    const Hook hook = dispatch("maya", json(R"({"command": "fix", "number": "1"})"));
    const std::string out = stage_fix(hook, fix_result({fix_reply(ids[0], "fixed"), fix_reply(ids[1], "refuted")}),
                                      "sed -i 's/ + count/ * count/' cart.py");
    EXPECT_EQ(post(hook, out).status, 0);
    EXPECT_EQ(server_git("rev-parse change^", "olly"), before);
    EXPECT_THAT(line_comments(pull), ElementsAre(HasSubstr("Fixed in " + head(pull)), HasSubstr("No change made")));
    EXPECT_EQ(resolved_threads(pull), 0U);
    writes();
    post(hook, out);
    EXPECT_THAT(writes(), IsEmpty());
}

TEST_F(BotFix, TheLoopAnswersARefutationOnceAndThenListsTheDisagreement) {
    const Id pull = open_loop_pull();
    answer(woken(), review_result({finding("Rounds wrongly")}));
    const Id thread = threads(pull)[0];
    fix(woken(), fix_result({fix_reply(thread, "refuted")}), "");
    answer(woken(), review_result({}, {thread_verdict(thread, "maintained")}));
    fix(woken(), fix_result({fix_reply(thread, "refuted")}), "");

    EXPECT_THAT(line_comments(pull), Contains(HasSubstr("Maintained")).Times(1));
    EXPECT_THAT(labels(pull), ElementsAre("ai-generated", "ai-loop", "needs-human-review"));
    EXPECT_THAT(comments(pull).back(), HasSubstr("Disagreement in [`cart.py`]"));
    EXPECT_EQ(run_workflows(), "");
}

TEST_F(BotFix, RedCiGoesBackToFixUntilTheCapAndAPersonCanResume) {
    const Id pull = open_loop_pull(R"({"loop": {"max_rounds": 1}})");
    control("check", json(R"({"number": 2})"));
    control("check", json(R"({"number": 2, "name": "cordon-bot post", "conclusion": "failure"})"));
    answer(woken(), review_result());
    EXPECT_THAT(labels(pull), Not(Contains("needs-human-review")));

    fix(finish_checks(pull, "failure"), fix_result(), "touch attempt");
    answer(woken(), review_result());
    answer(finish_checks(pull, "failure"));
    EXPECT_THAT(labels(pull), Contains("ai-loop-paused"));
    EXPECT_THAT(comments(pull).back(), HasSubstr("CI is red after 1 fix rounds"));

    as("maya", "DELETE", "/issues/2/labels/ai-loop-paused");
    const Hook resumed = take("pull_request_target");
    const std::string out = stage_fix(resumed, fix_result(), "touch another");
    const std::string before = head(pull);
    as("maya", "DELETE", "/issues/2/labels/ai-loop");
    post(resumed, out);
    EXPECT_EQ(head(pull), before);
}

TEST_F(BotFix, TheLoopHearsOnlyTrustedReviewersAndPausesAtAProtectedPathOrAFailure) {
    const Id pull = open_loop_pull(R"({"loop": {"reviewers": ["linter"]}})");
    answer(woken(), review_result());
    const Json complaint = json(R"([{"path": "cart.py", "line": 4, "body": "Wrong."}])");
    EXPECT_EQ(command_for(review("olly", pull, "REQUEST_CHANGES", complaint)), "");
    EXPECT_EQ(command_for(review("other[bot]", pull, "COMMENT", complaint)), "");
    fix(review("linter[bot]", pull, "COMMENT", complaint), fix_result(), "", "echo x > .github/ci.yml");
    EXPECT_THAT(labels(pull), Contains("ai-loop-paused"));

    as("maya", "DELETE", "/issues/2/labels/ai-loop-paused");
    EXPECT_EQ(post(take("pull_request_target")).status, 1);
    EXPECT_THAT(labels(pull), Contains("ai-loop-paused"));
    EXPECT_EQ(run_workflows(), "");
}

class BotMerge : public Project {
protected:
    Id ready_pull() {
        configure(R"({"auto_merge": true})");
        const Id pull = open_pull("wren");
        answer(comment("maya", pull, "/review"), review_result());
        return pull;
    }
    void arm() {
        graphql_as("wren",
                   R"(mutation { enablePullRequestAutoMerge(input: {pullRequestId: "PR_1"}) { clientMutationId } })");
    }
    bool merged(Id pull) { return !record(pull)["pull"]["merged_at"].is_null(); }
    bool armed(Id pull) { return !record(pull)["pull"]["autoMerge"].is_null(); }
};

TEST_F(BotMerge, ItMergesOnlyTheCommitThatAPersonApproved) {
    const Id pull = ready_pull();
    answer(review("other[bot]", pull, "APPROVE"));
    answer(review("olly", pull, "APPROVE"));
    control("check", json(R"({"number": 1})"));
    answer(review("maya", pull, "APPROVE"));
    EXPECT_FALSE(merged(pull) || armed(pull));

    push("wren", "change", "touch later");
    answer(comment("maya", pull, "/review"), review_result());
    finish_checks(pull, "cancelled");
    answer(finish_checks(pull, "success"));
    EXPECT_FALSE(merged(pull));
    answer(review("maya", pull, "APPROVE"));
    EXPECT_TRUE(merged(pull));
}

TEST_F(BotMerge, AnotherWorkflowsCheckDoesNotStandInForACancelledOne) {
    const Id pull = ready_pull();
    finish_checks(pull, "cancelled");
    control("check", json(R"({"number": 1, "conclusion": "success", "workflow": "Other"})"));
    answer(review("maya", pull, "APPROVE"));
    EXPECT_FALSE(merged(pull));
    answer(finish_checks(pull, "success"));
    EXPECT_TRUE(merged(pull));
}

TEST_F(BotFix, TheTriageRoleCannotStartOrResumeTheLoop) {
    const Id pull = open_loop_pull(R"({"loop": true})");
    answer(woken(), review_result({finding("Rounds wrongly")}));
    control("settings", json(R"({"roles": {"maya": "admin", "tess": "triage"}})"));
    for (const std::string who : {"tess", "maya"}) {
        as("maya", "DELETE", "/issues/2/labels/ai-loop");
        EXPECT_EQ(command_for(add_label(who, pull, "ai-loop")) == "fix", who == "maya");
    }
    for (const std::string who : {"tess", "maya"}) {
        add_label("maya", pull, "ai-loop-paused");
        as(who, "DELETE", "/issues/2/labels/ai-loop-paused");
        EXPECT_EQ(command_for(take("pull_request_target")) == "fix", who == "maya");
    }
}

TEST_F(BotMerge, TheBotsOwnApprovalNeverSetsOffGitHubsAutoMerge) {
    control("settings", json(R"({"strictRules": true})"));
    configure(R"({"approve": true, "auto_merge": true})");
    const Id pull = open_pull("wren");
    arm();
    answer(comment("maya", pull, "/approved"));
    EXPECT_THAT(reviews(pull), ElementsAre(HasSubstr("No finding is open")));
    EXPECT_FALSE(merged(pull));
}

TEST_F(BotMerge, ALostPushAndAnotherAppsApprovalMergeNothing) {
    control("settings", json(R"({"strictRules": true})"));
    const Id pull = ready_pull();
    control("check", json(R"({"number": 1})"));
    answer(review("maya", pull, "APPROVE"));
    push("wren", "change", "touch unread");
    review("other[bot]", pull, "APPROVE");
    const Hook green = finish_checks(pull, "success");
    EXPECT_FALSE(merged(pull));
    answer(green);
    EXPECT_FALSE(merged(pull));
}

TEST_F(BotMerge, LosingTheLabelOrACommitByTheBotTurnsGitHubsAutoMergeOff) {
    control("settings", json(R"({"strictRules": true})"));
    const Id pull = ready_pull();
    arm();
    answer(add_label("maya", pull, "bug"));
    EXPECT_TRUE(armed(pull));
    as("maya", "DELETE", "/issues/1/labels/merge-ready");
    answer(take("pull_request_target"));
    EXPECT_FALSE(armed(pull));

    add_label("maya", pull, "merge-ready");
    arm();
    const Hook hook = comment("maya", pull, "/fix");
    const std::string out = stage(hook, fix_result());
    write_file(out + "/changes.patch", patch_of(head(pull), "touch more"));
    post(hook, out);
    EXPECT_FALSE(armed(pull));
    EXPECT_THAT(labels(pull), ElementsAre("bug"));
}

TEST_F(BotFix, TheLoopAsksCopilotOnceForEachCommitAndKnowsBothOfItsLogins) {
    const Id pull = open_loop_pull(R"({"loop": {"request": ["Copilot"]}})");
    answer(woken(), review_result());
    EXPECT_THAT(record(pull)["pull"]["requested"].texts(), ElementsAre("copilot-pull-request-reviewer[bot]"));
    EXPECT_THAT(labels(pull), Not(Contains("needs-human-review")));

    Hook reviewed = review("copilot-pull-request-reviewer[bot]", pull, "COMMENT",
                           json(R"([{"path": "cart.py", "line": 4, "body": "Wrong."}])"));
    reviewed.payload = reviewed.payload.with("sender", json(R"({"login": "Copilot", "type": "Bot"})"));
    fix(reviewed, fix_result({fix_reply(threads(pull)[0], "fixed")}), "touch more");
    answer(woken(), review_result({}, {thread_verdict(threads(pull)[0], "resolved")}));
    EXPECT_EQ(record(pull)["pull"]["requested"].texts().size(), 2U);

    control("wait", json(R"({"seconds": 4000})"));
    answer(add_label("maya", pull, "bug"));
    EXPECT_THAT(comments(pull).back(), AllOf(HasSubstr("Ready for a person"), HasSubstr("did not review it")));
}

TEST_F(BotFix, ARoundIsNotThrownAwayWhenCiFinishesMeanwhile) {
    const Id pull = open_loop_pull();
    control("check", json(R"({"number": 2})"));
    answer(woken(), review_result());
    const Hook round = review("maya", pull, "COMMENT", json(R"([{"path": "cart.py", "line": 4, "body": "Wrong."}])"));
    const std::string out = stage_fix(round, fix_result(), "touch more");
    const std::string before = head(pull);
    variables["CORDON_BOT_KEY"] = gate(round)["key"].text();
    finish_checks(pull, "success");
    post(round, out);
    EXPECT_NE(head(pull), before);
}

}  // namespace
}  // namespace cordon::bot
