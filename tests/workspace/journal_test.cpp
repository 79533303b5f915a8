#include <sched.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include "tests/workspace/trees.hpp"

namespace cordon::workspace {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr const char* mixed_start = "mkdir -p d/e gone; echo a | tee edited to-folder d/e/f gone/f";
constexpr const char* mixed_edit =
    "echo b > edited; rm -r to-folder d gone; mkdir to-folder; echo c | tee d to-folder/f";

bool changes_the_disk(long call) {
    constexpr std::array calls{SYS_renameat2, SYS_renameat, SYS_mkdirat, SYS_unlinkat, SYS_write};
    return std::ranges::find(calls, call) != calls.end();
}

// Runs `work` in a child, and calls `goes_on` whenever that is about to change the disk. Returns whether the child
// was killed, which it is as soon as `goes_on` says no.
bool step_through(const std::function<void()>& work, const std::function<bool()>& goes_on) {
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
        const bool changes = call.op == PTRACE_SYSCALL_INFO_ENTRY && changes_the_disk(static_cast<long>(call.entry.nr));
        if (!changes || goes_on()) continue;
        ::kill(child, SIGKILL);
        ::waitpid(child, &status, 0);
        return true;
    }
    return false;
}

bool kill_at_change(int nth, const std::function<void()>& work) {
    return step_through(work, [&] { return --nth > 0; });
}

class Journaling : public Trees {
protected:
    // Calls `meanwhile` once all checks have passed, just before the first move. Returns what apply() does.
    std::string apply_while(const std::function<void()>& meanwhile) {
        bool called = false;
        step_through([&] { top.write("said", apply()); },
                     [&] {
                         if (top.has("journal/plan.moving") && !std::exchange(called, true)) meanwhile();
                         return true;
                     });
        EXPECT_TRUE(called);
        return top.read("said");
    }
};

TEST_F(Journaling, AChangeAfterTheChecksIsAConflictAndIsKept) {
    start(mixed_start);
    edit(std::string(mixed_edit) + "; echo c > new");
    top.shell("mv start fresh");
    const auto apply_during = [&](const std::string& script) {
        top.shell("rm -rf start theirs; cp -a fresh start; cp -a fresh theirs; cd theirs; " + script);
        return apply_while([&] { top.shell("cd start; " + script); });
    };
    for (const char* script :
         {"echo theirs >> edited", "echo theirs >> gone/f", "echo theirs > new", "touch d/e/theirs", "rm edited"}) {
        EXPECT_THAT(apply_during(script), StartsWith("conflict: ")) << script;
        EXPECT_EQ(picture("start", true), picture("theirs", true)) << script;
    }
    EXPECT_EQ(apply_during("touch unrelated"), "");
}

TEST_F(Journaling, OthersAreKeptOutWhileItRuns) {
    start("echo a > f");
    edit("echo b > f");
    const auto is_free = [&] { return ::flock(open_file(top / "start", O_RDONLY).get(), LOCK_EX | LOCK_NB) == 0; };
    const std::string said = apply_while([&] {
        EXPECT_FALSE(is_free());
        EXPECT_EQ(top.shell("stat -c %a start/.cordon-apply-*"), "700\n");
        EXPECT_EQ(recover_apply(top / "journal"), std::nullopt);
    });
    EXPECT_EQ(said, "");
    EXPECT_TRUE(is_free());
}

TEST_F(Journaling, RecoverySaysSoIfItCannotUndo) {
    start("echo a > f");
    edit("echo b > f");
    ASSERT_TRUE(step_through([&] { apply(); }, [&] { return !top.has("journal/plan.moving"); }));
    top.shell("rm -r start/.cordon-apply-*");
    EXPECT_THAT(recover_apply(top / "journal").value_or(""), StartsWith("cannot undo"));

    // With no name for its stage, the whole workspace would be taken for that and removed.
    top.write("journal/plan.done", top / "start" + '\0');
    EXPECT_THROW(recover_apply(top / "journal"), Error);
    EXPECT_EQ(top.read("start/f"), "a\n");
}

TEST_F(Journaling, KilledAtAnyStepItIsRecoveredToAllOrNothing) {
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

TEST_F(Journaling, RecoveryKeepsAnEditMadeAfterTheKill) {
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

TEST_F(Journaling, OnAFullDiskNothingChanges) {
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
