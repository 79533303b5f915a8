// What people mean, and what they see while the bot works.
#include "tests/bot/project.hpp"

namespace cordon::bot {
namespace {

class BotAsking : public Project {
protected:
    Texts reactions_to(Id number, std::size_t comment) {
        Texts contents;
        for (const Json& one : record(number)["comments"].items().at(comment)["reactions"].items())
            contents.push_back(one["content"].text());
        return contents;
    }
    void set_running(const Hook& hook) { control("run", Json::object({{"id", hook.run}, {"status", "in_progress"}})); }
    bool was_cancelled(const Hook& hook) {
        return control("run", Json::object({{"id", hook.run}}))["conclusion"].text() == "cancelled";
    }
};

TEST_F(BotAsking, HelpAndDoubtfulOrdersAreAnsweredWithoutAModel) {
    const Id pull = open_pull("wren");
    const Hook help = comment("maya", pull, "@cordon help");
    EXPECT_TRUE(gate(help)["mode"].is_null());
    answer(help);
    answer(comment("maya", pull, "@cordon approved last week"));
    EXPECT_THAT(comments(pull), ElementsAre(AllOf(HasSubstr("| `/cancel` |"), Not(HasSubstr("`/rebase`"))),
                                            HasSubstr("start a comment with `/approved`")));
    EXPECT_THAT(labels(pull), IsEmpty());

    variables["CORDON_BOT_MENTION"] = "robo";
    post(comment("maya", pull, "/review"));
    EXPECT_THAT(comments(pull).back(), HasSubstr("gh variable set CORDON_BOT_MENTION --body cordon"));
}

TEST_F(BotAsking, ItReactsAtOnceAndOneStatusCommentBecomesTheAnswer) {
    const Id issue = open_issue("olly");
    const Hook hook = comment("maya", issue, "/fix");
    start(hook);
    start(hook);
    EXPECT_THAT(reactions_to(issue, 0), ElementsAre("eyes"));
    EXPECT_THAT(comments(issue),
                ElementsAre(AllOf(HasSubstr("Working on `fix`"), HasSubstr("/actions/runs/" + hook.run))));
    const Id status = record(issue)["comments"].items().back()["id"].number();
    fix(hook, fix_result(), multiply);
    EXPECT_THAT(comments(issue), ElementsAre(HasSubstr("Opened #2.")));
    EXPECT_EQ(record(issue)["comments"].items().back()["id"].number(), status);

    const Hook reviewing = comment("maya", 2, "/review");
    start(reviewing);
    answer(reviewing, review_result());
    EXPECT_THAT(comments(2), IsEmpty());
    EXPECT_THAT(reactions_to(2, 0), ElementsAre("eyes", "rocket"));
}

TEST_F(BotAsking, CancelStopsTheRunUnderWayAndWhatWaits) {
    const Id issue = open_issue("olly");
    const Hook elsewhere = comment("maya", open_issue("olly"), "/triage");
    const Hook running = comment("maya", issue, "/fix");
    for (const Hook& hook : {running, elsewhere}) set_running(hook);
    start(running);
    const std::string out = stage_fix(running, fix_result(), multiply);
    const Hook waiting = add_label("maya", issue, "bot-triage");
    answer(comment("olly", issue, "/cancel"));
    EXPECT_EQ(command_for(running), "fix");

    const Hook cancel = comment("wren", issue, "@cordon cancel");
    EXPECT_EQ(command_for(running), "");
    answer(cancel);
    EXPECT_TRUE(was_cancelled(running));
    EXPECT_FALSE(was_cancelled(elsewhere));
    post(running, out);
    EXPECT_EQ(server_git("branch --list 'cordon/*'"), "");
    EXPECT_THAT(comments(issue), ElementsAre(HasSubstr("`fix` was cancelled by wren"), HasSubstr("as wren asked")));
    EXPECT_THAT(labels(issue), IsEmpty());
    EXPECT_EQ(command_for(waiting), "");
    EXPECT_EQ(command_for(comment("maya", issue, "/fix")), "fix");
}

TEST_F(BotAsking, TakingALabelOffCancelsOnlyTheRunThatServesIt) {
    const Id issue = open_issue("olly");
    const Hook running = add_label("maya", issue, "bot-investigate");
    set_running(running);
    start(running);
    const std::string key = gate(running)["key"].text();
    add_label("maya", issue, "bot-triage");
    as("maya", "DELETE", "/issues/1/labels/bot-triage");
    answer(take("issues"));
    EXPECT_FALSE(was_cancelled(running));
    as("maya", "DELETE", "/issues/1/labels/bot-investigate");
    answer(take("issues"));
    EXPECT_TRUE(was_cancelled(running));

    variables["CORDON_BOT_KEY"] = key;
    answer(running);
    EXPECT_THAT(comments(issue), ElementsAre(HasSubstr("`investigate` was stopped")));
}

TEST_F(BotAsking, ASecondFixAddsToThePullRequestThatIsOpen) {
    const Id issue = open_issue("olly");
    fix(comment("maya", issue, "/fix"), fix_result(), multiply);
    const std::string first = head(2);
    const Hook bare = comment("maya", issue, "/fix");
    EXPECT_EQ(command_for(bare), "");
    answer(bare);
    EXPECT_THAT(comments(issue).back(), HasSubstr("#2 is already open"));

    fix(comment("maya", issue, "/fix also add a test"), fix_result(), "touch test.py");
    EXPECT_EQ(server_git("rev-parse " + head(2) + "^"), first);
    EXPECT_THAT(comments(2), ElementsAre(HasSubstr("Committed " + head(2))));
    EXPECT_EQ(as("maya", "GET", "/pulls").items().size(), 1U);

    as("maya", "PATCH", "/pulls/2", json(R"({"state": "closed"})"));
    EXPECT_EQ(command_for(comment("maya", issue, "/fix")), "fix");
}

TEST_F(BotAsking, MovingToAnAppRepeatsNothingAndForgetsNoFinding) {
    use_github_token();
    configure(R"({"commands": {"review": {"auto": true}, "triage": {"auto": true}}})");
    const Id issue = open_issue("olly");
    answer(take("issues"), triage_result());
    fix(comment("maya", issue, "/fix"), fix_result(), multiply);
    answer(take("workflow_dispatch"), review_result());
    const Id pull = open_pull("wren");
    answer(take("pull_request_target"), review_result({finding("One")}));
    answer(comment("maya", 2, "/review"), review_result());
    answer(comment("maya", 2, "/review"), review_result());

    write_token = "app";
    variables["CORDON_BOT_LOGIN"] = "cordon[bot]";
    writes();
    sweep();
    EXPECT_THAT(writes(), IsEmpty());
    EXPECT_EQ(command_for(comment("maya", issue, "/fix")), "");
    answer(comment("maya", pull, "/review"), review_result());
    EXPECT_THAT(reviews(pull).back(), HasSubstr("Still open"));

    // Any workflow can write as the former account, so its word puts no label on.
    const Id other = open_pull("wren", "other", "", json(R"({"draft": true})"));
    const std::string forged = with_marker({Mark::review, "k", head(other)}, "Fine.");
    as("github-actions[bot]", "POST", "/pulls/4/reviews", Json::object({{"event", "COMMENT"}, {"body", forged}}));
    control("ready", Json::object({{"number", other}, {"by", "wren"}}));
    answer(take("pull_request_target"));
    EXPECT_THAT(labels(other), IsEmpty());
}

TEST_F(BotAsking, GitHubsOwnButtonCountsByTheNextEventOrSweep) {
    for (const char* branch : {"one", "two"})
        answer(comment("maya", open_pull("wren", branch), "/review"), review_result({finding("One")}));
    pass_days(3);
    for (const Id pull : {1, 2}) resolve("maya", threads(pull)[0]);
    answer(add_label("maya", 1, "bug"));
    EXPECT_THAT(labels(1), Contains("merge-ready"));
    sweep();
    EXPECT_EQ(run_workflows(), "");
    EXPECT_THAT(labels(2), ElementsAre("merge-ready"));

    as("maya", "DELETE", "/issues/2/labels/merge-ready");
    EXPECT_EQ(command_for(take("pull_request_target")), "");
}

TEST_F(BotAsking, ASettingLimitsWhosePullRequestsGetMergeReady) {
    configure(R"({"merge_ready": {"min_role": "write", "authors": ["@Otto"]}})");
    for (const char* author : {"olly", "otto", "wren"})
        answer(comment("maya", open_pull(author), "/review"), review_result());
    EXPECT_THAT(reviews(1), ElementsAre(HasSubstr("do not give it to this author")));
    EXPECT_THAT((std::vector{labels(1), labels(2), labels(3)}),
                ElementsAre(IsEmpty(), ElementsAre("merge-ready"), ElementsAre("merge-ready")));
}

TEST_F(BotAsking, NoRequestIsLostOrPaidForTwice) {
    configure(R"({"commands": {"scan": true}})");
    const Id pull = open_pull("wren");
    const Hook opened = take("pull_request_target");
    variables["CORDON_BOT_REF"] = head(pull);
    push("wren", "change", "touch more");
    answer(opened);
    variables.erase("CORDON_BOT_REF");
    answer(take("workflow_dispatch"), json(R"({"verdict": "clean", "reason": ""})"));

    // The review's own run is displaced, and another takes its command up and fails.
    as("maya", "POST", "/pulls/1/reviews", json(R"({"event": "COMMENT", "body": "/explain"})"));
    const Hook own = take("pull_request_review");
    const Hook other = add_label("maya", pull, "bug");
    EXPECT_EQ(command_for(other), "explain");
    post(other);
    EXPECT_EQ(command_for(own), "");

    answer(comment("maya", pull, "@cordon cancellation looks broken?"));
    EXPECT_EQ(command_for(take("workflow_dispatch")), "ask");
}

}  // namespace
}  // namespace cordon::bot
