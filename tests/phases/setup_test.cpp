#include "tests/phases/phases.hpp"

namespace cordon::test {
namespace {

class SetUps : public Phases {};
FOR_EACH_CALLER(SetUps);

TEST_P(SetUps, WhatItLeavesIsThereForTheAgentAndTheCheckAndNeverReachesTheCheckout) {
    scene.shell("mkdir -p deps ~/.cache/pip; echo old > deps/stale; echo mine > ~/.cache/pip/mine");
    const std::string look = "cat deps/a ~/tool ~/.cache/pip/{mine,b} /tmp/c; test ! -e deps/stale";
    const Finished run =
        fix(look + "; echo fixed > code.txt",
            {"--setup",
             "rm -r deps; mkdir deps; echo a > deps/a; echo t > ~/tool; echo b > ~/.cache/pip/b; echo c > /tmp/c",
             "--check", look});
    EXPECT_EQ(run.out, "a\nt\nmine\nb\nc\n");
    EXPECT_EQ(saved("check.log"), run.out);
    EXPECT_EQ(scene.shell("git status --short; ls deps ~/.cache/pip"),
              " M code.txt\n" + scene.home() + "/.cache/pip:\nmine\n\ndeps:\nstale\n");
    EXPECT_EQ(scene.cordon({"audit", "verify"}).status, 0);
}

TEST_P(SetUps, AReviewSeesItsFilesAndStillCannotWrite) {
    const Finished run = scene.run({"--setup", "mkdir deps; echo a > deps/a"}, "cat deps/a; echo x > deps/a");
    EXPECT_EQ(run.out, "a\n");
    EXPECT_THAT(run.err, HasSubstr("Read-only file system"));
}

TEST_P(SetUps, ItsChangesToFilesThatGitShowsAreSeenButAreNoPartOfThePatch) {
    const Options options{"--setup", "echo 2 > deps.lock; rm long.txt; mkdir made; echo m > made/m", "--check",
                          "grep 2 deps.lock && test ! -e long.txt -a -e made/m"};
    const Finished run = fix("cat deps.lock made/m; touch deps.lock made/m; echo fixed > code.txt", options);
    EXPECT_EQ(run.out, "2\nm\n");
    EXPECT_THAT(run.err, HasSubstr("the set-up changed deps.lock, long.txt, made"));
    EXPECT_EQ(status(), " M code.txt\n");

    for (const std::string file : {"deps.lock", "made/m"}) {
        const Finished held = try_fix("echo 2 >> " + file, options);
        EXPECT_EQ(scene.run_json()["outcome"], "held");
        EXPECT_THAT(held.err, HasSubstr(file + " was changed by both the set-up and the agent"));
    }
    EXPECT_EQ(status(), " M code.txt\n");
}

TEST_P(SetUps, IfItFailsTheAgentDoesNotStart) {
    const Finished run = try_fix("echo started", {"--setup", "echo cannot install >&2; exit 3"});
    EXPECT_EQ(run.status, 125);
    EXPECT_EQ(run.out, "");
    EXPECT_THAT(run.err, HasSubstr("| cannot install"));
    EXPECT_EQ(scene.run_json()["outcome"], "setup_failed");
    EXPECT_EQ(scene.run_json()["setup"]["exit"], 3);
    EXPECT_THAT(try_fix("true", {"--setup", "sleep 30", "--timeout", "0.5s"}).err,
                HasSubstr("raise it with --timeout"));
}

TEST_P(SetUps, ItsHostsAreOpenToItAlone) {
    const ScriptedGitHub registry(R"({"/package": "content"})"_json);
    const std::string fetch = "curl -sS --fail " + registry.url() + "/package";
    const json setup{{"run", fetch + " > got.log"}, {"network", {rule_for(registry)}}};
    const Finished run =
        fix("cat got.log; ! " + fetch + "; touch new", policy({{"setup", setup}, {"check", "! " + fetch}}));
    EXPECT_EQ(run.out, R"("content")");
    EXPECT_EQ(registry.requests().size(), 1);
    fix(fetch, policy({{"setup", fetch}, {"check", fetch}, {"network", {rule_for(registry)}}}));
    EXPECT_EQ(registry.requests().size(), 4);
}

TEST_P(SetUps, NeitherItNorTheCheckReachesTheModelOrGitHub) {
    const ScriptedModel model;
    scene.environment.insert({{"ANTHROPIC_API_KEY", "sk-made-up-0123456789"},
                              {"ANTHROPIC_BASE_URL", model.url()},
                              {"GH_TOKEN", "ghp_madeUp0123456789"},
                              {"GITHUB_API_URL", model.url()},
                              {"GITHUB_REPOSITORY", "a/b"}});
    const std::string probe =
        "env | grep -c 'ANTHROPIC\\|GH_' || true; curl -s 127.0.0.1:701/v1/models 127.0.0.1:702/repos/a/b || true";
    fix("touch new", {"--setup", probe, "--check", probe});
    EXPECT_THAT(saved("setup.log"), AllOf(testing::StartsWith("0\n"), HasSubstr("only the agent may call the model")));
    EXPECT_EQ(saved("check.log"), saved("setup.log"));
    EXPECT_EQ(model.requests().size(), 0);
    fix(probe);
    EXPECT_EQ(model.requests().size(), 2);
}

TEST_P(SetUps, ARefusedHostIsProposedForTheSetUpAlone) {
    const Finished run =
        fix("curl -s https://docs.rs/", {"--setup", "curl -s https://pypi.org/simple/x/", "--check", "true"});
    EXPECT_THAT(run.err, AllOf(HasSubstr("in the set-up: host not allowed; add --setup-host @pypi"),
                               HasSubstr("add --allow-host docs.rs")));
    scene.shell("cordon audit learn > ../learned.json");
    const json learned = json::parse(scene.cordon({"policy", "show", "--policy", "../learned.json"}).out);
    EXPECT_EQ(learned["setup"]["network"][0]["bundle"], "@pypi");
    EXPECT_EQ(learned["setup"]["network"].back()["bundle"], "@pypi");
    EXPECT_EQ(learned["network"].size(), 1);
    EXPECT_EQ(learned["check"], "true");
}

TEST_P(SetUps, ItCannotConfigureGitOrTheAgent) {
    const std::string plant =
        R"(git config --global alias.a b; git config alias.c d; mkdir -p ~/elsewhere; echo {} > ~/.claude.json
        ln -s elsewhere ~/.claude; touch ~/elsewhere/settings.json .git/hooks/pre-commit ~/.toolrc)";
    const std::string look =
        "git config --get-regexp alias || true; ls -d ~/.claude* ~/.toolrc .git/hooks/pre-commit 2> /dev/null || true";
    EXPECT_EQ(fix(look, {"--setup", plant}).out, scene.home() + "/.toolrc\n");
    EXPECT_THAT(fix(plant + "\n" + look).out,
                AllOf(HasSubstr("alias.a"), HasSubstr("alias.c"), HasSubstr(".claude.json")));
}

TEST_P(SetUps, ASymlinkThatItLeavesCannotSendAMountToTheHost) {
    scene.shell("mkdir -p ../outside ~/.cache/pip");
    const Finished run =
        try_fix("true", {"--setup", "mv ~/.cache ~/moved && ln -s " + scene.top / "outside" + " ~/.cache"});
    EXPECT_THAT(run.err, HasSubstr("left a symlink on the way to"));
    EXPECT_EQ(scene.shell("ls -A ../outside"), "");
}

TEST_P(SetUps, ASecretThatItFetchesIsKeptFromTheAgent) {
    const std::string secret = "made-up-7f3a9c1e5b8d2f6a4c0e";
    scene.environment.insert({{"DEPLOY_TOKEN", secret}, {"REGISTRY_TOKEN", "made-up-registry-1a2b3c4d5e"}});
    const ScriptedGitHub registry(json{{"/package", secret}});
    json setup{{"run", "mkdir deps; curl -s " + registry.url() + "/package > deps/a; echo A=1 > .env"},
               {"network", {rule_for(registry)}}};
    const std::string look = "base32 deps/a | wc -l; grep -c made-up deps/a || true; cat .env || true";
    EXPECT_EQ(fix(look, policy({{"setup", setup}})).out, "1\n0\nA=1\n");
    // With a secret of its own, it may have got others that cordon does not know.
    setup["network"][0]["secret"] = {{"env", "REGISTRY_TOKEN"}};
    EXPECT_EQ(fix(look, policy({{"setup", setup}})).out, "1\n0\n");
    EXPECT_EQ(fix(look, policy({{"setup", setup}}, {"--env", "DEPLOY_TOKEN"})).out, "1\n1\n");
}

TEST_P(SetUps, TheResultIsReusedOnlyWhileAllThatDecidesItIsTheSame) {
    scene.write(scene.top / "bin/installer", "#!/bin/sh\nmkdir -p deps; cat deps.lock > deps/a\n");
    scene.shell("chmod +x ../bin/installer");
    const Options readable{"--read", scene.top / "bin"};
    EXPECT_FALSE(is_cached(cached_setup("installer", readable)));
    for (const char* change : {"echo 2 > deps.lock", "echo fund=false > .npmrc", "echo '# 2' >> ../bin/installer",
                               "mkdir -p node_modules/x"}) {
        EXPECT_TRUE(is_cached(cached_setup("installer", readable))) << change;
        scene.shell(change);
        EXPECT_FALSE(is_cached(cached_setup("installer", readable))) << change;
    }
    scene.shell("echo other > code.txt; touch deps.lock ../bin/installer");
    EXPECT_EQ(scene.run(cached_setup("installer", {"--read", scene.top / "bin", "--budget", "1"}), "cat deps/a").out,
              "2\n");
    EXPECT_TRUE(scene.run_json()["setup"]["cached"]);
    EXPECT_FALSE(is_cached(cached_setup("installer ; true", readable)));
    EXPECT_FALSE(is_cached(cached_setup("installer", {"--read", scene.top / "bin", "--env", "A=1"})));
    EXPECT_FALSE(is_cached({"--setup", "true"}) || is_cached({"--setup", "true"}));
}

TEST_P(SetUps, ACachedResultNeverHidesWhatTheCheckoutHasSince) {
    const Options options = cached_setup("echo made >> code.txt; touch long.txt; mkdir -p deps; touch deps/a");
    EXPECT_FALSE(is_cached(options));
    scene.shell("echo newer > long.txt");
    EXPECT_EQ(fix("cat long.txt", options).out, "newer\n");
    EXPECT_TRUE(scene.run_json()["setup"]["cached"]);
    scene.shell("echo newer > code.txt");
    EXPECT_EQ(fix("cat code.txt", options).out, "newer\nmade\n");
    scene.shell("mkdir deps; touch deps/b; git add -f deps/b");
    EXPECT_EQ(fix("ls deps", options).out, "a\nb\n");
}

TEST_P(SetUps, ACacheServesOnlyItsBranchUnlessItIsFromTheDefaultBranchsTree) {
    const Options options = cached_setup("mkdir deps; cp code.txt deps/from");
    const auto made_from = [&](const std::string& step) {
        scene.shell(step);
        return fix("cat deps/from", options).out;
    };
    EXPECT_EQ(made_from("git checkout -qb pull; echo poison > code.txt; git commit -qam poison"), "poison\n");
    EXPECT_EQ(made_from("echo later > code.txt; git commit -qam later"), "poison\n");
    EXPECT_EQ(made_from("git checkout -q --detach"), "later\n");
    EXPECT_EQ(made_from("git checkout -q main; echo dirty > code.txt"), "dirty\n");
    EXPECT_EQ(scene.run_json()["setup"]["saved_for"], "branch");
    EXPECT_EQ(made_from("git checkout -q ."), "broken\n");
    EXPECT_EQ(scene.run_json()["setup"]["saved_for"], "all");
    EXPECT_EQ(made_from("git checkout -qb other; echo other > code.txt"), "broken\n");
}

TEST_P(SetUps, OnlyTheWholeTreeOfTheRealDefaultBranchCounts) {
    int round = 0;
    const auto serves_after = [&](const std::string& step) {
        scene.shell("git reset -q --hard; git clean -qfd; " + step);
        fix("true", cached_setup(fmt::format("true {}", ++round)));
        return scene.run_json()["setup"]["saved_for"].get<std::string>();
    };
    for (const char* step : {"touch planted.js", "rm long.txt", "ln -s code.txt link", "touch a; git add a"})
        EXPECT_EQ(serves_after(step), "branch") << step;
    EXPECT_EQ(serves_after("touch ignored.log; git checkout -q --detach"), "all");
    EXPECT_EQ(serves_after("git remote add origin /nowhere; git update-ref refs/remotes/origin/main HEAD"), "all");
    EXPECT_EQ(serves_after("git checkout -qb refs/remotes/origin/HEAD; echo a > code.txt; git commit -qam posing"),
              "branch");
    scene.shell("git checkout -q --detach main");
    scene.environment["GITHUB_ACTIONS"] = "true";
    EXPECT_EQ(serves_after("true"), "branch");
    scene.environment["CORDON_DEFAULT_BRANCH"] = "origin/main";
    EXPECT_EQ(serves_after("true"), "all");
    EXPECT_EQ(serves_after("git checkout -q main; echo a > code.txt; git commit -qam fork"), "branch");
}

TEST_P(SetUps, AKeyThatLinksToAFolderCoversWhatGitShowsThere) {
    scene.shell(
        "mkdir real; echo 1 > real/p; ln -s real patches; git add -A; git commit -qm link;"
        "mkdir -p ~/.config/git; echo '*.swp' > ~/.config/git/ignore");
    for (const char* key : {"patches", "patches/"}) {
        Options options{"--setup", "mkdir -p deps; cp patches/p deps", "--setup-key", key};
        EXPECT_FALSE(is_cached(options)) << key;
        scene.shell("echo more >> real/p.swp");
        EXPECT_TRUE(is_cached(options)) << key;
        scene.shell("echo more >> real/p; git commit -qam more");
        EXPECT_FALSE(is_cached(options)) << key;
        options.insert(options.end(), {"--check", "cmp real/p deps/p"});
        fix("echo again >> real/p", options);
        scene.shell("git commit -qam again");
    }
}

TEST_P(SetUps, TheCacheSurvivesAnArchiveAndHoldsNoSecret) {
    scene.environment.insert({{"CORDON_CACHE_DIR", scene.top / "cache"}, {"NPM_TOKEN", "made-up-9d8c7b6a5f4e3d2c"}});
    scene.shell("mkdir -p deps/old; touch deps/old/a gone.log");
    const Options options =
        cached_setup("rm -r deps gone.log; mkdir -p deps/old; ln -s old deps/new; chmod 555 deps/old");
    EXPECT_FALSE(is_cached(options));
    scene.shell("cd ..; tar -cf cache.tar cache; rm -r cache; tar -xf cache.tar");
    EXPECT_EQ(fix("find deps *.txt | sort; ls *.log || true", options).out,
              "code.txt\ndeps\ndeps/new\ndeps/old\nlong.txt\n");
    EXPECT_TRUE(scene.run_json()["setup"]["cached"]);

    const Finished run =
        fix("grep -c made-up ~/login", cached_setup("echo $NPM_TOKEN > ~/login", {"--env", "NPM_TOKEN"}));
    EXPECT_THAT(run.err, HasSubstr("not cached, since it wrote NPM_TOKEN"));
    EXPECT_EQ(scene.try_shell("grep -r made-up ../cache").status, 1);
    scene.environment["CORDON_CACHE_DIR"] = scene.workspace() + "/cache";
    EXPECT_THAT(fix("true", cached_setup("true")).err, HasSubstr("could forge a cache in the workspace"));
}

TEST_P(SetUps, TheCacheIsBoundedAndSafeForRunsSideBySide) {
    const Options options = cached_setup("mkdir deps; seq 1000 > deps/a");
    const std::string entries = "ls ~/.local/state/cordon/setups | wc -l";
    EXPECT_EQ(scene.shell(fmt::format(R"(for _ in 1 2 3 4 5 6; do
        cordon run --quiet --policy {} -- tail -1 deps/a & cordon runs clean --older-than 0 2> /dev/null; done | uniq -c; wait)",
                                      options.back())),
              "      6 1000\n");
    scene.shell(R"(for n in $(seq 22); do cordon run --quiet --policy ../policy.json --env N=$n -- true; done)");
    EXPECT_EQ(scene.shell(entries), "20\n");
    scene.shell("cordon runs clean --older-than 0");
    EXPECT_EQ(scene.shell(entries), "0\n");
}

TEST_P(SetUps, CleaningLeavesARunThatIsOnlyStarting) {
    EXPECT_EQ(scene.shell(R"(cordon run --quiet -- true; cd ~/.local/state/cordon/runs
        mkdir 20200101-000000-000000 "$(date -u +%Y%m%d-%H%M%S)-999999"
        cordon runs clean --older-than 0; ls | cut -d- -f3)"),
              "999999\n");
}

TEST_P(SetUps, ASigkillInAnyPhaseLeavesNoBrokenCache) {
    const std::string pause = "if [ -e pause-$0.log ]; then echo here; sleep 30; fi";
    const auto pause_in = [&](const char* phase) { return "bash -c '" + pause + "' " + phase; };
    const Options options = policy(
        {{"setup",
          {{"run", "mkdir deps; touch deps/a; " + pause_in("setup") + "; touch deps/b"}, {"key", {"deps.lock"}}}},
         {"check", pause_in("check")}});
    for (const std::string phase : {"setup", "agent", "check"}) {
        scene.shell(fmt::format("touch pause-{0}.log; echo {0} > deps.lock", phase));
        kill_at(options, "echo fixed > code.txt; " + pause_in("agent"), phase + ".log");
        scene.shell("rm pause-*");
        EXPECT_EQ(fix("ls deps", options).out, "a\nb\n") << phase;
        EXPECT_TRUE(is_cached(options));
        EXPECT_EQ(scene.shell("cat code.txt"), "broken\n");
        EXPECT_EQ(scene.cordon({"apply", scene.top / ("killed-" + phase + ".log")}).status, 125);
    }
    EXPECT_EQ(scene.shell("cd ~/.local/state/cordon/setups; for e in *; do test -L $e/label || echo unfinished; done"),
              "");
}

TEST_P(SetUps, TheCommandCanBeOneThatItInstalls) {
    EXPECT_EQ(
        scene.cordon({"run", "--mode", "fix", "--setup", "mkdir deps; cp /bin/echo deps/", "--", "deps/echo", "a  b"})
            .out,
        "a  b\n");
    EXPECT_EQ(scene.cordon({"run", "--mode", "fix", "--setup", "true", "--", "deps/echo"}).status, 127);
}

TEST_P(SetUps, AProgramThatThePathNowFindsElsewhereRunsItAgain) {
    const Options options = cached_setup("$(command -v touch) a.log");
    EXPECT_FALSE(is_cached(options));
    EXPECT_TRUE(is_cached(options));
    scene.shell("cp /bin/true ../bin/touch");
    EXPECT_FALSE(is_cached(options));
}

TEST_P(SetUps, AKeyCoversUntrackedFilesToo) {
    scene.shell("mkdir -p patches a/b; echo 1 > patches/one; echo 1 > a/b/part.toml");
    const Options options = policy({{"setup", {{"run", "true"}, {"key", {"patches", "**/part.toml"}}}}});
    EXPECT_FALSE(is_cached(options));
    for (const char* change : {"echo 2 > patches/two", "echo 2 > a/b/part.toml", "echo 2 > part.toml"}) {
        scene.shell("date +%N > patches/ignored.log");
        EXPECT_TRUE(is_cached(options)) << change;
        scene.shell(change);
        EXPECT_FALSE(is_cached(options)) << change;
    }
}

}  // namespace
}  // namespace cordon::test
