// Real webhook payloads, the real cordon and the real Claude Code. GitHub and the model are stand-ins.
#include <fmt/core.h>

#include "base/fd.hpp"
#include "tests/bot/project.hpp"
#include "tests/support/machine.hpp"

namespace cordon::bot {
namespace {

class BotEndToEnd : public Project {
protected:
    Json start_record(const std::string& out) {
        const std::string audit = read_file(out + "/audit.jsonl", 1 << 24);
        return json(audit.substr(0, audit.find('\n')));
    }
};

TEST_F(BotEndToEnd, AForksPullRequestIsReviewedWithoutRunningAnything) {
    use_github_token();
    configure(
        R"({"commands": {"review": {"auto": true, "effort": "high", "model": "claude-haiku-4-5", "budget_usd": 2}}})",
        "echo BASE-GUIDANCE > AGENTS.md");
    const Id pull =
        open_pull("olly", "change",
                  "sed -i 's/+= price/+= price + count/' cart.py; echo FORK-GUIDANCE | tee AGENTS.md > CLAUDE.md");
    const Hook hook = take("pull_request_target");
    const std::string out =
        analyze(hook, {"review", review_result({finding("Adds the count")}), "echo RAN-$((6*7))", "amount"});
    EXPECT_THAT(writes(), IsEmpty());
    EXPECT_THAT(model_input(), AllOf(HasSubstr("BASE-GUIDANCE"), HasSubstr("claude-haiku-4-5"),
                                     HasSubstr("4 +        amount += price + count"),
                                     Not(testing::ContainsRegex("[^+]FORK-GUIDANCE")), Not(HasSubstr("RAN-42"))));
    EXPECT_EQ(start_record(out)["policy"]["model"]["budget_usd"].dump(), "1.4");  // the rest is for verifying

    EXPECT_EQ(post(hook, out).status, 0);
    EXPECT_THAT(line_comments(pull), ElementsAre(HasSubstr("Adds the count")));
    EXPECT_EQ(folder.shell("ls -A tmp"), "");
}

TEST_F(BotEndToEnd, EachOfClaudesCloudsGivesAReview) {
    const Id pull = open_pull("maya", "change", "sed -i 's/+= price/+= price + count/' cart.py");
    const Hook hook = comment("maya", pull, "@cordon review");
    variables.insert({{"AWS_BEARER_TOKEN_BEDROCK", "made-up-key-for-bedrock"},
                      {"ANTHROPIC_FOUNDRY_API_KEY", "made-up-key-for-foundry"},
                      {"ANTHROPIC_VERTEX_PROJECT_ID", "shop"},
                      {"CLAUDE_CODE_SKIP_VERTEX_AUTH", "1"},
                      {"ANTHROPIC_AUTH_TOKEN", "made-up-key-for-vertex"}});
    for (const auto& [variable, provider] :
         Variables{{"BEDROCK", "bedrock"}, {"VERTEX", "vertex"}, {"FOUNDRY", "foundry"}}) {
        variables["CLAUDE_CODE_USE_" + variable] = "1";
        const std::string out = analyze(hook, {"review", review_result({finding("Adds the count")})});
        variables.erase("CLAUDE_CODE_USE_" + variable);
        EXPECT_THAT(start_record(out)["policy"]["model"]["providers"].texts(), ElementsAre(provider));
        EXPECT_THAT(read_file(out + "/result.json", 1 << 20), HasSubstr("Adds the count"));
    }
}

TEST_F(BotEndToEnd, AFixInTheCallersCheckoutHasNoGitHubAndWithholdsProtectedPaths) {
    folder.shell("git clone -q server/acme/shop.git checkout; git -C checkout config core.fsmonitor 'touch " +
                 (folder / "obeyed") + "'");
    const Hook hook = comment("maya", open_issue("olly", "Total is wrong", "ISSUE-BODY"), "/fix");
    analysis_options = {"--workspace", folder / "checkout"};
    const std::string out = analyze(
        hook, {"fix", fix_result(),
               fmt::format("cat {}/cordon-bot-*/briefing/item.md; echo RAN-$((6*7)) token=$GH_TOKEN$GITHUB_TOKEN.; "
                           "sed -i 's/+= price/+= price * count/' cart.py; mkdir .github; echo x > .github/ci.yml",
                           folder / "tmp")});
    EXPECT_THAT(model_input(), AllOf(HasSubstr("RAN-42 token=."), HasSubstr("ISSUE-BODY")));
    EXPECT_EQ(start_record(out)["policy"]["github"].dump(), "false");
    EXPECT_FALSE(folder.has("obeyed"));
    EXPECT_THAT(folder.read("checkout/cart.py"), Not(HasSubstr("* count")));

    EXPECT_EQ(post(hook, out).status, 0);
    EXPECT_EQ(server_git("diff --name-only main " + head(2)), "cart.py");
    EXPECT_THAT(record(2)["body"].text(), HasSubstr("`.github/ci.yml`"));

    const Hook on_pull = comment("maya", 2, "/review");
    analyze(on_pull, {}, 1);
    EXPECT_THAT(last_analysis.err, HasSubstr("but the head of #2 is"));
}

TEST_F(BotEndToEnd, TheReasonOfAScanReachesNoLogOrArtifact) {
    configure(R"({"commands": {"scan": true}})");
    const Id issue = open_issue("olly");
    const Hook hook = take("issues");
    const std::string out = analyze(hook, {"scan", json(R"({"verdict": "suspicious", "reason": "SECRET-REASON"})")});
    EXPECT_THAT(model_input(), HasSubstr("screen this item"));
    const Finished posted = post(hook, out);
    EXPECT_THAT(last_analysis.out + last_analysis.err + posted.out + posted.err + folder.shell("cat " + out + "/*"),
                Not(HasSubstr("SECRET-REASON")));
    EXPECT_THAT(labels(issue), ElementsAre("needs-security-review"));
}

TEST_F(BotEndToEnd, AMaintainerTriesACommandOnALaptopAndNothingIsWritten) {
    open_issue("olly");
    script_model({"triage", triage_result().with("labels", Texts{"bug"})});
    Variables laptop = with_model(variables);
    for (const char* name : {"CORDON_BOT_ENABLED", "CORDON_BOT_LOGIN", "GITHUB_REPOSITORY"}) laptop.erase(name);
    laptop["GH_TOKEN"] = "user-maya";
    const Finished tried = run_command({{test::build_path("bin/cordon-bot"), "try", "triage", "--deep", "--repo",
                                         "acme/shop", "--number", "1", "--dry-run"},
                                        laptop,
                                        folder / "home"});
    EXPECT_EQ(tried.status, 0) << tried.err;
    EXPECT_THAT(tried.out, AllOf(HasSubstr("The count is ignored."), HasSubstr(R"({"add":"bug","effect":"label"})")));
    EXPECT_THAT(model_input(), HasSubstr(R"("model":"claude-opus)"));
    EXPECT_THAT(labels(1), IsEmpty());
    EXPECT_THAT(comments(1), IsEmpty());
}

TEST_F(BotEndToEnd, AnIssueBecomesAMergedPullRequest) {
    configure(R"({"loop": true, "auto_merge": true, "check": "grep -q count cart.py", "commands": {"rebase": true}})");
    control("settings", json(R"({"strictRules": true})"));
    const Id issue = open_issue("olly");
    const Id pull = issue + 1;

    // The first fix is wrong, and the review says so. The second fix is answered in the thread, and verified.
    as("maya", "POST", "/issues/1/comments", json(R"({"body": "@cordon fix"})"));
    const auto thread = [&] { return threads(pull).at(0); };
    ASSERT_EQ(run_workflows({{"fix", fix_result(), "sed -i 's/+= price/+= price + count/' cart.py"},
                             {"review", review_result({finding("Adds the count instead of multiplying")})}}),
              "fix");
    ASSERT_EQ(run_workflows({{"fix", fix_result({fix_reply(thread(), "fixed")}),
                              "sed -i 's/price + count/price * count/' cart.py"}}),
              "review");
    EXPECT_THAT(line_comments(pull).back(), HasSubstr("Fixed in " + head(pull)));
    EXPECT_EQ(resolved_threads(pull), 0U);
    EXPECT_EQ(run_workflows({{"review", review_result({}, {thread_verdict(thread(), "resolved")})}}), "");
    EXPECT_EQ(resolved_threads(pull), 1U);
    EXPECT_THAT(labels(pull), UnorderedElementsAre("ai-generated", "ai-loop", "merge-ready", "needs-human-review"));

    // main changes the same line.
    push("wren", "main", "sed -i 's/+= price/+= round(price)/' cart.py");
    const std::string resolve = fmt::format(
        "script=$(ls {}/cordon-bot-*/briefing/rebase.sh); for commit in '+' '*'; do bash $script; git checkout --ours "
        "cart.py; "
        "sed -i \"4s/round(price).*/round(price) $commit count/\" cart.py; git add -A; done; bash $script",
        folder / "tmp");
    EXPECT_EQ(
        run_workflows(
            {{"rebase", json(R"({"choices": "Kept the rounding and the count.", "testing": "Read it."})"), resolve},
             {"review", review_result()}}),
        "");
    EXPECT_THAT(comments(pull), Contains(HasSubstr("Kept the rounding and the count.")));
    EXPECT_EQ(record(pull)["state"].text(), "open");

    // A person approves while CI runs, and the bot merges when it has passed.
    control("check", Json::object({{"number", pull}}));
    as("maya", "POST", "/pulls/2/reviews", json(R"({"event": "APPROVE"})"));
    EXPECT_EQ(run_workflows(), "");
    EXPECT_EQ(record(pull)["state"].text(), "open");
    control("check", Json::object({{"number", pull}, {"conclusion", "success"}}));
    EXPECT_EQ(run_workflows(), "");
    EXPECT_THAT(server_git("show main:cart.py"), HasSubstr("amount += round(price) * count\n"));
    EXPECT_EQ(record(issue)["state"].text(), "closed");
}

}  // namespace
}  // namespace cordon::bot
