#include <fmt/core.h>

#include "base/fd.hpp"
#include "bot/state/marker.hpp"
#include "tests/bot/project.hpp"

namespace cordon::bot {
namespace {

class BotReview : public Project {};

TEST_F(BotReview, AnchorsWhatItCanAndPostsOnceWithGitHubToken) {
    use_github_token();
    const Id pull = open_pull("olly");
    const Hook hook = dispatch("maya", json(R"({"command": "review", "number": "1"})"));
    const std::string out = stage(hook, review_result({finding("Adds the count, @maya"), finding("Tax is zero", 26),
                                                       finding("Rename amount", 2, "advisory")}));
    EXPECT_THAT(bot(hook, {"post", out, "--dry-run"}, "read").out, HasSubstr(R"("effect":"review")"));
    EXPECT_THAT(writes(), IsEmpty());

    EXPECT_EQ(post(hook, out).status, 0);
    EXPECT_THAT(reviews(pull), ElementsAre(AllOf(HasSubstr("2 blocking findings"), HasSubstr("Major: Tax is zero"),
                                                 HasSubstr("Advisory: Rename amount"))));
    EXPECT_EQ(record(pull)["pull"]["reviews"].items().at(0)["state"].text(), "COMMENTED");
    EXPECT_THAT(line_comments(pull), ElementsAre(HasSubstr("Adds the count, `@maya`")));
    EXPECT_THAT(labels(pull), IsEmpty());
    writes();
    EXPECT_EQ(post(hook, out).status, 0);
    EXPECT_THAT(writes(), IsEmpty());
}

TEST_F(BotReview, MergeReadyComesOffAtTheStartAndAMovedHeadGetsNoReview) {
    const Id pull = open_pull("olly");
    answer(comment("maya", pull, "/review"), review_result({finding("Rename amount", 2, "advisory")}));
    EXPECT_THAT(labels(pull), ElementsAre("merge-ready"));

    const Hook hook = comment("maya", pull, "/review");
    start(hook);
    EXPECT_THAT(labels(pull), IsEmpty());
    const std::string out = stage(hook, review_result());
    push("olly", "change", "echo >> cart.py");
    post(hook, out);
    EXPECT_EQ(reviews(pull).size(), 1U);
    EXPECT_THAT(labels(pull), IsEmpty());
    EXPECT_THAT(comments(pull), ElementsAre(HasSubstr("the branch moved")));
}

TEST_F(BotReview, AReReviewResolvesOnlyItsOwnThreadsAndRepeatsNothing) {
    const Id pull = open_pull("wren");
    answer(comment("maya", pull, "/review"), review_result({finding("One"), finding("Two")}));
    review("maya", pull, "COMMENT", json(R"([{"path": "cart.py", "line": 4, "body": "Mine."}])"));
    const auto ids = threads(pull);
    answer(comment("maya", pull, "/review"), review_result({finding("two!", 3)}, {thread_verdict(ids[0], "resolved"),
                                                                                  thread_verdict(ids[2], "resolved")}));
    EXPECT_EQ(resolved_threads(pull), 1U);
    EXPECT_EQ(threads(pull), ids);
    EXPECT_THAT(reviews(pull).back(), AllOf(HasSubstr("1 blocking finding"), HasSubstr("Still open")));
    EXPECT_THAT(labels(pull), IsEmpty());

    // A review with a request is a review of its own.
    answer(comment("maya", pull, R"(@cordon review """it is checked by the caller""")"),
           review_result({finding("Three")}, {thread_verdict(ids[1], "resolved")}));
    EXPECT_THAT(reviews(pull), ElementsAre(HasSubstr("2 blocking"), HasSubstr("Still open"),
                                           AllOf(HasSubstr("1 blocking"), Not(HasSubstr("Still open")))));
    EXPECT_EQ(threads(pull).size(), 4U);
}

TEST_F(BotReview, FeedbackClosesFindingsAndTheLastOneMakesItMergeReady) {
    configure(R"({"approve": true, "commands": {"learn": true}})");
    const Id pull = open_pull("olly");
    answer(comment("maya", pull, "/review"), review_result({finding("One"), finding("Two"), finding("Three")}));
    const auto ids = threads(pull);

    answer(reply("olly", pull, ids[0], "/resolved"));
    EXPECT_EQ(resolved_threads(pull), 0U);
    answer(reply("maya", pull, ids[0], "@cordon resolved"));
    answer(reply("maya", pull, ids[1], "/dismiss prices include it"));
    answer(reply("maya", pull, ids[2], R"(/review """why?""")"),
           json(R"({"verdict": "maintained", "reason": "Line 4."})"));
    EXPECT_THAT(line_comments(pull).back(), HasSubstr("**Maintained.**"));
    EXPECT_EQ(resolved_threads(pull), 2U);
    EXPECT_THAT(labels(pull), IsEmpty());

    answer(reply("maya", pull, ids[2], R"(/review """see the caller""")"),
           json(R"({"verdict": "resolved", "reason": "Yes."})"));
    EXPECT_THAT(labels(pull), ElementsAre("merge-ready"));
    EXPECT_EQ(record(pull)["pull"]["reviews"].items().back()["state"].text(), "APPROVED");

    answer(comment("maya", pull, "/review"), review_result({finding("Two", 5)}));
    EXPECT_EQ(threads(pull), ids);
    answer(comment("maya", pull, "/learn \"\"\"Prices are\nin cents.\"\"\""));
    EXPECT_THAT(server_git("show main:.github/cordon-learnings.md"),
                testing::EndsWith("Two\n  Reason: prices include it (#1)\n- Prices are\n  in cents. (#1)"));
}

TEST_F(BotReview, ApprovedOverridesAllButNeverApprovesForTheAuthor) {
    const Id pull = open_pull("wren");
    answer(comment("maya", pull, "/review"), review_result({finding("One"), finding("Loose", 26)}));
    answer(reply("maya", pull, threads(pull)[0], "/resolved"));
    EXPECT_THAT(labels(pull), IsEmpty());
    answer(comment("maya", pull, "/approved"));
    EXPECT_THAT(labels(pull), ElementsAre("merge-ready"));
    EXPECT_EQ(reviews(pull).size(), 1U);

    configure(R"({"approve": true})");
    answer(comment("wren", pull, "/approved"));
    EXPECT_EQ(reviews(pull).size(), 1U);
    answer(comment("maya", pull, "/approved"));
    EXPECT_EQ(reviews(pull).size(), 2U);

    push("wren", "bots", "touch x");
    const Id own =
        as("cordon[bot]", "POST", "/pulls", json(R"({"title": "X", "head": "bots", "base": "main"})"))["number"]
            .number();
    answer(comment("maya", own, "/approved"));
    EXPECT_THAT(reviews(own), IsEmpty());
}

TEST_F(BotReview, AnOutsideAuthorCannotCloseAFindingOrForgeAMarker) {
    const Id pull = open_pull("olly");
    answer(comment("maya", pull, "/review"), review_result({finding("One"), finding("Two")}));
    const auto ids = threads(pull);
    resolve("olly", ids[0]);
    reply("olly", pull, ids[0], with_marker({Mark::closed}, "Resolved."));
    answer(reply("maya", pull, ids[1], "/resolved"));
    EXPECT_THAT(labels(pull), IsEmpty());

    answer(reply("maya", pull, ids[0], "/resolved"));
    EXPECT_THAT(labels(pull), ElementsAre("merge-ready"));

    // Nor can they close one again that a collaborator has reopened.
    for (const std::string who : {"olly", "wren"}) {
        graphql_as("maya",
                   fmt::format(
                       R"(mutation {{ unresolveReviewThread(input: {{threadId: "PRRT_{}"}}) {{ clientMutationId }} }})",
                       ids[1]));
        resolve(who, ids[1]);
        answer(reply("maya", pull, ids[0], "/resolved"));
        answer(review("maya", pull, "APPROVE"));
        EXPECT_EQ(labels(pull).size(), who == "wren" ? 1U : 0U);
    }
}

TEST_F(BotReview, AFailedOrTamperedRunTellsTheAskerAndDoesNothingElse) {
    const Id pull = open_pull("olly");
    const auto fails = [&](const std::string& tamper) {
        const Hook hook = comment("maya", pull, "/review");
        const std::string out = stage(hook, review_result());
        folder.shell("cd " + out + "; " + tamper);
        const Finished finished = post(hook, out);
        EXPECT_EQ(finished.status, 1) << tamper;
        EXPECT_THAT(comments(pull).back(),
                    AllOf(HasSubstr("@maya `review` failed"), HasSubstr("/actions/runs/" + hook.run)));
        return finished.err;
    };
    EXPECT_THAT(fails("rm *"), HasSubstr("left no job.json"));
    EXPECT_THAT(fails(R"(sed -i 's/^{/{"approve":true,/' result.json)"), HasSubstr("does not fit the schema"));
    EXPECT_THAT(fails("mv result.json a; ln -s a result.json"), HasSubstr("not a plain file"));
    EXPECT_THAT(fails("sed -i s/comment-/comment-9/ job.json"), HasSubstr("another request"));
    EXPECT_THAT(fails("{ printf '[%.0s' {1..9999}; printf ']%.0s' {1..9999}; } > result.json"), HasSubstr("nested"));
    EXPECT_THAT(reviews(pull), IsEmpty());
    EXPECT_THAT(labels(pull), IsEmpty());
}

TEST_F(BotReview, AWriteThatFailsIsNotRepeatedAndARerunFinishesTheRest) {
    const Id pull = open_pull("olly");
    const Hook hook = comment("maya", pull, "/review");
    const std::string out = stage(hook, review_result());
    control("fault", json(R"({"match": "POST /repos/acme/shop/issues/1/labels", "status": 502})"));
    EXPECT_EQ(post(hook, out).status, 1);
    EXPECT_THAT(labels(pull), IsEmpty());
    EXPECT_EQ(post(hook, out).status, 0);
    EXPECT_THAT(labels(pull), ElementsAre("merge-ready"));
    EXPECT_EQ(reviews(pull).size(), 1U);
}

TEST_F(BotReview, AFindingHasASeverityLinesThatExistAndMayHaveASuggestion) {
    const Id pull = open_pull("wren");
    const Json typo = finding("Typo", 3, "minor").with("end_line", 4).with("suggestion", "    amount += price * count");
    const Json too_long = finding("Too long", 4, "minor").with("end_line", 99).with("suggestion", "x");
    answer(comment("maya", pull, "/review"),
           review_result({typo, too_long, finding("Past the end", 999, "minor"),
                          finding("Made up", 1, "critical").with("path", "ghost.py")}));
    EXPECT_THAT(line_comments(pull),
                ElementsAre(HasSubstr("**Minor:** Typo\n\nWhy.\n\n```suggestion\n    amount += price * count\n```"),
                            Not(HasSubstr("suggestion"))));
    const auto posted = record(pull)["pull"]["lineComments"].items();
    EXPECT_EQ(posted.at(0)["start_line"].number() * 10 + posted.at(0)["line"].number(), 34);
    EXPECT_THAT(reviews(pull),
                ElementsAre(AllOf(HasSubstr("no blocking findings"), HasSubstr("Past the end\n\n[`cart.py`]"),
                                  Not(HasSubstr("Made up")), HasSubstr("do not exist were dropped: `ghost.py`"))));
    EXPECT_THAT(labels(pull), ElementsAre("merge-ready"));

    answer(comment("maya", pull, "/review"), review_result({typo, finding("Loses money", 4, "critical")}));
    EXPECT_THAT(line_comments(pull), ElementsAre(testing::_, testing::_, HasSubstr("**Critical:** Loses money")));
    EXPECT_THAT(labels(pull), IsEmpty());
}

TEST_F(BotReview, ACleanSecondLookOnlyRestoresTheLabelAndReopeningStartsOne) {
    configure(R"({"commands": {"review": {"auto": true}}})");
    const Id pull = open_pull("wren");
    answer(take("pull_request_target"), review_result());
    for (int round = 0; round < 2; ++round) {
        push("wren", "change", "echo >> cart.py");
        const Hook pushed = take("pull_request_target");
        start(pushed);
        EXPECT_THAT(labels(pull), IsEmpty());
        answer(pushed, review_result());
        EXPECT_THAT(labels(pull), ElementsAre("merge-ready"));
        EXPECT_EQ(command_for(pushed), "");
    }
    EXPECT_THAT(reviews(pull), ElementsAre(testing::MatchesRegex("[^L]*It counts the items[^L]*Looked again at " +
                                                                 head(pull) + "[^L]*")));
    EXPECT_THAT(comments(pull), IsEmpty());

    as("maya", "PATCH", "/pulls/1", json(R"({"state": "closed"})"));
    as("maya", "PATCH", "/pulls/1", json(R"({"state": "open"})"));
    const Hook reopened = take("pull_request_target");
    answer(reopened, review_result());
    EXPECT_EQ(command_for(reopened), "");
}

TEST_F(BotReview, APushCancelsAReviewAndACollaboratorsPushRenewsIt) {
    const Id pull = open_pull("wren");
    const Hook hook = comment("maya", pull, "/review");
    variables["CORDON_BOT_REF"] = head(pull);
    start(hook);
    push("wren", "change", "touch more");
    const Hook pushed = take("pull_request_target");
    answer(hook);
    variables.erase("CORDON_BOT_REF");
    start(pushed);
    answer(pushed, review_result());
    EXPECT_THAT(reviews(pull), ElementsAre(HasSubstr(head(pull))));
    EXPECT_THAT(comments(pull), IsEmpty());
}

TEST_F(BotReview, AnOutsideAuthorGetsAnotherLookWithinTheLimitButNoLabelForUnchangedCode) {
    configure(R"({"commands": {"review": {"daily_limit": 3}}})");
    const Id pull = open_pull("olly");
    EXPECT_EQ(command_for(comment("olly", pull, "@cordon review")), "");
    control("wait", json(R"({"seconds": 90000})"));
    answer(comment("maya", pull, "/review"), review_result({finding("One"), finding("Two")}));
    const auto ids = threads(pull);
    EXPECT_EQ(command_for(comment("otto", pull, "@cordon review")), "");
    EXPECT_EQ(command_for(comment("olly", pull, "@cordon why?")), "");

    const auto asks = [&](const Hook& hook, const Json& result) {
        start(hook);
        answer(hook, result);
    };
    asks(reply("olly", pull, ids[0], "@cordon the caller checks this"),
         json(R"({"verdict": "resolved", "reason": "Yes."})"));
    asks(comment("olly", pull, "@cordon please review"), review_result({}, {thread_verdict(ids[1], "resolved")}));
    EXPECT_EQ(resolved_threads(pull), 2U);
    EXPECT_THAT(reviews(pull).back(), HasSubstr("a collaborator decides"));
    EXPECT_EQ(command_for(add_label("maya", pull, "bug")), "");
    EXPECT_THAT(labels(pull), ElementsAre("bug"));

    push("olly", "change", "echo >> cart.py");
    asks(comment("olly", pull, "/review"), review_result());
    EXPECT_THAT(labels(pull), Contains("merge-ready"));

    // Deleting the requests gives nothing back.
    for (const Json& one : record(pull)["comments"].items()) {
        if (one["user"]["login"].text() == "olly") as("olly", "DELETE", "/issues/comments/" + one["id"].dump());
    }
    const Hook over = comment("olly", pull, "/review");
    EXPECT_EQ(command_for(over), "");
    answer(over);
    EXPECT_THAT(comments(pull).back(), HasSubstr("today's share"));
    pass_days(1);
    EXPECT_EQ(command_for(comment("olly", pull, "/review")), "review");
}

TEST_F(BotReview, ACommandInAReviewStaysAnsweredAfterAQuietLook) {
    const Id pull = open_pull("wren");
    as("maya", "POST", "/pulls/1/reviews", json(R"({"event": "COMMENT", "body": "/review"})"));
    answer(take("pull_request_review"), review_result());
    answer(comment("maya", pull, "/review"), review_result());
    for (const Hook& hook : take_all()) EXPECT_NE(hook.name, "workflow_dispatch");
}

}  // namespace
}  // namespace cordon::bot
