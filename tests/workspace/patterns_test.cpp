#include <gmock/gmock.h>

#include <random>
#include <set>

#include "base/text.hpp"
#include "tests/support/folder.hpp"
#include "workspace/rules/path_rules.hpp"
#include "workspace/tree/starting_tree.hpp"

namespace cordon::workspace {
namespace {

using policy::Cover;
using policy::PathPatterns;

TEST(IgnoreRules, AgreeWithGitOnRandomPatterns) {
    const std::vector<std::string> names{"a", "b", "ab", "a.c", "x y", "#", "!a"};
    const std::vector<std::string> globs{"a", "b", "*", "**", "a*", "*.c", "?", "[ab]", "[!a]", "\\#", "\\!a", "x\\ y"};
    std::mt19937 random(1);
    const auto pick = [&](const std::vector<std::string>& from) { return from[random() % from.size()]; };
    const auto random_rules = [&] {
        std::string text = pick({"", "\xef\xbb\xbf"});
        for (int line = 0; line < 4; ++line) {
            text += pick({"", "", "!"}) + pick({"", "/"}) + pick(globs);
            while (random() % 2 == 0) text += "/" + pick(globs);
            text += pick({"", "", "/", "  "}) + pick({"\n", "\r\n", "\n\n# note\n"});
        }
        return text;
    };
    const test::TempFolder top;
    std::vector<std::string> paths;
    for (int round = 0; round < 60; ++round) {
        const std::string folder = std::to_string(round);
        top.write(folder + "/.gitignore", random_rules());
        top.write(folder + "/a/.gitignore", random_rules());
        for (int count = 0; count < 30; ++count) {
            std::string path = folder + "/" + pick({"ab", "a/b", "a/a/a", "b/a", "b/b/a/b", "a/x y"});
            paths.push_back(path + "/" + pick(names));
        }
    }
    top.write("paths", join(paths, "\n"));
    const std::string answer = top.shell("git init -q; git check-ignore --stdin < paths");
    const auto lines = split(answer, '\n');
    const std::set<std::string_view> ignored(lines.begin(), lines.end());
    ASSERT_GT(ignored.size(), 200U);
    ASSERT_LT(ignored.size(), 1200U);

    const ListingData listing;
    StartingTree tree(top.path(), listing, {});
    for (const std::string& path : paths) EXPECT_EQ(tree.leaves_out(path, false), ignored.contains(path)) << path;
}

TEST(PathPatterns, AnExceptionTakesADefaultAway) {
    EXPECT_EQ(PathPatterns::hidden({}).cover("app/.env.test", false), Cover::by_default);
    EXPECT_EQ(PathPatterns::hidden({"!.env.test"}).cover("app/.env.test", false), Cover::none);
    EXPECT_EQ(PathPatterns::hidden({"!.env.test"}).cover("app/.env", false), Cover::by_default);
}

TEST(PathPatterns, OnlyAnAnchoredExceptionReachesIntoACoveredFolder) {
    EXPECT_EQ(PathPatterns::hidden({"keys/", "!*.md"}).cover("keys/a.md", false), Cover::by_policy);
    EXPECT_EQ(PathPatterns::hidden({"keys/", "!keys/*.md"}).cover("keys/a.md", false), Cover::none);
    EXPECT_EQ(PathPatterns::hidden({"keys/"}).cover("keys/.env", false), Cover::by_policy);
}

TEST(PathRules, ProtectTheDefaultsInAnyLetterCase) {
    const PathRules rules({}, {"jest.config.js", "!AGENTS.md"});
    for (const char* path : {".github/workflows/ci.yml", ".GitHub/x", ".gitlab-ci.yml", "docs/CODEOWNERS",
                             ".gitmodules", "a/.gitattributes", ".husky/pre-commit", "a/b/.claude/settings.json",
                             "a/claude.md", ".mcp.json", "a/.vscode/tasks.json", "a/jest.config.js"}) {
        EXPECT_EQ(rules.judge(path, true, false).fate, Fate::withheld) << path;
    }
    EXPECT_EQ(rules.judge(".envrc", false, false).fate, Fate::withheld);
    for (const char* path : {"AGENTS.md", "src/github/a.c", ".gitignore", "README.md"}) {
        EXPECT_EQ(rules.judge(path, true, false).fate, Fate::accepted) << path;
    }
}

TEST(PathRules, KnowEverySpellingOfDotGit) {
    for (const char* name : {".git", ".GIT", ".git.", ".git ", "GIT~1", ".git::$DATA", "a\\.git", ".g\xe2\x80\x8cit"}) {
        EXPECT_TRUE(is_dot_git(name)) << name;
    }
    for (const char* name : {".gitignore", "git", "a.git", "..."}) EXPECT_FALSE(is_dot_git(name)) << name;
}

}  // namespace
}  // namespace cordon::workspace
