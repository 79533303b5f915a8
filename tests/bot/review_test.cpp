#include <fmt/core.h>

#include "base/fd.hpp"
#include "bot/state/marker.hpp"
#include "tests/bot/project.hpp"

namespace cordon::bot {
namespace {

using testing::AllOf;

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
    EXPECT_THAT(reviews(pull), ElementsAre(AllOf(HasSubstr("2 blocking findings"), HasSubstr("Blocking: Tax is zero"),
                                                 HasSubstr("Note: Rename amount"))));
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
    bot(hook, {"start"}, write_token);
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

    // With a reason, the summary is rewritten where it stands.
    answer(comment("maya", pull, R"(@cordon review """it is checked by the caller""")"),
           review_result({finding("Three")}, {thread_verdict(ids[1], "resolved")}));
    EXPECT_THAT(reviews(pull),
                ElementsAre(HasSubstr("2 blocking"), AllOf(HasSubstr("1 blocking"), Not(HasSubstr("Still open")))));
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
    const std::string resolve = fmt::format(
        R"(mutation {{ resolveReviewThread(input: {{threadId: "PRRT_{}"}}) {{ clientMutationId }} }})", ids[0]);
    graphql_as("olly", resolve);
    reply("olly", pull, ids[0], with_marker({Mark::closed}, "Resolved."));
    answer(reply("maya", pull, ids[1], "/resolved"));
    EXPECT_THAT(labels(pull), IsEmpty());

    graphql_as("wren", resolve);
    answer(reply("maya", pull, ids[1], "/resolved"));
    EXPECT_THAT(labels(pull), ElementsAre("merge-ready"));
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

}  // namespace
}  // namespace cordon::bot
