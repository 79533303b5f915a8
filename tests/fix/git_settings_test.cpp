// The caller's git settings that decide what git shows and writes hold inside.
#include "tests/fix/fixing.hpp"

namespace cordon::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class CallersGit : public Fixing {};

TEST_P(CallersGit, IgnoreFilesHoldWhereverGitWouldFindThem) {
    const std::string rules = "printf 'notes.md\\nnode_modules/\\n' > ";
    for (const std::string& setting : {
             "mkdir -p ~/.config/git; " + rules + "~/.config/git/ignore",
             rules + "~/rules; git config --global core.excludesFile '~/rules'",
             rules + "~/my-ignores; git config core.excludesFile ~/my-ignores",
             rules + "~/rules; git config -f ~/more core.excludesFile ~/rules; git config --global include.path more",
             rules + "~/rules; git config -f ~/more core.excludesFile ~/rules; git config --global "
                     "includeIf.gitdir:$PWD/.path more",
         }) {
        SCOPED_TRACE(setting);
        start_project(setting + "; echo mine > notes.md; mkdir node_modules; echo good > node_modules/x.js");
        const Finished run = fix(
            "git status --short; git clean -qfd; cat notes.md; echo poison | tee node_modules/{x,y}.js > /dev/null");
        EXPECT_EQ(run.out, "mine\n");
        EXPECT_THAT(run.err, HasSubstr("node_modules/ (ignored by git)"));
        EXPECT_EQ(whole_picture(), whole_picture("../before"));
    }
}

TEST_P(CallersGit, ACheckoutCannotShowTheAgentJustAnyFileAsItsIgnoreRules) {
    start_project(
        "printf 'made-up-secret\\nnotes.md\\n' > ~/key; git config core.excludesFile ~/key; echo mine > notes.md");
    EXPECT_EQ(fix("grep -rs made-up-secret /etc/git* ~ || true; git clean -qfd").out, "");
    EXPECT_EQ(scene.shell("cat notes.md"), "mine\n");
}

TEST_P(CallersGit, AnIncludeForAnotherFolderDoesNotHold) {
    start_project(
        R"(echo new > ~/rules; git config -f ~/more core.excludesFile ~/rules; git config --global includeIf.gitdir:/elsewhere/.path more)");
    fix("touch new");
    EXPECT_EQ(scene.shell("git status --short"), "?? new\n");
}

TEST_P(CallersGit, LineEndsAttributesAndIdentityHold) {
    start_project(
        R"(git config --global core.autocrlf true; git config --global user.name Someone; git config --global user.email s@example.com
        mkdir -p ~/.config/git; echo 'b.txt -text' > ~/.config/git/attributes; rm a.txt b.txt; git checkout -q .)");
    const std::string script =
        "git status --short; rm a.txt b.txt; git checkout -q .; cksum a.txt b.txt; git config user.name; git config "
        "user.email";
    EXPECT_EQ(fix(script).out, scene.shell("cd ../before; " + script));
    EXPECT_EQ(saved("changes.patch"), "");
}

TEST_P(CallersGit, KeysOffTheAllowlistStayOutside) {
    start_project(
        R"(for key in credential.helper http.extraHeader core.sshCommand core.hooksPath alias.x github.token url.x.insteadOf sendemail.smtpPass; do
        git config --global $key made-up-secret; done; git config --global core.autocrlf input)");
    EXPECT_THAT(fix("git config --list; cat /etc/gitconfig").out,
                AllOf(HasSubstr("autocrlf=input"), Not(HasSubstr("made-up-secret"))));
}

const std::string with_lfs =
    "git lfs install --skip-repo > /dev/null; git lfs track '*.bin' > /dev/null; head -c 9000 /dev/urandom > m.bin; "
    "save\n";

TEST_P(CallersGit, AnLfsAssetNeverBecomesItsPointer) {
    start_project(with_lfs);
    EXPECT_EQ(
        fix("touch m.bin; git status --short; git reset -q --hard; rm m.bin; git checkout -q .; wc -c < m.bin").out,
        "9000\n");
    EXPECT_EQ(whole_picture(), whole_picture("../before"));
}

TEST_P(CallersGit, AStashedLfsAssetStays) {
    start_project(with_lfs + "echo mine >> m.bin");
    fix("git stash -q");
    EXPECT_EQ(whole_picture(), whole_picture("../before"));
    EXPECT_EQ(saved("withheld.patch"), "");
}

TEST_P(CallersGit, AFilterThatCannotWorkMakesGitFailAndNeverRunsOutside) {
    for (const char* scope : {"--global", "--local"}) {
        SCOPED_TRACE(scope);
        start_project(fmt::format(R"(printf '#!/bin/sh\ntouch ~/ran; tr a-z n-za-m\n' > ~/rot; chmod +x ~/rot
            git config {0} filter.rot.clean ~/rot; git config {0} filter.rot.smudge ~/rot; git config {0} filter.rot.required false
            echo 'secret filter=rot' > .gitattributes; echo plain > secret; save; rm ~/ran)",
                                  scope));
        const Finished run = try_fix("touch secret; git reset -q --hard");
        EXPECT_EQ(run.status, 128);
        EXPECT_THAT(run.err, HasSubstr("filter"));
        EXPECT_EQ(scene.shell("cat secret; test ! -e ~/ran"), "plain\n");
    }
}

TEST_P(CallersGit, StoringAnObjectAgainDoesNotCopyItsPack) {
    start_project("head -c 8M /dev/urandom > large; save; git gc -q");
    // A file that the overlay has copied is a new one.
    const std::string born = "stat -c %w .git/objects/pack/*.pack; ";
    const Finished added = fix(born + "cp a.txt copy; git add copy; " + born + "git cat-file -t :copy");
    const std::string before = scene.shell(born);
    EXPECT_EQ(added.out, before + before + "blob\n");
    EXPECT_NE(fix("touch -d yesterday .git/objects/pack/*.pack; " + born).out, before);
}

FOR_EACH_CALLER(CallersGit);

TEST_P(CallersGit, TheSameSettingWinsInsideAsOutside) {
    for (const char* setting : {"git config user.email a@1password.example",
                                "git config -f ~/work user.email a@work.example; git config include.path '~/work'",
                                "git config user.email own@a.example; git config include.path '~/work'",
                                "git config include.path '~/work'; printf '[user]\nemail=a@own\n' >> .git/config; git "
                                "config -f ~/work user.email lost@work",
                                "git config user.email own@a.example; export GIT_CONFIG_COUNT=1 "
                                "GIT_CONFIG_KEY_0=user.email GIT_CONFIG_VALUE_0=a@ci.example"}) {
        start_project("git config --global user.email global@a.example");
        EXPECT_THAT(scene.shell(std::string(setting) + "; cordon run -- git config user.email"),
                    testing::StartsWith("a@"))
            << setting;
    }
}

TEST_P(CallersGit, WhatTheCheckoutIncludesDoesNotOverruleAnotherRepository) {
    start_project(
        "git config user.email own@a; git config -f ~/work user.email a@work; git config include.path '~/work'");
    EXPECT_EQ(fix("git init -q /tmp/t; cd /tmp/t; git config user.email a@test; git config user.email").out,
              "a@test\n");
}

}  // namespace
}  // namespace cordon::test
