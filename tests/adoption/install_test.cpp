#include <unistd.h>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"
#include "policy/rules/bundles.hpp"
#include "tests/support/scene.hpp"
#include "tests/support/scripted_model.hpp"

namespace cordon::test {
namespace {

void expect_review_by(const std::string& program, Scene& scene) {
    const ScriptedModel model(R"([[{"text": "Fine."}]])"_json);
    Command review = scene.command({program, "claude", "Review"});
    review.environment.merge(
        Variables{{"ANTHROPIC_API_KEY", "sk-ant-made-up-0123456789"}, {"ANTHROPIC_BASE_URL", model.url()}});
    const Finished finished = run_command(review);
    EXPECT_EQ(finished.out, "Fine.\n") << finished.err;
}

// What bash offers for the last word of a line.
std::string completions(const Scene& scene, const std::string& words) {
    return scene.shell(read_file(source_path("packaging/completion.bash"), 1U << 16) + fmt::format(R"(
        COMP_WORDS=(cordon {}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _cordon cordon; echo "${{COMPREPLY[*]}}")",
                                                                                                   words));
}

TEST(Install, CMakeInstallsAProgramThatRunsAReviewFromElsewhere) {
    Scene scene(Caller::rootless);
    scene.install_claude();
    scene.top.shell(
        fmt::format("cmake --install '{}' --prefix prefix; cd prefix/share; "
                    "ls man/man1/cordon.1 bash-completion/completions/cordon cordon/policy.schema.json",
                    build_path("")));
    expect_review_by(scene.top / "prefix/bin/cordon", scene);
}

TEST(Install, EachPackageRunsAReview) {
    SKIP_UNLESS_FULL_RUN();
    SKIP_UNLESS_ROOT();
    Scene scene(Caller::rootless);
    scene.install_claude();
    scene.top.shell(
        fmt::format("cp '{}'/* .; tar -xf cordon-*-$(uname -m).tar.gz; mv cordon-*/ unpacked", build_path("packages")));
    EXPECT_THAT(scene.top.shell("ldd unpacked/bin/cordon"), testing::HasSubstr("statically linked"));
    expect_review_by(scene.top / "unpacked/bin/cordon", scene);

    scene.top.shell("PATH=" + callers_path() + " HOME=$PWD npm install --global --offline --prefix npm ./*.tgz");
    expect_review_by(scene.top / "npm/bin/cordon", scene);

    const std::string dpkg = "dpkg --root $PWD/root --log dpkg.log --force-depends --force-script-chrootless ";
    scene.top.shell("mkdir -p root/var/lib/dpkg root/etc/apparmor.d/abi; " + dpkg +
                    "--install cordon_*_$(dpkg --print-architecture).deb");
    expect_review_by(scene.top / "root/usr/bin/cordon", scene);
    EXPECT_FALSE(scene.top.has("root/etc/apparmor.d/cordon"));
    scene.top.shell(
        "touch root/etc/apparmor.d/abi/4.0; " + dpkg +
        "--install cordon_*_$(dpkg --print-architecture).deb; grep userns root$(readlink root/etc/apparmor.d/cordon)");
    scene.top.shell(dpkg + "--remove cordon");
    EXPECT_FALSE(scene.top.has("root/etc/apparmor.d/cordon"));
}

TEST(Install, CompletionAndTheManualPageKnowEveryCommandAndOption) {
    const Scene scene(Caller::rootless);
    EXPECT_EQ(completions(scene, "audit sh"), "show\n");
    EXPECT_EQ(completions(scene, "audit show --f"), "--format\n");
    EXPECT_EQ(completions(scene, "run --mode f"), "fix\n");
    EXPECT_EQ(completions(scene, "run -- ls --mo"), "\n");
    EXPECT_EQ(completions(scene, "run --allow-host @"), join(policy::bundle_names(), " ") + "\n");
    for (const std::string parent : {"", "audit", "policy", "runs"}) {
        EXPECT_EQ(completions(scene, parent + " ''"),
                  scene.shell("cordon " + parent +
                              R"( --help | sed -n '/^Subcommands/,/^$/s/^  \([a-z]\+\) .*/\1/p' | xargs)"));
    }
    std::string manual = read_file(source_path("packaging/cordon.1"), 1U << 16);
    std::erase(manual, '\\');
    for (const std::string command : {"", "run", "claude", "diff", "apply", "undo", "runs", "runs clean", "audit show",
                                      "audit verify", "policy explain", "doctor"}) {
        const std::string options = completions(scene, command + " --");
        for (const std::string_view option : split(trim(options), ' ')) {
            EXPECT_TRUE(option.starts_with("--") && contains(manual, option)) << command << " " << option;
        }
    }
}

}  // namespace
}  // namespace cordon::test
