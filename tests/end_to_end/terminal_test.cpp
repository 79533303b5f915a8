#include "tests/end_to_end/screen.hpp"

namespace cordon::test {
namespace {

class Terminal : public AsEachCaller {};
FOR_EACH_CALLER(Terminal);

TEST_P(Terminal, ItCanBeClosedAndOpenedAgain) {
    Screen screen(scene);
    screen.type(
        "cordon run --mode fix -- sh -c 'exec </dev/null >/dev/null 2>&1; sleep 0.2; echo $((6*7))x >/dev/tty'\n");
    screen.wait_for("42x");
    screen.wait_for("ok (exit 0)");
}

TEST_P(Terminal, AShellInsideHasJobControlAndFollowsTheWindowsSize) {
    Screen screen(scene);
    screen.type("before=$(stty -g); cordon run --mode fix --env 'PS1=inside$ ' -- bash --norc\n");
    screen.wait_for("--norc");
    screen.wait_for("inside$ ");
    screen.type("stty size\n");
    screen.wait_for("40 100");
    screen.resize(50, 120);
    screen.type("until stty size | grep 120; do sleep 0.1; done\n");
    screen.wait_for("50 120");
    screen.type("sh -c 'echo $((6*7)); exec sleep 100'\n");
    screen.wait_for("42");
    screen.type("\x1a");
    screen.wait_for("Stopped");
    screen.type("kill -KILL %1; wait; sh -c 'echo $((6*8)); exec sleep 100'\n");
    screen.wait_for("48\r");
    screen.type("\x03");
    screen.wait_for("inside$ ");
    screen.type("echo $? > status; exit 0\n");
    screen.wait_for("Apply this");
    screen.type("y\n");
    screen.wait_for("outside> ");
    screen.type("[ $before = $(stty -g) ] && echo restored-$(cat status)\n");
    screen.wait_for("restored-130");
}

TEST_P(Terminal, SomeoneWhoTypedIsShownTheChangesAndAsked) {
    Screen screen(scene);
    const auto leave_with = [&](const std::string& script, const char* answer) {
        screen.type("cordon run --mode fix --env 'PS1=inside$ ' -- bash --norc\n");
        screen.wait_for("--norc");
        screen.wait_for("inside$ ");
        screen.type(script + "; exit\n");
        screen.wait_for("add     f");
        screen.wait_for("Apply this");
        screen.type(answer);
    };
    for (const char* refusal : {"\n", "n\n", "\x03", "\x04"}) {
        leave_with("touch f", refusal);
        screen.wait_for("cordon apply");
        screen.wait_for("outside> ");
        EXPECT_EQ(scene.shell("ls"), "");
    }
    leave_with("printf 'new\\e[2J' > f; false", "d\n");
    screen.wait_for("+new\\x1b[2J");
    screen.type("Y\n");
    screen.wait_for("cordon undo");
    screen.wait_for("outside> ");
    screen.type("cordon run --mode fix -- touch unasked\n");
    screen.wait_for("cordon undo");
    EXPECT_EQ(scene.shell("ls"), "f\nunasked\n");
}

TEST_P(Terminal, CtrlZSuspendsTheWholeRunAndFgResumesIt) {
    Screen screen(scene);
    screen.type("cordon run -- bash -c 'echo $((6*7)); read line; echo got-$line'\n");
    screen.wait_for("42");
    screen.type("\x1a");
    screen.wait_for("Stopped");
    screen.wait_for("outside> ");
    screen.type("fg\n");
    screen.wait_for("got-$line");
    screen.type("keys\n");
    screen.wait_for("got-keys");
    screen.wait_for("ok (exit 0)");
}

TEST_P(Terminal, AnAgentThatStopsItselfDoesNotSuspendCordon) {
    Screen screen(scene);
    screen.type("cordon run -- bash -c 'kill -STOP $$; echo $((6*7))'\n");
    screen.wait_for("outside> ");
    EXPECT_THAT(screen.seen(), testing::AllOf(HasSubstr("42\r"), Not(HasSubstr("Stopped"))));
}

TEST_P(Terminal, TheAgentCannotPushKeysIntoTheCallersTerminal) {
    scene.write("push.py", R"(
import fcntl, os, sys, termios
for key in b"touch ../pushed\n":
    try: fcntl.ioctl(os.open("/dev/tty", os.O_RDWR), termios.TIOCSTI, bytes([key]))
    except OSError as error: print("errno", error.errno); sys.exit()
print("errno none"))");
    Screen screen(scene);
    screen.type("cordon run -- python3 push.py\n");
    screen.wait_for("errno 38");
    screen.wait_for("outside> ");
    screen.type("cordon run -- python3 push.py | cat\n");
    screen.wait_for("errno 6");  // with no terminal of its own, it has none at all
    screen.wait_for("outside> ");
    EXPECT_FALSE(scene.top.has("pushed"));

    screen.type("python3 push.py; echo end-$((6*7))\n");
    screen.wait_for("end-42");
    // Newer kernels can forbid this to everyone but root.
    EXPECT_TRUE(contains(screen.seen(), "errno 5") || eventually([&] { return scene.top.has("pushed"); }));
}

}  // namespace
}  // namespace cordon::test
