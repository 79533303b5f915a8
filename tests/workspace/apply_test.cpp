#include <sched.h>
#include <sys/mount.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include <csignal>

#include "tests/workspace/trees.hpp"
#include "workspace/path_rules.hpp"

namespace cordon::workspace {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Applying : public Trees {};

std::string addition(const std::string& path, const std::string& line = "x", const std::string& mode = "100644") {
    return fmt::format(
        "diff --git a/{0} b/{0}\nnew file mode {2}\n--- /dev/null\n+++ b/{0}\n@@ -0,0 +1 @@\n+{1}\n"
        "\\ No newline at end of file\n",
        path, line, mode);
}

TEST_F(Applying, EachFileKeepsItsPermissions) {
    start("echo a | tee private locked tool; echo key > key; chmod 600 private key; chmod 444 locked; chmod 640 tool");
    edit("chmod 666 private locked; echo b | tee private locked; chmod +x tool; mv key renamed");
    EXPECT_EQ(apply(), "");
    EXPECT_EQ(top.shell("cd start; stat -c %a private locked tool renamed"), "600\n444\n750\n600\n");
}

TEST_F(Applying, APrivateFileThatIsRenamedAndEditedStaysPrivate) {
    start("seq 100 > private; seq 200 300 > shared; seq 400 500 > gone; chmod 600 private gone; chmod 640 shared");
    edit(
        "mkdir d; mv private d/one; mv shared two; echo more | tee -a d/one two; chmod +x two; rm gone; seq 600 700 > "
        "new");
    EXPECT_EQ(apply(), "");
    EXPECT_EQ(top.shell("cd start; stat -c %a d/one two new"), "600\n750\n644\n");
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
    std::filesystem::remove(top / "changes.patch");
    EXPECT_EQ(picture(".", true), before);
    top.write("changes.patch", addition("innocent"));
    EXPECT_EQ(apply(), "");
}

TEST(CheckingWithoutATree, RefusesWhatThePathsAloneForbid) {
    const PathRules rules({}, {});
    for (const std::string& patch :
         {addition(".github/ci"), addition(".git/x"), addition(".env"), addition("l", "/etc", "120000"),
          addition("a", ".", "120000") + addition("b", "a/..", "120000"), addition("r/HEAD") + addition("r/commondir"),
          format_obstacle("no") + addition("x")}) {
        EXPECT_THROW(check_patch(read_patch(patch), rules), Error) << patch;
    }
    check_patch(read_patch(addition("src/a") + addition("l", "src/a", "120000")), rules);
}

constexpr const char* mixed_start = "mkdir -p d/e gone; echo a | tee edited to-folder d/e/f gone/f";
constexpr const char* mixed_edit =
    "echo b > edited; rm -r to-folder d gone; mkdir to-folder; echo c | tee d to-folder/f";

bool changes_the_disk(long call) {
    constexpr std::array calls{SYS_renameat2, SYS_renameat, SYS_mkdirat, SYS_unlinkat, SYS_write};
    return std::ranges::find(calls, call) != calls.end();
}

// Kills `work` as it is about to change the disk for the nth time. Returns false if it ended before that.
bool kill_at_change(int nth, const std::function<void()>& work) {
    const pid_t child = ::fork();
    if (child == 0) {
        ::ptrace(PTRACE_TRACEME, 0, 0, 0);
        ::raise(SIGSTOP);
        work();
        ::_exit(0);
    }
    int status = 0;
    ::waitpid(child, &status, 0);
    ::ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL);
    while (::ptrace(PTRACE_SYSCALL, child, 0, 0) == 0 && ::waitpid(child, &status, 0) > 0 && WIFSTOPPED(status)) {
        __ptrace_syscall_info call{};
        ::ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof call, &call);
        if (call.op != PTRACE_SYSCALL_INFO_ENTRY || !changes_the_disk(static_cast<long>(call.entry.nr)) || --nth > 0)
            continue;
        ::kill(child, SIGKILL);
        ::waitpid(child, &status, 0);
        return true;
    }
    return false;
}

TEST_F(Applying, KilledAtAnyStepItIsRecoveredToAllOrNothing) {
    start(mixed_start);
    edit(mixed_edit);
    top.shell("cp -a start fresh");
    const std::string before = picture("start", true);
    const std::string after = picture("after", true);
    std::map<std::string, int> endings;
    for (int nth = 1; kill_at_change(nth, [&] { apply(); }); ++nth) {
        // The recovery is killed too, further on each time.
        for (int again = 1; kill_at_change(again, [&] { recover_apply(top / "journal"); });) again += 2;
        const std::string now = picture("start", true);
        ASSERT_TRUE(now == before || now == after) << "killed at change " << nth << ": " << top.shell("find start");
        ASSERT_TRUE(std::filesystem::is_empty(top / "journal"));
        ++endings[now];
        if (now == after) top.shell("rm -r start; cp -a fresh start");
    }
    EXPECT_GT(endings[before], 10);
    EXPECT_GT(endings[after], 3);
}

TEST_F(Applying, RecoveryKeepsAnEditMadeAfterTheKill) {
    start("echo a | tee f g");
    edit("echo b | tee f g");
    for (int nth = 1; !top.has("start/f") || top.read("start/f") == "a\n"; ++nth) {
        recover_apply(top / "journal");
        ASSERT_TRUE(kill_at_change(nth, [&] { apply(); }));
    }
    top.write("start/f", "theirs\n");
    EXPECT_THAT(recover_apply(top / "journal").value_or(""), HasSubstr("left f, which has changed"));
    EXPECT_EQ(top.shell("cat start/f start/g"), "theirs\na\n");
}

TEST_F(Applying, OnAFullDiskNothingChanges) {
    SKIP_UNLESS_ROOT();
    start(mixed_start);
    edit(std::string(mixed_edit) + "; head -c 40000 /dev/urandom > large");
    check(::unshare(CLONE_NEWNS), "unshare");
    check(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "mount");
    top.shell("mv start fresh; mkdir start");
    const std::string before = picture("fresh", true);
    // Each has a little more room than the one before, in files and then in bytes.
    int refusals = 0;
    for (const char* room :
         {"nr_inodes=8", "nr_inodes=9", "nr_inodes=11", "nr_inodes=13", "size=16k", "size=40k", "size=1m"}) {
        top.shell(fmt::format("mount -t tmpfs -o mode=755,{} none start; cp -a fresh/. start", room));
        const std::string error = apply();
        refusals += error.empty() ? 0 : 1;
        EXPECT_EQ(picture("start", true), error.empty() ? picture("after", true) : before) << room;
        EXPECT_THAT(error, testing::AnyOf("", AllOf(HasSubstr("No space left"), Not(StartsWith("conflict")))));
        top.shell("umount start");
    }
    EXPECT_EQ(refusals, 6);
}

}  // namespace
}  // namespace cordon::workspace
