// From scripts/release to a job that uses the release. GitHub and npm are the stand-in in releases.py.
#include "base/text.hpp"
#include "tests/adoption/runner.hpp"
#include "tests/support/scripted_model.hpp"

namespace cordon::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

// A fork of cordon, named Acme/sandbox. Unless a test compiles, its scripts take the programs that are under test.
class Release : public testing::Test {
protected:
    void SetUp() override {
        SKIP_UNLESS_ROOT();
        scene.environment["PATH"] += ":" + callers_path();
        scene.environment["npm_config_registry"] = service.url();
        scene.write("../fake-build", fmt::format(R"(#!/bin/sh
            mkdir -p build; echo built >> {0}/builds
            sed -E 's|^set.CPACK_STRIP_FILES .*||' {1} > build/CPackConfig.cmake)",
                                                 scene.top.path(), build_path("CPackConfig.cmake")));
        scene.write("../fake-package", R"(#!/bin/sh -e
            scripts/build
            cpack --config build/CPackConfig.cmake -G 'TGZ;DEB' -B build/packages >&2; rm -r build/packages/_*
            packaging/npm/pack build/packages)");
        scene.shell(fmt::format(R"(
            cp -r $GITHUB_ACTION_PATH ~/fork; cd ~/fork; sed -i 's/^## {0} .*/## {0} (2027-01-01)/' CHANGELOG.md
            if {1}; then cat {2}/fake-build > scripts/build; cat {2}/fake-package > scripts/package; fi
            git init -qb main; git add .; git commit -qm sources
            git init -q --bare ~/Acme/sandbox.git; git remote add origin ~/Acme/sandbox.git; git push -q origin main)",
                                CORDON_VERSION, !compiles(), scene.top.path()));
    }
    [[nodiscard]] virtual bool compiles() const { return false; }

    [[nodiscard]] Finished release() const {
        return scene.try_shell(fmt::format(R"(cd ~/fork; unset GITHUB_REPOSITORY
            echo '{}/:_authToken=made-up' > ~/.npmrc
            GITHUB_SERVER_URL={} GH_HOST=github.localhost HTTP_PROXY={} NO_PROXY=127.0.0.1 GH_TOKEN=made-up \
                NODE_AUTH_TOKEN=made-up scripts/release --publish)",
                                           service.url().substr(5), service.url(), service.url()));
    }

    // As the runner does for `uses: Acme/sandbox@REF`.
    void pin(const std::string& ref) const {
        scene.shell("rm -r $GITHUB_ACTION_PATH/*; git -C ~/Acme/sandbox.git archive " + ref +
                    " | tar -xC $GITHUB_ACTION_PATH");
    }

    JobResult job(json inputs = json::object()) {
        runner.start_next_job();
        inputs["command"] = "cat a.txt";
        return runner.use_action(inputs);
    }

    [[nodiscard]] std::string builds() const { return scene.shell("touch ../builds; wc -l < ../builds"); }

    Scene scene{Caller::root};
    Runner runner{scene};
    TempFolder files;
    Server service{{"python3", source_path("tests/adoption/releases.py"), files.path()}};
};

TEST_F(Release, AJobDownloadsItAndTakesNothingElse) {
    const Finished made = release();
    ASSERT_EQ(made.status, 0) << made.err;
    EXPECT_EQ(scene.shell("git -C ~/Acme/sandbox.git diff --name-status main v0; git -C ~/fork status --short"),
              "A\taction/release.json\n");
    EXPECT_THAT(release().err, HasSubstr("exists"));

    pin("v0");
    const JobResult downloaded = job();
    EXPECT_EQ(downloaded.out, "one\n") << downloaded.err;
    EXPECT_EQ(builds(), "1\n");
    EXPECT_THAT(files.read("log"), AllOf(HasSubstr("GET /Acme/sandbox/releases/download/v" CORDON_VERSION "/cordon-"),
                                         Not(HasSubstr("claude"))));
    EXPECT_EQ(scene.shell("ls ../storage"), "");

    files.shell("for tarball in *.tar.gz; do printf '\\0' >> $tarball; done");
    const JobResult tampered = job();
    EXPECT_EQ(tampered.status, 125);
    EXPECT_THAT(tampered.err, HasSubstr("is not the one that this version of the Action names"));
    EXPECT_EQ(scene.shell("find $RUNNER_TOOL_CACHE -name cordon -type f"), "");

    scene.shell("echo '// changed' >> $GITHUB_ACTION_PATH/cli/main.cpp");
    EXPECT_THAT(job().out, AllOf(HasSubstr("this ref is not a release"), HasSubstr("one\n")));
    pin("v0");
    files.shell("rm *.tar.gz");
    EXPECT_THAT(job().out, AllOf(HasSubstr("could not be downloaded"), HasSubstr("one\n")));

    EXPECT_EQ(
        scene.shell(
            "npm install --global --prefix ~/npm --silent @acme/sandbox; echo two > b; ~/npm/bin/cordon run -- cat b"),
        "two\n");
}

TEST_F(Release, AnotherRefIsBuiltOnceForAllJobsEvenWithoutTheCache) {
    runner.may_write_cache = false;
    pin("main");
    const JobResult first = job();
    EXPECT_THAT(first.out, HasSubstr("::notice title=cordon::Building cordon from source")) << first.err;
    const json later{{"build", first.context.at("steps.cordon.outputs.build")}};
    EXPECT_EQ(job(later).out, "one\n");
    EXPECT_EQ(builds(), "1\n");

    scene.shell("printf '\\0' >> $(ls ../storage/*/cordon.tar.gz)");
    EXPECT_THAT(job(later).err, HasSubstr("is not the build that the earlier job made"));

    runner.may_write_cache = true;
    job();
    EXPECT_EQ(job().out, "one\n");
    EXPECT_EQ(builds(), "2\n");
}

TEST_F(Release, ClaudeCodeIsFetchedForAJobThatNeedsIt) {
    scene.shell(fmt::format(R"(cd $(mktemp -d -p ..); echo '{}/:_authToken=made-up' > ~/.npmrc
        printf '{{"name": "@anthropic-ai/claude-code-linux-%s", "version": "1.2.3"}}' $(node -p process.arch) > package.json
        printf '#!/bin/sh\necho fetched' > claude; chmod +x claude; npm publish --silent)",
                            service.url().substr(5)));
    runner.preinstall();
    EXPECT_EQ(runner.use_action({{"command", "claude"}, {"claude-version", "1.2.3"}}).out, "fetched\n");
    EXPECT_THAT(runner.use_action({{"prompt", "Review"}, {"claude-version", "1.2.4"}}).err,
                HasSubstr("cannot fetch Claude Code 1.2.4"));
}

class CompiledRelease : public Release {
    [[nodiscard]] bool compiles() const override { return true; }
};

TEST_F(CompiledRelease, FromAGitUrlItBuildsAndRunsAReview) {
    SKIP_UNLESS_FULL_RUN();
    scene.shell(
        fmt::format(R"(rm -r $GITHUB_ACTION_PATH; git clone -qb main file://$HOME/Acme/sandbox.git $GITHUB_ACTION_PATH
        mkdir -p $GITHUB_ACTION_PATH/build/tools; cp -r {} $GITHUB_ACTION_PATH/build/tools || test -d /usr/include/valijson)",
                    tool_path("valijson")));
    scene.install_claude();
    scene.shell("rm ../bin/cordon");
    scene.environment["PATH"] += ":" + scene.top / "bin";
    const ScriptedModel model(R"([[{"text": "Fine."}]])"_json);
    const JobResult cold = runner.use_action({{"prompt", "Review"},
                                              {"claude-version", "none"},
                                              {"anthropic-api-key", "sk-ant-made-up-key-0123456789"},
                                              {"anthropic-base-url", model.url()}});
    ASSERT_EQ(cold.status, 0) << cold.err;
    EXPECT_EQ(cold.context.at("steps.cordon.outputs.result"), "Fine.");
}

}  // namespace
}  // namespace cordon::test
