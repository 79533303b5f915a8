// Files that run by themselves, and manifests.
#include "base/text.hpp"
#include "tests/fix/fixing.hpp"

namespace cordon::test {
namespace {

using testing::HasSubstr;
using testing::UnorderedElementsAreArray;

class Protected : public Fixing {
protected:
    void expect_withheld(const std::vector<std::string>& withheld, const std::vector<std::string>& applied) {
        fix(fmt::format("for f in {} {}; do mkdir -p $(dirname $f); echo '# edit' >> $f; done", join(withheld, " "),
                        join(applied, " ")));
        EXPECT_THAT(scene.run_json()["withheld"].get<std::vector<std::string>>(), UnorderedElementsAreArray(withheld));
        EXPECT_EQ(scene.run_json()["counts"]["changed"], applied.size());
    }
};
FOR_EACH_CALLER(Protected);

TEST_P(Protected, ToolsSettingsHooksAndAgentsInstructionsAreWithheld) {
    expect_withheld(
        {".npmrc", "web/.yarnrc.yml", ".yarn/plugins/x.cjs", ".pnpmfile.cjs", "bunfig.toml", ".cargo/config.toml",
         "rust-toolchain.toml", ".mvn/jvm.config", "gradle/wrapper/gradle-wrapper.properties", "mise.toml",
         ".tool-versions", "uv.toml", "lefthook-local.toml", ".lintstagedrc.js", "AGENTS.override.md",
         ".roo/rules/a.md", ".kiro/steering/a.md", "opencode.json"},
        {"package.json", "Cargo.toml", "docs/warp.md", "src/mise.rs", ".nvmrc"});
}

TEST_P(Protected, WhatAProtectedFilePointsToIsWithheldToo) {
    commit(R"(mkdir -p .github/workflows .claude tools/{setup,inner} ci docs scripts
        printf 'jobs:\n  a:\n    steps:\n      - uses: "./tools/setup" # local\r\n      - uses: ./\n      # - uses: ./unused\n' > .github/workflows/ci.yml
        echo 'runs: {steps: [{uses: ./tools/inner}]}' > tools/setup/action.yml; printf 'runs:\n  main: dist/index.js\n' > action.yml
        printf 'include:\n  - local: /ci/build.yml\n  - "jobs/*.yml"\ntest:\n  script: [cat compose.yml]\n' > .gitlab-ci.yml
        echo 'include: ci/nested.yml' > ci/build.yml; printf 'steps:\n- template: ci/azure.yml@self\n' > azure-pipelines.yml
        printf 'See @docs/style.md, @package.json and `@docs/code.md`.\n' > CLAUDE.md; echo '@more.md' > docs/style.md
        echo '{"hooks": {"Stop": [{"command": "\"$CLAUDE_PROJECT_DIR\"/scripts/stop.sh"}]}}' > .claude/settings.json; touch scripts/{stop,other}.sh)");
    expect_withheld(
        {"tools/setup/run.js", "tools/inner/action.yml", "action.yml", "dist/index.js", "ci/build.yml", "ci/nested.yml",
         "jobs/new.yml", "ci/azure.yml", "docs/style.md", "docs/more.md", "scripts/stop.sh"},
        {"unused/action.yml", "src/main.js", "compose.yml", "jobs/notes.txt", "package.json", "docs/code.md",
         "scripts/other.sh"});
    // A later apply follows the same rules.
    scene.shell("mkdir ../lone; cp " + scene.run_folder() + "/withheld.patch ../lone/changes.patch");
    EXPECT_THAT(scene.cordon({"apply", "--force", "../lone"}).err, HasSubstr("a protected file points to it"));
    fix("echo more >> docs/style.md; touch tools/setup/new",
        {"--protect", "!docs/style.md", "--protect", "!tools/setup/"});
    EXPECT_EQ(scene.run_json()["counts"]["changed"], 2);
}

TEST_P(Protected, AChangeToInstallScriptsOrSourcesIsAppliedAndFlagged) {
    commit(R"(echo '{"scripts": {"test": "a"}, "dependencies": {"a": "1"}}' > package.json)");
    fix(R"(sed -i 's/"1"/"2", "b": "^3"/; s/"a"}, "dep/"b"}, "dep/' package.json)");
    EXPECT_EQ(scene.run_json()["flagged"], nlohmann::json::array());
    const Finished run = fix(R"(sed -i 's/"test"/"postinstall"/' package.json)");
    EXPECT_THAT(run.err, HasSubstr("look at package.json (install scripts)"));
    EXPECT_EQ(scene.run_json()["flagged"], R"([{"path": "package.json", "flag": "install scripts"}])"_json);
    EXPECT_THAT(scene.cordon({"audit", "show", "--format", "markdown"}).out, HasSubstr("install scripts"));
    EXPECT_THAT(scene.shell("cat package.json"), HasSubstr("postinstall"));
}

TEST_P(Protected, SourceThatAToolOnlyReadsIsAppliedAndWhatSettingsIncludeIsNot) {
    commit(
        R"sh(mkdir -p .claude .husky src ci renv pkg/kubeconfig; touch src/{app.py,index.ts} ci/{lint.js,lh.yml,ci.rc,up.sh} renv/activate.R
        echo '{"permissions": {"allow": ["Bash(python src/app.py:*)"]}}' > .claude/settings.json
        echo 'npx eslint --config ci/lint.js src/index.ts' > .husky/pre-commit; echo 'extends: [ci/lh.yml]' > lefthook.yml
        echo 'try-import %workspace%/ci/ci.rc' > .bazelrc; echo 'source("renv/activate.R")' > .Rprofile
        echo '{"initializeCommand": "sh ci/up.sh"}' > .devcontainer.json)sh");
    expect_withheld({"ci/lint.js", "ci/lh.yml", "ci/ci.rc", "ci/up.sh", "renv/activate.R"},
                    {"src/app.py", "src/index.ts", "pkg/kubeconfig/load.go", ".envoy.yaml"});
}

TEST_P(Protected, AHookCountsWhereverItIsNamed) {
    commit(R"(mkdir .claude scripts; touch scripts/stop.sh; printf '.claude/\nvendor/\n' > .gitignore
        mkdir vendor; echo 'include: other/ci.yml' > vendor/.gitlab-ci.yml
        echo '{"hooks": {"Stop": [{"command": "sh scripts/stop.sh"}]}}' > .claude/settings.json
        git config --global core.hooksPath mine; git config core.hooksPath '~/../workspace/ours')");
    expect_withheld({"scripts/stop.sh", "mine/pre-commit", "ours/pre-commit"}, {"other/pre-commit", "other/ci.yml"});
}

}  // namespace
}  // namespace cordon::test
