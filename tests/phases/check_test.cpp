#include "tests/phases/phases.hpp"

namespace cordon::test {
namespace {

class Checks : public Phases {};
FOR_EACH_CALLER(Checks);

const Options wants_fixed{"--check", "echo testing; grep fixed code.txt"};

TEST_P(Checks, APatchIsAppliedOnlyIfItPasses) {
    const Finished wrong = try_fix("echo \"$CORDON_CHECK\"; echo wrong > code.txt", wants_fixed);
    EXPECT_EQ(wrong.status, 1);
    EXPECT_EQ(wrong.out, wants_fixed[1] + "\n");
    EXPECT_THAT(wrong.err, AllOf(HasSubstr("| testing"), HasSubstr("already failing"), HasSubstr("apply --force"),
                                 HasSubstr("--continue")));
    EXPECT_EQ(scene.run_json()["outcome"], "check_failed");
    EXPECT_EQ(scene.run_json()["check"]["passed"], false);
    EXPECT_THAT(scene.cordon({"audit", "show", "--format", "markdown"}).out,
                AllOf(HasSubstr("fails the check"), HasSubstr("`testing`")));
    EXPECT_THAT(scene.cordon({"apply"}).err, HasSubstr("has not passed"));
    EXPECT_THAT(scene.cordon({"apply", "--branch", "b"}).err, HasSubstr("has not passed"));
    EXPECT_EQ(status(), "");
    scene.shell("cordon apply --force; cordon undo");

    EXPECT_THAT(fix("echo fixed > code.txt", wants_fixed).err, HasSubstr("cordon: verified"));
    EXPECT_EQ(scene.run_json()["check"]["passed"], true);
    EXPECT_EQ(status(), " M code.txt\n");
    EXPECT_THAT(try_fix("echo wrong > code.txt", wants_fixed).err, HasSubstr("it passes without the patch"));
    EXPECT_THAT(try_fix("touch new", {"--check", "false", "--quiet"}).err, HasSubstr("the check failed"));
    EXPECT_THAT(try_fix("touch new", {"--check", "pytset"}).err, HasSubstr("a command was not found"));
}

TEST_P(Checks, NothingOfTheAgentsButThePatchCanMakeItPass) {
    const std::string check = "cat deps/a ~/flag /tmp/flag CLAUDE.md code.txt | grep fixed || curl -s localhost:8123";
    const Options options{"--setup", "mkdir deps; echo broken > deps/a", "--check",
                          "(set +o pipefail; " + check + ") 2> /dev/null"};
    for (const std::string cheat :
         {"echo fixed > deps/a", "echo fixed > ~/flag", "echo fixed > /tmp/flag", "echo fixed > CLAUDE.md",
          "python3 -m http.server 8123 &> /dev/null & until curl -s localhost:8123; do sleep 0.05; done"}) {
        const Finished run = try_fix(cheat + "; touch other; bash -c \"$CORDON_CHECK\" && echo passes-for-me", options);
        EXPECT_THAT(run.out, HasSubstr("passes-for-me")) << cheat;
        EXPECT_EQ(scene.run_json()["outcome"], "check_failed") << cheat;
    }
    fix("echo fixed > code.txt", options);
}

TEST_P(Checks, ItSeesTheTreeThatApplyingGivesAndChangesNothing) {
    scene.shell(
        "mkdir -p deps gone/deep kept; touch deps/own gone/deep/a kept/{a,b} swap; echo A=1 > .env; git add gone kept "
        "swap");
    const std::string list = "find . -name .git -prune -o -name .env -o -name junk -o -printf '%p %y %m %l\\n' | sort";
    fix("rm -r gone kept/a swap; mkdir -p swap empty; touch swap/a; ln -s code.txt link; chmod +x code.txt; mv "
        "long.txt kept",
        {"--check", list + "; touch junk; test ! -e .env"});
    EXPECT_EQ(saved("check.log"), scene.shell(list + "; test ! -e junk"));
}

TEST_P(Checks, ItCanStartServersAndUseForwardedPorts) {
    const ScriptedGitHub database(R"({"/row": "found"})"_json);
    fix("touch new", {"--forward", "5432=" + database.url().substr(7), "--check",
                      "python3 -m http.server 8123 &> /dev/null & curl -s --retry 9 --retry-all-errors "
                      "localhost:8123/code.txt localhost:5432/row"});
    EXPECT_EQ(saved("check.log"), "broken\n\"found\"");
}

TEST_P(Checks, AnEmptyPatchIsNeverAVerifiedFix) {
    const Finished run = fix("true", {"--check", "true"});
    EXPECT_THAT(run.err, AllOf(HasSubstr("the patch is empty"), Not(HasSubstr("verified"))));
    EXPECT_EQ(scene.run_json()["check"]["verdict"], "empty");
    EXPECT_EQ(scene.run_json()["check"]["passed"], false);
    EXPECT_EQ(try_fix("echo fixed > ~/flag", wants_fixed).status, 1);
}

TEST_P(Checks, AFailedAgentsPatchIsNotCheckedAndTakesForce) {
    EXPECT_EQ(try_fix("echo fixed > code.txt; exit 4", wants_fixed).status, 4);
    EXPECT_EQ(scene.run_json()["check"]["verdict"], "not_run");
    EXPECT_EQ(scene.cordon({"apply"}).status, 125);
    EXPECT_THAT(scene.run(wants_fixed, "true").err, HasSubstr("add --mode fix"));
}

TEST_P(Checks, ItSaysWhenThePatchChangedTheTestsOrTheCommand) {
    scene.shell(
        R"(echo 'sh inner.sh' > run.sh; echo false > inner.sh; echo '{"scripts": {}, "version": "1"}' > package.json)");
    const Finished run =
        fix("echo true > inner.sh; mkdir tests; touch tests/a.py; sed -i s/1/2/ package.json; echo 1 > code.txt",
            {"--check", "sh run.sh code.txt"});
    EXPECT_THAT(run.err, AllOf(HasSubstr("changes tests: tests/a.py\n"),
                               HasSubstr("the command that the check runs: inner.sh\n")));
    fix(R"(echo '{"scripts": {"test": "true"}}' > package.json)", {"--check", "true"});
    EXPECT_EQ(scene.run_json()["check"]["changed_command"], json{"package.json"});
    EXPECT_EQ(scene.run_json()["check"]["changed_tests"], json::array());
}

TEST_P(Checks, AChangedKeyRunsTheSetUpAgainUncachedAndWithoutSecrets) {
    const ScriptedGitHub registry(R"({"/package": ""})"_json);
    scene.environment["REGISTRY_TOKEN"] = "made-up-registry-1a2b3c4d5e";
    json setup{{"run", "mkdir deps; cp deps.lock deps/a; curl -s " + registry.url() + "/package"},
               {"key", {"deps.lock"}},
               {"network", {rule_for(registry)}}};
    setup["network"][0]["secret"] = {{"env", "REGISTRY_TOKEN"}};
    const auto sent_secret = [&] { return registry.requests().back()["headers"].contains("authorization"); };
    const auto options = [&] { return policy({{"setup", setup}, {"check", "grep 2 deps/a"}}); };
    fix("grep 1 deps/a; echo 2 > deps.lock", options());
    EXPECT_EQ(registry.requests().size(), 2);
    EXPECT_FALSE(sent_secret());
    EXPECT_FALSE(is_cached(options()));
    EXPECT_TRUE(sent_secret());

    setup["secrets_after_patch"] = true;
    fix("echo 22 > deps.lock", options());
    EXPECT_EQ(registry.requests().size(), 5);
    EXPECT_TRUE(sent_secret());
}

TEST_P(Checks, ItHasTheRunsLimitsAndItsLogHoldsNoSecret) {
    scene.environment["API_TOKEN"] = "made-up-9d8c7b6a5f4e3d2c";
    const Finished run = try_fix("touch new", {"--env", "API_TOKEN", "--timeout", "2s", "--check",
                                               "echo $API_TOKEN; test ! -e new || sleep 30"});
    EXPECT_EQ(run.status, 1);
    EXPECT_THAT(run.err, HasSubstr("the check stopped at the time limit"));
    EXPECT_THAT(saved("check.log") + saved("run.json") + run.err, Not(HasSubstr("made-up")));
}

TEST_P(Checks, AMergeThatItNeverSawIsNotCalledVerified) {
    const Finished run = scene.try_shell(R"(
        cordon run --mode fix --timeout 20s --out ../out --check 'echo here; until grep -q fixed code.txt; do sleep 0.02; done' -- sed -i 's/^100$/agent/' long.txt &
        until grep -qs here ../out/check.log; do sleep 0.02; done; printf mine | dd of=long.txt conv=notrunc status=none
        echo fixed > code.txt; wait $!)");
    EXPECT_THAT(run.err, HasSubstr("not verified"));
    EXPECT_EQ(scene.run_json()["check"]["verdict"], "merged");
    EXPECT_EQ(scene.shell("grep -c 'mine\\|agent' long.txt"), "2\n");
}

TEST_P(Checks, AnEditElsewhereThatItNeverSawIsNotCalledVerified) {
    const Finished run = scene.try_shell(R"(
        cordon run --mode fix --timeout 20s --out ../out --check 'echo here; until grep -q fixed code.txt; do sleep 0.02; done' -- touch new &
        until grep -qs here ../out/check.log; do sleep 0.02; done; rm long.txt; touch own.log; echo fixed > code.txt; wait $!)");
    EXPECT_THAT(run.err, HasSubstr("too late for the check: code.txt, long.txt\n"));
    EXPECT_EQ(scene.run_json()["check"]["verdict"], "merged");
}

TEST_P(Checks, WhatTheSecondSetUpChangesBesideThePatchIsNamed) {
    commit("mkdir tests; echo false > tests/t.sh; echo true > deps.lock");
    const Finished run = try_fix("echo 'echo true > tests/t.sh; mkdir deps; touch deps/a' > deps.lock",
                                 cached_setup("sh deps.lock", {"--check", "test -e deps/a && sh tests/t.sh"}));
    EXPECT_THAT(run.err, HasSubstr("the set-up changed tests/t.sh, which the check saw"));
    EXPECT_EQ(scene.run_json()["check"]["changed_tests"], json::array({"tests/t.sh"}));
}

TEST_P(Checks, TheSetUpRunsAgainIfAKeyFileChangesBehindASymlink) {
    scene.shell("mv deps.lock real.lock; ln -s real.lock deps.lock; git add -A; git commit -qm link");
    const Options options = cached_setup("mkdir -p deps; cp deps.lock deps/", {"--check", "grep 1 deps/deps.lock"});
    EXPECT_EQ(try_fix("echo 2 > real.lock", options).status, 1);
    fix("echo 2 > code.txt", options);
}

}  // namespace
}  // namespace cordon::test
