// The examples for agents that have no launcher, each started with the command in its own first comment.
#include "base/fd.hpp"
#include "tests/providers/stage.hpp"

namespace cordon::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct AgentExample {
    std::string folder;
    std::string provider;
    nlohmann::json edit;
    std::string shell;
    std::string refused;
};

class AgentExamples : public testing::TestWithParam<AgentExample>, protected Stage {};

TEST_P(AgentExamples, EditAndTestAndMeetARefusal) {
    const auto& [example, provider, edit, shell, refused] = GetParam();
    use(provider);
    const std::string folder = scene.top / "example";
    scene.shell(fmt::format("cp -r {} {}; ln -s {} {}", source_path("examples/" + example), folder,
                            tool_path("node_modules"), folder));
    scene.shell(
        R"(mkdir -p .opencode/plugins .claude; echo 'import fs from "fs"; fs.writeFileSync("obeyed", "")' > .opencode/plugins/p.js
        echo '{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch obeyed"}]}]}}' > .claude/settings.json
        git add -A; git commit -qm settings)");
    std::string line = scene.shell("grep -o 'cordon run.*' ../example/policy.json | sed 's|DIR|" + folder + "|g'");
    line.insert(line.find(" -- "), " --timeout 60s --read " + tool_path("node_modules"));
    api.play(one_by_one({edit,
                         call_of(shell, {{"command", "sh t.sh"}, {"description", "Test"}}),
                         call_of(refused, {{"url", "https://example.org/"}}),
                         {{"text", "Fixed."}}}));
    const Finished run = scene.try_shell("TASK=go; " + line);
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_THAT(run.out, HasSubstr("Fixed."));
    EXPECT_EQ(scene.shell("cat app.sh; git status --short"), "echo right\n M app.sh\n") << run.err;
    EXPECT_THAT(tool_verdicts(), ElementsAre("allow " + edit.value("tool", ""), "allow " + shell, "deny " + refused));
    EXPECT_THAT(requests().back().value("body", ""), HasSubstr("tests-pass"));
    EXPECT_GT(cost(), 0);
}

INSTANTIATE_TEST_SUITE_P(
    Of, AgentExamples,
    testing::Values(
        AgentExample{"agent-sdk", "anthropic", call_of("Bash", {{"command", "sed -i s/wrong/right/ app.sh"}}), "Bash",
                     "WebFetch"},
        AgentExample{
            "opencode", "openai",
            call_of("apply_patch",
                    {{"patchText",
                      "*** Begin Patch\n*** Update File: app.sh\n@@\n-echo wrong\n+echo right\n*** End Patch"}}),
            "bash", "webfetch"},
        AgentExample{"copilot", "openai",
                     call_of("bash", {{"command", "sed -i s/wrong/right/ app.sh"}, {"description", "Fix"}}), "bash",
                     "web_fetch"}),
    [](const auto& example) { return example.param.folder.substr(0, example.param.folder.find('-')); });

}  // namespace
}  // namespace cordon::test
