#include <sys/xattr.h>

#include "tests/workspace/trees.hpp"

namespace cordon::workspace {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

class Applying : public Trees {};

TEST_F(Applying, EachFileKeepsItsPermissions) {
    start("echo a | tee private locked tool; echo key > key; chmod 600 private key; chmod 444 locked; chmod 640 tool");
    edit("chmod 666 private locked; echo b | tee private locked; chmod ug+x tool; mv key renamed");
    EXPECT_EQ(apply(), "");
    EXPECT_EQ(top.shell("cd start; stat -c %a private locked tool renamed"), "600\n644\n750\n600\n");
}

TEST_F(Applying, APrivateFileThatIsRenamedAndEditedStaysPrivateEvenWithNoNoteOnIt) {
    start("seq 100 > private; seq 200 300 > shared; seq 400 500 > gone; chmod 600 private gone; chmod 640 shared");
    edit(
        "mkdir d; mv private d/one; mv shared two; echo more | tee -a d/one two; chmod ug+x two; rm gone; seq 600 700 "
        "> "
        "new");
    top.shell("sed -i '/^# cordon/d' changes.patch");
    EXPECT_EQ(apply(), "");
    EXPECT_EQ(top.shell("cd start; stat -c %a d/one two new"), "600\n750\n644\n");
}

TEST_F(Applying, ANoteCannotOpenAPathToOtherUsers) {
    start("mkdir -m 700 d; echo a | tee private shared; chmod 600 private");
    top.write("changes.patch",
              format_notes({.folders = {"d"},
                            .permissions = {{"d", 0777}, {"new", 0666}, {"private", 0666}, {"shared", 0600}}}) +
                  addition("new"));
    EXPECT_EQ(apply(), "");
    EXPECT_EQ(top.shell("cd start; stat -c %a d new private shared"), "700\n644\n600\n600\n");
}

TEST_F(Applying, APatchThatWasEditedByHandTakesForce) {
    start("echo a > f");
    edit("echo typo > f");
    top.shell("sed -i s/typo/mended/ changes.patch");
    EXPECT_THAT(apply(), HasSubstr("--force"));
    EXPECT_EQ(apply(true), "");
    EXPECT_EQ(top.read("start/f"), "mended\n");
    top.write("changes.patch", addition("CLAUDE.md"));
    EXPECT_THAT(apply(true), HasSubstr("protected"));
}

TEST_F(Applying, AnEditedFileKeepsItsAccessListAndGainsNone) {
    // In the kernel's format: the owner may write, and one more user may read.
    const std::array<std::uint32_t, 11> list{2, 0x60001, ~0U, 0x40002, ::getuid(), 0x4, ~0U, 0x40010, ~0U, 0x20, ~0U};
    const char* access = "system.posix_acl_access";
    start("echo a | tee listed plain; chmod 640 plain");
    edit("echo b | tee listed plain new");
    if (::setxattr((top / "start/listed").c_str(), access, &list, sizeof list, 0) != 0 && errno == ENOTSUP) {
        GTEST_SKIP() << "this file system has no access lists";
    }
    auto inherited = list;
    inherited[3] = 0x60002;
    inherited[1] = 0x70001;
    check(::setxattr((top / "start").c_str(), "system.posix_acl_default", &inherited, sizeof list, 0), "setxattr");
    EXPECT_EQ(apply(), "");
    const auto list_of = [&](const std::string& name) {
        std::array<std::uint32_t, 11> found{};
        ::getxattr((top / "start/" + name).c_str(), access, &found, sizeof found);
        return found;
    };
    EXPECT_EQ(list_of("listed"), list);
    EXPECT_THAT(list_of("plain"), testing::Each(0U));
    EXPECT_EQ(list_of("new")[3], inherited[3]);
}

TEST_F(Applying, AHardLinkToAFileOutsideIsNotWrittenThrough) {
    start("echo a > ../outside; ln ../outside f");
    edit("echo b > f");
    EXPECT_EQ(apply(), "");
    EXPECT_EQ(top.read("outside"), "a\n");
}

TEST_F(Applying, ALaterChangeIsNeverOverwrittenEvenWhereTheHunkWouldFit) {
    start("seq 100 > f; echo a > other");
    edit("sed -i 1d f; echo b > other");
    top.shell("echo theirs >> start/f");
    EXPECT_THAT(apply(), StartsWith("conflict: f changed outside"));
    EXPECT_EQ(top.read("start/other"), "a\n");
}

TEST_F(Applying, APatchFromPlainGitIsTaken) {
    start("git init -q; seq 9 > f; echo a > 'g h'; git add -A; git commit -qm a");
    top.shell("cd after; echo 10 >> f; chmod +x 'g h'; echo b > é; git add -A; git diff --cached > ../changes.patch");
    EXPECT_EQ(apply(), "");
    EXPECT_EQ(picture("start"), picture("after"));
}

TEST_F(Applying, APatchThatWasSavedAgainWorksOrIsRefusedWithTheCause) {
    start("printf 'a\\n\\nb\\n' > f");
    edit("echo c >> f");
    top.shell("mv changes.patch original");
    const std::vector<std::pair<std::string, std::string>> savings{
        {"iconv -t UTF-16", "UTF-16"},         {"sed '1s/^/\\xef\\xbb\\xbf/'", "byte order mark"},
        {"sed 's/$/ /'", "blanks were added"}, {"sed 's/ $//'", "blanks were taken"},
        {"head -c -1", "no line feed"},
    };
    for (const auto& [filter, cause] : savings) {
        top.shell(filter + " < original > changes.patch");
        EXPECT_THAT(apply(), HasSubstr(cause)) << filter;
    }
    top.write("changes.patch", top.read("original") + "\n \n");
    EXPECT_EQ(apply(), "");
    EXPECT_EQ(picture("start"), picture("after"));
}

TEST_F(Applying, AHostilePatchChangesNothing) {
    start("git init -q; echo modules > .gitignore; mkdir ../outside; ln -s ../outside link; ln -s notes CLAUDE.md");
    const std::string before = picture(".", true);
    const std::vector<std::pair<std::string, std::string>> patches{
        {addition("../x"), "not a plain path"},
        {addition(top / "x"), "not a plain path"},
        {addition(".git/hooks/x"), "part of a .git"},
        {addition("a/.Git/config"), "part of a .git"},
        {addition(".github/ci"), "protected"},
        {addition("notes"), "protected"},
        {addition(".env"), "hidden"},
        {addition("modules/x"), "ignored"},
        {addition("link/x"), "conflict: the patch cannot make link/x: it would replace link"},
        {addition("l", "..", "120000"), "leads out"},
        {addition("l", ".", "120000") + addition("l/x"), "through a symlink"},
        {addition("r/HEAD") + addition("r/objects/x") + addition("r/refs/x"), "repository"},
        {addition("x", "x", "104755"), "modes"},
        {addition("x", "x", "160000"), "modes"},
        {addition("x") + addition("x"), "twice"},
        {addition("d/.gitignore", "hidden") + addition("d/hidden"), "makes git ignore it"},
        {addition("x") + "--- a/y\n+++ b/y\n@@ -0,0 +1 @@\n+x\n", "expected"},
        {addition("x").substr(0, 75), "cut short"},
        {"diff --git a/x b/x\nnew file mode 100644\n--- /dev/null\n+++ b/.git/y\n@@ -0,0 +1 @@\n+x\n", "disagree"},
        {"diff --git a/.gitignore b/.envrc\nrename from .gitignore\nrename to .envrc\n", "two names"},
        {"diff --git a/x b/x\nnew file mode 100644\nindex 0000000..1234567\n", "damaged"},
        {"diff --git a/x b/x\r\nnew file mode 100644\r\n", "CRLF"},
    };
    for (const auto& [patch, reason] : patches) {
        top.write("changes.patch", addition("innocent") + patch);
        EXPECT_THAT(apply(), HasSubstr(reason)) << patch;
    }
    for (const PatchNotes& notes : std::vector<PatchNotes>{{.folders = {".git/new"}},
                                                           {.folders = {"link/new"}},
                                                           {.folders = {".vscode"}},
                                                           {.folders = {"../new"}},
                                                           {.removed_folders = {".git/refs/tags"}},
                                                           {.permissions = {{".git/config", 0600}}},
                                                           {.folders = {".git"}, .permissions = {{".git", 0700}}},
                                                           {.permissions = {{"link", 0700}}}}) {
        top.write("changes.patch", format_notes(notes) + addition("innocent"));
        EXPECT_NE(apply(), "") << format_notes(notes);
    }
    std::filesystem::remove(top / "changes.patch");
    EXPECT_EQ(picture(".", true), before);
    top.write("changes.patch", addition("innocent"));
    EXPECT_EQ(apply(), "");
}

TEST_F(Applying, AFileOfAnotherKindOrInANewOnesPlaceIsAConflict) {
    start("printf a > f");
    edit("echo b | tee f new");
    top.shell("cd start; touch new");
    EXPECT_THAT(apply(), StartsWith("conflict: new changed outside"));
    top.shell("cd start; rm new; ln -sf a f");
    EXPECT_THAT(apply(), StartsWith("conflict: f changed outside"));
    top.shell("cd start; rm f; printf a > f");
    EXPECT_EQ(apply(), "");
}

TEST_F(Applying, AnEditKeepsTheOwnerAndClearsSetuid) {
    SKIP_UNLESS_ROOT();
    start("echo a > f; chown 4321:4322 f; chmod 6755 f");
    edit("echo b > f");
    EXPECT_EQ(apply(), "");
    EXPECT_EQ(top.shell("stat -c '%u:%g %a' start/f"), "4321:4322 755\n");
}

TEST_F(Applying, APatchMustShowAllThatItDeletesAndAllOfASymlinksTarget) {
    start(R"sh(git init -q; echo a > full; touch empty; ln -s "/$(seq 9)" link; git add -A)sh");
    top.shell(R"sh(cd after; ln -sf "/$(seq 10)" link; git diff > ../changes.patch)sh");
    EXPECT_THAT(apply(), HasSubstr("its hunks for link do not give"));
    top.write("changes.patch", "diff --git a/full b/full\ndeleted file mode 100644\n");
    EXPECT_THAT(apply(), HasSubstr("its hunks for full do not give"));
    top.write("changes.patch", "diff --git a/empty b/empty\ndeleted file mode 100644\n");
    EXPECT_EQ(apply(), "");
}

TEST_F(Applying, ACheckoutInAnIgnoredFolderIsIgnoredToo) {
    start("git init -q; echo modules > .gitignore; git init -q modules/lib; git init -q lib");
    top.write("changes.patch", addition("modules/lib/x"));
    EXPECT_THAT(apply(), HasSubstr("ignored"));
    top.write("changes.patch", addition("lib/x"));
    EXPECT_EQ(apply(), "");
}

TEST_F(Applying, ARepositoryAroundTheJournalHasNoSay) {
    start("echo a > f");
    edit("echo b > f");
    top.shell("git init -q journal; echo '* text eol=crlf' > journal/.git/info/attributes");
    EXPECT_EQ(apply(), "");
    EXPECT_EQ(top.read("start/f"), "b\n");
}

TEST_F(Applying, ASmallBinaryDeltaCannotFillTheDiskOrMemory) {
    start("head -c 65536 /dev/zero > f");
    // Copies the whole of f COPIES times, and says that this gives SIZE bytes.
    top.write("delta.py", R"(import base64, hashlib, sys, zlib
copies, size = map(int, sys.argv[1:])
number = lambda n: bytes([n]) if n < 128 else bytes([n & 127 | 128]) + number(n >> 7)
blob = lambda n: hashlib.sha1(b'blob %d\0' % n + bytes(n)).hexdigest()
delta = number(65536) + number(size) + b'\x80' * copies
packed = zlib.compress(delta)
print(f'diff --git a/f b/f\nindex {blob(65536)}..{blob(65536 * copies)} 100644\nGIT binary patch\ndelta {len(delta)}')
for at in range(0, len(packed), 26):
    piece = packed[at:at + 26]
    print(chr(64 + len(piece)) + base64.b85encode(piece, pad=True).decode())
print()
)");
    const auto apply_delta = [&](std::size_t copies, std::size_t size) {
        top.shell(fmt::format("python3 -S delta.py {} {} > changes.patch", copies, size));
        return apply();
    };
    EXPECT_THAT(apply_delta(1601, 1601 << 16), HasSubstr("larger than 100"));
    EXPECT_THAT(apply_delta(2, 4000UL << 20), HasSubstr("larger than 100"));
    EXPECT_THAT(apply_delta(1601, 2 << 16), HasSubstr("damaged"));
    EXPECT_EQ(apply_delta(2, 2 << 16), "");
}

TEST_F(Applying, APatchThatTouchesTooMuchIsRefused) {
    SKIP_UNLESS_FULL_RUN();
    start("truncate -s 70M f{1..3}");
    const auto chmod = [](int file) {
        return fmt::format("diff --git a/f{0} b/f{0}\nold mode 100644\nnew mode 100755\n", file);
    };
    top.write("changes.patch", chmod(1) + chmod(2) + chmod(3));
    EXPECT_THAT(apply(), HasSubstr("changes more than 400"));
    top.write("changes.patch", chmod(1));
    EXPECT_EQ(apply(), "");
}

}  // namespace
}  // namespace cordon::workspace
