#include "tests/end_to_end/screen.hpp"

namespace cordon::test {
namespace {

class InertOutput : public AsEachCaller {
protected:
    InertOutput() { scene.write("text", commands + harmless); }

    const std::string commands =
        "::set-output name=x::y\n  ::error::z\nx\r::add-mask::a ##[group]b ##vso[task.setvariable]c\n";
    const std::string defused =
        ": :set-output name=x::y\n  : :error::z\nx\r: :add-mask::a ## [group]b ##vso [task.setvariable]c\n";
    const std::string harmless = "std::error::Error ::1\n::1\n::open(a);\n## [title]\n\x1b]52;c;eA==\a\xff";
};
FOR_EACH_CALLER(InertOutput);

TEST_P(InertOutput, UnderARunnerNoCommandGoesToAPipeWhereverTheGuardWent) {
    EXPECT_EQ(scene.shell("cordon run -- cat text 2>../log | cat"), commands + harmless);
    for (const char* runner : {"GITHUB_ACTIONS=true", "TF_BUILD=True"}) {
        EXPECT_EQ(scene.shell(fmt::format("{} cordon run -- cat text 2>../log | cat", runner)), defused + harmless);
        EXPECT_THAT(scene.shell(fmt::format("{} cordon run --quiet -- bash -c 'cat text >&2' 2>&1 | tail -8", runner)),
                    testing::StartsWith(defused));
        EXPECT_EQ(scene.shell(fmt::format("{} cordon run -- cat text > ../file; cat ../file", runner)),
                  commands + harmless);
    }
}

TEST_P(InertOutput, UnderActionsCommandsAreAlsoStoppedWithAFreshToken) {
    scene.environment["GITHUB_ACTIONS"] = "true";
    const Finished run = scene.run({"--quiet"}, "echo words >&2");
    EXPECT_THAT(run.err, testing::MatchesRegex("\n::stop-commands::[0-9a-f]{64}\nwords\n"));
    EXPECT_NE(scene.run({"--quiet"}, "echo words >&2").err, run.err);
}

TEST_P(InertOutput, ATerminalGetsOnlyWhatDraws) {
    scene.write("text", "a\x1b]52;c;eA==\a\x1b[31mb\x1b[m\x1bP$qm\x1b\\\x1b[21tc\n");
    Screen screen(scene);
    for (const char* redirection : {"", "< /dev/null"}) {
        screen.type(fmt::format("cordon run -- cat text {}\n", redirection));
        screen.wait_for("a\x1b[31mb\x1b[mc\r");
        screen.wait_for("outside> ");
    }
    screen.type("cat text\n");
    screen.wait_for("\x1b]52");
}

}  // namespace
}  // namespace cordon::test
