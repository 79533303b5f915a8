#include "tests/workspace/trees.hpp"

namespace cordon::workspace {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

class UndoingAPatch : public Trees {
protected:
    UndoingAPatch() { keeps_undo_record = true; }
};

constexpr const char* varied_start = R"(mkdir -p gone/deep empty to-file/inner; mkdir -m 700 private; ln -s /etc link
    echo a | tee edited to-folder gone/deep/f private/f tool; chmod 600 edited; chmod 750 tool gone)";
constexpr const char* varied_edit = R"(echo b > edited; rm -r gone empty to-* link; mkdir -p to-folder new/empty
    echo c | tee to-file to-folder/f link; mv private moved; chmod 600 tool)";

TEST_F(UndoingAPatch, GivesBackBytesPermissionsAndFolders) {
    start(varied_start);
    const std::string before = picture("start", true);
    edit(varied_edit);
    ASSERT_EQ(apply(), "");
    ASSERT_EQ(picture("start", true), picture("after", true));
    EXPECT_EQ(undo(), "");
    EXPECT_EQ(picture("start", true), before);
}

TEST_F(UndoingAPatch, RefusesWholeWhereTheUserHasEditedSince) {
    start(varied_start);
    edit(varied_edit);
    top.shell("mv start fresh");
    for (const char* script :
         {"echo mine >> edited", "echo mine >> moved/f", "rm edited", "chmod 644 tool", "echo mine > gone",
          "mkdir -p gone/deep; echo mine > gone/deep/f", "echo mine > to-folder/mine"}) {
        top.shell("rm -rf start; cp -a fresh start");
        ASSERT_EQ(apply(), "");
        top.shell(std::string("cd start; ") + script);
        const std::string edited = picture("start", true);
        EXPECT_THAT(undo(), StartsWith("conflict: ")) << script;
        EXPECT_EQ(picture("start", true), edited) << script;
    }
}

TEST_F(UndoingAPatch, LeavesTheUsersOtherWorkAlone) {
    start("echo a | tee f other");
    edit("echo b > f; mkdir new; touch new/f");
    ASSERT_EQ(apply(), "");
    top.shell("cd start; touch f; echo mine | tee other new/mine");
    EXPECT_EQ(undo(), "");
    EXPECT_EQ(top.shell("cd start; grep -r . * | sort; ls new"), "f:a\nnew/mine:mine\nother:mine\nmine\n");
}

TEST_F(UndoingAPatch, PassesTheChecksOnPaths) {
    start("mkdir d ../outside; echo a | tee d/f ../outside/f");
    edit("echo b > d/f");
    ASSERT_EQ(apply(), "");
    top.shell("cp start/d/f outside; mv start/d d; ln -s ../outside start/d");
    EXPECT_THAT(undo(), StartsWith("conflict: "));
    EXPECT_EQ(top.read("outside/f"), "b\n");
    top.shell("rm start/d; mv d start");
    protect = {"d/"};
    EXPECT_THAT(undo(), HasSubstr("protected"));
    protect = {};
    top.shell("cp undo whole; sed -i 's|d/f|../|' undo");
    EXPECT_THAT(undo(), HasSubstr("damaged"));
    top.shell("head -c -1 whole > undo");
    EXPECT_THAT(undo(), HasSubstr("incomplete"));
    top.shell("cp whole undo");
    EXPECT_EQ(undo(), "");
}

// Records are stored, so these, of formats 1 and 2, must always open.
TEST_F(UndoingAPatch, ReadsAStoredRecord) {
    using namespace std::string_literals;
    start("echo b > f");
    const std::string paths =
        "a\n\0\0\1\1f\xa4\x83\2\x80\3\0\0\0\0\2\xa4\x83\2(61780798228d17af2d34fce4cfbdf35556832472\0\0"s;
    for (const std::string& rest : {"\ncordon undo 1 "s, "\0\ncordon undo 2 "s}) {
        top.write("start/f", "b\n");
        top.write("undo", paths + rest + "0000000000000002");
        EXPECT_EQ(undo(), "");
        EXPECT_EQ(top.shell("cat start/f; stat -c %a start/f"), "a\n600\n");
    }
}

}  // namespace
}  // namespace cordon::workspace
