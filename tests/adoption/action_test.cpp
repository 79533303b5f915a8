#include <sys/mount.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "tests/adoption/runner.hpp"
#include "tests/support/scripted_model.hpp"
#include "tests/support/sudo.hpp"

namespace cordon::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

constexpr const char* model_key = "sk-ant-made-up-key-0123456789";

class Action : public testing::Test {
protected:
    Action() { runner.preinstall(); }

    static std::string output(const JobResult& job, const std::string& name) {
        return job.context.at("steps.cordon.outputs." + name);
    }

    Scene scene{Caller::rootless};
    Runner runner{scene};
};

TEST_F(Action, AReviewGoesThroughSudoWhereTheRunnerNeedsIt) {
    SKIP_UNLESS_ROOT();
    const Sudoer sudoer(scene);
    // With part of /proc covered, only root may mount a new one. This is in the Sudoer's own mount namespace.
    check(::mount("/dev/null", "/proc/uptime", nullptr, MS_BIND, nullptr), "cannot cover /proc/uptime");
    const ScriptedModel model(
        json::array({json::array({{{"tool", "Read"}, {"input", {{"file_path", runner.checkout + "/.git/config"}}}}}),
                     json::array({{{"text", "Fine.\n::error::x\noutcome=forged"}}})}));
    const std::string prompt = "$(touch pwned) `touch pwned` \"'; --help\nsecond line";
    const JobResult job = runner.use_action({{"prompt", prompt},
                                             {"model", "claude-sonnet-4-6"},
                                             {"effort", "low"},
                                             {"gateway-token", "made-up-gateway-token"},
                                             {"gateway-account", "account"},
                                             {"gateway-id", "gateway"},
                                             {"anthropic-base-url", model.url()}});
    ::umount2("/proc/uptime", MNT_DETACH);
    ASSERT_EQ(job.status, 0) << job.err;
    EXPECT_EQ(output(job, "sudo"), "--sudo");
    EXPECT_EQ(output(job, "outcome"), "ok");
    EXPECT_EQ(output(job, "result"), "Fine.\n::error::x\noutcome=forged");
    EXPECT_EQ(job.out, output(job, "result") + "\n");
    EXPECT_THAT(job.err, HasSubstr("\n::stop-commands::"));
    EXPECT_GT(std::stod(output(job, "cost")), 0);
    EXPECT_THAT(runner.summary, AllOf(HasSubstr("### Models"), HasSubstr(output(job, "digest"))));

    const json request = model.requests().back();
    EXPECT_EQ(request["headers"]["cf-aig-authorization"], "Bearer made-up-gateway-token");
    const std::string sent = request["body"].is_string() ? request["body"].get<std::string>() : request["body"].dump();
    EXPECT_THAT(sent, AllOf(HasSubstr("$(touch pwned)"), HasSubstr("second line"), HasSubstr("repositoryformatversion"),
                            Not(HasSubstr("AUTHORIZATION: basic"))));
    EXPECT_EQ(json::parse(sent)["model"], "claude-sonnet-4-6");
    EXPECT_EQ(json::parse(sent)["output_config"]["effort"], "low");
    EXPECT_EQ(runner.shell("git status --porcelain; test -s " + output(job, "run-folder") + "/report.html"), "");
    runner.shell("rm -r " + output(job, "run-folder"));
}

TEST_F(Action, TheCheckGivesAVerdictAndOnlyTheDefaultBranchsSetUpIsCached) {
    const ScriptedGitHub github(json{{"/repos/acme/app/commits/HEAD", trim(runner.shell("git rev-parse HEAD"))}});
    scene.environment["GITHUB_API_URL"] = github.url();
    const auto run_job = [&](const std::string& edit) {
        runner.shell(R"(rm -rf "$RUNNER_TEMP"/*)");
        return runner.use_action({{"mode", "fix"},
                                  {"setup", "git log -1 --format=%s > ~/from\n"},
                                  {"setup-key", "a.txt\r\n"},
                                  {"check", "echo testing\ngrep good test.sh\ntrue\n"},
                                  {"command", "sh -c 'cat ~/from; echo " + edit + " > test.sh'"}});
    };
    runner.shell("git checkout -qb pull; touch planted; git add planted; git commit -qm pull");
    const JobResult failed = run_job("bad");
    EXPECT_EQ(failed.status, 1);
    EXPECT_EQ(output(failed, "verified") + " " + output(failed, "check"), "false already_failing");
    EXPECT_EQ(output(failed, "log-tail"), "testing");
    EXPECT_EQ(scene.shell("ls ../storage"), "");

    runner.shell("git checkout -q -");
    const JobResult passed = run_job("good");
    EXPECT_EQ(output(passed, "verified") + " " + output(passed, "changed-tests"), "true true") << passed.err;
    EXPECT_THAT(runner.summary, HasSubstr("verified: the patch passes"));
    runner.shell("git checkout -q pull");
    EXPECT_EQ(run_job("good").out, "first\n");
    EXPECT_EQ(scene.shell("ls ../storage | wc -l"), "1\n");
}

TEST_F(Action, ThePolicyComesFromTheDefaultBranchAndThePatchWaitsToBeAskedFor) {
    const ScriptedGitHub github(
        R"({"/repos/acme/app/contents/ci/my%20policy.json": {"mode": "fix", "env": ["FROM=main"]}})"_json);
    scene.environment["GITHUB_API_URL"] = github.url();
    scene.write(runner.checkout + "/ci/my policy.json", R"({"mode": "fix", "env": ["FROM=checkout"]})");
    json inputs{{"policy", "ci/my policy.json"},
                {"command", R"(sh -c 'echo $FROM > a.txt; echo {} > "ci/my policy.json"')"}};

    const JobResult job = runner.use_action(inputs);
    ASSERT_EQ(job.status, 0) << job.err;
    EXPECT_EQ(output(job, "sudo"), "");
    EXPECT_EQ(github.requests().at(0)["headers"]["authorization"], std::string("Bearer ") + Runner::github_token);
    EXPECT_THAT(runner.shell("cat " + output(job, "patch")), AllOf(HasSubstr("+main"), Not(HasSubstr("policy"))));
    EXPECT_EQ(runner.shell("cat a.txt"), "one\n");

    inputs["apply"] = true;
    EXPECT_EQ(runner.use_action(inputs).status, 0);
    EXPECT_EQ(runner.shell("cat a.txt"), "main\n");

    inputs["policy"] = "only-in-the-checkout.json";
    scene.write(runner.checkout + "/only-in-the-checkout.json", "{}");
    EXPECT_THAT(runner.use_action(inputs).err, HasSubstr("cannot read the policy from the default branch"));
}

TEST_F(Action, ACommandIsWordsAndAFailedRunStillReports) {
    const JobResult echo = runner.use_action({{"command", R"x(printf [%s] "a b" $HOME '$(touch pwned)' *;id)x"}});
    EXPECT_EQ(output(echo, "result"), "[a b][$HOME][$(touch pwned)][*;id]") << echo.err;

    const JobResult failed = runner.use_action({{"command", "grep absent"}, {"prompt", "text"}});
    EXPECT_EQ(failed.status, 1);
    EXPECT_EQ(output(failed, "outcome"), "failed");
    EXPECT_EQ(output(failed, "patch"), "");
    EXPECT_THAT(runner.summary, HasSubstr("failed (exit 1)"));
}

TEST_F(Action, ABadInputStopsItWithTheCause) {
    runner.use_action({{"install-only", true}});
    EXPECT_EQ(runner.shell("cordon --version"), "cordon " CORDON_VERSION "\n");
    EXPECT_EQ(runner.summary, "");
    const std::vector<std::pair<json, std::string>> cases{
        {json::object(), "give a prompt or a command"},
        {{{"command", "true"}, {"apply", "yes"}}, "apply takes true or false"},
        {{{"command", "true\nfalse"}}, "command takes one line"},
        {{{"command", "true"}, {"policy", "../../other/repo/contents/p"}}, "a path from the top"},
        {{{"command", "true"}, {"policy", "ci/./p"}}, "a path from the top"},
        {{{"command", "true"}, {"workspace", "absent"}}, "workspace names no folder"},
        {{{"command", "true"}, {"budget", "1; touch pwned"}}, "--budget: "},
        {{{"agent", "../other"}}, "agent takes claude, codex or gemini"},
        {{{"build", "../other"}}, "build takes the output"},
        {{{"claude-version", "1.0.0/../.."}}, "an exact version"}};
    for (const auto& [inputs, message] : cases) {
        const JobResult job = runner.use_action(inputs);
        EXPECT_EQ(job.status, 125) << inputs;
        EXPECT_THAT(job.err, HasSubstr(message));
    }
}

TEST_F(Action, ARoleAloneChoosesBedrock) {
    const Scripted cloud("tests/providers/providers.py", R"([[{"text": "Fine."}]])"_json);
    scene.environment.insert({{"ANTHROPIC_BEDROCK_BASE_URL", cloud.url()},
                              {"AWS_ENDPOINT_URL_STS", cloud.url() + "/sts"},
                              {"ACTIONS_ID_TOKEN_REQUEST_URL", cloud.url() + "/oidc"},
                              {"ACTIONS_ID_TOKEN_REQUEST_TOKEN", model_key}});
    const JobResult job = runner.use_action(
        {{"prompt", "Review"}, {"aws-role-arn", "arn:aws:iam::1:role/ci"}, {"aws-region", "eu-west-1"}});
    EXPECT_EQ(job.out, "Fine.\n") << job.err;
    EXPECT_THAT(cloud.requests().back()["headers"].value("authorization", ""),
                HasSubstr("/eu-west-1/bedrock/aws4_request"));
}

TEST_F(Action, AFolderIsNotTakenForInstructions) {
    const ScriptedGitHub github(R"({"/repos/acme/app/contents/ci": [{"name": "a.md", "git_url": "https://x"}]})"_json);
    scene.environment["GITHUB_API_URL"] = github.url();
    EXPECT_THAT(runner.use_action({{"prompt", "Review"}, {"instructions", "ci"}}).err, HasSubstr("not a folder"));
}

TEST_F(Action, TheCheckoutCannotSendTheWorkspaceElsewhere) {
    const std::string other = scene.home() + "/other";
    runner.shell("mkdir app ~/other; echo inside > app/f; echo private > ~/other/f; ln -s ~/other linked");
    const auto read_in = [&](const std::string& folder) {
        return runner.use_action({{"command", "cat f"}, {"workspace", folder}});
    };
    EXPECT_EQ(read_in("app").out, "inside\n");
    EXPECT_EQ(read_in(other).out, "private\n");
    for (const std::string& folder : {std::string("linked"), runner.checkout + "/linked/"}) {
        const JobResult job = read_in(folder);
        EXPECT_EQ(job.out, "");
        EXPECT_THAT(job.err, HasSubstr("through a symlink"));
    }
}

TEST_F(Action, TheFixExampleCarriesAPatchFromOneJobToTheNext) {
    const ScriptedModel model(R"([[{"tool": "Bash", "input": {"command": "echo two > a.txt"}}]])"_json);
    scene.environment["ANTHROPIC_BASE_URL"] = model.url();
    runner.shell(
        R"(echo '{"scripts": {"test": "grep two a.txt"}}' > package.json; npm install --silent --offline; git add .; git commit -qm npm)");
    json jobs = read_yaml("examples/fix/workflow.yml")["jobs"];
    const JobResult fix =
        runner.run_steps(jobs["fix"]["steps"], {{"inputs.task", "Fix it"}, {"secrets.ANTHROPIC_API_KEY", model_key}});
    ASSERT_EQ(fix.status, 0) << fix.err;
    EXPECT_EQ(model.requests().back()["headers"]["x-api-key"], model_key);
    EXPECT_EQ(output(fix, "verified"), "true");

    runner.shell("git diff --quiet; git init -q --bare ~/origin; git remote add origin ~/origin");
    json& steps = jobs["propose"]["steps"];
    steps.erase(steps.size() - 1);  // opening the pull request needs GitHub itself
    const JobResult propose = runner.run_steps(steps, {{"needs.fix.outputs.digest", output(fix, "digest")}});
    ASSERT_EQ(propose.status, 0) << propose.err;
    EXPECT_EQ(runner.shell("git -C ~/origin show cordon/fix-7:a.txt"), "two\n");
}

TEST(ActionFile, NoExpressionStandsInAScriptAndTheTestedClientIsTheDefault) {
    const json action = read_yaml("action.yml");
    for (const json& step : action["runs"]["steps"]) EXPECT_THAT(step.value("run", ""), Not(HasSubstr("${{")));
    const json tools = read_yaml("tests/tools/package.json");
    for (const char* package : {"@openai/codex", "@google/gemini-cli"})
        EXPECT_THAT(read_file(source_path("action/install.sh"), 1 << 20),
                    HasSubstr(tools["dependencies"].value(package, "") + "} package=" + package));
    EXPECT_EQ(action["inputs"]["claude-version"]["default"], tools["dependencies"]["@anthropic-ai/claude-code"]);
}

}  // namespace
}  // namespace cordon::test
