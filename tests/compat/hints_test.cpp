// A run that fails for want of something outside says so, and following the cure makes it work.
#include <gmock/gmock.h>

#include "base/text.hpp"
#include "tests/proxy/upstream.hpp"
#include "tests/support/machine.hpp"
#include "tests/support/scene.hpp"

namespace cordon::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Hints : public AsEachCaller {
protected:
    // The script is in a file, so that only its output and its calls can give it away.
    void expect_cure(const std::string& script, const std::string& option, const std::string& value,
                     std::vector<std::string> options = {"--mode", "fix"}) {
        scene.write("job.sh", script);
        const Finished failed = scene.run(options, "bash job.sh");
        EXPECT_NE(failed.status, 0) << script;
        EXPECT_THAT(failed.err, HasSubstr("; add " + option + " " + shell_word(value) + "\n")) << script;
        options.insert(options.end(), {option, value});
        const Finished cured = scene.run(options, "bash job.sh");
        EXPECT_EQ(cured.status, 0) << cured.err;
    }
};
FOR_EACH_CALLER(Hints);

TEST_P(Hints, APathOrProgramThatExistsOnlyOutsideIsNamedWithItsOption) {
    scene.shell(R"(mkdir -p ~/apps/report/bin ../shared/lib node_modules ~/'my data'; echo 1 > ~/'my data/a.csv'
        printf '#!/bin/sh\n' > ~/apps/report/bin/run; chmod +x ~/apps/report/bin/run
        echo {} > ../shared/package.json; echo 1 > ../shared/lib/a.txt)");
    expect_cure("cat ~/'my data/a.csv'", "--read", scene.home() + "/my data/a.csv");
    expect_cure("cat ../shared/lib/a.txt", "--read", scene.top / "shared");
    expect_cure("env ~/apps/report/bin/run 2> /dev/null", "--read", scene.home() + "/apps/report");
    scene.shell("ln -s ../../shared node_modules/shared");
    expect_cure(R"([ -e node_modules/shared/package.json ] || { echo "Cannot find module 'shared'"; exit 1; })",
                "--read", scene.top / "shared");
    scene.install(scene.home() + "/apps/report/bin/run", "report");
    expect_cure("report", "--allow-program", "report", {});
}

TEST_P(Hints, SoAreAVariableAServiceAndAFolderThatCannotBeWritten) {
    scene.environment["APP_STAGE"] = "test";
    expect_cure("set -u; echo $APP_STAGE", "--env", "APP_STAGE");
    const Upstream service;
    expect_cure(fmt::format("curl -sS {}", service.url()), "--forward", std::to_string(service.port()));
    expect_cure("echo > /usr/local/share/made-by-a-test", "--scratch", "/usr/local/share");
    expect_cure("echo > made", "--mode", "fix", {});
}

TEST_P(Hints, ANestedSandboxIsNamedEvenIfItSaysNothing) {
    EXPECT_THAT(scene.run({"--mode", "fix"}, "unshare -r true 2> /dev/null").err,
                HasSubstr("a nested sandbox or container (unshare) cannot work here"));
}

TEST_P(Hints, TheCheckGetsThemToo) {
    scene.write(scene.home() + "/fixture.txt", "1");
    const Finished run = scene.run({"--mode", "fix", "--check", "cat ~/fixture.txt"}, "echo > new");
    EXPECT_THAT(run.err, HasSubstr("add --read " + scene.home() + "/fixture.txt"));
}

TEST_P(Hints, NoneLeadsToACredential) {
    scene.environment["DEPLOY_TOKEN"] = "made-up-0123456789abcdef";
    std::string script = "ls ~/.config; echo error: DEPLOY_TOKEN is not set; ";
    for (const char* name : {".ssh/config", ".aws/config", ".config/gh/config.yml", ".bash_history", "app/.env",
                             "app/api-token.txt", ".local/state/cordon/a"}) {
        scene.write(scene.home() + "/" + name, "1");
        script += fmt::format("cat ~/{}; ", name);
    }
    const Finished run = scene.run({"--mode", "fix"}, script + "false");
    EXPECT_THAT(run.err, HasSubstr("may hold credentials"));
    EXPECT_EQ(scene.records("missed").size(), 7);
    EXPECT_THAT(run.err, Not(HasSubstr("; add")));
}

TEST_P(Hints, ARunThatSucceedsOrWouldFailOutsideTooGetsNone) {
    scene.write(scene.home() + "/optional.txt", "1");
    for (const char* script : {"cat ~/optional.txt; unshare -r true; true",
                               "cat ~/nowhere ../nowhere /etc/passwd /usr/bin/cat/x; nowhere; curl -sS localhost:1"}) {
        scene.run({"--mode", "fix"}, script);
        EXPECT_THAT(scene.records("missed"), IsEmpty()) << script;
    }
}

TEST_P(Hints, TracingFindsWhatWasOnlyLookedForAndLearningProposesIt) {
    scene.write(scene.home() + "/.config/tool/settings.ini", "1");
    scene.write(scene.top / "beside.txt", "1");
    const std::string script =
        "for f in ~/.config/tool/settings.ini ../beside.txt ~/nowhere; do [ -e $f ] && echo -n y; done; true";
    EXPECT_EQ(scene.run({"--mode", "fix", "--trace-files", "--fail-on-deny"}, script).status, 0);
    const std::string policy = scene.write(scene.top / "policy.json", scene.cordon({"audit", "learn"}).out);
    EXPECT_EQ(scene.run({"--policy", policy}, script).out, "yy");
}

TEST_P(Hints, AnUnusualCheckoutWorksWithItsOption) {
    scene.shell("git init -q --separate-git-dir ~/app.git; git commit -q --allow-empty -m first");
    expect_cure("echo 1 > a; git add a && git commit -qm second", "--read", scene.home() + "/app.git");
}

TEST_P(Hints, AFileThatCannotBeMadeGetsTheCureForWriting) {
    scene.shell("mkdir -p ~/reports/today");
    expect_cure("touch ~/reports/today/new", "--scratch", scene.home() + "/reports/today");
    scene.shell(R"(printf '#!/bin/bash\necho > /usr/local/share/made-by-a-test\n' > tool; chmod +x tool)");
    EXPECT_THAT(scene.run({"--allow-program", "./tool"}, "./tool").err,
                testing::AllOf(HasSubstr("--scratch /usr/local/share"), Not(HasSubstr("--mode fix"))));
}

TEST_P(Hints, AMessageIsNotTakenForAPath) {
    const Finished run =
        scene.run({}, "echo '/usr/bin/ld: cannot open output file out/a: Read-only file system' >&2; false");
    EXPECT_THAT(run.err, testing::AllOf(HasSubstr("--mode fix"), Not(HasSubstr("--scratch"))));
}

TEST_P(Hints, AReviewThatWasRefusedAProgramNamesFixMode) {
    EXPECT_THAT(scene.run({}, "make").err, HasSubstr("to build, test or edit, add --mode fix"));
    EXPECT_THAT(scene.run({}, "false").err, Not(HasSubstr("--mode fix")));
}

TEST_P(Hints, APolicyAtTheTopIsFoundFromBelow) {
    EXPECT_THAT(scene.shell("git init -q; echo {} > p.json; mkdir d; cd d; ! cordon run --policy p.json -- true 2>&1"),
                HasSubstr("if you mean the workspace's: --policy /"));
}

TEST_P(Hints, TheLimitsOnAFilesSizeAreNamed) {
    for (const char* script : {"exec truncate -s 30G /tmp/a", "truncate -s 30G /tmp/a; false"})
        EXPECT_THAT(scene.run({"--mode", "fix"}, script).err, HasSubstr("limits.disk")) << script;
    EXPECT_THAT(scene.run({"--mode", "fix"}, "sync -f . && fallocate -l 4096 /tmp/a").err, HasSubstr("use truncate"));
}

}  // namespace
}  // namespace cordon::test
