#include "sandbox/plan/plan.hpp"

#include <gmock/gmock.h>

#include "base/error.hpp"
#include "policy/config/resolve.hpp"
#include "tests/support/folder.hpp"

namespace cordon::sandbox {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Plan : public testing::Test {
protected:
    Plan() { top.shell("mkdir home workspace"); }

    SandboxPlan plan(const std::string& command = "/usr/bin/true", std::vector<std::string> private_paths = {}) {
        const Environment environment({variables.begin(), variables.end()});
        const auto policy = policy::resolve({.workspace = top / "workspace", .options = options}, environment);
        const Caller caller{{1000, 1000}, top / "home"};
        SandboxPlan draft = plan_sandbox({policy, caller, environment, {command}});
        hide_from_agent(draft, private_paths);
        return draft;
    }

    test::TempFolder top;
    policy::Options options;
    std::vector<std::string> variables{"PATH=/usr/bin:.:bin", "HOME=" + top / "home"};
};

TEST_F(Plan, TheEnvironmentHoldsOnlyWhatIsListedOrAskedFor) {
    variables.insert(variables.end(), {"AWS_SECRET_ACCESS_KEY=made-up", "CI=1", "LANG=C.UTF-8"});
    options.env = {"CI", "MODE=test", "UNSET"};
    const Variables seen = plan().environment;
    EXPECT_FALSE(seen.contains("AWS_SECRET_ACCESS_KEY"));
    EXPECT_FALSE(seen.contains("UNSET"));
    EXPECT_EQ(seen.at("CI") + seen.at("MODE") + seen.at("LANG"), "1testC.UTF-8");
    EXPECT_EQ(seen.at("PATH"), "/usr/bin:" + trace("bin").real);
}

TEST_F(Plan, ToolchainsComeInByListedFolderAndOnlyWhenNeeded) {
    top.shell("mkdir -p home/.cargo/{bin,registry} home/.ssh; touch home/.cargo/credentials.toml");
    EXPECT_FALSE(plan().shows(top / "home/.cargo/bin"));
    options.mode = "fix";
    const SandboxPlan fix = plan();
    EXPECT_TRUE(fix.mounts.at(top / "home/.cargo/bin").is_overlay());
    EXPECT_TRUE(fix.mounts.at(top / "home/.cargo/registry").rights.write);
    EXPECT_FALSE(fix.shows(top / "home/.cargo/credentials.toml"));
    EXPECT_FALSE(fix.shows(top / "home/.ssh"));
}

TEST_F(Plan, AVirtualEnvironmentOnThePathComesWhole) {
    top.shell("mkdir -p venv/bin other/bin; touch venv/pyvenv.cfg");
    variables.front() += ":" + top / "venv/bin";
    options.mode = "fix";
    EXPECT_TRUE(plan().shows(top / "venv/lib"));
    EXPECT_FALSE(plan().shows(top / "other/bin"));
}

TEST_F(Plan, CredentialsInsideAToolchainAreMasked) {
    top.write("home/.nvm/versions/node/v22/etc/npmrc", "//registry.example/:_authToken=made-up");
    options.mode = "fix";
    EXPECT_EQ(plan().mounts.at(top / "home/.nvm/versions").masks.at(0).path, "node/v22/etc/npmrc");
}

TEST_F(Plan, AScriptBringsItsPackagesAndItsInterpreter) {
    top.shell(
        "mkdir -p tools/{bin,lib/node_modules/agent}; cd tools; printf '#!/usr/bin/env -S sh -e' > "
        "lib/node_modules/agent/cli;"
        "chmod +x lib/node_modules/agent/cli; ln -s ../lib/node_modules/agent/cli bin/agent; touch secret");
    const SandboxPlan made = plan(top / "tools/bin/agent");
    EXPECT_TRUE(made.shows(top / "tools/lib/node_modules/other"));
    EXPECT_FALSE(made.shows(top / "tools/secret"));
    EXPECT_THAT(made.programs.paths(), Contains("/usr/bin/env"));
    EXPECT_THAT(made.programs.paths(), Contains(trace("/usr/bin/sh").real));
}

TEST_F(Plan, TheWorkspaceCannotChooseAFileToBeMadeVisible) {
    top.shell(
        "echo key > key; chmod +x key; ln -s ../key workspace/link; ln -s key own-link;"
        "echo \"#!$PWD/key\" | tee script > workspace/script; chmod +x script workspace/script");
    EXPECT_FALSE(plan(top / "workspace/link").shows(top / "key"));
    EXPECT_FALSE(plan(top / "workspace/script").shows(top / "key"));
    EXPECT_TRUE(plan(top / "own-link").shows(top / "key"));
    EXPECT_TRUE(plan(top / "script").shows(top / "key"));
}

TEST_F(Plan, ReadRefusesASymlinkOutOfTheWorkspace) {
    top.shell("mkdir skills; ln -s ../skills workspace/skills; ln -s skills link");
    options.read = {top / "link"};
    EXPECT_TRUE(plan().shows(top / "skills"));
    options.read = {top / "workspace/skills"};
    EXPECT_THAT([&] { plan(); }, ThrowsMessage<Error>(HasSubstr("leads out of the workspace")));
}

TEST_F(Plan, ReadRefusesWhatWouldUndoTheSandbox) {
    for (const std::string& path : std::vector<std::string>{"/", "/etc", "/proc/1", "/sys", "/dev", top / "home"}) {
        options.read = {path};
        EXPECT_THROW(plan(), Error) << path;
    }
}

TEST_F(Plan, PrivateFoldersAreMaskedInWhateverShowsThem) {
    top.shell("mkdir -p data/runs");
    options.read = {top / "data"};
    EXPECT_EQ(plan("/usr/bin/true", {top / "data/runs"}).mounts.at(top / "data").masks.at(0).path, "runs");
}

TEST(Paths, TraceFollowsLinksAsTheKernelDoes) {
    const test::TempFolder top;
    top.shell("mkdir -p a/b; ln -s a/b link; ln -s loop loop");
    EXPECT_EQ(trace(top / "link/../x").real, top / "a/x");
    EXPECT_FALSE(trace(top / "link/../x").exists);
    EXPECT_THROW(trace(top / "loop"), Error);
    EXPECT_FALSE(within("/work/shop", "/work/sh"));
}

}  // namespace
}  // namespace cordon::sandbox
