#include "workspace/diff/output.hpp"

#include "tests/workspace/trees.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Output : public testing::Test {
protected:
    std::vector<std::string> collect_after(const std::string& script) {
        top.shell("mkdir from to; cd from; " + script);
        return collect_output(open_file(top / "from", O_PATH).get(), open_file(top / "to", O_PATH).get(), Screen())
            .notes;
    }

    test::TempFolder top;
};

TEST_F(Output, OnlyPlainFilesComeOut) {
    EXPECT_THAT(
        collect_after(R"(mkdir d .git; echo s > ../secret; echo a > d/report; chmod 4777 d/report
        ln -s ../secret link; mkfifo $'pipe\e[2J')"),
        ElementsAre("left link out of the output: not a plain file", HasSubstr("pipe\\x1b[2J"), HasSubstr(".git")));
    EXPECT_EQ(top.shell("find to ! -type d -printf '%P %m %s'"), "d/report 644 2");
}

TEST_F(Output, SizesAddUpAndDepthEnds) {
    EXPECT_THAT(collect_after("echo a > a; truncate -s 256M b; truncate -s 1T c; mkdir -p $(printf 'd/%.0s' {1..129})"),
                ElementsAre(HasSubstr("b out of the output: past the limit"), HasSubstr("c out of the output"),
                            HasSubstr("too deep")));
    EXPECT_EQ(top.shell("find to -type f; find to -type d | wc -l"), "to/a\n129\n");
}

TEST_F(Output, TheNumberOfFilesAndOfNotesIsLimited) {
    const auto notes = collect_after("seq 10025 | xargs touch");
    EXPECT_EQ(notes.size(), 21U);
    EXPECT_EQ(notes.back(), "left 5 more out of the output");
    EXPECT_EQ(top.shell("ls to | wc -l"), "10000\n");
}

TEST(ReadingAFile, TakesOnlyAPlainOneWithinTheLimit) {
    const test::TempFolder top;
    top.shell("echo a > plain; ln -s plain link; mkfifo pipe");
    const Fd root = open_file(top.path(), O_PATH);
    EXPECT_EQ(read_plain(root.get(), "plain", 2), "a\n");
    EXPECT_THROW(read_plain(root.get(), "plain", 1), Error);
    EXPECT_EQ(read_plain(root.get(), "link", 2), std::nullopt);
    EXPECT_EQ(read_plain(root.get(), "pipe", 2), std::nullopt);
}

}  // namespace
}  // namespace cordon::workspace
