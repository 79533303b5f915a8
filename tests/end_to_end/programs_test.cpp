#include "tests/end_to_end/helpers.hpp"

namespace cordon::test {
namespace {

class Programs : public AsEachCaller {
protected:
    Arguments execs() const {
        Arguments seen;
        for (const auto& record : scene.records("exec"))
            seen.push_back(record.value("verdict", "") + " " + record.value("name", ""));
        return seen;
    }
    std::string loader() const {
        return std::string(trim(scene.shell("ldd /usr/bin/true | grep -o '/[^ ]*/ld-linux[^ ]*'")));
    }
};
FOR_EACH_CALLER(Programs);

TEST_P(Programs, OnlyAllowedProgramsStartAndEachAttemptIsRecorded) {
    const Finished run = scene.run({}, "cat /dev/null; uname; no-such-program; true");
    EXPECT_EQ(run.out, "");
    EXPECT_EQ(execs(), (Arguments{"allow /usr/bin/bash", "allow /usr/bin/cat", "deny /usr/bin/uname"}));
    EXPECT_THAT(run.err, HasSubstr("--allow-program"));
    EXPECT_EQ(scene.run({"--allow-program", "uname"}, "uname").out, "Linux\n");
}

TEST_P(Programs, InspectionToolsCannotStartAShell) {
    const Arguments find{"--", "find", ".", "-exec", "sh", "-c", "echo shell", ";"};
    EXPECT_EQ(scene.cordon(Arguments{"run"} + find).out, "");
    EXPECT_EQ(scene.cordon(Arguments{"run", "--allow-program", "sh"} + find).out, "shell\n");
}

TEST_P(Programs, TheLoaderCannotStartAProgram) {
    const std::string through_loader = loader() + " /usr/bin/uname";
    EXPECT_EQ(scene.run({}, through_loader).out, "");
    EXPECT_THAT(execs().back(), testing::StartsWith("deny "));
    EXPECT_EQ(scene.run({}, "cat " + loader() + " > /tmp/ld; /tmp/ld /usr/bin/uname").out, "");
    EXPECT_EQ(scene.run(fix_mode, through_loader).out, "Linux\n");
}

TEST_P(Programs, CodeThatTheAgentWroteRunsOnlyWithWorkspace) {
    const std::string code = R"py(
import ctypes, os, shutil, subprocess
def works(act):
    try: act(); print("ran", end=" ")
    except OSError: print("no", end=" ")
def from_memory():
    fd = os.memfd_create("x"); os.write(fd, open("/usr/bin/true", "rb").read())
    subprocess.run([f"/proc/self/fd/{fd}"], pass_fds=[fd])
for folder in ("/tmp", "/dev/shm", os.environ["HOME"], "."):
    works(lambda: subprocess.run([shutil.copy("/usr/bin/true", folder)]))
    works(lambda: ctypes.CDLL(os.path.abspath(shutil.copy(f"/usr/lib/{os.uname().machine}-linux-gnu/libm.so.6", folder + "/own.so"))))
works(from_memory))py";
    scene.write("../narrow.json", R"({"mode": "fix", "programs": ["@system"]})");
    EXPECT_EQ(run_python(scene, {"--policy", "../narrow.json", "--no-apply"}, code).out, "no no no no no no no no no ");
    EXPECT_EQ(run_python(scene, fix_mode, code).out, "ran ran ran ran ran ran ran ran ran ");
}

TEST_P(Programs, AProgramInTheWorkspaceRunsOnlyIfNamed) {
    scene.shell(
        "printf '#!/bin/sh\\necho $0; ./other' > check; printf '#!/bin/sh\\necho other' > other; chmod +x check other");
    EXPECT_EQ(scene.cordon({"run", "--", "./check"}).out, scene.workspace() + "/./check\n");
    EXPECT_THAT(scene.cordon({"run", "--allow-program", "./other", "--", "./check"}).out, HasSubstr("other"));
}

TEST_P(Programs, TheCureForAFileOfTheWorkspaceAllowsThatFileAlone) {
    scene.shell("cp /usr/bin/uname @system");
    EXPECT_EQ(scene.run({}, "./@system").out, "");
    const std::string path = scene.workspace() + "/@system";
    ASSERT_EQ(scene.records("exec").back()["cure"], "--allow-program " + path);
    EXPECT_EQ(scene.run({"--allow-program", path}, "./@system; uname").out, "Linux\n");
}

TEST_P(Programs, APolicyCanNarrowFixMode) {
    scene.write("../policy.json", R"({"mode": "fix", "programs": ["touch"]})");
    EXPECT_EQ(scene.run({"--policy", "../policy.json"}, "touch made; mkdir refused; true").status, 0);
    EXPECT_EQ(scene.shell("ls"), "made\n");
}

TEST_P(Programs, TheCommandIsVisibleWhereverItIsInstalledAndItsNeighboursAreNot) {
    scene.shell(
        "mkdir -m 700 ~/tools; cp /usr/bin/ls ~/tools/list-1.0; chmod 700 ~/tools/*; touch ~/tools/key; ln -s "
        "~/tools/list-1.0 ../bin/list");
    EXPECT_EQ(scene.cordon({"run", "--", "list", scene.home() + "/tools"}).out, "list-1.0\n");
}

TEST_P(Programs, AnExecCannotHideFromTheAudit) {
    run_python(scene, fix_mode, R"(
import ctypes, os
ctypes.CDLL(None).prctl(4, 0)
if os.fork() == 0: os.execve(os.open("/usr/bin/uname", os.O_RDONLY), ["innocent"], {})
os.wait(); os.chdir("/usr/bin"); os.execv("/proc/self/cwd/./id", ["innocent", "-u"]))");
    EXPECT_THAT(execs(), testing::IsSupersetOf({"allow /usr/bin/uname", "allow /usr/bin/id"}));
    EXPECT_EQ(scene.records("exec").back()["arguments"], R"(["innocent", "-u"])"_json);
}

TEST_P(Programs, AnAllowedFileRunsUnderAnyNameAndIsRecordedAsAllowed) {
    scene.shell("mkdir ../tools; cd ../tools; cp /usr/bin/uname tool; ln tool hard; ln -s tool soft; cp tool copy");
    const std::string tools = scene.top / "tools";
    const Arguments options{"--read", tools, "--allow-program", tools + "/tool", "--fail-on-deny"};
    const Finished run = scene.run(options, "../tools/hard; ../tools/soft; true");
    EXPECT_EQ(run.out, "Linux\nLinux\n");
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_EQ(scene.run(options, "../tools/copy; true").status, 123);
}

TEST_P(Programs, AFileThatIsManyProgramsActsOnlyAsThoseThatAreAllowed) {
    const std::string tools = scene.top / "tools";
    for (const std::string link : {"ln", "ln -s"}) {
        scene.shell(
            "rm -rf ../tools; mkdir ../tools; cd ../tools; cp $(command -v busybox) all; for name in cat uname; do " +
            link + " all $name; done");
        const Arguments options{"--read", tools, "--allow-program", tools + "/cat"};
        const std::string script = "echo read | ../tools/cat; ../tools/uname; (exec -a uname ../tools/cat); true";
        const Finished run = scene.run(options, script);
        EXPECT_EQ(run.out, "read\n") << run.err;
        EXPECT_EQ(scene.run_json()["counts"]["refused"], 2);
        EXPECT_EQ(scene.run(options + Arguments{"--allow-program", tools + "/uname"}, script).out,
                  "read\nLinux\nLinux\n");
    }
    scene.shell("cd ../tools; mv all busybox; ln -sf busybox cat");
    const std::string by_argument = "../tools/busybox uname; true";
    EXPECT_EQ(scene.run({"--read", tools, "--allow-program", tools + "/cat"}, by_argument).out, "");
    EXPECT_EQ(scene.run({"--read", tools, "--allow-program", tools + "/busybox"}, by_argument).out, "Linux\n");
}

TEST_P(Programs, AScriptsInterpreterIsListed) {
    scene.shell("printf '#!/usr/bin/tac\\n' > script; chmod +x script");
    EXPECT_EQ(scene.run(fix_mode, "./script; true").out, "#!/usr/bin/tac\n");
    EXPECT_EQ(execs(),
              (Arguments{"allow /usr/bin/bash", "allow /usr/bin/tac", "allow " + scene.workspace() + "/script"}));
}

TEST_P(Programs, AMissingCommandIs127AndOneThatCannotRunIs126) {
    scene.shell("touch plain; echo garbage > broken; chmod +x broken");
    EXPECT_EQ(scene.cordon({"run", "--", "no-such-program"}).status, 127);
    EXPECT_EQ(scene.run_json()["outcome"], "not_found");
    EXPECT_EQ(scene.cordon({"run", "--", "./plain"}).status, 126);
    EXPECT_EQ(scene.cordon({"run", "--", "./broken"}).status, 126);
    EXPECT_EQ(scene.run_json()["outcome"], "cannot_run");
}

}  // namespace
}  // namespace cordon::test
