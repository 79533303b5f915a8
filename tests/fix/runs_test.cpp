// cordon diff, undo, runs and runs clean, and how a run is named.
#include "tests/fix/fixing.hpp"

namespace cordon::test {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Runs : public Fixing {
protected:
    [[nodiscard]] nlohmann::json listed() const { return nlohmann::json::parse(scene.cordon({"runs", "--json"}).out); }
    [[nodiscard]] std::string latest_id() const { return listed().at(0).at("id"); }

    // Types the command that a message offers after these words.
    [[nodiscard]] Finished follow(const std::string& message, const std::string& words) const {
        const std::size_t start = message.find(words);
        if (start == std::string::npos) return {-1, "", "there is no such offer in: " + message};
        return scene.try_shell(message.substr(start + words.size(), message.find('\n', start) - start - words.size()));
    }
};

TEST_P(Runs, UndoGivesBackTheStartingTreeAndThePatchCanGoInAgain) {
    start_project("text mine > notes.txt; chmod 600 notes.txt");
    const Finished run = fix("rm notes.txt; mv src lib; echo fix >> a.txt");
    const std::string after = whole_picture();
    EXPECT_EQ(follow(run.err, "to take it back: ").status, 0);
    EXPECT_EQ(whole_picture(), whole_picture("../before"));
    EXPECT_THAT(scene.cordon({"undo"}).err, HasSubstr("is not applied"));
    EXPECT_EQ(listed().at(0).at("applied"), false);

    EXPECT_EQ(scene.cordon({"apply"}).status, 0);
    EXPECT_THAT(scene.cordon({"apply"}).err, HasSubstr("already applied"));
    EXPECT_EQ(whole_picture(), after);
    EXPECT_EQ(scene.cordon({"undo"}).status, 0);
    EXPECT_EQ(whole_picture(), whole_picture("../before"));
}

TEST_P(Runs, UndoRefusesAfterALaterEditAndWorksOnceThatIsGone) {
    fix("echo one > f");
    const std::string first = latest_id();
    fix("echo two > f");
    const Finished refused = scene.cordon({"undo", first});
    EXPECT_EQ(refused.status, 125);
    EXPECT_THAT(refused.err, HasSubstr("f changed after"));
    EXPECT_EQ(scene.shell("cordon undo; cat f"), "one\n");
    EXPECT_THAT(scene.cordon({"undo"}).err, HasSubstr(first));
    EXPECT_EQ(scene.shell("cd /; cordon undo " + first + "; ls $OLDPWD"), "");
}

TEST_P(Runs, WhatUndoNeedsIsPrivateAndNotInTheRunFolder) {
    scene.shell("head -c 3M /dev/urandom > f");
    fix("rm f", {"--out", "../run"});
    EXPECT_EQ(scene.shell("ls ../run; cd ~/.local/state/cordon; stat -c %a undo undo/*"),
              "audit.jsonl\nchanges.patch\noutput\nrun.json\nwithheld.patch\n700\n600\n");
    const std::string id = latest_id();
    EXPECT_EQ(scene.shell("rm -r ../run; cordon undo " + id + "; wc -c < f"), "3145728\n");
}

TEST_P(Runs, UndoRecordsExpire) {
    fix("touch old");
    const std::string old = latest_id();
    scene.shell("touch -d '31 days ago' ~/.local/state/cordon/undo/*");
    fix("touch new");
    EXPECT_THAT(scene.cordon({"undo", old}).err, HasSubstr("30 days"));
    EXPECT_EQ(scene.shell("cordon undo; ls"), "old\n");
}

TEST_P(Runs, DiffShowsThePatchAndThenWhatIsNotInIt) {
    start_project("");
    fix("echo fix >> a.txt; touch CLAUDE.md $'x\\e[2J.o'; printf '\\0' > binary", {"--no-apply"});
    const Finished diff = scene.cordon({"diff"});
    EXPECT_THAT(diff.out, AllOf(StartsWith(saved("changes.patch")), HasSubstr("\n# withheld CLAUDE.md: protected"),
                                HasSubstr(".o: ignored by git\n"), Not(HasSubstr("\x1b"))));
    EXPECT_EQ(scene.shell("cordon diff | git apply; git status --short"), " M a.txt\n?? binary\n");
}

TEST_P(Runs, TheDefaultRunIsThisWorkspacesLatestAndAnIdWorksLikeItsFolder) {
    fix("echo here > f", {"--no-apply", "--out", "../run"});
    const std::string id = latest_id();
    fix("true");
    scene.run({}, "echo reviewed");
    scene.shell("mkdir ../other ../third; cd ../other; cordon run --mode fix --no-apply -- touch elsewhere");

    EXPECT_THAT(scene.cordon({"audit", "show"}).out, HasSubstr("echo reviewed"));
    for (const char* command : {"diff", "audit show", "audit verify", "audit learn"}) {
        EXPECT_EQ(scene.shell(fmt::format("cordon {} {}", command, id)),
                  scene.shell(fmt::format("cordon {} ../run", command)));
    }
    EXPECT_EQ(scene.shell("cordon apply; ls"), "f\n");
    EXPECT_THAT(scene.try_shell("cd ../third; cordon apply").err,
                AllOf(HasSubstr("no run with a patch"), HasSubstr("/other")));
    EXPECT_THAT(scene.cordon({"diff", "20200101-000000-000000"}).err, HasSubstr("cordon runs"));

    scene.shell("rm -r ../run");
    fix("echo later > g", {"--no-apply", "--out", "../run"});
    EXPECT_THAT(scene.cordon({"apply", id}).err, HasSubstr("now holds a later run"));
}

TEST_P(Runs, TheListSaysHowEachRunEnded) {
    EXPECT_EQ(listed(), nlohmann::json::array());
    scene.run({}, "exit 3");
    fix("touch a");
    fix("touch b", {"--no-apply"});
    fix_while("true", [&](pid_t) {
        EXPECT_EQ(listed().at(0).at("outcome"), "running");
        return true;
    });
    std::string facts;
    for (const auto& run : listed()) {
        facts += fmt::format("{} {} {} {}\n", run.at("mode").dump(), run.at("outcome").dump(), run.at("applied").dump(),
                             run.at("cost_usd").dump());
        EXPECT_EQ(run.at("workspace"), scene.workspace());
        EXPECT_THAT(run.at("folder"), EndsWith(run.at("id")));
    }
    EXPECT_EQ(facts,
              "\"fix\" \"ok\" false 0.0\n\"fix\" \"ok\" false 0.0\n\"fix\" \"ok\" true 0.0\n\"review\" \"failed\" "
              "false 0.0\n");
    EXPECT_THAT(scene.cordon({"runs"}).out,
                testing::ContainsRegex("fix +ok +\\$0.00 +not applied +[0-9]+ B +" + scene.workspace()));
}

TEST_P(Runs, CleaningKeepsUnappliedWorkLiveRunsAndNamedFolders) {
    scene.run({}, "true");
    fix("touch applied");
    fix("touch named", {"--out", "../run"});
    fix("touch unapplied", {"--no-apply"});
    fix("touch CLAUDE.md");
    EXPECT_THAT(scene.cordon({"runs", "clean"}).err, HasSubstr("removed 0 runs"));
    EXPECT_THAT(scene.cordon({"runs", "clean", "--older-than", "soon"}).err, HasSubstr("30d"));
    EXPECT_THAT(scene.cordon({"runs", "clean", "--older-than", "0d"}).err,
                AllOf(HasSubstr("removed 3 runs"), HasSubstr("kept 2 runs")));
    const Finished live = fix_while("touch live", [&](pid_t) {
        EXPECT_THAT(scene.cordon({"runs", "clean", "--older-than", "0", "--force"}).err, HasSubstr("removed 2 runs"));
        return true;
    });
    EXPECT_EQ(live.status, 0) << live.err;
    EXPECT_EQ(scene.shell("test -s ../run/changes.patch; cd ~/.local/state/cordon; find runs index undo -mindepth 1 "
                          "-maxdepth 1 | wc -l"),
              "3\n");
}

TEST_P(Runs, AnOfferedCommandGoesThrough) {
    scene.write(scene.top / "the policy", R"({"files": {"protect": ["!AGENTS.md"]}})");
    scene.shell("mkdir ../project; echo 'my own notes' > ../project/notes; echo '*.bak' > ../project/.gitignore");
    const std::vector<std::string> options{"--no-apply", "--workspace", "../project", "--policy", "../the policy"};
    EXPECT_EQ(follow(fix("touch AGENTS.md", options).err, "to apply it: ").status, 0);
    EXPECT_EQ(follow(fix("echo a > AGENTS.md; mv notes x.bak; echo new > notes", options).err, "all the same: ").status,
              0);
    EXPECT_EQ(scene.shell("cat ../project/{AGENTS.md,notes}"), "a\nnew\n");

    const Finished conflict = fix_while("echo ours > f", [&](pid_t) { return scene.shell("echo theirs > f").empty(); });
    EXPECT_THAT(conflict.err, Not(HasSubstr("cordon apply")));
    EXPECT_THAT(follow(conflict.err, "to see it: ").out, HasSubstr("+ours"));
}

TEST_P(Runs, AFolderFromElsewhereCanBeUndone) {
    fix("echo a > f", {"--no-apply"});
    scene.shell("mkdir ../artifact; cp " + scene.run_folder() + "/changes.patch ../artifact; rm -r ~/.local");
    EXPECT_EQ(scene.shell("cordon apply ../artifact; ls; cordon undo; ls"), "f\n");
}

TEST_P(Runs, WithNoStateFolderAFixStillAppliesAndSaysThatItCannotBeUndone) {
    scene.shell("touch ~/.local");
    EXPECT_THAT(fix("touch f", {"--out", "../run"}).err,
                AllOf(HasSubstr("cannot undo"), Not(HasSubstr("cordon undo"))));
    EXPECT_EQ(scene.shell("ls"), "f\n");
}

// The fixture was made by the release whose formats are all at version 1.
TEST_P(Runs, AReleasedRunFolderStillShowsVerifiesAndApplies) {
    const std::string id = "20270101-081413-aB3dE9";
    const std::string folder = scene.home() + "/.local/state/cordon/runs/" + id;
    for (const char* name : {"audit.jsonl", "changes.patch", "run.json", "withheld.patch"}) {
        scene.write(folder + "/" + name, read_file(source_path("tests/fix/released_run/") + name, 1U << 20));
    }
    scene.shell(R"(git init -q; mkdir gone; seq 20 > edited; seq 30 60 > private; chmod 600 private; echo a > gone/f
        printf '\0one' > binary; echo out > .gitignore; cp -a . ../before)");
    EXPECT_EQ(listed().at(0).at("workspace"), "/tmp/fx/project");
    EXPECT_THAT(scene.cordon({"audit", "show", id}).out, HasSubstr("CLAUDE.md"));
    EXPECT_THAT(scene.cordon({"diff", id}).out, AllOf(HasSubstr("+seven"), HasSubstr("# left out out/")));
    EXPECT_EQ(scene
                  .cordon({"audit", "verify", id, "--digest",
                           "bd134a2cf43c015e5e501f32abc57e37b36f03f77410e7f91be4bd32dac10ac7"})
                  .status,
              0);
    EXPECT_THAT(scene.cordon({"runs", "clean", "--older-than", "0"}).err, HasSubstr("removed 0 runs"));
    EXPECT_EQ(scene.shell("cordon apply --workspace . " + id + "; echo *; sed -n 7p edited; stat -c %a moved"),
              "binary edited link moved\nseven\n600\n");
    scene.shell("cordon undo");
    EXPECT_EQ(whole_picture(), whole_picture("../before"));
}

FOR_EACH_CALLER(Runs);

TEST_P(Runs, AnUndoRecordOfTheFirstFormatStillWorks) {
    scene.shell("mkdir d; echo one > d/f");
    fix("rm -r d");
    scene.shell(
        "echo b25lCgAAAQNkL2akgwKkAwAAAAAEAAAAAQFkAe0DAApjb3Jkb24gdW5kbyAxIDAwMDAwMDAwMDAwMDAwMDQ= | "
        "base64 -d > $(echo ~/.local/state/cordon/undo/*)");
    EXPECT_EQ(scene.shell("cordon undo; cat d/f"), "one\n");
}

TEST_P(Runs, AFoldersAccessListIsHandedDownAndItsGroupComesBackWithAnUndo) {
    if (!as_root()) GTEST_SKIP() << "it needs a second group";
    // The access list gives the group 60 the right to read.
    scene.shell(R"(mkdir -p shared up/gone; touch up/{f,gone/f}; chgrp 50 up; chmod 2775 up; chmod 1770 up/gone
        python3 -c 'import os, struct; rows = [(1, 7, 0), (4, 5, 0), (8, 4, 60), (16, 5, 0), (32, 0, 0)]
os.setxattr("shared", "system.posix_acl_default", struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *r) for r in rows))'
        touch shared/control)");
    fix("mkdir shared/deep; touch shared/{new,deep/new}; rm -r up/gone");
    const auto rights = [&](const std::string& path) { return scene.shell("ls -ldn " + path + " | cut -d' ' -f1,4"); };
    EXPECT_EQ(rights("shared/new"), rights("shared/control"));
    EXPECT_EQ(rights("shared/deep/new"), rights("shared/control"));
    scene.shell("cordon undo");
    EXPECT_EQ(rights("up/gone"), "drwxrwx--T 0\n");

    // This list gives the group more than the umask would.
    scene.shell(R"(mkdir open; python3 -c 'import os, struct; rows = [(1, 7, 0), (4, 7, 0), (32, 0, 0)]
os.setxattr("open", "system.posix_acl_default", struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *r) for r in rows))')");
    EXPECT_THAT(fix("mkdir open/deep; touch open/{new,deep/new,own}; chmod 620 open/own").err,
                Not(HasSubstr("left out")));
    EXPECT_EQ(scene.shell("stat -c %a open/{deep,new,deep/new,own}"), "770\n660\n660\n620\n");
}

TEST_P(Runs, AFilesOwnAttributesOutlastAnEditARenameAndAnUndo) {
    scene.shell(R"(seq 9 > a; seq 20 29 > b; echo c > c; python3 -c 'import os
for name in "abc": os.setxattr(name, "user.tag", name.encode())')");
    const std::string tags = R"(python3 -c 'import os, sys
for name in sys.argv[1:]: print(os.getxattr(name, "user.tag").decode())' )";
    fix("echo more >> a; mv b d; rm c");
    EXPECT_EQ(scene.shell(tags + "a d"), "a\nb\n");
    EXPECT_EQ(scene.shell("cordon undo; " + tags + "a b c"), "a\nb\nc\n");
}

TEST_P(Runs, AnUndoDoesNotOpenWhatWasClosedBetweenTwoApplies) {
    scene.shell("echo mine > a; chmod 644 a");
    fix("echo more >> a; chmod +x a");
    EXPECT_EQ(scene.shell("chmod 600 a; cordon apply; cordon undo; cat a; stat -c %a a"), "mine\n600\n");
}

TEST_P(Runs, AnUndoReachesBackPastASecondApply) {
    scene.shell("echo mine | tee a b c");
    const std::string before = whole_picture();
    fix("echo agent | tee a b c; chmod 600 c; mkdir new");
    scene.shell("rmdir new; echo mine > b; chmod 640 c; cordon apply; cordon undo");
    EXPECT_EQ(whole_picture(), before);
}

}  // namespace
}  // namespace cordon::test
