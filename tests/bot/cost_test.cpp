// What the bot costs in requests and runners.
#include "base/fd.hpp"
#include "base/text.hpp"
#include "tests/bot/project.hpp"
#include "tests/support/machine.hpp"

namespace cordon::bot {
namespace {

class BotCost : public Project {
protected:
    std::size_t requests() { return control("requests").items().size(); }

    // What GitHub makes of the event before any job starts.
    Json filtered(const Hook& hook) {
        const Json github = Json::object(
            {{"event_name", hook.name}, {"event", hook.payload}, {"run_id", hook.run}, {"repository", "acme/shop"}});
        const Json run =
            Json::object({{"workflow", test::source_path("bot/templates/workflow.yml")},
                          {"github", github},
                          {"onlyFilter", true},
                          {"vars", json(R"({"CORDON_BOT_ENABLED": "true", "CORDON_BOT_LOGIN": "cordon[bot]"})")},
                          {"secrets", Json::object({})}});
        const Command node{{"node", test::source_path("tests/bot/github/runner.mjs")},
                           {{"PATH", test::system_path + ":" + test::callers_path()}}};
        return json(test::output_of(run_command(node, run.dump()), "filter the event"));
    }
    bool starts_a_runner(const Hook& hook) { return filtered(hook)["jobs"]["gate"]["result"].text() == "started"; }
};

TEST_F(BotCost, AReviewTakesAtMostThirtyRequestsHoweverManyHaveCommented) {
    const Id pull = open_pull("wren", "change", "", json(R"({"body": "Closes #2"})"));
    open_issue("olly");
    Json roles = json(R"({"maya": "admin"})");
    for (int person = 0; person < 150; ++person) {
        roles = roles.with((person % 2 == 0 ? "p" : "q") + std::to_string(person), "write");
        as("p" + std::to_string(person), "POST", "/issues/1/comments", json(R"({"body": "lgtm"})"));
    }
    control("settings", Json::object({{"roles", roles}}));
    take_all();
    as("maya", "POST", "/issues/1/comments", json(R"({"body": "@cordon review"})"));
    requests();
    // No further run may start either, and the status comment's own events start none.
    const Hook hook = take("issue_comment");
    gate(hook);
    start(hook);
    post(hook, analyze(hook, {"review", review_result({finding("One")})}));
    const Texts made = control("requests").texts();
    EXPECT_LE(made.size(), 30U) << join(made, "\n");
    fmt::print("{} requests\n", made.size());
    EXPECT_EQ(line_comments(pull).size(), 1U);
    for (const Hook& caused : take_all()) EXPECT_FALSE(starts_a_runner(caused)) << caused.name;
}

TEST_F(BotCost, ASkippedEventTakesAtMostThreeRequests) {
    configure(R"({"auto_merge": true, "stale": true, "commands": {"review": {"auto": true}, "rebase": true}})");
    const Id pull = open_pull("wren");
    answer(take("pull_request_target"), review_result());
    for (int person = 0; person < 30; ++person) comment("p" + std::to_string(person), pull, "lgtm");
    answer(comment("maya", pull, "/ask why?"), json(R"({"answer": "So."})"));
    for (const Hook& hook :
         {add_label("maya", pull, "bug"), comment("olly", pull, "/fix"), comment("maya", pull, "thanks @cordon"),
          review("olly", pull, "APPROVE"), finish_checks(pull, "success")}) {
        requests();
        EXPECT_EQ(command_for(hook), "");
        EXPECT_LE(requests(), 3U) << hook.name;
    }
}

TEST_F(BotCost, NoRunnerStartsForWhatCannotConcernTheBotAndOnlyCancellingPassesTheQueue) {
    const Id pull = open_pull("wren");
    for (const char* text : {"lgtm", "cc @maya, see https://example.com/fix"})
        EXPECT_FALSE(starts_a_runner(comment("maya", pull, text)));
    EXPECT_FALSE(
        starts_a_runner(review("maya", pull, "COMMENT", json(R"([{"path": "cart.py", "line": 4, "body": "Hm."}])"))));
    EXPECT_TRUE(starts_a_runner(reply("maya", pull, threads(pull)[0], "Is it, @Cordon?")));
    EXPECT_TRUE(starts_a_runner(review("maya", pull, "APPROVE")));

    const Json queued = filtered(comment("maya", pull, "/review"));
    EXPECT_EQ(queued["name"].text() + queued["group"].text() + queued["cancel-in-progress"].text(),
              "cordon-bot #1cordon-bot-1false");
    const Hook cancel = comment("maya", pull, "@cordon cancel");
    EXPECT_EQ(filtered(cancel)["group"].text(), "cordon-bot-" + cancel.run);
    push("wren", "change", "touch x");
    const Json pushed = filtered(take("pull_request_target"));
    EXPECT_EQ(pushed["group"].text() + pushed["cancel-in-progress"].text(), "cordon-bot-1true");
}

}  // namespace
}  // namespace cordon::bot
