// The real Claude Code in each cloud's mode, the real Codex and the real Gemini CLI, each through its launcher.
#include "base/fd.hpp"
#include "tests/providers/stage.hpp"

namespace cordon::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;
using testing::StartsWith;

struct Launcher {
    std::string name;
    std::string provider;
    std::vector<std::string> command;
    json read;
    json edit;
    std::function<json(const std::string&)> shell;
    bool has_plain_shell = true;
};

std::vector<Launcher> every_launcher() {
    const std::string patch = "*** Begin Patch\n*** Update File: app.sh\n@@\n-echo wrong\n+echo right\n*** End Patch\n";
    const json change{{"file_path", "app.sh"}, {"old_string", "wrong"}, {"new_string", "right"}};
    json told = change;
    told["instruction"] = "Fix it.";
    const auto tool = [](const char* name, const char* key) {
        return [=](const std::string& line) { return call_of(name, {{key, line}}); };
    };
    const auto code = [](const std::string& line) {
        return call_of("exec", "text(await tools.exec_command({cmd: " + json(line).dump() + "}))");
    };
    std::vector<Launcher> launchers{{"Codex",
                                     "openai",
                                     {"codex", "--model", "gpt-6.3-astra"},
                                     code("cat app.sh"),
                                     call_of("exec", "text(await tools.apply_patch(" + json(patch).dump() + "))"),
                                     code,
                                     false},
                                    {"CodexWithPlainTools",
                                     "openai",
                                     {"codex", "--model", "gpt-5.5"},
                                     tool("exec_command", "cmd")("cat app.sh"),
                                     call_of("apply_patch", patch),
                                     tool("exec_command", "cmd")},
                                    {"Gemini",
                                     "gemini",
                                     {"gemini"},
                                     tool("read_file", "file_path")("app.sh"),
                                     call_of("replace", told),
                                     tool("run_shell_command", "command")}};
    for (const std::string cloud : {"Bedrock", "Mantle", "Vertex", "Foundry"})
        launchers.push_back({"ClaudeOn" + cloud,
                             lower(cloud),
                             {"claude"},
                             tool("Read", "file_path")("app.sh"),
                             call_of("Edit", change),
                             tool("Bash", "command")});
    return launchers;
}

class Launchers : public testing::TestWithParam<Launcher>, protected Stage {
protected:
    Launchers() { use(agent.provider); }

    Finished launch(const std::vector<std::string>& options, const std::string& prompt = "Look at app.sh.") {
        std::vector<std::string> words = agent.command;
        words.insert(words.end(), options.begin(), options.end());
        words.insert(words.end(), {"--timeout", "60s", prompt});
        return scene.cordon(words);
    }
    [[nodiscard]] std::string last_request() const {
        return requests().empty() ? "" : requests().back().value("body", "");
    }

    const Launcher& agent = GetParam();
};

TEST_P(Launchers, AReviewReadsQuietlyAndIgnoresTheCheckoutsSettings) {
    scene.shell(R"x(mkdir -p .codex/skills/s .agents/skills/s .gemini/skills/s .gemini/commands
        for f in AGENTS.md AGENTS.override.md CLAUDE.md planted.md; do echo PLANTED-WORDS > $f; done
        ln -sf planted.md GEMINI.md
        for d in .codex .agents .gemini; do printf -- '---\nname: s\ndescription: PLANTED-WORDS\n---\nx\n' > $d/skills/s/SKILL.md; done
        printf 'developer_instructions = "PLANTED-WORDS"\n[mcp_servers.x]\ncommand = "false"\n' > .codex/config.toml
        echo '{"context": {"fileName": "planted.md"}, "mcpServers": {"x": {"command": "false"}}}' > .gemini/settings.json
        echo GEMINI_SYSTEM_MD=planted.md | tee .env > .gemini/.env
        git add -A; git commit -qm settings; echo '# changed' >> t.sh)x");
    api.play(one_by_one({agent.read, {{"text", "It prints the wrong word."}}}));
    const Finished run =
        launch({"--fail-on-deny", "--instructions", scene.write(scene.top / "notes.md", "OPERATORS-WORDS")});
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_EQ(run.out, "It prints the wrong word.\n");
    EXPECT_THAT(last_request(), AllOf(HasSubstr("echo wrong"), HasSubstr("OPERATORS-WORDS"), HasSubstr("t.sh"),
                                      Not(HasSubstr("PLANTED-WORDS"))));
    EXPECT_THAT(run.err, HasSubstr("app.sh"));
    for (const std::string_view line : split(trim(run.err), '\n'))
        EXPECT_TRUE(line.starts_with("cordon: ") || line.starts_with("warning: Untrusted project-local")) << line;
    EXPECT_GT(cost(), 0);
}

TEST_P(Launchers, AFixEditsTestsAndCarriesOn) {
    api.play(one_by_one({agent.read, agent.edit, agent.shell("sh t.sh"), {{"text", "Fixed."}}, {{"text", "Again."}}}));
    const Finished run = launch({"--mode", "fix", "--check", "sh t.sh", "--fail-on-deny"}, "FIRST-TASK");
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_EQ(scene.shell("cat app.sh; git status --short"), "echo right\n M app.sh\n");
    EXPECT_THAT(last_request(), HasSubstr("tests-pass"));
    EXPECT_THAT(tool_verdicts(), AllOf(SizeIs(3), Each(StartsWith("allow"))));
    const Finished more = launch({"--mode", "fix", "--continue"}, "SECOND-TASK");
    EXPECT_EQ(more.out, "Again.\n") << more.err;
    EXPECT_THAT(last_request(), AllOf(HasSubstr("FIRST-TASK"), HasSubstr("SECOND-TASK")));
}

TEST_P(Launchers, ARefusedCallDoesNotRunAndTheModelLearnsWhy) {
    api.play(one_by_one({agent.shell("sh t.sh; touch ran"), agent.shell("touch allowed"), {{"text", "I see."}}}));
    const Finished run = launch({"--policy", policy(R"x({"mode": "fix", "tools": ["Read", "Bash(touch allowed)"]})x")});
    EXPECT_EQ(run.out, "I see.\n") << run.err;
    EXPECT_EQ(scene.shell("git status --short"), agent.has_plain_shell ? "?? allowed\n" : "");
    EXPECT_THAT(tool_verdicts(), Contains(StartsWith("deny")));
    EXPECT_THAT(last_request(), HasSubstr(agent.has_plain_shell ? "matches none of" : "cannot be checked"));
}

TEST(GeminiCli, ReachesTheWholeCheckoutFromASubfolder) {
    Stage stage;
    stage.use("gemini");
    stage.api.play(one_by_one({call_of("read_file", {{"file_path", "../app.sh"}})}));
    stage.scene.shell("mkdir src; touch src/a; cd src; cordon gemini --timeout 60s go");
    EXPECT_THAT(stage.requests().back().value("body", ""), HasSubstr("echo wrong"));
}

TEST_P(Launchers, AnAnswerMustFitItsSchema) {
    const std::string schema = scene.write(scene.top / "schema.json", R"({"type": "object", "required": ["bugs"]})");
    const bool is_claude = agent.command.front() == "claude";
    api.play(one_by_one({is_claude ? call_of("StructuredOutput", {{"bugs", 1}})
                                   : json{{"text",
                                           "I read `if (x) {`.\n"
                                           R"({"bugs": 1})"}}}));
    const Finished run = launch({"--schema", schema});
    ASSERT_EQ(run.status, 0) << run.err;
    EXPECT_EQ(json::parse(read_file(scene.run_folder() + "/result.json", 1 << 20)), json({{"bugs", 1}}));
    if (is_claude) return;
    api.play(one_by_one({{{"text", R"({"other": 1})"}}}));
    EXPECT_EQ(launch({"--schema", schema}).status, 1);
}

TEST_P(Launchers, TheBudgetEndsTheRun) {
    api.play(one_by_one(std::vector(10, agent.read)));
    const Finished run = launch({"--budget", "0.0001"});
    EXPECT_NE(run.status, 0);
    EXPECT_EQ(scene.run_json()["outcome"], "budget") << run.err;
    EXPECT_THAT(run.err, HasSubstr("--budget"));
    EXPECT_THAT(scene.records("tool"), SizeIs(testing::Le(1)));
}

INSTANTIATE_TEST_SUITE_P(Of, Launchers, testing::ValuesIn(every_launcher()),
                         [](const auto& agent) { return agent.param.name; });

}  // namespace
}  // namespace cordon::test
