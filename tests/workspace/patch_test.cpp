#include "tests/workspace/trees.hpp"
#include "workspace/rules/judge.hpp"
#include "workspace/rules/limits.hpp"

namespace cordon::workspace {
namespace {

using testing::HasSubstr;

std::string refusal_of(const std::string& patch, const std::vector<std::string>& hide = {}) {
    try {
        check_patch(read_patch(patch), PathRules(hide, {}));
        return "";
    } catch (const Error& error) {
        return error.what();
    }
}

std::string nested(int depth) {
    std::string path = "d";
    while (--depth > 0) path += "/d";
    return path;
}

TEST(ReadingAPatch, EachFaultIsRefusedAndItsSoundTwinTaken) {
    const std::string header = "diff --git a/x b/x\n";
    const std::string names = "--- a/x\n+++ b/x\n";
    const std::string hunk = "@@ -1 +1 @@\n-a\n+b\n";
    const std::string edit = header + names + hunk;
    const std::string chmod = header + "old mode 100644\nnew mode 100755\n";
    const std::string ids = fmt::format("index {0}..{0}", std::string(40, 'a'));
    const std::string block = "GIT binary patch\nliteral 1\nIcmZPo000310RR91\n\n";
    const std::string binary = header + ids + " 100644\n" + block;
    const std::string link = addition("l", "x", "120000");
    const auto named = [](const std::string& path) {
        return format_header({path, FileMode::absent, FileMode::plain}, false);
    };
    struct Case {
        std::string faulty;
        const char* reason;
        std::string sound;
    };
    const std::vector<Case> cases{
        {header + "--- a/y\n+++ b/x\n" + hunk, "disagree", edit},
        {chmod + names, "a hunk must follow", chmod},
        {header + hunk, "no names", edit},
        {header, "changes nothing", chmod},
        {header + names + "@@ -1 +1 @@\n?a\n-a\n+b\n", "do not fit", edit},
        {named(std::string("a\0b", 3)), "not a plain path", named("a\1b")},
        {named("./x"), "not a plain path", named(".../x")},
        {named(std::string(256, 'x')), "not a plain path", named(std::string(255, 'x'))},
        {named(nested(129)), "not a plain path", named(nested(128))},
        {header + "index 123456..1234567\n" + names + hunk, "malformed index",
         header + "index 1234567..1234567\n" + names + hunk},
        {chmod + ids + " 120000\n", "malformed index", chmod + ids + "\n"},
        {header + "old mode 100644\nnew mode 120000\n" + names + hunk, "make or unmake", chmod + names + hunk},
        {header + ids + " 120000\n" + block, "cannot make a symlink", binary},
        {header + block, "whole ids", binary},
        {header + ids + "\nGIT binary patch\nliteral 104857601\n\n", "larger than", binary},
        {header + ids + "\nGIT binary patch\nliteral 1\ndiff --git a/y b/y\n\n", "malformed binary", binary},
        {addition("l", "", "120000"), "symlink's target", link},
        {addition("l", std::string(".git\0x", 6), "120000"), "symlink's target", link},
        {addition("l", nested(129), "120000"), "leads out", addition("l", nested(128), "120000")},
    };
    for (const auto& [faulty, reason, sound] : cases) {
        EXPECT_THAT(refusal_of(faulty), HasSubstr(reason)) << faulty;
        EXPECT_EQ(refusal_of(sound), "") << sound;
    }
}

TEST(ReadingAPatch, TooManyEntriesAreRefused) {
    SKIP_UNLESS_FULL_RUN();
    std::string patch;
    for (std::size_t count = 0; count < 2 * limits::changed_paths; ++count) {
        patch += fmt::format("diff --git a/{0} b/{0}\nnew file mode 100644\n", count);
    }
    EXPECT_NO_THROW(read_patch(patch));
    EXPECT_THROW(read_patch(patch + addition("x")), Error);
}

TEST(ReadingAPatch, HostileNamesStayText) {
    const Patch patch = read_patch(format_notes({.obstacles = {"name\n" + addition("x")}}));
    EXPECT_EQ(patch.obstacles.size(), 1U);
    EXPECT_THAT(patch.entries, testing::IsEmpty());
    for (const std::string& text :
         {std::string("# cordon: not to be applied: before\x1b[2J\n"),
          format_header({".github/before\x1b[2J", FileMode::absent, FileMode::plain}, false)}) {
        EXPECT_THAT(refusal_of(text), testing::AllOf(HasSubstr("before"), testing::Not(HasSubstr("\x1b"))));
    }
}

TEST(CheckingWithoutATree, RefusesWhatThePathsAloneForbid) {
    const PathRules rules({}, {});
    for (const std::string& patch :
         {addition(".github/ci"), addition(".git/x"), addition(".env"), addition("l", "/etc", "120000"),
          addition("a", ".", "120000") + addition("b", "a/..", "120000"), addition("r/HEAD") + addition("r/commondir"),
          format_notes({.obstacles = {"no"}}) + addition("x"), format_notes({.holds = {"no"}}) + addition("x"),
          format_notes({.folders = {".git/hooks"}}), format_notes({.permissions = {{"CLAUDE.md", 0600}}})}) {
        EXPECT_THROW(check_patch(read_patch(patch), rules), Error) << patch;
    }
    check_patch(read_patch(addition("src/a") + addition("l", "src/a", "120000")), rules);
}

TEST(CheckingWithoutATree, ThePolicysHiddenPathsCountEvenIfTracked) {
    const std::string deletion = "diff --git a/.env.example b/.env.example\ndeleted file mode 100644\n";
    EXPECT_THAT(refusal_of(deletion, {"*.example"}), HasSubstr("hidden"));
    EXPECT_EQ(refusal_of(deletion), "");
}

TEST(Judging, GivesUpOnAllSymlinksIfEachRefusalUpsetsAnother) {
    const auto fate_of_a_bystander = [](int chain) {
        const auto link = [](std::string path, std::string target) {
            return Proposal{.path = std::move(path), .new_mode = FileMode::symlink, .new_text = std::move(target)};
        };
        // Each leads to the hidden path once the one before it is gone.
        std::vector<Proposal> proposals{link("bystander", "d"), link("0", "d/.env")};
        for (int at = 1; at < chain; ++at)
            proposals.push_back(link(std::to_string(at), fmt::format("{}/../x/s", at - 1)));
        std::reverse(proposals.begin() + 1, proposals.end());
        const test::TempFolder top;
        const ListingData listing;
        StartingTree tree(top.path(), listing, {});
        const PathRules rules({"/x/s"}, {});
        Proposals all;
        for (Proposal& proposal : proposals) all.files.push_back(&proposal);
        Judge(tree, rules).rule_on_whole(all);
        EXPECT_EQ(proposals[1].ruling.fate, Fate::dropped);
        return proposals.front().ruling.fate;
    };
    EXPECT_EQ(fate_of_a_bystander(5), Fate::accepted);
    EXPECT_EQ(fate_of_a_bystander(20), Fate::dropped);
}

}  // namespace
}  // namespace cordon::workspace
