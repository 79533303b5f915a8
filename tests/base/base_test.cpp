#include <fcntl.h>
#include <gmock/gmock.h>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/machine.hpp"

namespace cordon {
namespace {

TEST(Text, PrintableKeepsWordsAndDisarmsEverythingElse) {
    EXPECT_EQ(printable("naïve 日本"), "naïve 日本");
    EXPECT_EQ(printable("\x1b[2J\n"), "\\x1b[2J\\x0a");
    EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");
    EXPECT_EQ(printable("a ##[error]"), "a ##\\x5berror]");
    EXPECT_EQ(printable("##VSO[task] vso[a]"), "##VSO\\x5btask] vso[a]");
}

TEST(Text, OnlyInvalidUtf8IsEscapedForJson) {
    EXPECT_EQ(valid_utf8("é\n\xff\xc0\xaf\xed\xa0\x80\xe2"), "é\n\\xff\\xc0\\xaf\\xed\\xa0\\x80\\xe2");
}

TEST(Sha256, MatchesThePublishedVector) {
    EXPECT_EQ(sha256("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(Environment, EmptyMeansUnset) {
    const Environment environment({"A=", "AB=1"});
    EXPECT_FALSE(environment.get("A"));
    EXPECT_EQ(environment.get("AB"), "1");
}

TEST(Files, OpenBeneathFollowsNoSymlinkAndNeverLeaves) {
    const test::TempFolder folder;
    folder.shell("mkdir -p top/real; touch top/real/file outside; ln -s real top/link");
    const Fd top = open_file(folder / "top", O_PATH);
    EXPECT_TRUE(open_beneath(top.get(), "real/file", O_RDONLY));
    EXPECT_FALSE(open_beneath(top.get(), "link/file", O_RDONLY));
    EXPECT_FALSE(open_beneath(top.get(), "../outside", O_RDONLY));
}

TEST(Files, ReadingStopsAtTheLimit) {
    EXPECT_THROW(read_file("/dev/zero", 100), Error);
}

TEST(Process, LargeInputAndBothStreamsPassWithoutBlocking) {
    const std::string input(1 << 20, 'x');
    const Finished finished =
        run_command({{"sh", "-c", "tee /dev/stderr; exit 3"}, {{"PATH", test::system_path}}}, input);
    EXPECT_EQ(finished.status, 3);
    EXPECT_EQ(finished.out.size(), input.size());
    EXPECT_EQ(finished.err.size(), input.size());
}

}  // namespace
}  // namespace cordon
