#include "base/fd.hpp"
#include "base/text.hpp"
#include "bot/config.hpp"
#include "bot/text/replace.hpp"
#include "tests/bot/project.hpp"
#include "tests/support/machine.hpp"

namespace cordon::bot {
namespace {

class BotInit : public testing::Test {
protected:
    std::string init(const std::string& options = "") {
        return folder.shell("git init -q; " + test::build_path("bin/cordon-bot") + " init " + options);
    }

    Json yaml(const std::string& path) {
        const std::string script =
            "console.log(JSON.stringify(require(process.argv[1]).parse(fs.readFileSync(0, 'utf8'))))";
        const Command node{{"node", "-e", script, test::tool_path("node_modules/yaml")},
                           {{"PATH", test::system_path + ":" + test::callers_path()}}};
        return json(run_command(node, read_file(path, 1 << 20)).out);
    }

    test::TempFolder folder;
    const std::string workflow = ".github/workflows/cordon-bot.yml";
};

TEST_F(BotInit, ListsWhatToSetUpAndKeepsWhatExists) {
    EXPECT_THAT(
        init("--actions acme/cordon@v2 --branch trunk --ci 'Build: \"all\"'"),
        AllOf(HasSubstr("label create \"merge-ready\""), HasSubstr("label create \"bot-fix\""),
              HasSubstr("ANTHROPIC_API_KEY"), HasSubstr("CORDON_BOT_ENABLED"), HasSubstr("pull_request_target")));
    EXPECT_FALSE(parse_config(folder.read(".github/cordon-bot.json")).loop);
    const Json events = yaml(folder / workflow)["on"];
    EXPECT_THAT(events["workflow_run"]["workflows"].texts(), ElementsAre("Build: \"all\""));
    EXPECT_THAT(events["push"]["branches"].texts(), ElementsAre("trunk"));
    EXPECT_THAT(folder.read(workflow), AllOf(HasSubstr("acme/cordon/bot/actions/post@v2"), Not(HasSubstr("OWNER"))));

    folder.write(".github/cordon-bot.json", "mine");
    EXPECT_THAT(init(), HasSubstr("Kept .github/cordon-bot.json"));
    EXPECT_EQ(folder.read(".github/cordon-bot.json"), "mine");
}

TEST_F(BotInit, FindsTheDefaultBranchAndTheCiWorkflows) {
    folder.write(".github/workflows/a.yml", "name: 'Unit tests' # all\r\non: [push, pull_request]\r\n");
    folder.write(".github/workflows/b.yaml", "on:\n  pull_request:\n");
    folder.write(".github/workflows/c.yml", "name: Label\non: pull_request_target\n");
    folder.shell("git init -q; git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/v0.x");
    EXPECT_THAT(init(), HasSubstr("replace OWNER"));
    const Json events = yaml(folder / workflow)["on"];
    EXPECT_THAT(events["workflow_run"]["workflows"].texts(), ElementsAre(".github/workflows/b.yaml", "Unit tests"));
    EXPECT_THAT(events["push"]["branches"].texts(), ElementsAre("v0.x"));
}

TEST_F(BotInit, WritesTheSetUpAndTheCheckOfTheProject) {
    EXPECT_THAT(init(), HasSubstr("every fix is a draft"));
    folder.shell("rm -r .github; echo '{}' > package-lock.json");
    folder.write("package.json", R"({"scripts": {"test": "mocha"}, "devDependencies": {"mocha": "1"}})");
    EXPECT_THAT(init(), HasSubstr("Found a project for npm"));
    const Json phases = parse_config(folder.read(".github/cordon-bot.json")).phases;
    EXPECT_EQ(phases["setup"]["run"].text() + phases["setup"]["network"].dump() + phases["check"].text(),
              R"(npm ci["@npm"]npm test)");
    EXPECT_THAT(init(), HasSubstr(R"("check": "npm test")"));
}

TEST_F(BotInit, TheManualNamesEverySubcommandAndOption) {
    const std::string manual = replaced(read_file(test::source_path("packaging/cordon-bot.1"), 1 << 20), "\\-", "-");
    const std::string names = folder.shell("bot=" + test::build_path("bin/cordon-bot") + R"sh(
        for name in $($bot --help | sed -n '/^Subcommands/I,/^$/p' | grep -oP '^  \K\w+'); do
            echo "cordon-bot $name"; $bot $name --help | grep -oP '^ +\K--[a-z-]+' || true
        done)sh");
    EXPECT_THAT(names, AllOf(HasSubstr("cordon-bot try\n"), HasSubstr("--outputs\n")));
    for (const std::string_view name : split(names, '\n')) EXPECT_TRUE(contains(manual, name)) << name;
}

// With the actions beside it, actionlint also checks each input and output that the workflow uses.
TEST_F(BotInit, TheWorkflowAndItsActionsPassActionlint) {
    init();
    const std::string actionlint = test::tool_path("conda/bin/actionlint");
    folder.shell(actionlint + "; mkdir -p cordon/bot; cp " + test::source_path("action.yml") + " cordon; cp -r " +
                 test::source_path("bot/actions") + " cordon/bot; sed -i -E 's|OWNER/(cordon.*)@v0|./\\1|' " +
                 workflow + "; " + actionlint);
    EXPECT_ANY_THROW(folder.shell("sed -i s/app-key:/app-secret:/ " + workflow + "; " + actionlint));
}

TEST_F(BotInit, NoJobHoldsBothTheModelsTokenAndOneThatWrites) {
    init();
    const Json jobs = yaml(folder / workflow)["jobs"];
    for (const std::string name : {"gate", "analyze", "post"}) {
        const std::string action =
            yaml(test::source_path("bot/actions/" + (name == "gate" ? "start" : name) + "/action.yml")).dump();
        const std::string job = jobs[name].dump();
        const bool writes = name != "analyze";
        EXPECT_EQ(contains(jobs[name]["permissions"].dump(), "write"), writes) << name;
        EXPECT_EQ(contains(job, "CORDON_BOT_APP_KEY"), writes) << name;
        EXPECT_EQ(contains(action, "create-github-app-token"), writes) << name;
        EXPECT_EQ(contains(job, "secrets.ANTHROPIC"), name == "analyze") << name;
        EXPECT_THAT(job + action, Not(HasSubstr("actions/checkout")));
        for (const Json& step : json(action)["runs"]["steps"].items())
            EXPECT_THAT(step["run"].text(), Not(HasSubstr("${{")));
    }
    EXPECT_THAT(jobs["post"]["if"].text(), HasSubstr("always()"));
}

}  // namespace
}  // namespace cordon::bot
