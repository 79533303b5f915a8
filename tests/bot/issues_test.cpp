#include "tests/bot/project.hpp"

namespace cordon::bot {
namespace {

class BotIssues : public Project {
protected:
    std::string state(Id number) { return record(number)["state"].text(); }
};

TEST_F(BotIssues, TriageSetsOnlyLabelsThatExistAndAreAllowed) {
    configure(R"({"labels": ["bug", "area:*", "merge-*", "bot-*", "new"]})");
    control("settings", json(R"({"labels": ["bug", "question", "area:cart", "merge-ready", "bot-fix"]})"));
    const Id earlier = open_issue("wren");
    const Id issue = open_issue("olly");
    const Json result = triage_result()
                            .with("labels", Texts{"BUG", "area:cart", "question", "new", "merge-ready", "bot-fix"})
                            .with("cause", json(R"({"path": "cart.py", "line": 4, "explanation": "No count."})"))
                            .with("related", std::vector<Json>{earlier, 99})
                            .with("ready_for_pr", true);
    answer(comment("maya", issue, "/triage"), result);
    EXPECT_THAT(labels(issue), UnorderedElementsAre("bug", "area:cart", "ready-for-pr"));
    EXPECT_THAT(comments(issue),
                ElementsAre(AllOf(HasSubstr("/cart.py#L4"), HasSubstr("- #1"), Not(HasSubstr("#99")))));

    answer(comment("maya", issue, "/triage"), result.with("unsettled", Texts{"Round up or down?"}));
    EXPECT_THAT(labels(issue), Not(Contains("ready-for-pr")));
    EXPECT_THAT(comments(issue).back(), HasSubstr("Round up or down?"));
}

TEST_F(BotIssues, TriageClosesOnlyOnConfiguredGrounds) {
    const auto triage = [&](Id number, const char* grounds, const Json& original = {}) {
        answer(comment("maya", number, "/triage"),
               triage_result().with("close", grounds).with("duplicate_of", original));
        return state(number);
    };
    const Id first = open_issue("olly");
    const Id second = open_issue("olly");
    EXPECT_EQ(triage(first, "spam"), "open");
    configure(R"({"commands": {"triage": {"close": ["duplicate", "spam", "superseded"]}}})");
    EXPECT_EQ(triage(first, "fixed"), "open");
    EXPECT_EQ(triage(first, "duplicate", second), "open");
    EXPECT_EQ(triage(second, "duplicate", 99), "open");
    EXPECT_EQ(triage(second, "duplicate", first), "closed");
    EXPECT_EQ(record(second)["state_reason"].text(), "duplicate");
    const Id old_pull = open_pull("wren", "old");
    EXPECT_EQ(triage(old_pull, "superseded", open_pull("wren", "new")), "closed");
}

TEST_F(BotIssues, AScanFlagsUnlessTheAnswerIsClean) {
    configure(R"({"commands": {"scan": true, "triage": {"auto": true}}})");
    const auto opens = [&] {
        open_issue("olly");
        return take("issues");
    };
    answer(opens(), json(R"({"verdict": "suspicious", "reason": "THE REASON"})"));
    answer(opens(), json(R"({"verdict": "unclear", "reason": ""})"));
    for (Id issue = 1; issue <= 2; ++issue) {
        EXPECT_THAT(labels(issue), ElementsAre("needs-security-review"));
        EXPECT_THAT(comments(issue), IsEmpty());
    }

    // A scan that could not run is no finding, and yet nothing else runs unasked.
    post(opens());
    const Hook garbled = opens();
    EXPECT_THAT(post(garbled, stage(garbled, json(R"({"verdict": "clean", "THE REASON": 1})"))).err,
                Not(HasSubstr("REASON")));
    for (Id issue = 3; issue <= 4; ++issue) {
        EXPECT_THAT(labels(issue), IsEmpty());
        EXPECT_THAT(comments(issue), ElementsAre(AllOf(HasSubstr("That is no finding"), Not(HasSubstr("REASON")))));
    }
    EXPECT_THAT(writes(), Not(Contains(HasSubstr("dispatches"))));

    answer(opens(), json(R"({"verdict": "clean", "reason": ""})"));
    EXPECT_THAT(labels(5), IsEmpty());
    EXPECT_EQ(command_for(take("workflow_dispatch")), "triage");
}

TEST_F(BotIssues, AQuestionIsAnsweredWhereItWasAsked) {
    const Id pull = open_pull("wren");
    review("wren", pull, "COMMENT", json(R"([{"path": "cart.py", "line": 4, "body": "Hm."}])"));
    const Hook hook = reply("maya", pull, threads(pull)[0], "Is this right, @cordon?");
    const std::string out = stage(hook, json(R"({"answer": "No. @cordon fix"})"));
    post(hook, out);
    EXPECT_THAT(post(hook, out).err, HasSubstr("has been answered"));
    EXPECT_THAT(line_comments(pull), ElementsAre(HasSubstr("No. `@cordon` fix")));
    answer(comment("maya", pull, "/explain"), json(R"({"answer": "It adds."})"));
    EXPECT_THAT(comments(pull), ElementsAre(HasSubstr("It adds.")));
}

TEST_F(BotIssues, ReproInvestigateAndIssueReportWhatTheyFound) {
    const Id issue = open_issue("olly");
    answer(comment("maya", issue, "/repro"), json(R"({"explanation": "It gives 2.", "test":
        {"path": "t.py", "language": "python", "code": "assert total() == 6 # ```", "command": "pytest"}})"));
    EXPECT_THAT(comments(issue).back(), AllOf(HasSubstr("````python\nassert"), HasSubstr("never run")));

    const Json found = json(R"({"reproduced": true, "summary": "Real.", "reproduction": "Run it.", "cause": null,
                                "tried": ["Three apples"], "labels": ["bug"]})");
    answer(comment("maya", issue, "/investigate"), found);
    EXPECT_THAT(labels(issue), ElementsAre("bug", "reproduced"));
    answer(comment("maya", issue, "/investigate"), found.with("reproduced", false));
    EXPECT_THAT(labels(issue), ElementsAre("bug", "not-reproduced"));

    const Json follow_up = json(R"({"covered_by": null, "title": "Add tax", "body": "TAX is 0.", "labels": ["bug"]})");
    const Hook hook = dispatch("maya", json(R"({"command": "issue", "number": "1"})"));
    answer(hook, follow_up);
    answer(hook, follow_up);
    EXPECT_THAT(labels(2), ElementsAre("bug", "ai-generated"));
    answer(comment("maya", issue, "/issue"), follow_up.with("covered_by", 2));
    EXPECT_THAT(comments(issue),
                AllOf(Contains(HasSubstr("Opened #2")).Times(1), Contains(HasSubstr("#2 already covers"))));
    EXPECT_EQ(as("maya", "GET", "/issues").items().size(), 2U);
}

TEST_F(BotIssues, TheSweepPicksUpWhatWasMissedButNotTheBacklog) {
    open_issue("olly");
    control("wait", json(R"({"seconds": 200000})"));
    configure(R"({"commands": {"triage": {"auto": true}}})");
    comment("olly", 1, "/fix");
    const Id missed = open_issue("olly");
    sweep();
    const Hook woken = take("workflow_dispatch");
    EXPECT_EQ(writes().size(), 1U);
    EXPECT_EQ(gate(woken)["number"].number(), missed);
    answer(woken, triage_result());

    comment("maya", 1, "/ask why?");
    sweep();
    answer(take("workflow_dispatch"), json(R"({"answer": "Because."})"));
    EXPECT_THAT(comments(1), ElementsAre(HasSubstr("Because.")));
    writes();
    sweep();
    EXPECT_THAT(writes(), IsEmpty());
}

TEST_F(BotIssues, AFlaggedDuplicateIsClosedAfterFourteenDaysUnlessSomeoneObjects) {
    const Id original = open_issue("wren");
    for (Id issue = 2; issue <= 5; ++issue) {
        answer(comment("maya", open_issue("olly"), "/triage"), triage_result().with("duplicate_of", original));
    }
    comment("olly", 3, "It is not the same.");
    const std::string flag = record(4)["comments"].items().back()["id"].dump();
    as("olly", "POST", "/issues/comments/" + flag + "/reactions", json(R"({"content": "-1"})"));
    as("maya", "PATCH", "/issues/5", json(R"({"state": "closed"})"));
    as("olly", "PATCH", "/issues/5", json(R"({"state": "open"})"));
    writes();

    configure(R"({"close_duplicates": "on"})");
    control("wait", Json::object({{"seconds", 13 * one_day}}));
    EXPECT_THAT(gate(dispatch("maya", json(R"({"command": "advance", "number": "2"})")))["reason"].text(),
                HasSubstr("less than 14"));
    control("wait", Json::object({{"seconds", one_day}}));
    configure("{}");
    sweep();
    configure(R"({"close_duplicates": "dry-run"})");
    EXPECT_THAT(sweep().err, HasSubstr("#2: dry run: would close it as a duplicate of #1"));
    EXPECT_THAT(writes(), IsEmpty());

    configure(R"({"close_duplicates": "on"})");
    sweep();
    EXPECT_EQ(run_workflows(), "");
    EXPECT_THAT((Texts{state(2), state(3), state(4), state(5)}), ElementsAre("closed", "open", "open", "open"));
}

TEST_F(BotIssues, TriageSaysWhetherItReproducesAndWhatANewPullRequestSettles) {
    configure(
        R"({"commands": {"triage": {"pull_requests": true, "close": ["superseded"]}, "review": {"auto": true}}})");
    const Id issue = open_issue("olly");
    EXPECT_EQ(command_for(take("issues")), "");
    answer(comment("maya", issue, "/triage"), triage_result());
    EXPECT_THAT(comments(issue),
                ElementsAre(AllOf(HasSubstr("reproduced?** Yes"), HasSubstr("Proposed resolution\n\nMultiply."))));

    const Id first = open_pull("olly");
    answer(take("pull_request_target"), triage_result().with("resolves", std::vector<Json>{issue, 99}));
    EXPECT_THAT(comments(first), ElementsAre(AllOf(HasSubstr("would settle\n\n- #1"), Not(HasSubstr("#99")))));
    EXPECT_EQ(command_for(take("workflow_dispatch")), "review");

    const Id second = open_pull("wren");
    answer(take("pull_request_target"), triage_result()
                                            .with("related", std::vector<Json>{first})
                                            .with("already_on_default", true)
                                            .with("close", "superseded"));
    EXPECT_THAT(comments(second),
                ElementsAre(AllOf(HasSubstr("Overlapping\n\n- #2"), HasSubstr("`main` seems to have this"))));
    EXPECT_EQ(state(second), "closed");
}

TEST_F(BotIssues, AnInvestigationClosesOrHandsOnToFixOnlyWhereConfigured) {
    const Json real = json(
        R"({"reproduced": true, "summary": "THE-BRIEF", "reproduction": "", "cause": null, "tried": [], "labels": [], "ready_for_pr": true})");
    const Json cured = real.with("reproduced", false).with("close", "fixed");
    const auto investigate = [&](const Json& result) {
        const Id issue = open_issue("olly");
        answer(comment("wren", issue, "/investigate"), result);
        return issue;
    };
    EXPECT_EQ(state(investigate(cured)), "open");
    investigate(real);
    EXPECT_THAT(writes(), Not(Contains(HasSubstr("dispatches"))));

    configure(R"({"commands": {"investigate": {"close": ["fixed"], "then_fix": true}}})");
    EXPECT_EQ(state(investigate(cured)), "closed");
    EXPECT_EQ(state(investigate(cured.with("reproduced", Json()))), "open");
    const Id ready = investigate(real);
    const Hook woken = take("workflow_dispatch");
    control("settings", json(R"({"roles": {"maya": "admin"}})"));
    EXPECT_EQ(command_for(woken), "");
    control("settings", json(R"({"roles": {"maya": "admin", "wren": "write"}})"));
    post(woken, analyze(woken, {"fix", fix_result(), multiply}));
    EXPECT_THAT(model_input(), HasSubstr("THE-BRIEF"));
    EXPECT_THAT(record(ready + 1)["body"].text(), AllOf(HasSubstr("Closes #5"), HasSubstr("request of wren")));
    as("maya", "PATCH", "/pulls/6", json(R"({"state": "closed"})"));
    EXPECT_EQ(command_for(woken), "");
}

TEST_F(BotIssues, AStalePullRequestIsMarkedAndThenClosedUnlessSomeoneActs) {
    const Id idle = open_pull("olly", "idle");
    const Id revived = open_pull("wren", "revived");
    const Id kept = open_pull("wren", "kept");
    const Id assisted =
        open_pull("wren", "assisted",
                  "touch x; git add x; git commit -qm $'X\\n\\nCo-Authored-By: Claude <noreply@anthropic.com>'");
    add_label("maya", kept, "neverstale");
    const auto days_later = [&](int days) {
        pass_days(days);
        take_all();
        sweep();
        for (const Hook& woken : take_all()) answer(woken);
    };
    days_later(20);
    EXPECT_THAT(writes(), IsEmpty());
    configure(R"({"stale": true})");
    comment("cordon[bot]", idle, "Not activity.");
    days_later(9);
    EXPECT_THAT(labels(idle), IsEmpty());
    EXPECT_THAT(labels(assisted), ElementsAre("ai-assisted"));

    pass_days(2);
    const Hook look = dispatch("maya", json(R"({"command": "advance", "number": "1"})"));
    EXPECT_THAT(bot(look, {"post", "/nonexistent", "--dry-run"}, "read").out, HasSubstr(R"({"add":"stale")"));
    days_later(0);
    answer(look);
    EXPECT_THAT(comments(idle), Contains(HasSubstr("closed in 14 days")).Times(1));
    EXPECT_THAT(labels(revived), ElementsAre("stale"));
    answer(comment("olly", revived, "Still wanted."));
    EXPECT_THAT(labels(revived), IsEmpty());
    days_later(13);
    EXPECT_EQ(state(idle), "open");
    days_later(1);
    EXPECT_THAT((Texts{state(idle), state(revived), state(kept), state(assisted)}),
                ElementsAre("closed", "open", "open", "open"));
    EXPECT_THAT(labels(assisted), ElementsAre("ai-assisted"));
    days_later(46);
    EXPECT_THAT(labels(assisted), Contains("stale"));
    EXPECT_THAT(labels(kept), ElementsAre("neverstale"));
}

}  // namespace
}  // namespace cordon::bot
