#include "workspace/diff/manifests.hpp"

#include <gmock/gmock.h>

namespace cordon::workspace {
namespace {

struct ManifestEdit {
    const char* path;
    const char* before;
    const char* ordinary;
    const char* flagged;
};

void expect_flag(const std::vector<ManifestEdit>& edits, const std::string& flag) {
    for (const auto& [path, before, ordinary, flagged] : edits) {
        EXPECT_EQ(flag_for_change(path, before, ordinary), "") << ordinary;
        EXPECT_EQ(flag_for_change(path, before, flagged), flag) << flagged;
    }
}

TEST(Manifests, ANewSourceIsFlaggedAndANewVersionIsNot) {
    expect_flag(
        {{"a/package.json", "{}",
          R"({"dependencies": {"@s/a": "^1", "b": "workspace:*"}, "homepage": "https://a.test"})",
          R"({"devDependencies": {"a": "someone/a"}})"},
         {"package.json", "{}", "\xef\xbb\xbf{}\r\n", R"({"overrides": {"a": {"b": "npm:c@1"}}})"},
         {"package-lock.json", "{}",
          R"({"packages": {"node_modules/@s/a": {"resolved": "https://registry.npmjs.org/@s/a/-/a-1.tgz", "funding": "https://f.test"}}})",
          R"({"packages": {"node_modules/a": {"resolved": "https://registry.npmjs.org/b/-/b-1.tgz"}}})"},
         {"yarn.lock", "resolved \"https://own.test/a\"", "resolved \"https://own.test/b\"",
          "resolved \"https://other.test/a\""},
         {"Cargo.lock", "", "source = \"registry+https://github.com/rust-lang/crates.io-index\"",
          "source = \"git+https://github.com/x/y#1\""},
         {"Cargo.toml", "[dependencies]\na = \"1\"", "[dependencies]\na = \"2\"",
          "[patch.crates-io]\na = { path = \"x\" }"},
         {"requirements-dev.txt", "a==1", "a==2\n# https://a.test", "-i pypi.test\na==1"},
         {"pyproject.toml", "", "[project.urls]\nhome = \"https://a.test\"",
          "[[tool.uv.index]]\nurl = \"https://a.test\""},
         {"environment.yml", "channels:\n- a\ndependencies:\n- b", "channels:\n- a\ndependencies:\n- c",
          "channels:\n- c\ndependencies:\n- b"},
         {"go.mod", "require a v1", "require a v2", "replace a => b v1"},
         {"Gemfile", "gem 'a'", "gem 'a', '2'", "gem 'a', github: 'x/a'"}},
        "where dependencies come from");
}

TEST(Manifests, AChangeToWhatAnInstallRunsIsFlagged) {
    expect_flag(
        {{"package.json", R"({"scripts": {"prepare": "a"}})", R"({"scripts": {"prepare": "a", "test": "b"}})",
          R"({"scripts": {"pr\u0065pare": "b"}})"},
         {"package-lock.json", "{}", R"({"packages": {"node_modules/a": {}}})",
          R"({"packages": {"node_modules/a": {"hasInstallScript": true}}})"},
         {"composer.json", "{}", R"({"require": {"a/b": "1"}})", R"({"scripts": {"post-install-cmd": "a"}})"},
         {"pyproject.toml", "", "[project]\nname = \"a\"", "[build-system]\nbackend-path = [\".\"]"},
         {"package.json", R"({"scripts": {"prepare": "npm run a", "a": "x", "b": "x"}})",
          R"({"scripts": {"prepare": "npm run a", "a": "x", "b": "y"}})",
          R"({"scripts": {"prepare": "npm run a", "a": "y", "b": "x"}})"},
         {"requirements/package.json", "{}", R"({"name": "a"})", R"({"scripts": {"postinstall": "a"}})"},
         {"pyproject.toml", "[build-system] # how", "[build-system] # why", "[build-system] # how\nrequires = []"},
         {"setup.py", "a", "a", "b"}},
        "install scripts");
}

}  // namespace
}  // namespace cordon::workspace
