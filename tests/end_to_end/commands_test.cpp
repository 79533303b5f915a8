#include <unistd.h>

#include "tests/end_to_end/helpers.hpp"
#include "tests/support/scripted_model.hpp"

namespace cordon::test {
namespace {

class Commands : public AsEachCaller {};
FOR_EACH_CALLER(Commands);

TEST_P(Commands, AWrongCallIs125AndRunsNothing) {
    scene.write("policy.json", "{\n  \"netwrok\": []\n}");
    const std::vector<std::pair<Arguments, std::string>> mistakes{
        {{"rnu", "--", "echo"}, R"(did you mean "run"?)"},
        {{"audit", "shwo"}, R"(did you mean "show"?)"},
        {{"claude", "review", "this"}, "in quotes"},
        {{"claude", "-p", "review"}, "leave out -p"},
        {{"run", "--hide", "--", "ls"}, "--hide"},
        {{"claude", "--mdoe", "fix", "hi"}, R"(did you mean "--mode"?)"},
        {{"run"}, "name a command"},
        {{"run", "--mod", "fix", "--", "echo"}, "--mod"},
        {{"run", "--mode", "fxi", "--", "echo"}, "fix"},
        {{"run", "--timeout", "soon", "--", "echo"}, "--timeout"},
        {{"run", "--read", "missing", "--", "echo"}, "missing"},
        {{"run", "--policy", "policy.json", "--", "echo"},
         R"(policy.json:2:3: unknown key "netwrok"; did you mean "network"?)"},
    };
    for (const auto& [words, complaint] : mistakes) {
        const Finished run = scene.cordon(words);
        EXPECT_EQ(run.status, 125) << complaint;
        EXPECT_EQ(run.out, "");
        EXPECT_THAT(run.err, HasSubstr(complaint));
    }
}

TEST_P(Commands, TheCommandsOwnArgumentsAreLeftAlone) {
    EXPECT_EQ(scene.cordon({"run", "--", "echo", "--mode", "[a,b]", "--", "", "x"}).out, "--mode [a,b] --  x\n");
    EXPECT_EQ(scene.cordon({"run", "--env", "A=[1,2]", "echo", "--quiet", "--", "x"}).out, "--quiet -- x\n");
}

TEST_P(Commands, ApplyRefusesAnotherProjectUnlessItIsNamed) {
    scene.run(fix_mode + Arguments{"--no-apply"}, "touch new");
    EXPECT_THAT(scene.try_shell("mkdir ../other; cd ../other; cordon apply").err,
                HasSubstr(", in " + scene.workspace()));
    EXPECT_THAT(scene.try_shell("cd ../other; cordon apply " + scene.run_folder()).err,
                HasSubstr("that run was in " + scene.workspace()));
    EXPECT_EQ(scene.shell("cd ../other; ls; cordon apply --workspace .; ls"), "new\n");
}

TEST_P(Commands, ProtectTakesAPathAsTheShellSpellsIt) {
    scene.run(fix_mode + Arguments{"--protect", scene.workspace() + "/guarded"}, "touch guarded free");
    EXPECT_EQ(scene.shell("ls"), "free\n");
}

TEST_P(Commands, DoctorPassesAndNamesTokensWithoutShowingThem) {
    scene.environment["CLAUDE_CODE_OAUTH_TOKEN"] = made_up_model_token;
    const Finished doctor = scene.cordon({"doctor"});
    EXPECT_EQ(doctor.status, 0) << doctor.out;
    EXPECT_THAT(doctor.out, testing::AllOf(HasSubstr("ok    fix mode"), HasSubstr("in CLAUDE_CODE_OAUTH_TOKEN"),
                                           Not(HasSubstr(made_up_model_token))));
}

TEST_P(Commands, DoctorTriesTheRoutesOnlyWhenAskedAndSpendsNothing) {
    ScriptedGitHub service(R"({"/v1/models": {"data": []}, "/repos/acme/shop": {"id": 1}})"_json);
    scene.environment.merge(Variables{{"ANTHROPIC_API_KEY", made_up_model_token},
                                      {"ANTHROPIC_BASE_URL", service.url()},
                                      {"GH_TOKEN", made_up_github_token},
                                      {"GITHUB_API_URL", service.url()},
                                      {"GITHUB_REPOSITORY", "acme/shop"}});
    EXPECT_THAT(scene.cordon({"doctor"}).out, HasSubstr("--online"));
    EXPECT_THAT(service.requests(), IsEmpty());
    const Finished doctor = scene.cordon({"doctor", "--online"});
    EXPECT_EQ(doctor.status, 0) << doctor.out;
    const auto requests = service.requests();
    ASSERT_EQ(requests.size(), 2);
    EXPECT_EQ(requests[0]["method"], "GET");
    EXPECT_EQ(requests[0]["headers"]["x-api-key"], made_up_model_token);
    EXPECT_THAT(requests[1]["headers"]["authorization"], HasSubstr(made_up_github_token));

    scene.environment["GITHUB_REPOSITORY"] = "acme/other";
    scene.environment["ANTHROPIC_BASE_URL"] = "http://127.0.0.1:9";
    const Finished failed = scene.cordon({"doctor", "--online"});
    EXPECT_EQ(failed.status, 125);
    EXPECT_THAT(failed.out, testing::AllOf(HasSubstr("FAIL  model route   GET /v1/models got 502"),
                                           HasSubstr("FAIL  GitHub route  GET /repos/acme/other got 404")));
}

const std::string without_rights = "setpriv --bounding-set -sys_admin,-net_admin,-dac_read_search,-sys_ptrace ";

TEST(CommandsWithoutRights, RootWithAContainersDefaultRightsRunsBothModes) {
    SKIP_UNLESS_ROOT();
    const Scene scene(Caller::root);
    const Finished doctor = scene.try_shell(without_rights + "cordon doctor");
    EXPECT_EQ(doctor.status, 0) << doctor.out;
    EXPECT_THAT(doctor.out, HasSubstr("rootless"));
}

// The probe only asks what it may do, and writes nothing.
TEST(CommandsWithoutRights, AnAgentWithRootsUidOutsideCannotUseItInProc) {
    SKIP_UNLESS_ROOT();
    const Scene scene(Caller::root);
    const std::string probe = R"(bash -c 'test -w /proc/sys/kernel/core_pattern && echo settings
        head -c 1 /proc/vmallocinfo | grep -q . && echo secrets; grep -q MemTotal /proc/meminfo && echo memory')";
    for (const std::string& way_in : {without_rights, std::string("unshare --map-root-user ")})
        EXPECT_EQ(scene.shell(way_in + "cordon run --mode fix -- " + probe), "memory\n");
    EXPECT_EQ(scene.shell("setpriv --bounding-set -all " + probe), "settings\nsecrets\nmemory\n");
}

TEST(CommandsWithoutRights, AMaskedProcIsRefusedInTheWordsOfThePlace) {
    SKIP_UNLESS_ROOT();
    const Scene scene(Caller::root);
    const auto run_after = [&](const std::string& step) {
        return scene.try_shell(
            "unshare --mount sh -c 'mount --bind /dev/null /proc/uptime; mount -t tmpfs none /run; " + step + " " +
            without_rights + "cordon run -- echo ran'");
    };
    for (const auto& [step, cure] :
         {std::pair{"KUBERNETES_SERVICE_HOST=a", "securityContext, set procMount: Unmasked"},
          std::pair{"touch /run/.containerenv;", "podman run, add --security-opt unmask=ALL"}}) {
        const Finished run = run_after(step);
        EXPECT_EQ(run.status, 125);
        EXPECT_EQ(run.out, "");
        EXPECT_THAT(run.err, HasSubstr(cure));
    }
}

TEST(CommandsWithoutRights, TheDocumentedRightsOfAContainerAreEnough) {
    SKIP_UNLESS_ROOT();
    const Scene scene(Caller::root);
    const std::string dockers =
        "+chown,+dac_override,+fowner,+fsetid,+kill,+setgid,+setuid,+setpcap,+net_bind_service,+net_raw,+sys_chroot,+"
        "mknod,+audit_write,+setfcap";
    const Finished doctor = scene.try_shell("setpriv --bounding-set -all," + dockers +
                                            ",+sys_admin,+net_admin,+dac_read_search,+sys_ptrace cordon doctor");
    EXPECT_EQ(doctor.status, 0) << doctor.out;
}

TEST(CommandsWithoutRights, ApplyNeedsNoSpecialRights) {
    SKIP_UNLESS_ROOT();
    Scene scene(Caller::root);
    scene.environment["CORDON_WORK_DIR"] = scene.top.path();
    scene.run(fix_mode + Arguments{"--no-apply"}, "echo text > file");
    EXPECT_EQ(scene.shell("chown 54321:54321 .; setpriv --bounding-set "
                          "-sys_admin,-net_admin,-dac_read_search,-sys_ptrace cordon apply; stat -c %u file"),
              "54321\n");
}

TEST(CommandsWithoutRights, RootlessFixModeNamesAGroupThatItCannotWriteFor) {
    SKIP_UNLESS_ROOT();
    const Scene scene(Caller::rootless);
    scene.top.shell("chgrp 4242 workspace");
    EXPECT_THAT(scene.run(fix_mode, "true").err, HasSubstr("use --sudo"));
    EXPECT_EQ(scene.run({}, "true").status, 0);
}

// The limit belongs to the test's own user namespace.
TEST(CommandsWithoutRights, WithoutUserNamespacesTheCureIsSudo) {
    const Scene scene(Caller::rootless);
    EXPECT_EQ(scene.shell("unshare --map-root-user cordon run -- echo ran"), "ran\n");
    const Finished run = scene.try_shell(
        "unshare --map-root-user sh -c 'echo 0 > /proc/sys/user/max_user_namespaces; cordon run -- echo ran'");
    EXPECT_EQ(run.status, 125);
    EXPECT_THAT(run.err, HasSubstr("use --sudo"));
}

TEST_P(Commands, TheCommandsWordsArriveAsTheyWereTyped) {
    EXPECT_EQ(
        scene.cordon({"run", "--quiet", "--hide", "!/", "--mode=fix", "printf", "<%s>", "[a,b]", "[]", "--", "--mode"})
            .out,
        "<[a,b]><[]><--><--mode>");
    EXPECT_EQ(
        scene.cordon({"policy", "explain", "--mode", "fix", "--allow-tool", "Bash(ls:*)", "Bash", "--", "ls"}).status,
        0);
}

TEST_P(Commands, InputThatStaysOpenEndsTheWait) {
    scene.environment["ANTHROPIC_API_KEY"] = made_up_model_token;
    const Finished run = scene.try_shell(
        "mkfifo ../in; exec 3<> ../in; echo half >&3; timeout 30 cordon claude --claude /bin/true --timeout 1s <&3");
    EXPECT_THAT(run.err, HasSubstr("standard input is open, but silent"));
}

}  // namespace
}  // namespace cordon::test
