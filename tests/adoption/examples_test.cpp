#include <filesystem>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"
#include "policy/config/resolve.hpp"
#include "tests/adoption/runner.hpp"
#include "tests/support/scripted_model.hpp"

namespace cordon::test {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string source_text(const std::string& relative) {
    return read_file(source_path(relative), 1U << 20);
}

// The fenced blocks of one language in a Markdown page.
std::vector<std::string> blocks_in(const std::string& page, const std::string& language) {
    const std::string text = source_text(page);
    const std::string fence = "```" + language + "\n";
    std::vector<std::string> blocks;
    for (std::size_t at = 0; (at = text.find(fence, at)) != std::string::npos;) {
        at += fence.size();
        blocks.push_back(text.substr(at, text.find("```", at) - at));
    }
    EXPECT_FALSE(blocks.empty()) << page;
    return blocks;
}

TEST(Workflows, ActionlintPassesThemWithTheActionsRealInputsAndOutputs) {
    const TempFolder repository;
    const std::string whole_workflow = blocks_in("README.md", "yaml").front();
    EXPECT_LT(std::ranges::count(whole_workflow, '\n'), 10);
    repository.write(".github/workflows/docs.yml", whole_workflow);
    repository.write(".github/workflows/guide.yml", blocks_in("docs/guides/review-pull-requests.md", "yaml").front());
    repository.shell(fmt::format(R"(
        git init -q; cp '{0}'/action.yml .; cp '{0}'/.github/workflows/* .github/workflows
        for example in '{0}'/examples/*/workflow.yml; do cp "$example" ".github/workflows/$(basename "${{example%/*}}").yml"; done
        sed -i 's|OWNER/cordon@v0|./|' .github/workflows/*)",
                                 source_path("")));
    const std::string actionlint = tool_path("conda/bin/actionlint");
    EXPECT_EQ(repository.shell(actionlint), "");
    EXPECT_THAT(repository.shell("sed -i s/prompt:/promt:/ .github/workflows/docs.yml; ! " + actionlint),
                HasSubstr("promt"));
}

TEST(Examples, ThePoliciesInTheReferenceAreValid) {
    for (const std::string page : {"policy", "network", "model", "github", "patches"}) {
        for (const std::string& text : blocks_in("docs/reference/" + page + ".md", "jsonc")) {
            EXPECT_NO_THROW(policy::resolve({"/w", policy::PolicyFile{"/p", text}}, Environment({"HOME=/h"}))) << text;
        }
    }
}

Finished follow(const std::string& page) {
    return run_command({{"python3", "-B", source_path("tests/adoption/pages.py"), build_path("bin"),
                         tool_path("node_modules/.bin/claude"), page},
                        {{"PATH", system_path + ":" + callers_path()}}});
}

class Pages : public testing::TestWithParam<std::string> {};

TEST_P(Pages, WorkAsWritten) {
    const Finished reader = follow(source_path(GetParam()));
    EXPECT_EQ(reader.status, 0) << reader.out << reader.err;
}

std::vector<std::string> pages_to_follow() {
    std::vector<std::string> pages{"README.md", "docs/first-run.md"};
    for (const auto& guide : std::filesystem::directory_iterator(source_path("docs/guides")))
        pages.push_back("docs/guides/" + guide.path().filename().native());
    std::ranges::sort(pages);
    return pages;
}

INSTANTIATE_TEST_SUITE_P(Docs, Pages, testing::ValuesIn(pages_to_follow()));

TEST(Examples, APageWithAWrongCommandOrTranscriptFails) {
    const TempFolder folder;
    EXPECT_THAT(follow(folder.write("a.md", "```sh\ncordon run --mod fix -- true\n```\n")).err,
                HasSubstr("exit with 125"));
    EXPECT_THAT(follow(folder.write("b.md", "```console\n$ echo one\ntwo\n```\n")).err, HasSubstr("It prints:\none"));
}

TEST(Examples, EachPolicyAllowsWhatItsCommentsSayAndNoMore) {
    Scene scene(Caller::rootless);
    const std::vector<std::tuple<std::string, std::string, std::string, int>> cases{
        {"rust", "GET", "https://static.crates.io/crates/serde/1.0.0/download", 0},
        {"rust", "PUT", "https://crates.io/api/v1/crates/new", 1},
        {"node", "GET", "https://npm.example.com/@acme%2fui", 0},
        {"node", "PUT", "https://npm.example.com/@acme%2fui", 1},
        {"other-agent", "POST", "https://api.openai.com/v1/responses", 0},
        {"other-agent", "GET", "https://api.openai.com/v1/files", 1}};
    for (const auto& [example, method, url, status] : cases) {
        const std::string file = scene.write("policy.json", source_text("examples/" + example + "/policy.json"));
        EXPECT_THAT(scene.cordon({"policy", "check", file}).out, HasSubstr("valid policy for fix mode"));
        auto settings = nlohmann::json::parse(read_file(file, 1 << 20), nullptr, true, true);
        if (settings.contains("setup")) {
            EXPECT_EQ(scene.cordon({"policy", "explain", "--policy", file, method, url}).status, 1) << url;
            scene.write("policy.json", nlohmann::json{{"network", settings["setup"]["network"]}}.dump());
        }
        EXPECT_EQ(scene.cordon({"policy", "explain", "--policy", file, method, url}).status, status) << url;
    }
    const Finished mistyped = scene.cordon({"policy", "check", scene.write("bad.json", "{\n \"tols\": []}")});
    EXPECT_EQ(mistyped.status, 125);
    EXPECT_THAT(mistyped.err, HasSubstr(R"(bad.json:2:2: unknown key "tols"; did you mean "tools"?)"));
}

TEST(Examples, TheCodexWorkflowKeepsToItsRules) {
    SKIP_UNLESS_ROOT();
    Scene scene(Caller::root);
    Runner runner(scene);
    runner.preinstall();
    scene.shell(fmt::format(R"(cd "$RUNNER_TOOL_CACHE"; mkdir -p cordon/codex-{0}/bin; ln -s {1} cordon/codex-{0}/bin)",
                            read_yaml("tests/tools/package.json")["dependencies"].value("@openai/codex", ""),
                            tool_path("node_modules/.bin/codex")));
    const Scripted model("tests/providers/providers.py", R"([
        [{"tool": "apply_patch", "input": "*** Begin Patch\n*** Add File: src/new.js\n+1\n*** End Patch\n"}],
        [{"tool": "exec_command", "input": {"cmd": "touch src/other.js"}}]])"_json);
    const ScriptedGitHub github(
        nlohmann::json{{"/repos/" + scene.environment["GITHUB_REPOSITORY"] + "/contents/.github/cordon-policy.json",
                        nlohmann::json::parse(source_text("examples/other-agent/policy.json"), nullptr, true, true)}});
    scene.environment["GITHUB_API_URL"] = github.url();
    scene.environment["OPENAI_BASE_URL"] = model.url() + "/v1";
    const JobResult job =
        runner.run_steps(read_yaml("examples/other-agent/workflow.yml")["jobs"]["fix"]["steps"],
                         {{"inputs.task", "Fix it"}, {"secrets.OPENAI_API_KEY", "sk-made-up-vendor-key-0123456789"}});
    ASSERT_EQ(job.status, 0) << job.err;
    EXPECT_THAT(read_file(job.context.at("steps.cordon.outputs.patch"), 1 << 20),
                AllOf(HasSubstr("src/new.js"), Not(HasSubstr("other.js"))));
    EXPECT_EQ(model.requests().at(0)["headers"]["authorization"], "Bearer sk-made-up-vendor-key-0123456789");
}

TEST(Examples, TheNodeWorkflowShowsTheSkillsAndHidesTheirToken) {
    Scene scene(Caller::rootless);
    Runner runner(scene);
    runner.preinstall();
    runner.shell(R"(mkdir -p app skills/deploy; mv .git skills; git init -q app
        echo '{"scripts": {"test": "true"}}' > app/package.json; (cd app; npm install --silent --offline)
                    printf -- '---\nname: deploy\ndescription: How acme ships\n---\n' > skills/deploy/SKILL.md)");
    const ScriptedGitHub github(
        nlohmann::json{{"/repos/acme/app/contents/.github/cordon-policy.json",
                        nlohmann::json::parse(source_text("examples/node/policy.json"), nullptr, true, true)}});
    const ScriptedModel model(R"([[{"tool": "Bash", "input": {"command": "cat ../skills/.git/config; env"}}]])"_json);
    scene.environment.merge(Variables{{"GITHUB_API_URL", github.url()}, {"ANTHROPIC_BASE_URL", model.url()}});
    const JobResult job = runner.run_steps(read_yaml("examples/node/workflow.yml")["jobs"]["fix"]["steps"],
                                           {{"inputs.task", "Fix it"},
                                            {"secrets.ANTHROPIC_API_KEY", "sk-ant-made-up-0123456789"},
                                            {"secrets.NPM_TOKEN", "npm_madeUpRegistryToken0123456789"}});
    ASSERT_EQ(job.status, 0) << job.err;
    const std::string sent = model.requests().back().dump();
    for (const char* part : {"How acme ships", "DATABASE_URL=postgres", "repositoryformatversion"})
        EXPECT_TRUE(contains(sent, part)) << part;
    for (const char* part : {"npm_madeUp", "AUTHORIZATION: basic"}) EXPECT_FALSE(contains(sent, part)) << part;
}

TEST(Examples, TheGitLabJobLeavesAReviewAndAReport) {
    Scene scene(Caller::rootless);
    scene.install_claude();
    const ScriptedModel model(R"([[{"text": "One bug."}]])"_json);
    scene.shell("git init -q; git commit -qm a --allow-empty; echo planted > f; git add f; git commit -qm b");
    scene.environment.merge(Variables{{"ANTHROPIC_API_KEY", "sk-ant-made-up-0123456789"},
                                      {"ANTHROPIC_BASE_URL", model.url()},
                                      {"CI_MERGE_REQUEST_DIFF_BASE_SHA", "HEAD~"}});
    const auto job = read_yaml("examples/gitlab/gitlab-ci.yml")["review"];
    for (const char* part : {"script", "after_script"})
        scene.shell(join(job[part].get<std::vector<std::string>>(), "\n"));
    EXPECT_EQ(scene.shell("cat cordon-report/review.md"), "One bug.\n");
    EXPECT_THAT(scene.shell("cat cordon-report/report.html"), HasSubstr("ok (exit 0)"));
    EXPECT_TRUE(contains(model.requests().back().dump(), "+planted"));
}

TEST(Examples, EachKeepsTheRunFolderOfAFailedRun) {
    for (const std::string example : {"fix", "node", "other-agent", "rust"}) {
        const auto upload = read_yaml("examples/" + example + "/workflow.yml")["jobs"]["fix"]["steps"].back();
        EXPECT_THAT(upload.value("if", ""), HasSubstr("always()")) << example;
    }
}

TEST(Newcomer, APolicyCanBeCheckedFromTheHomeFolder) {
    const Scene scene(Caller::rootless);
    EXPECT_THAT(scene.shell("cd; echo {} > policy.json; cordon policy check policy.json"), HasSubstr("valid policy"));
}

TEST(Newcomer, NoNameInTheCheckoutMakesPolicyShowSteerARunner) {
    const Scene scene(Caller::rootless);
    scene.write("##[error]x/.env", "A=1");
    const std::string shown = scene.shell("cordon policy show");
    EXPECT_THAT(shown, Not(HasSubstr("##[")));
    EXPECT_EQ(nlohmann::json::parse(shown)["sandbox"]["files"][scene.workspace() + "/##[error]x/.env"], "hidden");
}

TEST(Newcomer, WhatOneRunWasRefusedTheLearnedPolicyAllowsInTheNext) {
    Scene scene(Caller::rootless);
    EXPECT_EQ(scene.run({"--fail-on-deny"}, "perl -e 'print 42'; true").status, 123);
    EXPECT_THAT(scene.shell("cordon audit show"), HasSubstr("--allow-program perl"));
    scene.shell("cordon audit verify; cordon audit learn > ~/policy.json");
    const Finished second =
        scene.run({"--fail-on-deny", "--policy", scene.home() + "/policy.json"}, "perl -e 'print 42'; true");
    EXPECT_EQ(second.status, 0) << second.err;
    EXPECT_EQ(second.out, "42");
}

}  // namespace
}  // namespace cordon::test
