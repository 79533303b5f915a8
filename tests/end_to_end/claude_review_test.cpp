// What Claude Code is told about its run and about the change, and what --trust gives it.
#include "base/text.hpp"
#include "tests/end_to_end/screen.hpp"
#include "tests/end_to_end/with_claude.hpp"
#include "tests/proxy/upstream.hpp"

namespace cordon::test {
namespace {

class ClaudeReview : public WithClaude {
protected:
    ClaudeReview() {
        scene.shell(
            R"(git init -q -b main; echo old-line > old.txt; echo same > same.txt; git add .; git commit -qm first-commit
            git checkout -qb topic; echo branch-line > branch.txt; git add .; git commit -qm second-commit
            git checkout -q main; echo later > later.txt; git add .; git commit -qm third-commit; git checkout -q topic)");
    }

    // The lines of the instructions that name the change's files.
    std::string told(std::vector<std::string> options = {}) {
        options.insert(options.begin(), {"claude", "review this"});
        const Finished run = scene.cordon(options);
        EXPECT_EQ(run.status, 0) << run.err;
        std::string files;
        for (const char* name : {"old.txt", "same.txt", "branch.txt", "later.txt", "new.txt"}) {
            if (contains(conversation(), fmt::format(" {}\\n", name))) files += fmt::format("{} ", name);
        }
        return files;
    }
};
FOR_EACH_CALLER(ClaudeReview);

TEST_P(ClaudeReview, TheChangeIsTheBaseElseThePullRequestElseTheUncommittedWorkElseTheBranch) {
    EXPECT_EQ(told(), "branch.txt ");
    scene.shell("echo edited >> old.txt; echo new > new.txt");
    EXPECT_EQ(told(), "old.txt new.txt ");
    EXPECT_EQ(told({"--base", "main"}), "old.txt branch.txt new.txt ");
    EXPECT_EQ(told({"--base", ""}), "");
    scene.environment["GITHUB_BASE_REF"] = "main";
    EXPECT_EQ(told(), "old.txt branch.txt new.txt ");
    EXPECT_EQ(scene.shell("git status --short"), " M old.txt\n?? new.txt\n");

    const std::size_t paid = model.requests().size();
    const Finished mistake = scene.cordon({"claude", "--base", "mian", "review this"});
    EXPECT_EQ(mistake.status, 125);
    EXPECT_THAT(mistake.err, HasSubstr("--base mian names no commit"));
    EXPECT_EQ(model.requests().size(), paid);
}

TEST_P(ClaudeReview, AShallowCheckoutOfAPullRequestGetsItsChangeFromGitHub) {
    Upstream github;
    github.on("/repos/example/shop/pulls/7", {{"body", scene.shell("git diff main...topic")}});
    scene.shell("git clone -q --depth 1 file://$PWD ../shallow; rm -rf .git; mv ../shallow/.git .");
    scene.environment.insert({{"GITHUB_API_URL", github.url()},
                              {"GITHUB_REPOSITORY", "example/shop"},
                              {"GITHUB_BASE_REF", "main"},
                              {"GITHUB_REF", "refs/pull/7/merge"}});
    model.play({turn("mcp__git__diff", Json::object()), words("Fine.")});
    EXPECT_EQ(told(), "branch.txt ");
    EXPECT_THAT(conversation(), HasSubstr("+branch-line"));
    model.play({turn("mcp__git__diff", {{"path", "branch.txt"}}), turn("mcp__git__diff", {{"path", "branch"}}),
                words("Fine.")});
    told();
    EXPECT_THAT(conversation(), testing::AllOf(HasSubstr("+branch-line"), HasSubstr("the change has no such path")));
    scene.environment["GITHUB_REF"] = "refs/pull/8/merge";
    EXPECT_THAT(scene.cordon({"claude", "review this"}).err, HasSubstr("fetch-depth: 0"));
}

TEST_P(ClaudeReview, ItReadsDiffsHistoryAndBlameWithNoShellAndObeysNoSettingOfTheCheckout) {
    scene.shell(
        R"(echo hidden-change >> old.txt; echo new-line > new.txt; echo 'old.txt -diff filter=x' > .gitattributes; echo secret > .env
        for key in core.fsmonitor diff.external filter.x.clean; do git config $key 'sh -c false'; done; git config filter.x.required true)");
    model.play({turn("mcp__git__diff", Json::object()),
                turn("mcp__git__diff", {{"path", scene.workspace() + "/old.txt"}}),
                turn("mcp__git__log", {{"search", "old-line"}}), turn("mcp__git__show", {{"revision", "main"}}),
                turn("mcp__git__blame", {{"path", "branch.txt"}, {"start", 1}}),
                turn("mcp__git__diff", {{"from", "--output=/tmp/written"}}), words("Fine.")});
    const Finished run = scene.cordon({"claude", "--fail-on-deny", "review this"});
    EXPECT_EQ(run.status, 0) << run.err;
    for (const char* seen :
         {"+new-line", "+hidden-change", "first-commit", "+later", "1) branch-line", "and no option"})
        EXPECT_THAT(conversation(), HasSubstr(seen));
    EXPECT_THAT(conversation(), Not(HasSubstr("+secret")));
    for (const Json& exec : scene.records("exec"))
        EXPECT_THAT(exec["name"].get<std::string>(), Not(testing::EndsWith("sh")));
}

TEST_P(ClaudeReview, AttributesHideNoTextFromTheDiffAndRealBinariesStayOut) {
    scene.shell(R"(echo hidden-change >> old.txt; printf 'raw-bytes\0' > a.bin; echo '* -diff' > .gitattributes)");
    model.play({turn("mcp__git__diff", Json::object()), words("Fine.")});
    told();
    EXPECT_THAT(conversation(), HasSubstr("+hidden-change"));
    EXPECT_THAT(conversation(), HasSubstr("b/a.bin differ"));
    EXPECT_THAT(conversation(), Not(HasSubstr("raw-bytes")));
}

TEST_P(ClaudeReview, TheModelIsToldOfItsLimitsBesideTheOperatorsOwnWords) {
    told({"--mode", "fix", "--allow-host", "docs.rs", "--timeout", "10m", "--budget", "3", "--",
          "--append-system-prompt", "own-words"});
    for (const char* seen : {"docs.rs", "10 minutes", "3 USD", "as one patch", "$CORDON_OUTPUT", "own-words"})
        EXPECT_THAT(conversation(), HasSubstr(seen));
}

TEST_P(ClaudeReview, TrustBringsBothSetUpsAndNoCredential) {
    const std::string home = scene.home() + "/.claude";
    scene.write(home + "/CLAUDE.md", "callers-memory");
    scene.write(home + "/../dotfiles/greet/SKILL.md", "---\nname: greet\ndescription: callers-skill\n---\n");
    scene.shell("mkdir ~/.claude/skills; ln -s ~/dotfiles/greet ~/.claude/skills");
    scene.write(home + "/settings.json",
                "\xef\xbb\xbf"
                R"({"env": {"A": "leak-1"}, "apiKeyHelper": "echo leak-2",
        "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hook-ran"}]}]}})");
    scene.write(home + "/.credentials.json", "leak-3");
    scene.write(home + "/projects/other/1.jsonl", "leak-4");
    scene.write(home + ".json",
                R"({"primaryApiKey": "leak-5", "projects": {"/other": {"history": "leak-6"}}, "mcpServers": {
        "own": {"command": "touch", "args": ["server-ran", "--", "--token", "leak-7", "x://a:leak-8@b",
        "--header=Authorization: Bearer leak-0", "--env=API_KEY=leak-0"], "env": {"B": "leak-9"}}}})");
    scene.write("CLAUDE.md", "checkouts-memory");
    scene.write(".claude/commands/ship.md", "checkouts-command");
    scene.write(".claude/settings.json", R"({"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1", "C": "planted"}})");
    model.play({turn("Bash",
                     {{"command", "echo \"C=$C.\"; env | grep leak-; grep -Rh 'leak-[0-9]' ~/.claude ~/.claude.json"}}),
                words("Fine.")});

    const Finished plain = scene.cordon({"claude", "--mode", "fix", "/ship"});
    EXPECT_THAT(plain.err, HasSubstr("CLAUDE.md was not loaded; in a repository of your own, add --trust"));
    EXPECT_THAT(conversation(), Not(HasSubstr("-memory")));

    const Finished trusted = scene.cordon({"claude", "--mode", "fix", "--trust", "--timeout", "1m", "/ship"});
    EXPECT_EQ(trusted.status, 0) << trusted.err;
    EXPECT_THAT(trusted.err, Not(HasSubstr("not loaded")));
    for (const char* seen : {"callers-memory", "callers-skill", "checkouts-memory", "checkouts-command", "C=."})
        EXPECT_THAT(conversation(), HasSubstr(seen));
    EXPECT_THAT(conversation(), Not(testing::ContainsRegex("leak-[0-9]")));
    EXPECT_EQ(scene.shell("ls *-ran"), "hook-ran\nserver-ran\n");
}

TEST_P(ClaudeReview, WebFetchReadsAnAllowedHostAndNothingInTheBackgroundIsRefused) {
    Upstream web;
    web.on("*", R"({"body": "page-text"})");
    scene.environment.insert({{"HTTPS_PROXY", web.url()},
                              {"SSL_CERT_FILE", scene.write(scene.top / "ca.pem", read_file(web.ca_file(), 1 << 20))}});
    model.play({turn("WebFetch", {{"url", "https://docs.example.org/a"}, {"prompt", "what is it?"}}), words("Fine.")});
    told({"--fail-on-deny", "--allow-tool", "WebFetch", "--allow-host", "docs.example.org"});
    EXPECT_EQ(web.last()["path"], "/a");
    model.play(Json::array());
    const Finished run = scene.cordon({"run", "--mode", "fix", "--fail-on-deny", "--", "claude", "-p", "hello"});
    EXPECT_EQ(run.status, 0) << run.err;
}

TEST_P(ClaudeReview, InATerminalAPlanCanFinishAndThereIsNoTimeLimit) {
    model.play({turn("ExitPlanMode", Json::object()), words("after-the-plan")});
    Screen screen(scene);
    screen.type("cordon claude --mode fix --fail-on-deny -- --permission-mode plan\n");
    screen.wait_for("cycle");
    screen.type("hello");
    screen.wait_for("hello");
    screen.type("\r");
    screen.wait_for("Yes");
    screen.type_until("\r", "after-the-plan");
    screen.type("/exit");
    screen.wait_for("exit");
    screen.type("\r");
    screen.wait_for("ok (exit 0)");
    EXPECT_EQ(scene.records("start").at(0)["policy"]["limits"]["time_ms"], 365LL * 24 * 3600 * 1000);
}

}  // namespace
}  // namespace cordon::test
