#include "tests/bot/project.hpp"

namespace cordon::bot {
namespace {

using testing::AllOf;

class BotIssues : public Project {
protected:
    std::string state(Id number) { return record(number)["state"].text(); }
    Finished sweep() {
        control("schedule");
        return post(take("schedule"));
    }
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
    post(opens());
    const Hook garbled = opens();
    EXPECT_THAT(post(garbled, stage(garbled, json(R"({"verdict": "clean", "THE REASON": 1})"))).err,
                Not(HasSubstr("REASON")));
    for (Id issue = 1; issue <= 4; ++issue) {
        EXPECT_THAT(labels(issue), ElementsAre("needs-security-review"));
        EXPECT_THAT(comments(issue), IsEmpty());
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

}  // namespace
}  // namespace cordon::bot
