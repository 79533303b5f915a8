#include <cmark-gfm.h>

#include <random>

#include "base/error.hpp"
#include "base/text.hpp"
#include "bot/commands/table.hpp"
#include "bot/text/mention.hpp"
#include "tests/bot/project.hpp"
#include "tests/bot/words_property.hpp"

namespace cordon::bot {
namespace {

std::string call_in(const std::string& body) {
    const auto call = find_call(body, "cordon");
    return call ? call->command + (call->deep ? "!" : "") + "|" + call->request : "none";
}

TEST(BotMentions, ACommandIsFoundAnywhereInProse) {
    EXPECT_EQ(call_in("@cordon review"), "review|");
    EXPECT_EQ(call_in("Looks odd.\r\n\r\n- so @Cordon, FIX the `total`\r\nplease"), "fix|the `total`\nplease");
    EXPECT_EQ(call_in("> @cordon fix\n\n@cordon review."), "review|");
    EXPECT_EQ(call_in("`@cordon fix` is wrong here; @cordon explain: why"), "explain|why");
    EXPECT_EQ(call_in("Thanks @cordon. Now @cordon pr"), "fix|");
    EXPECT_EQ(call_in("@cordon triage --deep look again"), "triage!|look again");
    EXPECT_EQ(call_in("/triage look again --deep"), "triage!|look again");
    EXPECT_EQ(call_in("@cordon review \"\"\"it is\nchecked above\"\"\""), "review|it is\nchecked above");
}

TEST(BotMentions, ASlashCommandCountsOnlyAtTheStart) {
    EXPECT_EQ(call_in("\n/dismiss by design"), "dismiss|by design");
    for (const char* body :
         {"try /review", "    /review", "/reviewer", "/review/list", "/deploy", "/sweep", "/advance"}) {
        EXPECT_EQ(call_in(body), "none") << body;
    }
}

TEST(BotMentions, AMentionWithNoCommandIsAQuestion) {
    EXPECT_EQ(call_in("Is this safe, @cordon?"), "ask|Is this safe, @cordon?");
    EXPECT_EQ(call_in("@cordon fixtures: where?"), "ask|@cordon fixtures: where?");
}

TEST(BotMentions, PolitenessIsUnderstood) {
    const std::map<std::string, std::string> meant{
        {"@cordon please review", "review|"},
        {"@cordon review please!", "review|"},
        {"Hi @cordon, could you please review this?", "review|this?"},
        {"Please @cordon review again, thanks", "review|"},
        {"@cordon can you fix the typo?", "fix|the typo?"},
        {"Could you, @cordon, fix it?", "fix|it?"},
        {"thanks @cordon, please fix null handling too", "fix|null handling too"},
        {"@cordon go ahead and fix it", "fix|it"},
        {"@cordon fix: why does it hang? Make it stop", "fix|why does it hang? Make it stop"},
        {"@cordon fix\nKeep the old name.", "fix|Keep the old name."},
        {"@cordon fix --deep the race", "fix!|the race"},
        {"@cordon fix #12", "fix|#12"},
        {"@cordon /fix null check", "fix|null check"},
        {"/fix looks wrong, why?", "fix|looks wrong, why?"},
        {"Legal agrees. @cordon approved, thank you!", "approved|"},
        {"/resolved in 4f2a", "resolved|in 4f2a"},
        {"@cordon rebase onto main", "rebase|onto main"},
        {"@cordon learn that prices are in cents", "learn|that prices are in cents"},
        {"@cordon please cancel", "cancel|"},
        {"@cordon help", "help|"},
        {"@cordon stop the run", "cancel|the run"},
        {"@cordon\nreview", "review|"},
        {"please review @cordon", "review|"},
        {"Pushed a fix, @cordon PTAL", "review|"},
        {"/cordon review", "review|"},
        {"@cordon fix the crash when a?.b is null", "fix|the crash when a?.b is null"},
    };
    for (const auto& [body, call] : meant) EXPECT_EQ(call_in(body), call) << body;
}

TEST(BotMentions, TalkAboutACommandChangesNothing) {
    for (const char* body :
         {"@cordon approved by legal, is the header right?", "@cordon fix looks wrong to me, why did you do that?",
          "@cordon fix didn't work", "@cordon approved?", "@cordon approved\n\nBut is it right?", "/approved, really?",
          "@cordon approved: by whom?", "Should we let @cordon fix this?", "@cordon fix the test, or is it right?",
          "@cordon can you fix this or is it too hard?", "@cordon rebase failed", "@cordon issue is still there",
          "@cordon review missed the lock", "@cordon help me understand this", "@cordon resolved already I think"}) {
        EXPECT_THAT(call_in(body), testing::StartsWith("ask|")) << body;
    }
    for (const char* body :
         {"@cordon fix null check", "Don't @cordon fix this", "If CI passes, @cordon fix it",
          "@cordon pr description needs work", "@cordon fix that you pushed broke it", "@cordon fix 修正"}) {
        EXPECT_EQ(call_in(body), "clarify|fix") << body;
    }
    EXPECT_EQ(call_in("@cordon approved last week"), "clarify|approved");
    for (const char* body : {"@cordon fix this later, not now", "@cordon fix it if CI fails again"})
        EXPECT_EQ(call_in(body), "clarify|fix") << body;
    EXPECT_EQ(call_in("@cordon cancel the timer when the socket closes"), "clarify|cancel");
    EXPECT_EQ(call_in("Don't run @cordon review on this one"), "clarify|review");
    EXPECT_EQ(call_in("not @cordon approved"), "clarify|approved");
}

TEST(BotMentions, ARunOfQuestionMarksIsReadOnce) {
    EXPECT_TRUE(find_call("@cordon why " + std::string(2'000'000, '?') + "a", "cordon"));
}

TEST(BotMentions, ThanksCostNothing) {
    for (const char* body : {"thanks @cordon", "@cordon thank you!", "@cordon 👍", "Good catch @cordon, that was it.",
                             "Danke, @cordon", "Thanks for the @cordon review", "@cordon thanks for the fix",
                             "thanks @cordon, review was helpful", "> Why is it so?\n\n@cordon thx"}) {
        EXPECT_EQ(call_in(body), "none") << body;
    }
    EXPECT_THAT(call_in("Thanks @cordon. Is the other one safe?"), testing::StartsWith("ask|"));
    EXPECT_THAT(call_in("thanks @cordon, now tell me about the cache"), testing::StartsWith("ask|"));
}

TEST(BotMentions, CodeQuotesAndOtherNamesAreNoMention) {
    for (const char* body :
         {"`@cordon fix`", "```\n@cordon fix\n```", "~~~\n@cordon fix", "    @cordon fix", "> @cordon fix",
          "> said\n@cordon fix", "> - a\n>   - @cordon fix", "<!-- @cordon fix -->", "a <code>@cordon fix</code>",
          "<blockquote>\n\n@cordon fix\n\n</blockquote>", "me@cordon fix", "@cordon-bot fix", "@cordon/team fix",
          "[a](x/@cordon) fix", "&#64;cordon fix", "<!-- cordon-bot {} -->\n\n@cordon fix"}) {
        EXPECT_EQ(call_in(body), "none") << body;
    }
}

const MarkdownCleaner shop_words("https://github.com/acme/shop");

TEST(BotWords, OrdinaryMarkdownSurvives) {
    for (const char* text :
         {"The **total** is `0`, see \\#12.", "``` python\n@cache\ndef f(): return a < b\n```",
          "[it](https://github.com/acme/shop/blob/main/cart.py#L4)", "| a | b |\n| --- | --- |\n| 1 | 2 |"}) {
        EXPECT_EQ(shop_words.block(text), text);
    }
    EXPECT_EQ(shop_words.line("- uses `a`\nand *b*"), "- uses `a` and *b*");
}

TEST(BotWords, WhatWouldActBecomesCode) {
    EXPECT_EQ(shop_words.block("Ask @maya, or &#64;wren."), "Ask `@maya`, or `@wren`.");
    EXPECT_EQ(shop_words.block("![a](https://evil.example/p)"), "a (`https://evil.example/p`)");
    EXPECT_EQ(shop_words.block("See www.evil.example and other/repo#1"), "See `www.evil.example` and `other/repo#1`");
    EXPECT_EQ(shop_words.block("[a](https://github.com/acme/shop/../../evil)"),
              "a (`https://github.com/acme/shop/../../evil`)");
    EXPECT_EQ(shop_words.block("[a](https://github.com/acme/shop2)"), "a (`https://github.com/acme/shop2`)");
    EXPECT_EQ(shop_words.block("a <img src=x>"), "a `<img src=x>`");
    EXPECT_EQ(shop_words.block("/approved"), "`/approved`");
    EXPECT_EQ(shop_words.block("# No findings"), "No findings");
    EXPECT_THAT(shop_words.block("```suggestion\nrm\n```"), Not(HasSubstr("suggestion")));
}

TEST(BotWords, NoIssueCanBeClosed) {
    EXPECT_EQ(shop_words.block("Fixes #12"), "Fixes issue \\#12");
    EXPECT_EQ(shop_words.block("`closes acme/shop#3`"), "`closes issue acme/shop#3`");
    EXPECT_EQ(code_span(R"(resolve("gh-pages"))"), R"(`resolve("gh-pages")`)");
    EXPECT_EQ(plain_title("Resolve GH-7 [skip ci]"), "Resolve issue GH-7 (skip ci)");
    EXPECT_EQ(plain_title("Fix the total"), "Fix the total");
    EXPECT_THAT(plain_title("Thank @maya"), Not(HasSubstr("@maya")));
}

TEST(BotWords, RandomMarkdownNeverActs) {
    const Texts pieces{"@maya",
                       "@cordon fix",
                       "`",
                       "``",
                       "```",
                       "\n",
                       "\n\n",
                       " ",
                       "    ",
                       "> ",
                       "- ",
                       "1. ",
                       "[",
                       "]",
                       "](",
                       ")",
                       "![",
                       "<",
                       ">",
                       "<b>",
                       "<!--",
                       "-->",
                       "\\",
                       "*",
                       "_",
                       "|",
                       "|-|",
                       "#",
                       "#12",
                       "&#",
                       "64;",
                       "a",
                       "~~",
                       "fixes ",
                       "===",
                       "\r",
                       "\t",
                       "[x]: ",
                       "https://evil.example/",
                       "https://github.com/acme/shop/",
                       "www.",
                       "<!-- cordon-bot {} -->",
                       "/fix"};
    std::mt19937 random(7);
    for (int round = 0; round < 3000; ++round) {
        std::string text;
        for (auto count = random() % 14; count > 0; --count) text += pieces[random() % pieces.size()];
        ASSERT_EQ(fault_in_words(text), "") << testing::PrintToString(text);
    }
    EXPECT_NE(fault_in_page("Ask @maya"), "");
    EXPECT_NE(fault_in_page("![a](https://github.com/acme/shop/a)"), "");
}

TEST(BotMarkers, CountOnlyOnTheFirstLineAndSurviveALongText) {
    const Marker marker{Mark::review, "comment-1", "abc", "", 2};
    std::string text;
    while (text.size() < 100'000) text += "a `@maya` b\n";
    const std::string body = with_marker(marker, text);
    EXPECT_EQ(read_marker(body), marker);
    EXPECT_LT(body.size(), 65536U);
    EXPECT_THAT(body, testing::EndsWith("b\n\n(Cut: too long for GitHub.)"));
    EXPECT_EQ(read_marker("Echo:\n" + body).kind, Mark::none);
    EXPECT_EQ(read_marker("<!-- cordon-bot {broken -->").kind, Mark::none);
}

TEST(BotDiff, OnlyLinesOfTheNewFileInAHunkTakeAComment) {
    const Diff diff{
        {"a", "", "modified", "@@ -3,3 +3,2 @@ f + g\n x\n-y\n-z\n+w\n\\ No newline\n@@ -20 +19 @@\n-p\n+q"}};
    std::vector<Id> lines;
    for (Id line = 0; line < 30; ++line) {
        if (can_anchor(diff, "a", line, line)) lines.push_back(line);
    }
    EXPECT_THAT(lines, ElementsAre(3, 4, 19));
    EXPECT_FALSE(can_anchor(diff, "b", 3, 3));
    EXPECT_TRUE(can_anchor(diff, "a", 3, 4));
    EXPECT_FALSE(can_anchor(diff, "a", 4, 19));
}

TEST(BotDiff, PartsHoldEveryLineOnceUnderItsOwnNumber) {
    std::string hunks = "@@ -0,0 +1,3000 @@";
    for (int line = 1; line <= 3000; ++line) hunks += "\n+line " + std::to_string(line);
    const Diff diff{
        {"small", "", "added", "@@ -0,0 +1 @@\n+line 1"}, {"large", "", "added", hunks}, {"picture", "", "added"}};
    std::string all;
    for (const Diff& part : split_diff(diff, 5000)) {
        EXPECT_LT(show_diff(part, false).size(), 5200U);
        all += show_diff(part, true);
    }
    for (int line = 2; line <= 3000; ++line) {
        const std::string shown = fmt::format("{0:5} +line {0}\n", line);
        ASSERT_TRUE(contains(all, shown) && all.find(shown) == all.rfind(shown)) << line;
    }
    EXPECT_THAT(all, AllOf(HasSubstr("=== small"), HasSubstr("=== picture")));
}

TEST(BotWords, ASuggestionIsExactOrAbsent) {
    EXPECT_EQ(suggestion_block("\ta = '```'"), "````suggestion\n\ta = '```'\n````");
    EXPECT_EQ(suggestion_block(""), "```suggestion\n```");
    EXPECT_EQ(suggestion_block("ok = \"\xe2\x80\xae no\""), "");
}

std::string config_error(const std::string& text) {
    try {
        parse_config(text);
    } catch (const Error& error) {
        return error.what();
    }
    return "";
}

TEST(BotConfig, ReadsEveryKindOfSetting) {
    const Config config = parse_config(
        "\xef\xbb\xbf{ // ours\r\n"
        R"("mention": "@helper", "min_role": "maintain",
        "commands": {"review": {"auto": true, "effort": "high", "instructions": "./.github/review.md"}, "rebase": true,
                     "fix": {"label": "Claude-Fix", "budget_usd": 2.5}, "ask": false},
        "loop": {"max_rounds": 2, "reviewers": ["Linter"]}, "auto_merge": {"method": "merge"}, })");
    EXPECT_EQ(config.mention, "helper");
    EXPECT_EQ(config.min_role, Role::maintain);
    EXPECT_EQ(config.of("review").instructions, ".github/review.md");
    EXPECT_EQ(config.of("fix").budget_usd, 2.5);
    EXPECT_EQ(command_for_label("claude-fix", config)->name, "fix");
    EXPECT_TRUE(config.of("rebase").enabled && config.loop && config.auto_merge);
    EXPECT_FALSE(config.of("ask").enabled);
    EXPECT_THAT(config.reviewers, ElementsAre("linter[bot]"));
}

TEST(BotConfig, NothingRunsUnaskedByDefault) {
    const Config config = parse_config("{}");
    for (const auto& [name, settings] : config.commands) EXPECT_FALSE(settings.enabled && settings.automatic) << name;
    EXPECT_FALSE(config.loop || config.auto_merge || config.approve || config.of("learn").enabled);
    EXPECT_FALSE(config.stale || config.of("triage").pull_requests || config.of("investigate").then_fix);
    EXPECT_EQ(config.close_duplicates, Switch::off);
}

TEST(BotConfig, AMistakeNamesItsPlaceAndTheCure) {
    EXPECT_THAT(config_error("{\n\"commands\": {\"reveiw\": {}}}"),
                testing::ContainsRegex("cordon-bot.json:2:.*\"review\""));
    EXPECT_THAT(config_error(R"({"min_role": "owner"})"), HasSubstr("maintain"));
    EXPECT_THAT(config_error(R"({"commands": {"fix": {"auto": true}}})"), HasSubstr("auto"));
    EXPECT_THAT(config_error(R"({"commands": {"fix": {"policy": "../p"}}})"), HasSubstr("top of the repository"));
    EXPECT_THAT(config_error(R"({"commands": {"fix": {"label": "merge-ready"}}})"), HasSubstr("itself"));
    EXPECT_THAT(config_error(R"({"loop": true, "commands": {"fix": false}})"), HasSubstr("needs the commands"));
    EXPECT_THAT(config_error(R"({"setup": {"network": ["@npm"]}})"), HasSubstr("needs \"run\""));
    EXPECT_THAT(config_error(R"({"commands": {"screenshots": true}})"), HasSubstr("command that takes the pictures"));
    EXPECT_THAT(config_error(R"({"stale": {"days": 0}})"), HasSubstr("days"));
}

TEST(BotJson, AWideResultIsReadAndADeepOneRefused) {
    // As large as post takes. A parser that is quadratic would need hours.
    std::string wide = "[{}";
    while (wide.size() < (1U << 20)) wide += ",{}";
    EXPECT_EQ(Json::parse(wide + "]", "wide").items().size(), wide.size() / 3);
    const auto nested = [](std::size_t depth) { return std::string(depth, '[') + "1" + std::string(depth, ']'); };
    EXPECT_EQ(Json::parse(nested(64), "deep").items().size(), 1U);
    EXPECT_THROW(Json::parse(nested(deepest_json + 1), "deep"), Error);
    EXPECT_THROW(Json::parse(nested(100'000), "deep"), Error);
}

TEST(BotEffects, ACommandMayHaveOnlyItsOwn) {
    const Facts facts{.labels = {"bug"}};
    const auto allows = [&](const char* command, const Effect& effect) {
        try {
            check_effects({.config = parse_config("{}"), .request = {&command_named(command)}}, {effect}, facts);
            return true;
        } catch (const Error&) {
            return false;
        }
    };
    EXPECT_TRUE(allows("fix", {Commit{}}));
    EXPECT_TRUE(allows("triage", {SetLabel{"bug"}}));
    EXPECT_FALSE(allows("investigate", {Commit{}}));
    EXPECT_FALSE(allows("review", {Approve{}}));
    EXPECT_FALSE(allows("fix", {Resolve{}}));
    EXPECT_FALSE(allows("scan", {PostComment{}}));
    EXPECT_FALSE(allows("triage", {SetLabel{"merge-ready"}}));
    EXPECT_FALSE(allows("triage", {Close{}, 7}));
    EXPECT_TRUE(allows("cancel", {remove_label("bot-fix")}));
    EXPECT_FALSE(allows("cancel", {add_label("bot-fix")}));
}

}  // namespace
}  // namespace cordon::bot
