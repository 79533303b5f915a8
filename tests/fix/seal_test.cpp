// The digest covers all that a run produced.
#include "base/text.hpp"
#include "tests/fix/fixing.hpp"

namespace cordon::test {
namespace {

using testing::HasSubstr;

class Seal : public Fixing {
protected:
    void SetUp() override {
        Fixing::SetUp();
        if (IsSkipped()) return;
        fix("echo other > planted", {"--no-apply", "--out", "../other"});
        fix(R"(echo own > file; echo x > CLAUDE.md; mkdir $CORDON_OUTPUT/deep; echo y | tee $CORDON_OUTPUT/{deep/report,$'\xff','\xff'})",
            {"--no-apply", "--out", "../made"});
        digest = scene.run_json()["digest"];
    }

    // As when the folder has travelled to another job.
    void tamper(const std::string& script) const {
        scene.shell("rm -rf ../run; cp -r ../made ../run; cd ../run; " + script);
    }
    Finished apply(std::vector<std::string> options = {}) const {
        options.insert(options.begin(), {"apply", "../run"});
        return scene.cordon(options);
    }

    std::string digest;
};
FOR_EACH_CALLER(Seal);

TEST_P(Seal, VerifyFindsEachFileThatWasChangedAddedOrRemoved) {
    tamper("echo mine > report.html");
    EXPECT_EQ(scene.cordon({"audit", "verify", "../run", "--digest", digest}).status, 0);
    EXPECT_EQ(scene.records("end").at(0)["files"]["changes.patch"],
              scene.shell("sha256sum ../made/changes.patch").substr(0, 64));
    const std::vector<std::pair<std::string, std::string>> cases{
        {"cp ../other/changes.patch .", "changes.patch was changed"},
        {": > withheld.patch", "withheld.patch was changed"},
        {"rm output/deep/report", "output/deep/report is missing"},
        {"touch output/deep/more", "output/deep/more is not from the run"},
        {"echo {} > result.json", "result.json is not from the run"},
        {"rm changes.patch; ln -s ../made/changes.patch", "changes.patch was changed"},
        {"sed -i 's/\"exit\": 0/\"exit\": 1/' run.json", "\"exit\" in run.json"},
        {"sed -i /CLAUDE.md/d run.json", "\"withheld\" in run.json"},
        {"sed -i '1a \"check\": true,' run.json", "\"check\" in run.json"},
        {"rm run.json", "run.json is missing"}};
    for (const auto& [script, message] : cases) {
        tamper(script);
        const Finished verified = scene.cordon({"audit", "verify", "../run", "--digest", digest});
        EXPECT_EQ(verified.status, 1) << script;
        EXPECT_THAT(verified.out, HasSubstr(message));
    }
}

TEST_P(Seal, ApplyTakesAnotherPatchOnlyByForceAndNeverWithTheDigest) {
    for (const char* script : {": > changes.patch", "sed -i '$d' audit.jsonl", "cp ../other/changes.patch ."}) {
        tamper(script);
        EXPECT_THAT(apply().err, HasSubstr("--force")) << script;
        EXPECT_EQ(apply({"--force", "--digest", digest}).status, 125) << script;
        EXPECT_EQ(scene.shell("ls"), "");
    }
    EXPECT_EQ(apply({"--force"}).status, 0);
    EXPECT_EQ(scene.shell("ls"), "planted\n");
}

TEST_P(Seal, TheDigestDemandsThatVeryLogAndALonePatchStillApplies) {
    for (const char* script : {"cp ../other/* . 2>/dev/null || true", "rm audit.jsonl"}) {
        tamper(script);
        EXPECT_EQ(apply({"--force", "--digest", digest}).status, 125) << script;
    }
    tamper("rm audit.jsonl run.json; sed -i '1i # cordon: held: for a reason' changes.patch");
    EXPECT_THAT(apply().err, HasSubstr("for a reason"));
    EXPECT_EQ(scene.shell("ls"), "");
    tamper("rm audit.jsonl run.json");
    EXPECT_EQ(apply().status, 0);
    scene.shell("rm file");
    tamper("true");
    EXPECT_EQ(apply({"--digest", digest}).status, 0);
    EXPECT_EQ(scene.shell("cat file"), "own\n");
}

TEST_P(Seal, DiffAndTheTextReportSayThatThePatchWasChanged) {
    const std::string warning = "not the patch that the run made";
    scene.run({"--mode", "fix", "--no-apply"}, "echo '##[error]x' > new");
    EXPECT_THAT(scene.cordon({"diff"}).err, testing::Not(HasSubstr(warning)));
    EXPECT_THAT(scene.shell("TF_BUILD=True cordon diff | cat"), testing::Not(HasSubstr("##[")));
    EXPECT_THAT(scene.shell("TF_BUILD=True cordon diff > ../file; cat ../file"), HasSubstr("##["));
    scene.shell("echo >> " + scene.run_folder() + "/changes.patch");
    EXPECT_THAT(scene.cordon({"diff"}).err, HasSubstr(warning));
    EXPECT_THAT(scene.cordon({"audit", "show"}).out, HasSubstr("not as the run left it"));
}

}  // namespace
}  // namespace cordon::test
