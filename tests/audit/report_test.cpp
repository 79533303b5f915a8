#include <cmark-gfm-core-extensions.h>

#include <nlohmann/json.hpp>
#include <set>

#include "audit/formats.hpp"
#include "audit/summary.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "policy/rules/tools.hpp"
#include "tests/audit/written_run.hpp"

namespace cordon::audit {
namespace {

using nlohmann::json;
using testing::ContainsRegex;
using testing::Not;

testing::Matcher<std::string> says(const std::string& part) {
    return testing::HasSubstr(part);
}

void play_fix(WrittenRun& run) {
    const auto asked = run.log.append(Request{"model", "POST", "api.anthropic.com", 443, "/v1/messages", allowed});
    run.log.append(Response{asked, "api.anthropic.com", 200, 1024, 2048, 12, Usage{"claude-x", 10, 20, 30, 40, 0.25}});
    run.log.append(Tool{"Edit", allowed});
    run.log.append(Exec{"/usr/bin/make", {"make", "test"}, allowed});
    const auto not_listed = refused("host not allowed", "--allow-host @pypi");
    run.log.append(Dns{"pypi.org", not_listed});
    for (const char* path : {"/simple/a/", "/simple/b/"})
        run.log.append(Request{"host", "GET", "pypi.org", 443, path, not_listed});
    run.log.append(Change{"a.c", "modify", "accepted"});
    run.log.append(Change{".github/x.yml", "add", "withheld", "protected"});
    run.log.append(End{"ok", 0, true, "", "cgroup v2"});
}

const std::vector<std::string> hostile_texts{
    "::error::x",
    "a\n::add-mask::x\r##[error]x",
    "\x1b]0;title\x07\xc2\x9b\xe2\x80\xae\xff",
    "</td></script><img src=x onerror=alert(1)><script>alert(2)</script>",
    "`[a](https://evil.example) ![b](https://evil.example) **c**`` me@evil.example",
    "a|[b](x)\\|[c](x)\\\\|[d](x)\\"};

void play_hostile(WrittenRun& run) {
    for (const std::string& text : hostile_texts) {
        run.log.append(Request{"host", text, text, 443, text, refused(text, text)});
        run.log.append(Response{0, text, 200, 0, 0, 0, Usage{text}, {text}, text});
        run.log.append(Tool{text, refused(text)});
        run.log.append(Exec{text, {text, text}, allowed});
        run.log.append(Change{text, text, "withheld", text});
    }
    run.log.append(End{hostile_texts[3], 1, false, hostile_texts[1]});
    run.folder.write("changes.patch", "@@\n" + join(hostile_texts, "\n"));
}

TEST(Summary, ItSaysWhatWasReachedRefusedSpentAndChanged) {
    WrittenRun run(R"({"mode": "fix"})");
    EXPECT_FALSE(holds_refusal(run.log.fd()));
    play_fix(run);
    EXPECT_TRUE(holds_refusal(run.log.fd()));
    const Closing closing = close_run(run.log.fd(), {"/runs/1", "abc", {"applied the patch"}});
    EXPECT_EQ(
        closing.summary,
        "cordon: reached api.anthropic.com (1 request, 3.0 KiB)\n"
        "cordon: refused GET https://pypi.org/simple/a/ (and 1 like it): host not allowed; add --allow-host @pypi\n"
        "cordon: spent $0.2500 on claude-x, using ANTHROPIC_API_KEY\n"
        "cordon: changed 1 file: a.c\n"
        "cordon: withheld .github/x.yml (protected); see withheld.patch\n"
        "cordon: applied the patch\n"
        "cordon: ok (exit 0); run folder /runs/1\n"
        "cordon: audit digest abc\n");
    const json result = json::parse(closing.run_json);
    const json expected = R"({"outcome": "ok", "exit": 0, "cost_usd": 0.25, "applied": true, "digest": "abc",
                              "withheld": [".github/x.yml"], "limits_enforced_by": "cgroup v2"})"_json;
    for (const auto& [key, value] : expected.items()) EXPECT_EQ(result.at(key), value);
    EXPECT_EQ(result["counts"]["refused"], 2);
}

TEST(Summary, AFailureAfterA402IsCalledBudget) {
    const auto outcome = [](unsigned status, const std::string& ended) {
        WrittenRun run;
        run.log.append(Request{.route = "model", .verdict = refused("no"), .status = status});
        run.log.append(End{ended, 1});
        return json::parse(close_run(run.log.fd(), {}).run_json)["outcome"];
    };
    EXPECT_EQ(outcome(402, "failed"), "budget");
    EXPECT_EQ(outcome(403, "failed"), "failed");
    EXPECT_EQ(outcome(402, "timeout"), "timeout");
}

TEST(Summary, ACureIsSafeToPasteIntoAShell) {
    WrittenRun run;
    const std::string name = "/tmp/a b';touch pwned;$(touch pwned)";
    run.log.append(Exec{name, {}, refused("no", "--allow-program " + name)});
    EXPECT_EQ(run.folder.shell("printf '%s\\n' " + tally_log(run.log.fd()).refusals.at(0).cure),
              "--allow-program\n" + name + "\n");
    EXPECT_FALSE(run.folder.has("pwned"));
}

TEST(Summary, ACureOfSeveralOptionsStaysSeveralWords) {
    const auto pasted = [](const std::string& tool) {
        WrittenRun run;
        run.log.append(Tool{tool, policy::judge_tool(policy_from("{}"), tool)});
        return run.folder.shell("touch bash-script; printf '[%s]' " + tally_log(run.log.fd()).refusals.at(0).cure);
    };
    EXPECT_EQ(pasted("Bash"), "[--allow-tool][Bash][--allow-program][bash]");
    EXPECT_EQ(pasted("NotebookEdit"), "[--mode][fix][--allow-tool][NotebookEdit]");
    EXPECT_EQ(pasted("bash"), "[--allow-tool][bash]");
}

TEST(Show, EachFormatHasHostsRefusalsToolsProgramsCostAndChanges) {
    WrittenRun run(R"({"mode": "fix"})");
    play_fix(run);
    for (const char* format : {"text", "markdown", "html", "json"}) {
        const std::string shown = run.show(format);
        for (const char* part : {"api.anthropic.com", "--allow-host @pypi", "Edit", "/usr/bin/make", "claude-x", "0.25",
                                 "a.c", "withheld"}) {
            EXPECT_THAT(shown, says(part)) << format;
        }
        EXPECT_THAT(shown, AllOf(says(run.log.digest()), Not(says("incomplete")), Not(says("was altered"))));
    }
    EXPECT_THAT(run.show("text"), ContainsRegex("api.anthropic.com +1 +0 +1.0 KiB +2.0 KiB\n"));
    EXPECT_THAT(run.audit({"show", "--format", "htm"}).err, says(R"(did you mean "html"?)"));
}

TEST(Show, AKilledRunsLogOpensAndSaysSo) {
    WrittenRun run;
    run.log.append(Tool{"Read", allowed});
    write_all(run.log.fd(), R"({"seq":2,"ti)", "the log");
    for (const char* format : {"text", "markdown", "html", "json"}) {
        EXPECT_THAT(run.show(format), AllOf(says("incomplete"), says("Read"), Not(says("altered")))) << format;
    }
    run.folder.shell("sed -i s/agent/other/ audit.jsonl");
    EXPECT_THAT(run.show("text"), says("This log was altered: line 2"));
}

TEST(Show, NothingSteersATerminalOrARunner) {
    WrittenRun run("{}", hostile_texts);
    play_hostile(run);
    for (const std::string& text : {run.show("text"), run.show("markdown"), run.show("html"), run.show("json"),
                                    run.audit({"learn"}).out, close_run(run.log.fd(), {}).summary}) {
        EXPECT_THAT(text, says("::error::x"));
        for (const std::string_view line : split(text, '\n')) {
            EXPECT_EQ(printable(line), line);
            EXPECT_FALSE(trim(line).starts_with("::")) << line;
        }
    }
    EXPECT_THAT(run.show("html"), AllOf(Not(says("<img")), says("&lt;img")));
    EXPECT_EQ(json::parse(run.show("json"))["message"], hostile_texts[1]);
}

// The kinds of node that GitHub's own parser finds.
std::set<std::string> markdown_nodes(const std::string& text) {
    cmark_gfm_core_extensions_ensure_registered();
    cmark_parser* parser = cmark_parser_new(CMARK_OPT_DEFAULT);
    for (const char* name : {"table", "autolink", "strikethrough"}) {
        cmark_parser_attach_syntax_extension(parser, cmark_find_syntax_extension(name));
    }
    cmark_parser_feed(parser, text.data(), text.size());
    cmark_node* document = cmark_parser_finish(parser);
    cmark_iter* walk = cmark_iter_new(document);
    std::set<std::string> kinds;
    while (cmark_iter_next(walk) != CMARK_EVENT_DONE)
        kinds.insert(cmark_node_get_type_string(cmark_iter_get_node(walk)));
    cmark_iter_free(walk);
    cmark_node_free(document);
    cmark_parser_free(parser);
    return kinds;
}

TEST(Show, HostileTextAddsNoMarkupToMarkdown) {
    WrittenRun plain;
    play_fix(plain);
    WrittenRun hostile("{}", hostile_texts);
    play_hostile(hostile);
    EXPECT_EQ(markdown_nodes(hostile.show("markdown")), markdown_nodes(plain.show("markdown")));
    EXPECT_THAT(markdown_nodes(join(hostile_texts, "\n\n")), testing::IsSupersetOf({"link", "html_block"}));
}

TEST(Show, AFloodIsBoundedAndCannotHideAnotherKindOfRefusal) {
    WrittenRun run;
    for (std::size_t i = 0; i < most_rows + 5; ++i) {
        run.log.append(Connect{std::to_string(i) + std::string(300, '|'), 1, refused("no")});
    }
    run.log.append(Tool{"Bash", refused("tool not allowed")});
    const Report report = tally_log(run.log.fd());
    EXPECT_EQ(report.hosts.size(), most_rows + 1);
    EXPECT_EQ(report.unlisted_refusals, 5U);
    EXPECT_THAT(as_text(report), says("tool Bash"));
    EXPECT_LT(as_markdown(report).size(), 100U << 10);
    const std::string summary = close_run(run.log.fd(), {}).summary;
    EXPECT_THAT(summary, says("tool Bash"));
    EXPECT_LT(split(summary, '\n').size(), 20U);
}

TEST(Show, RefusedNamesCannotHideAHostThatWasReached) {
    WrittenRun run;
    for (std::size_t i = 0; i <= most_rows; ++i) run.log.append(Connect{"a" + std::to_string(i), 1, refused("no")});
    run.log.append(Request{"host", "GET", "z.example", 443, "/", allowed});
    EXPECT_THAT(run.show("markdown"), says("z.example"));
    EXPECT_THAT(close_run(run.log.fd(), {}).summary, says("reached z.example"));
}

TEST(Show, ItSaysWhenChangesOrArgumentsDoNotFit) {
    WrittenRun run(R"({"mode": "fix"})", std::vector<std::string>(100, "x"));
    for (std::size_t i = 0; i < most_rows; ++i) run.log.append(Change{std::to_string(i), "add", "accepted"});
    EXPECT_THAT(run.show("html"), AllOf(says("x x ..."), Not(says("more change"))));
    run.log.append(Change{"last", "add", "accepted"});
    EXPECT_THAT(run.show("html"), says("1 more change did not fit"));
}

TEST(Show, APatchThatIsALinkIsNotFollowed) {
    WrittenRun run;
    run.folder.write("private", "the reader's own file");
    run.folder.shell("ln -s private changes.patch");
    EXPECT_THAT(run.show("html"), Not(says("own file")));
    run.folder.shell("mv private changes.patch");
    EXPECT_THAT(run.show("html"), says("own file"));
}

TEST(Show, ThePageWorksInChromiumAndRunsNothingOfTheAgents) {
    SKIP_UNLESS_FULL_RUN();
    WrittenRun run(R"({"mode": "fix"})", hostile_texts);
    play_hostile(run);
    const Finished browser = run_command(
        {{"node", test::source_path("tests/audit/browse.cjs"), run.folder.write("report.html", run.show("html"))},
         {{"PATH", test::callers_path()},
          {"HOME", run.folder.path()},
          {"NODE_PATH", test::tool_path("node_modules")}}});
    ASSERT_EQ(browser.status, 0) << browser.err;
    const json seen = json::parse(browser.out);
    EXPECT_EQ(seen["incidents"], json::array());
    EXPECT_EQ(seen["rows"], R"({"all": 24, "refused": 18, "refusedTools": 6, "searched": 1})"_json);
    EXPECT_THAT(seen["diff"].get<std::string>(), says(hostile_texts[3]));
    EXPECT_NE(seen["light"], seen["dark"]);
    EXPECT_EQ(seen["switched"], seen["light"]);
    EXPECT_EQ(seen["overflowsPhone"], false);
}

TEST(Show, EachFormatNamesAMissingFileAndItsNameStaysText) {
    WrittenRun run;
    run.log.append(End{.outcome = "ok", .files = {{"output/[a](b) <i>", std::string(64, '0')}}});
    EXPECT_THAT(run.show("markdown"), says("`output/[a](b) <i> is missing`"));
    EXPECT_THAT(run.show("json"), says(R"("altered_file": "output/[a](b) <i> is missing")"));
}

TEST(Summary, EachPhaseHasItsOwnRefusalsAndHiddenFilesAreAllCounted) {
    WrittenRun run;
    for (const char* phase : {Phase::agent, Phase::check}) {
        run.log.append(Phase{phase});
        run.log.append(Request{"host", "GET", "a.example", 443, "/", refused("host not allowed")});
    }
    for (int file = 0; file < 1010; ++file) run.log.append(Hidden{std::to_string(file), "hidden", "by name"});
    run.log.append(End{"ok"});
    EXPECT_THAT(close_run(run.log.fd(), {}).summary, AllOf(says("in the check"), says("and 1005 more")));
}

}  // namespace
}  // namespace cordon::audit
