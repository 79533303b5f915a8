#include <gmock/gmock.h>

#include "base/text.hpp"
#include "tests/support/scene.hpp"

namespace cordon::test {
namespace {

using testing::HasSubstr;

class Tools : public AsEachCaller {
protected:
    // A script that prints the file `data` beside its own folder.
    void add_tool(const std::string& path) const {
        const std::string file =
            scene.write(path, "#!/bin/sh\ncat \"$(dirname \"$(readlink -f \"$0\")\")/../lib/data\"\n");
        scene.shell("chmod +x " + file + "; mkdir -p $(dirname " + file + ")/../lib; echo found > $(dirname " + file +
                    ")/../lib/data");
    }
    void put_on_path(const std::string& folder) { scene.environment["PATH"].insert(0, folder + ":"); }

    [[nodiscard]] Finished inside(const std::string& script, std::vector<std::string> options = {}) const {
        options.insert(options.end(), {"--mode", "fix", "--no-apply"});
        return scene.run(options, script);
    }
    void expect_as_outside(const std::string& script) const {
        const Finished run = inside(script);
        EXPECT_EQ(run.status, 0) << run.err;
        EXPECT_EQ(run.out, scene.shell(script)) << run.err;
    }
    // Each file can be read outside.
    void expect_unseen(const std::string& files) const {
        scene.shell("cat " + files);
        EXPECT_EQ(inside("cat " + files).out, "");
    }
};
FOR_EACH_CALLER(Tools);

TEST_P(Tools, WhatIsOnThePathRunsWithItsPackageAndBeforeTheSystems) {
    add_tool(scene.top / "node22/bin/node");
    add_tool(scene.home() + "/src/project/bin/linked");
    add_tool(scene.home() + "/global/lib/node_modules/cli/bin/packaged");
    scene.shell(
        "mkdir ~/bin ~/global/bin; ln -s ../src/project/bin/linked ~/bin; ln -s ../lib/node_modules/cli/bin/packaged "
        "~/global/bin; echo mine | tee ~/notes ~/src/project/notes");
    for (const std::string& folder : {scene.top / "node22/bin", scene.home() + "/bin", scene.home() + "/global/bin"})
        put_on_path(folder);
    expect_as_outside("node; linked; packaged; command -v node");
    expect_unseen("~/notes ~/src/project/notes");
}

TEST_P(Tools, APrivateFolderOnThePathGivesOnlyItsPrograms) {
    scene.shell(
        "mkdir -p ~/.config ~/.local/share; for folder in ~ ~/.config ~/.local/share; do echo mine > $folder/notes; "
        "done; cp /bin/echo ~/.config/own-echo");
    for (const char* folder : {"", "/.config", "/.local/share"}) put_on_path(scene.home() + folder);
    expect_as_outside("own-echo hello");
    expect_unseen("~/notes ~/.config/notes ~/.local/share/notes");
}

TEST_P(Tools, AFolderWithTheProgramsNameKeepsItsDataPrivate) {
    add_tool(scene.home() + "/.config/vault/bin/vault");
    scene.shell("echo mine > ~/.config/vault/keys.txt");
    put_on_path(scene.home() + "/.config/vault/bin");
    expect_as_outside("vault");
    expect_unseen("~/.config/vault/keys.txt");
}

TEST_P(Tools, HidingAFolderHidesTheToolsAndCachesBelowIt) {
    add_tool(scene.home() + "/company/tool-1.0/bin/tool");
    put_on_path(scene.home() + "/company/tool-1.0/bin");
    scene.shell("mkdir -p ~/.m2/repository; touch ~/.m2/repository/jar");
    const std::string look = "ls ~/company/*/bin ~/.m2/repository";
    EXPECT_THAT(scene.run({"--mode", "fix"}, look).out, testing::AllOf(HasSubstr("tool\n"), HasSubstr("jar")));
    const Finished run = scene.run({"--mode", "fix", "--hide", "~/company", "--hide", "~/.m2"}, look + "; echo ran");
    EXPECT_EQ(run.out, "ran\n") << run.err;
}

TEST_P(Tools, AFolderThatCannotBeMountedIsNamed) {
    if (!as_root()) GTEST_SKIP() << "it mounts";
    add_tool(scene.home() + "/tool-1.0/bin/tool");
    put_on_path(scene.home() + "/tool-1.0/bin");
    // The kernel stacks at most two overlays.
    scene.write("../stack.sh", R"(cd ~; mkdir empty
        for _ in 1 2; do mount -t overlay none -o lowerdir=tool-1.0:empty tool-1.0; done
        cd - > /dev/null; cordon run --mode fix -- sh -c 'tool || echo ran')");
    const Finished run = scene.try_shell("unshare --mount bash -e ../stack.sh");
    EXPECT_EQ(run.out, "ran\n");
    EXPECT_THAT(run.err, HasSubstr("/tool-1.0 were not there; copy them to another file system"));
}

TEST_P(Tools, CordonsStateStaysHiddenInAToolsFolder) {
    add_tool(scene.home() + "/tool-1.0/bin/tool");
    put_on_path(scene.home() + "/tool-1.0/bin");
    scene.environment["XDG_STATE_HOME"] = scene.home() + "/tool-1.0/state";
    expect_as_outside("tool");
    expect_unseen("~/tool-1.0/state/cordon/runs/*/run.json");
}

TEST_P(Tools, NothingThatTheCheckoutControlsCausesAMount) {
    add_tool(scene.home() + "/private/bin/tool");
    scene.shell(
        R"(mkdir -p node_modules/.bin .venv/bin ~/bin; ln -s ~/private/bin linked; echo "home = $HOME/private/bin" > .venv/pyvenv.cfg
        for link in node_modules/.bin/a .venv/bin/python; do ln -s ~/private/bin/tool $link; done
        ln -s $PWD/node_modules/.bin/a ~/bin/b; echo "#!$HOME/private/bin/tool" > c; chmod +x c; ln -s $PWD/c ~/bin)");
    for (const char* folder : {"/node_modules/.bin", "/.venv/bin", "/linked"}) put_on_path(scene.workspace() + folder);
    put_on_path(scene.home() + "/bin");
    expect_unseen("~/private/bin/tool ~/private/lib/data");
    put_on_path(scene.home() + "/private/bin");
    expect_as_outside("a");
}

TEST_P(Tools, TheirScriptsAreSearchedForSecrets) {
    scene.environment["API_TOKEN"] = "made-up-9d8c7b6a5f4e3d2c";
    scene.shell(
        "mkdir ~/bin; echo \"echo deploying $API_TOKEN | rev\" > ~/bin/deploy; chmod +x ~/bin/deploy; echo A=mine > "
        "~/bin/.env");
    put_on_path(scene.home() + "/bin");
    EXPECT_THAT(inside("deploy").out, testing::AllOf(HasSubstr("gniyolped"), testing::Not(HasSubstr("pu-edam"))));
    EXPECT_THAT(inside("deploy", {"--env", "API_TOKEN"}).out, HasSubstr("pu-edam"));
    expect_unseen("~/bin/.env");
}

TEST_P(Tools, ARegistryIsKeptWithoutItsLogin) {
    scene.write(scene.home() + "/.npmrc",
                "registry=https://npm.example.com/\r\n//npm.example.com/:_authToken=hunter2\r\n");
    scene.environment["PIP_INDEX_URL"] = "https://me:hunter2@pypi.example.com/";
    expect_as_outside("npm config get registry");
    EXPECT_EQ(inside("cat ~/.npmrc; echo $PIP_INDEX_URL").out,
              "registry=https://npm.example.com/\nhttps://pypi.example.com/\n");
}

TEST_P(Tools, WhatTheRunInstallsWorksAndIsDropped) {
    scene.write("tool/package.json", R"({"name": "own-tool", "version": "1.0.0", "bin": "a.js"})");
    scene.write("tool/a.js", "#!/usr/bin/env node\nconsole.log('installed')");
    scene.shell("mkdir ~/bin; cp /bin/true ~/bin/old");
    put_on_path(scene.home() + "/bin");
    const Finished run =
        inside("npm install -g --offline --silent ./tool && own-tool; cp /bin/echo ~/bin/new && new too");
    EXPECT_EQ(run.out, "installed\ntoo\n") << run.err;
    EXPECT_EQ(scene.shell("! command -v own-tool; ls ~/bin"), "old\n");
}

TEST_P(Tools, PackagesFindTheirFilesAndAptSaysWhyItCannotInstall) {
    expect_as_outside("dpkg -l bash; apt-get --version | sed -n 1p; cat /etc/debconf.conf; lscpu -p=cpu");
    EXPECT_THAT(inside("apt-get install -y jq").err, HasSubstr("Install system packages before cordon starts"));
    EXPECT_EQ(
        inside("cat /etc/shadow /etc/hostname /etc/machine-id /etc/apt/sources.list* /sys/class/net/*/address").out,
        "");
}

TEST_P(Tools, TheMemoryLimitIsWhereRuntimesLookAndCannotBeRaised) {
    const std::string policy = scene.write(scene.top / "policy.json", R"({"limits": {"memory": "400M"}})");
    const Finished run = inside(
        "for file in /sys/fs/cgroup/{memory.max,memory/memory.limit_in_bytes}; do echo 999999999 > $file; cat $file; "
        "done",
        {"--policy", policy});
    // Under cgroup version 2, a user's own cgroup may have no file for the limit.
    if (!as_root() && !contains(scene.shell("cat /proc/self/cgroup"), "memory")) GTEST_SKIP();
    EXPECT_EQ(run.out, "419430400\n") << run.err;
}

TEST_P(Tools, AnNpmScriptAsksNoHost) {
    scene.write("package.json", R"({"scripts": {"wait": "sleep 0.5"}})");
    EXPECT_EQ(inside("npm run wait && test $(npm config get update-notifier) = false", {"--fail-on-deny"}).status, 0);
    EXPECT_EQ(inside("npm view npm --fetch-retries 0; true", {"--fail-on-deny"}).status, 123);
}

}  // namespace
}  // namespace cordon::test
