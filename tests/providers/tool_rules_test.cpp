// Rules on a tool's arguments.
#include <random>

#include "base/fd.hpp"
#include "policy/rules/shell.hpp"
#include "policy/rules/tools.hpp"
#include "tests/providers/stage.hpp"

namespace cordon::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

bool allows(const std::vector<std::string>& tools, const std::string& tool, const json& input) {
    return policy::judge_tool({.mode = policy::Mode::fix, .workspace = "/work", .tools = tools}, tool,
                              input.is_string() ? input.get<std::string>() : input.dump())
        .allowed;
}

TEST(ToolRules, APythonWithAVersionInItsNameRunsAModule) {
    for (const char* line : {"python3.11 -m pytest", ".venv/bin/python3.12 -m pip list"}) {
        EXPECT_TRUE(allows({"Bash", "!Bash(git push:*)"}, "Bash", {{"command", line}})) << line;
        EXPECT_FALSE(allows({"Bash(make:*)"}, "Bash", {{"command", line}})) << line;
    }
}

TEST(ToolRules, EveryCommandInALineMustMatch) {
    const std::vector<std::string> tools{"Bash(npm test:*)", "Bash(gh pr view *)", "Bash(git status)", "Bash(head:*)"};
    for (const char* line : {"npm test", "npm test -- --grep 'a; b'", "npm  'test' 2>&1 | head -n 5",
                             "git status && npm test\ngh pr view 1", "CI=1 timeout 60 npm test >/dev/null",
                             "head *.md # $(x)", "head <<'EOF'\n$(x)\nEOF"})
        EXPECT_TRUE(allows(tools, "Bash", {{"command", line}})) << line;
    for (const char* line : {"npm testing",
                             "npm test; rm x",
                             "npm test & rm x",
                             "npm test\nrm x",
                             "npm test $(rm x)",
                             "npm test \"`rm x`\"",
                             "npm test > x",
                             "npm test <(rm x)",
                             "git status -s",
                             "'npm test'",
                             "PATH=. npm test",
                             "NODE_OPTIONS=-rx npm test",
                             "env npm test",
                             "xargs npm test",
                             "bash -c 'npm test'",
                             "head ${x:=y}",
                             "head <<EOF\n$(rm x)\nEOF",
                             "head </dev/tcp/host/1",
                             "npm test\rrm x",
                             "(rm x)",
                             "npm test '",
                             ""})
        EXPECT_FALSE(allows(tools, "Bash", {{"command", line}})) << line;
}

TEST(ToolRules, ARefusingRuleSeesThroughOtherSpellings) {
    const std::vector<std::string> tools{"Bash", "!Bash(git push:*)"};
    for (const char* line : {"git push", "ls && /usr/bin/git 'push' -f", "X=1 nice git pu\\sh", "sh -c 'git push'",
                             "git $X", "$(echo git) push"})
        EXPECT_FALSE(allows(tools, "Bash", {{"command", line}})) << line;
    for (const char* line : {"git pull", "echo $HOME > x", "git commit -m 'git push'"})
        EXPECT_TRUE(allows(tools, "Bash", {{"command", line}})) << line;
}

TEST(ToolRules, ClaudesNamesCoverTheLikeToolsOfCodexAndGemini) {
    const std::vector<std::string> tools{"Bash(ls:*)", "Edit(src/**)"};
    EXPECT_TRUE(allows(tools, "exec_command", {{"cmd", "ls"}}));
    EXPECT_FALSE(allows(tools, "exec_command", {{"cmd", "ls"}, {"shell", "python3"}}));
    EXPECT_FALSE(allows(tools, "exec_command", {{"cmd", "rm x"}, {"command", "ls"}}));
    EXPECT_FALSE(allows(tools, "exec", "tools.exec_command({cmd: 'ls'})"));
    EXPECT_TRUE(allows(tools, "apply_patch", "*** Begin Patch\n*** Add File: src/a\n+a\n*** End Patch"));
    EXPECT_FALSE(
        allows(tools, "apply_patch", "*** Begin Patch\n*** Update File: src/a\n*** Move to: a\n*** End Patch"));
    for (const char* tool : {"Edit", "Write", "replace", "write_file"}) {
        EXPECT_TRUE(allows(tools, tool, {{"file_path", "/work/src/a/b.js"}})) << tool;
        for (const char* path : {"src/../a", "/src/a", "lib/src/a", "/work/srcs/a"})
            EXPECT_FALSE(allows(tools, tool, {{"file_path", path}})) << tool << path;
    }
    EXPECT_FALSE(allows({"Bash"}, "bash", {{"command", "ls"}}));
    EXPECT_TRUE(allows({"bash(ls:*)"}, "bash", {{"command", "ls"}}));
    EXPECT_FALSE(allows({"*", "!Bash"}, "BASH", {{"command", "ls"}}));
}

TEST(ToolRules, AFetchIsJudgedByItsHost) {
    const std::vector<std::string> tools{"WebFetch(domain:docs.rs)"};
    EXPECT_TRUE(allows(tools, "WebFetch", {{"url", "https://DOCS.rs/x"}}));
    for (const char* url :
         {"https://docs.rs.example.com/", "https://docs.rs@example.com/", "https://example.com\\@docs.rs/"})
        EXPECT_FALSE(allows(tools, "WebFetch", {{"url", url}})) << url;
}

// Bash runs each line that the reader accepts. No program exists, so a handler writes down each command instead.
TEST(ShellReader, FindsEveryCommandThatBashRuns) {
    const std::vector<std::string> pieces{
        "aa",    "bb", "cc", "aa ", "bb ", " ",          " ",        " ",  "\t",   ";",    "&&",  "||",
        "|",     "|&", "\n", "'",   "\"",  "'a b;'",     "\"a 'b\"", "\\", "\\\\", "\\\n", "\\;", "#",
        " #",    "$",  "$(", ")",   "(",   "`",          "${",       "{",  "}",    ",",    "$'",  "$\"",
        "$[",    "]",  "=",  "<",   ">",   ">/dev/null", "2>&1",     "&>", ">&",   "<<",   "<<<", "<<'E'",
        "\nE\n", "E",  "!",  "-",   "2",   "\"$\"",      "\"\\\"\"", "''", "<(",   "% "};
    const TempFolder folder;
    std::mt19937 random(18);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the lines are meant to be the same each time
    std::vector<std::pair<std::string, policy::ShellScript>> lines;
    std::string input;
    while (lines.size() < (full_run() ? 50'000U : 1'500U)) {
        std::string line = random() % 2 == 0 ? "aa " : "";
        for (auto count = random() % 9 + 1; count > 0; --count) line += pieces[random() % pieces.size()];
        policy::ShellScript script = policy::read_shell(line);
        if (!script.unreadable.empty() || script.writes || script.has_variables || contains(line, "/dev/null/"))
            continue;
        input += line + '\0';
        lines.emplace_back(line, std::move(script));
    }
    // Commands succeed in one pass and fail in the other, so that both sides of && and || run.
    const std::string driver = R"x(mkdir empty; cd empty; exec 9>>../log; PATH=/nowhere; N=0
        command_not_found_handle() { local all; printf -v all '\2%s' "$@"; printf '%s\0' "$N${all//$'\n'/$'\4'}" >&9; return $STATUS; }
        while IFS= read -r -d '' LINE; do for STATUS in 0 1; do (eval "$LINE"; wait) </dev/null &>/dev/null; done; N=$((N + 1)); done; exit 0)x";
    output_of(run_command({{"bash", "-c", driver}, {{"PATH", system_path}}, folder.path()}, input), "bash");
    const std::string log = folder.read("log");
    std::size_t compared = 0;
    for (const std::string_view entry : split(std::string_view(log).substr(0, log.size() - 1), '\0')) {
        const auto parts = split(entry, '\2');
        const auto& [line, script] = lines.at(std::stoul(std::string(parts.front())));
        std::vector<std::string> ran(parts.begin() + 1, parts.end());
        for (std::string& word : ran) std::ranges::replace(word, '\4', '\n');
        const auto is_it = [&](std::vector<std::string> words) {
            for (std::string& word : words) std::erase(word, policy::expands);
            while (words.size() > ran.size() && policy::is_assignment(words.front())) words.erase(words.begin());
            return words == ran;
        };
        EXPECT_TRUE(std::ranges::any_of(script.commands, is_it)) << json(line) << " ran " << json(ran);
        ++compared;
    }
    EXPECT_GT(compared, lines.size());
    EXPECT_TRUE(std::filesystem::is_empty(folder / "empty"));
}

TEST(ToolRules, EditsElsewhereAreWithheldByAnyRoute) {
    const Stage stage;
    const std::string script = "mkdir src; echo a > src/a; echo b > b; rm t.sh";
    const Finished run = stage.scene.run({"--mode", "fix", "--allow-tool", "Edit(src/**)"}, script);
    EXPECT_EQ(stage.scene.shell("git status --short"), "?? src/\n") << run.err;
    EXPECT_THAT(run.err, HasSubstr("no Edit rule covers it"));
    stage.scene.shell("rm -r src");
    stage.scene.run({"--mode", "fix"}, script);
    EXPECT_EQ(stage.scene.shell("git status --short"), " D t.sh\n?? b\n?? src/\n");
}

TEST(ToolRules, ASlipGetsItsCure) {
    Stage stage;
    stage.use("anthropic");
    stage.use("openai");
    const Scene& scene = stage.scene;
    EXPECT_THAT(scene.cordon({"claude", "--mode", "fix", "--allow-tool", "bash(git diff:*)", "go"}).err,
                HasSubstr("write Bash(git diff:*)"));
    EXPECT_THAT(scene.cordon({"codex", "--allow-tool", "Bash(git diff:*)", "go"}).err, HasSubstr("--model gpt-5.5"));
    EXPECT_THAT(stage.requests(), testing::IsEmpty());
    EXPECT_THAT(scene.cordon({"policy", "explain", "--allow-tool", "Edit(src/**)", "Edit", "src/a"}).out,
                HasSubstr("add --mode fix"));
    EXPECT_EQ(scene
                  .cordon({"policy", "explain", "--allow-tool", "Read,Bash(ls:*), Bash(cut -d,:*)", "Bash",
                           "ls | cut -d, -f1"})
                  .status,
              0);
}

TEST(ToolRules, AReviewGetsTheProgramsThatARuleNamesAndLearnProposesMore) {
    Stage stage;
    stage.use("anthropic");
    const Scene& scene = stage.scene;
    stage.api.play(one_by_one({call_of("Bash", {{"command", "node -p '6 * 7000'"}})}));
    const Finished run = scene.cordon({"claude", "--fail-on-deny", "--allow-tool", "Bash(node -p:*)", "go"});
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_THAT(stage.requests().back().value("body", ""), HasSubstr("42000"));

    stage.api.play(one_by_one({call_of("Bash", {{"command", "gh pr view 7 | head -3"}})}));
    EXPECT_THAT(scene.cordon({"claude", "--allow-tool", "Bash(head:*)", "go"}).err,
                HasSubstr("--allow-tool 'Bash(gh pr view:*)'"));
    const std::string learnt = stage.policy(scene.cordon({"audit", "learn"}).out);
    const auto explain = [&](const char* line) {
        return scene.cordon({"policy", "explain", "--policy", learnt, "Bash", line});
    };
    EXPECT_EQ(explain("gh pr view 8 | head").status, 0) << read_file(learnt, 1 << 20);
    EXPECT_THAT(read_file(learnt, 1 << 20), Not(testing::ContainsRegex("refused[^\n]*\n *.Bash.head")));
    EXPECT_EQ(explain("gh pr merge 8").status, 1);
    EXPECT_THAT(explain("gh pr view $(id)").out, AllOf(HasSubstr("a substitution"), Not(HasSubstr("allow"))));
}

}  // namespace
}  // namespace cordon::test
