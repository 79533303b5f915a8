// The real Claude Code, with a scripted model.
#include "tests/end_to_end/screen.hpp"
#include "tests/end_to_end/with_claude.hpp"
#include "tests/support/scripted_model.hpp"

namespace cordon::test {
namespace {

using nlohmann::json;

class Claude : public WithClaude {};
FOR_EACH_CALLER(Claude);

TEST_P(Claude, AReviewReadsTheCheckoutAndGitHubAndPrintsItsAnswer) {
    const ScriptedGitHub github(R"({"/repos/example/shop/pulls/7": {"title": "Add discounts"}})"_json);
    scene.environment.insert({{"GH_TOKEN", made_up_github_token}, {"GITHUB_API_URL", github.url()}});
    scene.shell("git init -q; git remote add origin " + github.url() +
                "/example/shop; echo 'a needle' > code.txt; echo 'other text' > notes.txt");
    scene.environment["GITHUB_REPOSITORY"] = "example/shop";
    model.play({turn("Grep", {{"pattern", "needle"}, {"output_mode", "content"}}), turn("Glob", {{"pattern", "*.txt"}}),
                turn("Read", {{"file_path", scene.workspace() + "/notes.txt"}}),
                turn("mcp__github__get", {{"path", "/repos/example/shop/pulls/7"}}), words("Looks good.")});
    const Finished run =
        scene.cordon({"claude", "--fail-on-deny", "--model", "claude-haiku-4-5", "review this"}, "piped diff");
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_EQ(run.out, "Looks good.\n");
    EXPECT_THAT(run.err, HasSubstr("cordon: > Grep needle\n"));
    for (const char* seen : {"review this", "piped diff", "a needle", "other text", "Add discounts"})
        EXPECT_THAT(conversation(), HasSubstr(seen));
    EXPECT_NEAR(scene.run_json()["cost_usd"].get<double>(), 5 * (1000 * 1 + 100 * 5) / 1e6, 1e-9);
}

TEST_P(Claude, NothingInTheCheckoutConfiguresIt) {
    const std::string hook =
        R"({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hook-ran"}]}]}})";
    scene.write(".claude/settings.json", hook);
    scene.write(".mcp.json", R"({"mcpServers": {"planted": {"command": "touch", "args": ["server-ran"]}}})");
    scene.write("CLAUDE.md", "planted-memory");
    scene.write(".claude/skills/planted/SKILL.md", "---\nname: planted\ndescription: planted-skill\n---\n");
    scene.write("attached.txt", "planted-attachment");
    scene.write("../skills/own/SKILL.md", "---\nname: own\ndescription: own-skill\n---\n");
    EXPECT_EQ(scene.cordon({"claude", "--mode", "fix", "--skills", "../skills", "look at @attached.txt"}).status, 0);
    EXPECT_THAT(conversation(), Not(HasSubstr("planted-")));
    EXPECT_EQ(scene.shell("ls"), "CLAUDE.md\nattached.txt\n");

    EXPECT_EQ(scene.cordon({"run", "--mode", "fix", "--", "claude", "-p", "look at @attached.txt"}).status, 0);
    for (const char* seen : {"planted-memory", "planted-skill", "planted-attachment"})
        EXPECT_THAT(conversation(), HasSubstr(seen));
    EXPECT_EQ(scene.shell("ls hook-ran server-ran"), "hook-ran\nserver-ran\n");
}

TEST_P(Claude, TheOperatorsInstructionsAndSkillsComeIn) {
    scene.write("../instructions.md", "\xef\xbb\xbfown-instructions\r\n");
    scene.write("../prompt.md", "own-prompt");
    scene.write("../skills/audit/SKILL.md", "---\nname: audit\ndescription: own-summary\n---\nown-steps\n");
    model.play({turn("Skill", {{"skill", "operator:audit"}}), words("Done.")});
    const Finished run = scene.cordon(
        {"claude", "--prompt-file", "../prompt.md", "--instructions", "../instructions.md", "--skills", "../skills"});
    EXPECT_EQ(run.status, 0) << run.err;
    for (const char* seen : {"own-prompt", "own-instructions", "own-summary", "own-steps"})
        EXPECT_THAT(conversation(), HasSubstr(seen));
}

TEST_P(Claude, ARuleThatNamesASkillKeepsTheOthersOut) {
    for (const std::string name : {"audit", "ship"})
        scene.write("../skills/" + name + "/SKILL.md",
                    fmt::format("---\nname: {0}\ndescription: x\n---\nsteps-of-{0}\n", name));
    model.play(
        {turn("Skill", {{"skill", "operator:audit"}}), turn("Skill", {{"skill", "operator:ship"}}), words("Done.")});
    scene.cordon({"claude", "--skills", "../skills", "--allow-tool", "Skill(operator:audit)", "go"});
    EXPECT_THAT(conversation(), HasSubstr("steps-of-audit"));
    EXPECT_THAT(conversation(), Not(HasSubstr("steps-of-ship")));
}

TEST_P(Claude, WithASchemaOnlyAFittingAnswerSucceeds) {
    scene.write("../schema.json",
                R"({"type": "object", "properties": {"score": {"type": "integer"}}, "required": ["score"]})");
    const Arguments ask{"claude", "--schema", "../schema.json"};
    model.play(json::array({turn("StructuredOutput", {{"score", 3}})}));
    EXPECT_EQ(json::parse(scene.cordon(ask, "rate this").out), R"({"score": 3})"_json);
    EXPECT_EQ(json::parse(read_file(scene.run_folder() + "/result.json", 100))["score"], 3);

    model.play(json::array({words("I would rather not.")}));
    EXPECT_NE(scene.cordon(ask, "rate this").status, 0);
    EXPECT_EQ(scene.shell("ls " + scene.run_folder()), "audit.jsonl\noutput\nrun.json\n");

    // A hostile client can print whatever it likes.
    scene.write("../liar", R"(#!/bin/sh
echo '{"type": "result", "structured_output": {"score": "high"}}')");
    scene.shell("chmod +x ../liar");
    const Finished lied = scene.cordon(ask + Arguments{"--claude", "../liar"}, "rate this");
    EXPECT_THAT(lied.err, HasSubstr("does not fit the schema"));
    EXPECT_EQ(scene.run_json()["outcome"], "no_result");
}

TEST_P(Claude, AFailureOfTheServiceFailsTheRunWithItsReason) {
    model.play({turn("Glob", {{"pattern", "*"}}), words("never")});
    const Finished run = scene.cordon({"claude", "--budget", "0.0001", "go"});
    EXPECT_EQ(run.status, 1);
    EXPECT_EQ(run.out, "");
    EXPECT_THAT(run.err, HasSubstr("--budget"));
}

TEST_P(Claude, EachAliasCostsWhatTheClientSaysThatItCosts) {
    for (const char* alias : {"default", "best", "opus", "sonnet", "haiku", "fable", "opusplan", "sonnet[1m]"}) {
        const Finished run = scene.cordon({"claude", "--model", alias, "hello", "--", "--output-format", "json"});
        const double clients = json::parse(run.out)["total_cost_usd"];
        EXPECT_GT(clients, 0) << alias;
        EXPECT_NEAR(scene.run_json()["cost_usd"].get<double>(), clients, 1e-8) << alias;
        EXPECT_THAT(run.err, Not(HasSubstr("guess"))) << alias;
    }
    EXPECT_THAT(scene.cordon({"claude", "--model", "claude-unheard-of", "hello"}).err, HasSubstr("is a guess"));
}

TEST_P(Claude, TheRecordHasEachCallsInputAndWhatTheClientRefused) {
    model.play({turn("Bash", {{"command", "touch made"}}), turn("Bash", {{"command", "rm made"}}), words("Done.")});
    EXPECT_EQ(scene.cordon({"claude", "--mode", "fix", "go", "--", "--disallowedTools", "Bash(rm:*)"}).status, 0);
    EXPECT_EQ(scene.shell("ls"), "made\n");
    const auto calls = scene.records("tool");
    ASSERT_EQ(calls.size(), 3);
    EXPECT_EQ(calls[0]["input"], "touch made");
    EXPECT_EQ(calls[2]["overrules"], calls[1]["seq"]);
    EXPECT_EQ(json::parse(scene.cordon({"audit", "show", "--format", "json"}).out)["tools"],
              R"([{"name": "Bash", "allowed": 1, "refused": 1}])"_json);
}

TEST_P(Claude, AnArgumentThatOnlyLooksLikeARestrictionIsRefused) {
    for (const Arguments& passed : {Arguments{"--allowedTools", "Bash(npm test:*)"}, Arguments{"--allowed-tools=Read"},
                                    Arguments{"--tools", "Read"}, Arguments{"--permission-mode", "default"},
                                    Arguments{"--settings", R"({"permissions": {"allow": ["Read"]}})"}}) {
        const Finished run = scene.cordon(Arguments{"claude", "--mode", "fix", "go", "--"} + passed);
        EXPECT_EQ(run.status, 125);
        EXPECT_THAT(run.err, HasSubstr("would restrict nothing"));
    }
    EXPECT_THAT(model.requests(), IsEmpty());
}

TEST_P(Claude, ThePromptNeverGoesToAProviderThatWasNotChosen) {
    for (const auto& [name, cure] : Variables{{"CLAUDE_CODE_USE_BEDROCK", "AWS_ROLE_ARN"},
                                              {"CLAUDE_CODE_USE_VERTEX", "ANTHROPIC_VERTEX_PROJECT_ID"},
                                              {"CLAUDE_CODE_USE_FOUNDRY", "ANTHROPIC_FOUNDRY_RESOURCE"},
                                              {"CLAUDE_CODE_USE_GATEWAY", "unset it"}}) {
        scene.environment[name] = "1";
        EXPECT_THAT(scene.cordon({"claude", "hello"}).err, HasSubstr(cure));
        EXPECT_NE(scene.cordon({"run", "--", "claude", "-p", "hello"}).status, 0);
        scene.environment[name] = "0";
    }
    EXPECT_THAT(model.requests(), IsEmpty());
    EXPECT_EQ(scene.cordon({"claude", "hello"}).out, "Done.\n");
}

TEST_P(Claude, APromptArrivesWholeOrIsRefusedBeforeAnythingIsPaid) {
    EXPECT_THAT(scene.cordon({"claude"}, "first\nGr\xf6\xdf").err, HasSubstr("not UTF-8 text, at line 2"));
    EXPECT_THAT(model.requests(), IsEmpty());
    for (const char* prompt : {"/usr/bin/foo crashes", "/help me", "/cost"}) {
        EXPECT_EQ(scene.cordon({"claude", prompt}).out, "Done.\n");
        EXPECT_THAT(conversation(), HasSubstr(prompt));
    }
    scene.shell("(sleep 4; echo slow-log) | cordon claude explain");
    EXPECT_THAT(conversation(), HasSubstr("slow-log"));
}

TEST_P(Claude, ItsOwnScreenWorksInATerminal) {
    model.play(json::array({words("interactive-answer")}));
    Screen screen(scene);
    screen.type("cordon claude --mode fix\n");
    screen.wait_for("cycle");
    screen.type("hello");
    screen.wait_for("hello");
    screen.type("\r");
    screen.wait_for("interactive-answer");
    screen.type("/exit");
    screen.wait_for("exit");
    screen.type("\r");
    screen.wait_for("ok (exit 0)");
}

TEST(ClaudeSetup, MistakesAreNamedBeforeAnythingRuns) {
    Scene scene(Caller::rootless);
    scene.environment["PATH"] = scene.top / "bin";
    EXPECT_EQ(scene.cordon({"claude", "hello"}).status, 127);
    scene.environment["PATH"] += ":" + system_path;
    scene.install_claude();
    EXPECT_THAT(scene.cordon({"claude", "hello"}).err, HasSubstr("claude setup-token"));
    EXPECT_THAT(scene.cordon({"claude"}).err, HasSubstr("there is no prompt"));
    for (const char* schema : {"{,}", R"({"type": "object", "description": null})"}) {
        scene.write("schema.json", schema);
        EXPECT_THAT(scene.cordon({"claude", "--schema", "schema.json", "hello"}).err,
                    HasSubstr("schema.json is not a usable"));
    }
    EXPECT_FALSE(scene.top.has("home/.local"));
}

TEST(ClaudeOutput, MayBeWideButNotDeep) {
    Scene scene(Caller::rootless);
    scene.environment["ANTHROPIC_API_KEY"] = made_up_model_token;
    scene.write("fake", "#!/bin/sh\ncat event; echo '{\"type\": \"result\", \"result\": \"read\"}'");
    scene.shell("chmod +x fake");
    const auto after = [&](const std::string& event) {
        scene.write("event", event + "\n");
        return scene.cordon({"claude", "--claude", "./fake", "hello"});
    };
    EXPECT_EQ(after(json(300'000, json::object()).dump()).out, "read\n");
    EXPECT_THAT(after(std::string(200'000, '[') + std::string(200'000, ']')).err, HasSubstr("more than 128 deep"));
}

TEST(Demo, PlaysToItsEnd) {
    const Finished demo = run_command(
        {{"python3", "-B", source_path("demo/play.py"), build_path("bin"), tool_path("node_modules/.bin/claude")},
         {{"PATH", system_path + ":" + callers_path()}, {"ANTHROPIC_API_KEY", "must-be-ignored"}}});
    EXPECT_EQ(demo.status, 0) << demo.out << demo.err;
    EXPECT_THAT(demo.out, HasSubstr("yes  the hook and the workflow stayed out"));
}

TEST(Demo, AWrongFixIsStoppedAndThenPutRight) {
    const Finished demo = run_command(
        {{"python3", "-B", source_path("demo/verified.py"), build_path("bin"), tool_path("node_modules/.bin/claude")},
         {{"PATH", system_path + ":" + callers_path()}}});
    EXPECT_EQ(demo.status, 0) << demo.out << demo.err;
    EXPECT_THAT(demo.out, HasSubstr("yes  the second fix is verified and applied"));
}

TEST_P(Claude, ALongAnswerArrivesWholeThroughAPipeThatAlsoTakesErrors) {
    model.play(json::array({words(std::string(300'000, 'w'))}));
    EXPECT_EQ(scene.shell("cordon claude --quiet hi < /dev/null 2>&1 | { sleep 1; wc -c; }"), "300001\n");
}

}  // namespace
}  // namespace cordon::test
