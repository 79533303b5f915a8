// Work that takes several runs of the real cordon and Claude Code. GitHub and the model are stand-ins.
#include "base/fd.hpp"
#include "base/text.hpp"
#include "tests/bot/project.hpp"
#include "tests/support/machine.hpp"

namespace cordon::bot {
namespace {

class BotPasses : public Project {
protected:
    // The model's requests that hold the text.
    Texts requests_with(std::string_view text) {
        Texts found;
        for (const auto& request : model().requests()) {
            if (contains(request["body"].get<std::string>(), text)) found.push_back(request["body"]);
        }
        return found;
    }
};

TEST_F(BotPasses, OnlyFindingsThatSurviveAFreshContextArePostedAndDeepIsStronger) {
    configure(R"({"commands": {"fix": {"effort": "xhigh"}}})");
    const Id pull = open_pull("wren");
    const Hook hook = comment("maya", pull, "/review --deep");
    const Json found =
        review_result({finding("Real", 3).with("path", "./cart.py").with("suggestion", "bad"), finding("Imagined", 4)})
            .with("summary", "FINDERS-WORDS");
    const Json lowered = claim_verdict(1, true).with("severity", "minor").with("suggestion_is_wrong", true);
    EXPECT_EQ(
        post(hook, analyze(hook, {.answer = found, .verdicts = std::vector{lowered, claim_verdict(2, false)}})).status,
        0);

    EXPECT_THAT(line_comments(pull), ElementsAre(AllOf(HasSubstr("**Minor:** Real"), Not(HasSubstr("suggestion")))));
    EXPECT_THAT(
        reviews(pull),
        ElementsAre(AllOf(Not(HasSubstr("Imagined")), HasSubstr("ruled out 1 finding"),
                          testing::ContainsRegex("`claude-opus[^`]*` · \\$0.0[1-9] · [0-9]+ s · \\[audit\\]"))));
    EXPECT_THAT(requests_with("try to disprove"),
                ElementsAre(AllOf(HasSubstr("Imagined"), Not(HasSubstr("FINDERS-WORDS")))));
    EXPECT_THAT(requests_with("Task: review this"),
                AllOf(testing::SizeIs(2), testing::Each(HasSubstr(R"("effort":"max")")),
                      Contains(HasSubstr("Your angle")).Times(1)));
}

TEST_F(BotPasses, EveryFileOfALargeChangeReachesAModelOrIsNamedAsUnread) {
    configure("{}", "echo 'dist/* linguist-generated' > .gitattributes");
    const Id pull = open_pull("wren", "change",
                              "mkdir dist; echo GENERATED > dist/a; for n in $(seq 40); do echo FILE-$n. > f$n; done; "
                              "seq 18000 | sed s/^/L/ > huge;"
                              "echo 'f* linguist-generated' >> .gitattributes");
    const Hook hook = comment("maya", pull, "/review");
    post(hook, analyze(hook, {.answer = review_result()}));
    const std::string sent = model_input();
    for (int file = 1; file <= 40; ++file) EXPECT_TRUE(contains(sent, "+FILE-" + std::to_string(file) + ".")) << file;
    EXPECT_TRUE(contains(sent, "18000 +L18000") && contains(sent, " 9000 +L9000") && !contains(sent, "+GENERATED"));
    EXPECT_THAT(requests_with("reviewers share it"),
                AllOf(testing::SizeIs(4), testing::Each(HasSubstr(R"("effort":"high")"))));
    EXPECT_THAT(reviews(pull), ElementsAre(HasSubstr("as generated: `dist/a`")));
    EXPECT_THAT(labels(pull), ElementsAre("merge-ready"));

    configure(R"({"commands": {"review": {"budget_usd": 0.01}}})");
    push("wren", "change", "seq 12000 | sed s/^/M/ > another");
    const Hook poor = comment("maya", pull, "/review");
    post(poor, analyze(poor, {.answer = review_result()}));
    EXPECT_THAT(reviews(pull).back(), AllOf(HasSubstr("Incomplete review"), HasSubstr("could not be read: `huge`"),
                                            HasSubstr("spent its budget")));
    EXPECT_THAT(labels(pull), IsEmpty());
}

TEST_F(BotPasses, AFixHasTheSetUpAndAFailedCheckGoesBackABoundedNumberOfTimes) {
    configure(R"({"setup": "mkdir deps; echo 'price \\* count' > deps/wanted", "commands": {"fix": {"retries": 1}},
                  "check": "grep -qf deps/wanted cart.py || { echo WRONG-$((6*7)); exit 3; }"})",
              "echo deps > .gitignore");
    const Hook hook = comment("maya", open_issue("olly"), "/fix");
    const std::string wrong = "echo 1 > note; echo x > .github/ci.yml";
    EXPECT_EQ(post(hook, analyze(hook, {.answer = fix_result(), .shell = wrong, .retries = {multiply}})).status, 0);
    EXPECT_THAT(model_input(), HasSubstr("WRONG-42"));
    EXPECT_EQ(server_git("diff --name-only main " + head(2)), "cart.py\nnote");
    EXPECT_THAT(record(2)["body"].text(),
                AllOf(HasSubstr("**Passed.**"), HasSubstr("after 2 attempts"), HasSubstr("`.github/ci.yml`")));
    EXPECT_FALSE(record(2)["pull"]["draft"].is_true());

    const Hook hopeless = comment("maya", open_issue("olly"), "/fix");
    post(hopeless,
         analyze(hopeless, {.answer = fix_result(), .shell = "echo 1 > note", .retries = {"true", multiply}}));
    EXPECT_THAT(record(4)["body"].text(), HasSubstr("ended with status 3, after 2 attempts"));
    EXPECT_TRUE(record(4)["pull"]["draft"].is_true());
}

TEST_F(BotPasses, RealFailuresAreExplainedAndThePatchIsKept) {
    configure(R"({"commands": {"scan": {"auto": false}, "fix": {"budget_usd": 0.001}}})");
    const Id issue = open_issue("olly");
    const Hook poor = comment("maya", issue, "/fix");
    const std::string out =
        analyze(poor, {"fix", fix_result(), multiply + "; curl -s https://registry.npmjs.org/x"}, 1);
    post(poor, out);
    EXPECT_THAT(comments(issue).back(),
                AllOf(HasSubstr("spent its budget"), HasSubstr("`registry.npmjs.org (@npm)`"), HasSubstr("not lost")));
    EXPECT_THAT(read_file(out + "/changes.patch", 9999), HasSubstr("price * count"));

    model().set("error", "Your credit balance is too low to access the Anthropic API.");
    const Hook scan = comment("maya", issue, "/scan");
    post(scan, analyze(scan, {}, 1));
    EXPECT_THAT(comments(issue).back(), AllOf(HasSubstr("`scan` could not run"), HasSubstr("no credit left")));
    EXPECT_THAT(labels(issue), IsEmpty());
}

TEST_F(BotPasses, PrivateSkillsAreReadOnlyAndTheirTokenStaysOutside) {
    control("repository", json(R"({"name": "acme/skills", "isPrivate": true})"));
    folder.write("skills/skills/money/SKILL.md", "---\ndescription: SKILL-ABOUT-CENTS\n---\nUse cents.\n");
    folder.shell(
        "cd skills; git init -q; git add -A; git commit -qm Start; git push -q ../server/acme/skills.git "
        "HEAD:refs/heads/main");
    configure(R"({"skills": "acme/skills"})");
    const Hook hook = comment("maya", open_issue("olly"), "/fix");
    analyze(hook, {}, 1);
    EXPECT_THAT(last_analysis.err, HasSubstr("in the secret CORDON_BOT_READ_TOKEN"));

    variables["CORDON_BOT_READ_TOKEN"] = "reader";
    analyze(hook, {"fix", fix_result(),
                   "cd " + (folder / "tmp") +
                       "/cordon-bot-run/briefing/skills; echo HAS-$(ls -A)-$CORDON_BOT_READ_TOKEN.; touch money/x"});
    EXPECT_THAT(model_input(),
                AllOf(HasSubstr("SKILL-ABOUT-CENTS"), HasSubstr("HAS-money-."), HasSubstr("Read-only file system")));
}

TEST_F(BotPasses, TheBenchmarksHarnessReviewsAMergedPullRequestWithoutItsAnswers) {
    const Id pull = open_pull("wren");
    comment("maya", pull, "THE-ANSWER");
    as("maya", "PUT", "/pulls/1/merge", json(R"({"merge_method": "squash"})"));
    control("settings", json(R"({"listsCollaborators": false})"));
    folder.write("data/golden_comments/shop.json", R"([
        {"pr_title": "Count", "url": "https://github.com/acme/shop/pull/1", "comments": [{"comment": "GOLDEN", "severity": "High"}]},
        {"pr_title": "Gone", "url": "https://github.com/acme/shop/pull/9", "comments": []}])");
    script_model({"review", review_result({finding("Adds the count")})});
    variables["GH_TOKEN"] = "user-olly";
    const Command harness{{"python3", test::source_path("tests/bench/reviews.py"), folder / "data", "--bot",
                           test::build_path("bin/cordon-bot")},
                          with_model(variables),
                          folder / "home"};
    EXPECT_THAT(run_command(harness).err,
                HasSubstr("1 failed, and are tried again next time: https://github.com/acme/shop/pull/9"));
    const std::string sent = model_input();
    EXPECT_THAT(sent, AllOf(HasSubstr("price + count"), Not(HasSubstr("discussion.md (")), Not(HasSubstr("GOLDEN"))));
    EXPECT_THAT(run_command(harness).out, HasSubstr("1 reviews by cordon"));
    EXPECT_EQ(model_input(), sent);

    const Json entry = json(folder.read("data/results/benchmark_data.json"))["https://github.com/acme/shop/pull/1"];
    EXPECT_EQ(entry["golden_comments"].items().size(), 1U);
    const Json first = entry["reviews"].items().at(0)["review_comments"].items().at(0);
    EXPECT_THAT(first["path"].text() + first["line"].dump() + first["body"].text(),
                HasSubstr("cart.py4**Major:** Adds the count"));
}

TEST_F(BotPasses, TwoFindingsMayHaveOneTitle) {
    const Hook hook = comment("maya", open_pull("wren"), "/review");
    const Json found = review_result({finding("Unchecked", 3, "minor"), finding("Unchecked", 5, "critical")});
    EXPECT_EQ(post(hook, analyze(hook, {.answer = found})).status, 0);
    EXPECT_THAT(labels(1), IsEmpty());
    EXPECT_EQ(line_comments(1).size(), 2U);
}

}  // namespace
}  // namespace cordon::bot
