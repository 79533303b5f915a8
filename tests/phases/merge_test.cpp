#include "tests/phases/phases.hpp"

namespace cordon::test {
namespace {

class Merges : public Phases {
protected:
    // The agent and the user take turns, the agent first.
    Finished take_turns(const std::vector<std::string>& turns) const {
        Pipe in = make_pipe();
        Pipe out = make_pipe();
        std::string script;
        for (std::size_t at = 0; at < turns.size(); at += 2) script += turns[at] + "\necho done; read -r\n";
        const Fd err = open_file(scene.top / "err", O_WRONLY | O_CREAT | O_TRUNC, 0644);
        Background cordon(
            scene.command({scene.top / "bin/cordon", "run", "--mode", "fix", "--", "bash", "-ec", script}),
            {in.read.get(), out.write.get(), err.get()});
        out.write.reset();
        for (std::size_t at = 0; at < turns.size(); at += 2) {
            read_line(out.read.get());
            if (at + 1 < turns.size()) scene.shell("sleep 0.05; " + turns[at + 1] + "; sleep 0.2");
            write_all(in.write.get(), "\n", "the agent's input");
        }
        const int status = cordon.wait();
        return {status, "", scene.top.read("err")};
    }

    // Edits a line in place, as an editor does.
    static std::string edit(const std::string& from, const std::string& to) {
        return fmt::format(R"(text=$(sed 's/^{}$/{}/' long.txt); echo "$text" > long.txt)", from, to);
    }
    [[nodiscard]] std::string words() const { return scene.shell("grep -o '[a-z]*' long.txt | xargs"); }
};
FOR_EACH_CALLER(Merges);

TEST_P(Merges, EditsToDifferentLinesAreMergedAndCanBeUndone) {
    scene.shell(edit("50", "before"));
    const Finished run = take_turns(
        {edit("100", "agent"), edit("1", "user") + "; sed -i s/user/twice/ long.txt", "sed -i s/^90$/more/ long.txt"});
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_THAT(run.err, HasSubstr("merged with the checkout's own edits to long.txt"));
    EXPECT_EQ(words(), "twice before more agent\n");
    scene.shell("cordon undo");
    EXPECT_EQ(words(), "twice before\n");
}

TEST_P(Merges, UntrackedDataDoesNotCrowdOutAnEditedFile) {
    // The data fills all the room that there is for earlier contents, and is read first.
    scene.shell(
        "mkdir z; git mv long.txt z; git commit -qm moved; sed -i s/^50$/before/ z/long.txt;"
        "printf %04194304d 0 | tee data{1..8} > /dev/null");
    const Finished run = take_turns({"sed -i s/^100$/agent/ z/long.txt", "sed -i s/^1$/user/ z/long.txt"});
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_EQ(scene.shell("grep '[a-z]' z/long.txt | xargs"), "user before agent\n");
}

TEST_P(Merges, TheBaseIsWhatTheAgentsCopyWasMadeFrom) {
    const Finished run = take_turns({"true", edit("1", "dropped"), edit("100", "agent"), edit("dropped", "1")});
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_EQ(words(), "agent\n");
}

TEST_P(Merges, AnAgentThatMayHaveReadAnOlderVersionHoldsThePatch) {
    const Finished run =
        take_turns({"cp long.txt /tmp/read", edit("1", "user"), "sed 's/^100$/agent/' /tmp/read > long.txt"});
    EXPECT_EQ(scene.run_json()["outcome"], "held") << run.err;
    EXPECT_EQ(words(), "user\n");
    scene.shell("cordon apply --force");
    EXPECT_EQ(words(), "user agent\n");
}

TEST_P(Merges, EditsToOneLineConflictAndNothingIsApplied) {
    take_turns({edit("1", "agent") + "; touch new", edit("1", "user")});
    EXPECT_EQ(scene.run_json()["outcome"], "conflict");
    EXPECT_EQ(words() + status(), "user\n M long.txt\n");
}

TEST_P(Merges, ALaterApplyMergesTooWhetherOrNotGitHasTheBase) {
    for (const char* start :
         {"true", "sed -i s/^50$/51/ long.txt", "git config core.autocrlf true; rm long.txt; git checkout -q ."}) {
        scene.shell(fmt::format("git checkout -q .; {}", start));
        fix("sed -i s/^100/agent/ long.txt", {"--no-apply", "--check", "true"});
        scene.shell("sed -i 1s/1/user/ long.txt");
        EXPECT_THAT(scene.cordon({"apply"}).err, HasSubstr("not verified"));
        EXPECT_EQ(words(), "user agent\n") << start;
        EXPECT_THAT(scene.cordon({"apply"}).err, HasSubstr("already applied"));
    }
}

TEST_P(Merges, PermissionsAndFoldersAreAppliedWhereTheContentIsThereAlready) {
    for (const std::string more : {"chmod +x code.txt", "chmod 600 code.txt", "mkdir logs"}) {
        scene.shell(
            "rm -rf ../wanted code.txt; git checkout -q .; cp -a . ../wanted; cd ../wanted; echo fixed > code.txt; " +
            more);
        fix("echo fixed > code.txt; " + more, {"--no-apply"});
        scene.shell("echo fixed > code.txt; cordon apply");
        EXPECT_EQ(whole_picture(), whole_picture("../wanted"));
        EXPECT_EQ(scene.cordon({"apply"}).status, 125);
    }
}

TEST_P(Merges, AWorkspaceThatIsPartOfACheckoutIsMergedToo) {
    scene.shell("mkdir part; git mv long.txt part; git commit -qm part");
    scene.shell("cd part; cordon run --mode fix --workspace . --no-apply -- sed -i s/^1$/agent/ long.txt");
    EXPECT_EQ(scene.shell("cd part; sed -i s/^90$/user/ long.txt; cordon apply --workspace .; grep '[a-z]' long.txt"),
              "agent\nuser\n");
}

TEST_P(Merges, AFolderCanBeRenamedWhileTheUserSavesAFileInIt) {
    scene.shell("mkdir old; touch old/a; git add old");
    EXPECT_THAT(take_turns({"true", "touch old/b", "git mv old new"}).err, Not(HasSubstr("cross-device")));
    EXPECT_EQ(scene.shell("ls new"), "a\nb\n");
}

}  // namespace
}  // namespace cordon::test
