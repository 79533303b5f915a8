#include "base/error.hpp"
#include "base/fd.hpp"
#include "bot/gate/event.hpp"
#include "bot/github/client.hpp"
#include "tests/bot/project.hpp"
#include "tests/support/machine.hpp"

namespace cordon::bot {
namespace {

class BotGate : public Project {
protected:
    std::string refusal(const Hook& hook) {
        const Json decision = gate(hook);
        return decision["command"].is_null() ? decision["reason"].text() : "not refused";
    }
};

TEST(BotEvents, EveryRealWebhookIsReadAndNoneAsksForACommand) {
    const std::string path = test::tool_path("node_modules/@octokit/webhooks-examples/api.github.com/index.json");
    const Config config = parse_config("{}");
    int opened = 0;
    for (const Json& kind : json(read_file(path, 1 << 26)).items()) {
        for (const Json& payload : kind["examples"].items()) {
            const Event event = read_event(kind["name"].text(), payload, config, "1");
            EXPECT_NE(event.kind, Event::Kind::request);
            EXPECT_EQ(event.reason.empty(), event.kind != Event::Kind::nothing);
            opened += event.kind == Event::Kind::opened && event.number > 0 ? 1 : 0;
        }
    }
    EXPECT_GT(opened, 2);
}

TEST_F(BotGate, TheSendersLiveRoleDecides) {
    const Id pull = open_pull("olly");
    const Hook hook = comment("wren", pull, "@cordon review");
    const Json decision = gate(hook);
    EXPECT_EQ(decision["command"].text(), "review");
    EXPECT_EQ(decision["mode"].text(), "review");
    EXPECT_EQ(decision["number"].number(), pull);
    EXPECT_EQ(decision["ref"].text(), head(pull));

    // The real payload says that its author is the repository's OWNER.
    EXPECT_EQ(refusal(comment("olly", pull, "/review")), "olly has the role read, and review needs write");
    EXPECT_THAT(refusal(comment("other[bot]", pull, "/review")), HasSubstr("bots start nothing"));
    EXPECT_THAT(refusal(comment("cordon[bot]", pull, "/review")), HasSubstr("bots start nothing"));
    control("settings", json(R"({"roles": {"maya": "admin", "wren": "triage", "cass": "custom"}})"));
    EXPECT_THAT(refusal(hook), HasSubstr("has the role triage"));
    EXPECT_EQ(command_for(comment("cass", pull, "/review")), "review");

    // The answer is the same if the collaborators are too many for one page, or are not all listed.
    for (const char* settings : {R"({"pageSize": 1})", R"({"pageSize": 100, "inTeams": ["cass", "wren"]})",
                                 R"({"listsCollaborators": false})"}) {
        control("settings", json(settings));
        EXPECT_THAT(refusal(hook), HasSubstr("has the role triage"));
        EXPECT_EQ(command_for(comment("cass", pull, "/review")), "review");
        EXPECT_THAT(refusal(comment("olly", pull, "/review")), HasSubstr("has the role read"));
    }

    configure(R"({"min_role": "triage"})");
    EXPECT_EQ(command_for(hook), "review");
    EXPECT_THAT(refusal(comment("wren", pull, "/approved")), HasSubstr("needs write"));
    configure(R"({"min_role": "maintain"})");
    EXPECT_THAT(refusal(comment("cass", pull, "/review")), HasSubstr("needs maintain"));
    EXPECT_THAT(writes(), Not(Contains(HasSubstr("reviews"))));
}

TEST_F(BotGate, TheSwitchAndTheSecurityLabelStopEverything) {
    const Id issue = open_issue("olly");
    const Hook hook = comment("maya", issue, "/triage");
    const std::string out = stage(hook, triage_result());
    variables["CORDON_BOT_ENABLED"] = "1";
    EXPECT_EQ(refusal(hook), "CORDON_BOT_ENABLED is not true");
    post(hook, out);
    variables["CORDON_BOT_ENABLED"] = "true";

    add_label("maya", issue, "Needs-Security-Review");
    EXPECT_THAT(refusal(hook), HasSubstr("needs-security-review"));
    post(hook, out);
    EXPECT_THAT(writes(), IsEmpty());

    as("maya", "DELETE", "/issues/1/labels/needs-security-review");
    EXPECT_THAT(refusal(take("issues")), HasSubstr("nothing is due"));
    EXPECT_EQ(command_for(hook), "triage");
}

TEST_F(BotGate, ALabelIsRemovedAfterwardsAndRemovingItEarlyCancels) {
    const Id issue = open_issue("olly");
    EXPECT_THAT(refusal(add_label("tess", issue, "bot-explain")), HasSubstr("needs write"));
    const Hook cancelled = add_label("maya", issue, "bot-triage");
    const std::string out = stage(cancelled, triage_result());
    as("maya", "DELETE", "/issues/1/labels/bot-triage");
    EXPECT_THAT(post(cancelled, out).err, HasSubstr("cancelled"));
    EXPECT_THAT(writes(), IsEmpty());

    answer(add_label("maya", issue, "bot-triage"), triage_result());
    EXPECT_THAT(comments(issue), ElementsAre(HasSubstr("## Triage")));
    EXPECT_THAT(labels(issue), ElementsAre("bot-explain"));
}

TEST_F(BotGate, ADispatchNamesItsCommandAndNumber) {
    open_issue("olly");
    EXPECT_EQ(command_for(dispatch("maya", json(R"({"command": "Triage ", "number": "#1"})"))), "triage");
    EXPECT_THAT(refusal(dispatch("maya", json(R"({"command": "triage", "number": "1x"})"))),
                HasSubstr("not the number"));
    EXPECT_THAT(refusal(dispatch("maya", json(R"({"command": "triage"})"))), HasSubstr("needs the number"));
    EXPECT_THAT(refusal(dispatch("maya", json(R"({"command": "deploy"})"))), HasSubstr("no command"));
    EXPECT_THAT(refusal(dispatch("cordon[bot]", json(R"({"command": "fix", "number": "1"})"))), HasSubstr("bots"));

    const Hook hook = dispatch("maya", json(R"({"command": "x\ncommand=fix ##[error]", "number": "1"})"));
    EXPECT_THAT(bot(hook, {"gate", "--outputs", folder / "outputs"}, "read").out, Not(HasSubstr("##[")));
    EXPECT_THAT(folder.read("outputs"),
                testing::MatchesRegex("command=\nreason=[^\n]*\nmode=\nnumber=1\nref=\nkey=\n"));
}

TEST_F(BotGate, AutomaticReviewsAreOptInAndSkipDraftsAndOutsidersPushes) {
    const Id pull = open_pull("olly", "change", "", json(R"({"maintainer_can_modify": true})"));
    const Hook opened = take("pull_request_target");
    EXPECT_THAT(refusal(opened), HasSubstr("\"auto\""));
    configure(R"({"commands": {"review": {"auto": true}}})");
    answer(opened, review_result());
    EXPECT_THAT(labels(pull), ElementsAre("merge-ready"));
    EXPECT_THAT(refusal(opened), HasSubstr("no automatic run is owed"));

    push("olly", "change", "echo >> cart.py");
    const Hook pushed = take("pull_request_target");
    EXPECT_EQ(command_for(pushed), "advance");
    answer(pushed);
    EXPECT_THAT(labels(pull), IsEmpty());
    EXPECT_THAT(refusal(pushed), HasSubstr("only a collaborator's push"));
    EXPECT_THAT(writes(), Not(Contains(HasSubstr("dispatches"))));

    const Id draft = open_pull("wren", "draft", "", json(R"({"draft": true})"));
    EXPECT_THAT(refusal(take("pull_request_target")), HasSubstr("drafts"));
    control("ready", Json::object({{"number", draft}, {"by", "wren"}}));
    answer(take("pull_request_target"), review_result());
    push("wren", "draft", "echo >> cart.py");
    EXPECT_EQ(command_for(take("pull_request_target")), "review");
}

TEST_F(BotGate, AnOutsiderGetsNoSecondAutomaticReviewBySpoilingTheFirst) {
    configure(R"({"commands": {"review": {"auto": true}}})");
    const auto spoil = [&](const std::string& branch, const std::function<void()>& meanwhile) {
        const Id pull = open_pull("olly", branch);
        const Hook opened = take("pull_request_target");
        const std::string out = stage(opened, review_result());
        variables["CORDON_BOT_KEY"] = gate(opened)["key"].text();
        meanwhile();
        post(opened, out);
        variables.erase("CORDON_BOT_KEY");
        as("olly", "PATCH", "/pulls/" + std::to_string(pull), json(R"({"state": "open"})"));
        control("ready", Json::object({{"number", pull}, {"by", "olly"}}));
        EXPECT_THAT(reviews(pull), IsEmpty());
        EXPECT_THAT(refusal(take("pull_request_target")), HasSubstr("no automatic run is owed"));
    };
    spoil("closed", [&] { as("olly", "PATCH", "/pulls/1", json(R"({"state": "closed"})")); });
    spoil("moved", [&] { push("olly", "moved", "touch x"); });
}

TEST_F(BotGate, OutsideAuthorsHaveADailyLimit) {
    configure(R"({"commands": {"triage": {"auto": true, "daily_limit": 2}}})");
    const auto opens = [&](const char* login) {
        open_issue(login);
        return take("issues");
    };
    const Hook first = opens("olly");
    EXPECT_EQ(command_for(opens("wren")), "triage");
    EXPECT_EQ(command_for(opens("otto")), "triage");
    EXPECT_THAT(refusal(opens("olly")), HasSubstr("daily limit"));
    EXPECT_EQ(command_for(first), "triage");
    EXPECT_EQ(command_for(opens("wren")), "triage");
    control("wait", json(R"({"seconds": 90000})"));
    EXPECT_EQ(command_for(opens("olly")), "triage");
}

TEST_F(BotGate, CodeIsNeverRunFromAHeadPushedAfterTheRequest) {
    const Id pull = open_pull("olly", "change", "", json(R"({"maintainer_can_modify": true})"));
    const Hook by_label = add_label("maya", pull, "bot-investigate");
    const Hook by_comment = comment("maya", pull, "/fix");
    const Hook overriding = comment("maya", pull, "/approved");
    const Hook reading = comment("maya", pull, "/review");
    EXPECT_EQ(command_for(by_label), "investigate");
    EXPECT_EQ(command_for(by_comment), "fix");

    push("olly", "change",
         "export GIT_AUTHOR_DATE=2020-01-01T00:00:00 GIT_COMMITTER_DATE=2020-01-01T00:00:00; touch x");
    for (const Hook& hook : {by_label, by_comment, overriding}) EXPECT_THAT(refusal(hook), HasSubstr("pushed after"));
    EXPECT_EQ(command_for(reading), "review");
    answer(by_comment);
    EXPECT_THAT(comments(pull), ElementsAre(HasSubstr("@maya `fix` was not carried out: the branch was pushed")));
}

TEST_F(BotGate, ACommandInTheWrongPlaceIsAnswered) {
    const Id issue = open_issue("olly");
    const Id fork = open_pull("olly");
    answer(comment("maya", issue, "/review"));
    answer(comment("maya", issue, "/learn be kind"));
    answer(comment("maya", fork, "/resolved"));
    answer(comment("maya", fork, "/fix"));
    EXPECT_THAT(comments(issue), ElementsAre(HasSubstr("only on a pull request"), HasSubstr("not turned on")));
    EXPECT_THAT(comments(fork), ElementsAre(HasSubstr("only as a reply"), HasSubstr("does not allow edits")));
}

TEST_F(BotGate, AMistakeInTheSettingsRunsNothingAndIsToldToWhoeverAsked) {
    const Id pull = open_pull("wren");
    configure("{\"mention\": \"robo\",\n \"auto_merg\": true}");
    const Hook hook = comment("maya", pull, "@robo /approved");
    EXPECT_EQ(command_for(hook), "");
    EXPECT_EQ(post(hook).status, 1);
    EXPECT_THAT(comments(pull), ElementsAre(testing::ContainsRegex("@maya .*cordon-bot.json:2.*auto_merg")));
    EXPECT_THAT(labels(pull), IsEmpty());

    configure("{ no JSON");
    post(add_label("maya", pull, "bot-review"));
    post(comment("olly", pull, "/review"));
    EXPECT_THAT(comments(pull), ElementsAre(testing::_, HasSubstr("@maya `review` was not carried out")));
    const Finished unasked = bot(review("maya", pull, "APPROVE"), {"gate"}, "read");
    EXPECT_EQ(unasked.status, 1);
    EXPECT_THAT(unasked.err, HasSubstr("cordon-bot.json:1"));
}

TEST_F(BotGate, PagesAreFollowedAndRateLimitsWaitedOut) {
    const Id pull = open_pull("wren");
    answer(comment("maya", pull, "/review"),
           review_result({finding("One", 2), finding("Two", 3), finding("Three", 4)}));
    control("settings", json(R"({"pageSize": 1})"));
    control("fault", json(R"({"match": "/graphql", "status": 403, "headers": {"retry-after": "0"}})"));
    control("fault", json(R"({"match": "/graphql", "status": 502})"));
    control(
        "fault",
        json(
            R"({"match": "/replies", "status": 429, "headers": {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1"}})"));
    const Hook hook = comment("maya", pull, "/approved");
    answer(hook);
    EXPECT_EQ(resolved_threads(pull), 3U);
    EXPECT_EQ(line_comments(pull).size(), 6U);

    control("fault", json(R"({"match": "/graphql", "status": 403, "headers": {"retry-after": "3000"}})"));
    EXPECT_THAT(bot(hook, {"gate"}, "read").err, HasSubstr("again in 51 minutes"));
}

TEST_F(BotGate, AWrongTokenOrAddressIsNamed) {
    const Hook hook = comment("maya", open_issue("olly"), "/ask why?");
    const std::string out = stage(hook, json(R"({"answer": "Because."})"));
    EXPECT_THAT(bot(hook, {"post", out}, "actions").err,
                HasSubstr("acts as github-actions[bot], but the bot is cordon[bot]"));
    EXPECT_THAT(writes(), IsEmpty());
    EXPECT_THAT(bot(hook, {"gate"}, "").err, HasSubstr("set GH_TOKEN"));
}

TEST(BotClient, ATokenTravelsOnlyOverTlsOrToLoopback) {
    const auto url_for = [](const std::string& address) {
        const std::string entry = "URL=" + address;
        return upstream_url(Environment({entry}), "URL", "");
    };
    EXPECT_EQ(url_for("https://git.example/api/v3/"), "https://git.example/api/v3");
    EXPECT_EQ(url_for("http://127.0.0.1:8"), "http://127.0.0.1:8");
    EXPECT_THROW(url_for("http://git.example"), Error);
    EXPECT_THROW(url_for("http://127.0.0.1@git.example"), Error);
}

}  // namespace
}  // namespace cordon::bot
