#include "audit/learn.hpp"

#include "base/text.hpp"
#include "policy/config/presets.hpp"
#include "policy/rules/network.hpp"
#include "policy/rules/tools.hpp"
#include "tests/audit/written_run.hpp"

namespace cordon::audit {
namespace {

using testing::ElementsAre;

// Records the request with the verdict that the proxy would give under these rules.
void attempt(WrittenRun& run, const std::string& method, const std::string& address,
             const std::vector<policy::NetworkRule>& rules = {}) {
    const policy::Url url = policy::parse_url(address).value();
    const auto verdict = policy::judge_request(rules, {method, url.origin, url.target}).verdict;
    run.log.append(Request{"host", method, url.origin.host, url.origin.port, url.target, verdict});
}

bool allows(const policy::Policy& policy, const std::string& method, const std::string& address) {
    const policy::Url url = policy::parse_url(address).value();
    return policy::allows_request(policy.network, {method, url.origin, url.target});
}

policy::Policy learned(const WrittenRun& run) {
    return policy_from(run.audit({"learn"}).out);
}

TEST(Learn, ARunWithinTheDefaultsNeedsNothing) {
    WrittenRun run(R"({"network": ["unused.example"], "tools": ["@default", "Bash"]})");
    run.log.append(Tool{"Read", allowed});
    run.log.append(Exec{"/usr/bin/git", {}, allowed});
    run.log.append(Request{"github", "GET", "api.github.com", 443, "/repos/acme/app/pulls", allowed});
    run.log.append(Dns{"looked-up.example", refused("host not allowed", "--allow-host looked-up.example")});
    EXPECT_EQ(policy::to_json(learned(run)), policy::to_json(policy_from("{}")));
}

TEST(Learn, AReviewThatTriedToEditNeedsFixMode) {
    WrittenRun run;
    run.log.append(Tool{"Write", refused("tool not allowed", "--mode fix")});
    EXPECT_EQ(learned(run).mode, policy::Mode::fix);
}

TEST(Learn, AllowingTheBashToolAlsoAllowsItsProgram) {
    WrittenRun run;
    run.log.append(Tool{"Bash", policy::judge_tool(policy_from("{}"), "Bash")});
    const policy::Policy policy = learned(run);
    EXPECT_EQ(policy.tools.back(), "Bash");
    EXPECT_THAT(policy.programs, ElementsAre("@inspect", "bash"));
}

TEST(Learn, ALogThatHasOnlyTheTextOfItsCuresTeachesTheSame) {
    WrittenRun run;
    run.log.append(Tool{"Bash", policy::judge_tool(policy_from("{}"), "Bash")});
    run.log.append(Tool{"Write", policy::judge_tool(policy_from("{}"), "Write")});
    run.log.append(Exec{"/opt/make", {}, refused("no", "--allow-program /opt/make")});
    const std::string from_remedies = run.audit({"learn"}).out;
    EXPECT_EQ(run.folder.shell(R"(sed -i 's/,"remedies":[^]]*]//w changed' audit.jsonl; wc -l < changed)"), "3\n");
    EXPECT_EQ(run.audit({"learn"}).out, from_remedies);
    EXPECT_THAT(from_remedies, testing::HasSubstr("/opt/make"));
}

TEST(Learn, ItAllowsWhatSeveralRunsTriedAndLittleElse) {
    WrittenRun first(R"({"programs": ["@default", "node", "/opt/bin", "unused"]})");
    attempt(first, "GET", "https://registry.npmjs.org/left-pad");
    attempt(first, "POST", "https://api.example.com:8443/v1/items?x=1");
    first.log.append(Exec{"/usr/bin/node-22", {"node"}, allowed});
    first.log.append(Exec{"/opt/bin/tool", {}, allowed});
    WrittenRun second;
    attempt(second, "GET", "https://docs.rs/serde");
    for (int i = 0; i < 20; ++i) attempt(second, "PUT", "https://api.example.com/v1/items/" + std::to_string(i));
    second.log.append(Tool{"Bash", refused("tool not allowed", "--allow-tool Bash")});
    second.log.append(Exec{"/usr/bin/make", {}, refused("program not allowed", "--allow-program /usr/bin/make")});

    const std::string text = first.audit({"learn", second.folder.path()}).out;
    EXPECT_THAT(text, testing::ContainsRegex("// tried 1 time, refused 1[^\n]*left-pad\n +\"@npm\""));
    const policy::Policy policy = policy_from(text);
    EXPECT_EQ(policy.tools.size(), policy::default_tools(policy::Mode::review).size() + 1);
    EXPECT_EQ(policy.tools.back(), "Bash");
    EXPECT_THAT(policy.programs, ElementsAre("@inspect", "/opt/bin", "/usr/bin/make", "node"));
    EXPECT_TRUE(allows(policy, "GET", "https://docs.rs/serde"));
    EXPECT_TRUE(allows(policy, "POST", "https://api.example.com:8443/v1/items"));
    for (int i = 0; i < 20; ++i)
        EXPECT_TRUE(allows(policy, "PUT", "https://api.example.com/v1/items/" + std::to_string(i)));
    EXPECT_FALSE(allows(policy, "POST", "https://api.example.com:8443/v1/other"));
    EXPECT_FALSE(allows(policy, "PUT", "https://api.example.com/v1/other"));
    EXPECT_FALSE(allows(policy, "GET", "https://api.example.com/"));
}

TEST(Learn, ItNeverProposesAGitHubWriteAPrivateAddressOrAWildcard) {
    const std::string old_policy = R"({"network": [{"host": "*.corp.example", "private": true}]})";
    WrittenRun run(old_policy);
    attempt(run, "POST", "https://uploads.github.com/x");
    attempt(run, "DELETE", "https://api.github.com:8443/x");
    run.log.append(Request{"github", "POST", "github.com", 443, "/acme/app/git-receive-pack", refused("never push")});
    for (const char* host : {"169.254.169.254", "0x7f.1", "[::1]", "localhost", "10.0.0.1"}) {
        attempt(run, "GET", std::string("https://") + host + "/");
    }
    attempt(run, "GET", "https://wiki.corp.example/", policy_from(old_policy).network);
    attempt(run, "GET", "https://rebound.example/");
    run.log.append(Request{"host", "GET", "rebound.example", 443, "/",
                           policy::private_address_refusal("rebound.example", "10.0.0.1")});
    run.log.append(Request{"host", "GET", "*.example.org", 443, "/", refused("no", "--allow-host x")});
    attempt(run, "POST", "https://a.example/**");
    run.log.append(Connect{"db.example", 5432, refused("no", "--forward 5432")});
    for (const char* name : {"*", "@default", "a\", \"Bash"}) run.log.append(Tool{name, refused("no")});
    for (const std::string name : {"@system", "@workspace", "/", "/usr/bin/", "/usr/bin/.."}) {
        run.log.append(Exec{name, {}, refused("no", "--allow-program " + name)});
    }
    EXPECT_EQ(policy::to_json(learned(run)), policy::to_json(policy_from("{}")));
    EXPECT_THAT(run.audit({"learn"}).out, testing::HasSubstr("Left out (a private address)"));
}

TEST(Learn, AnEncodedStarAllowsOnlyItself) {
    WrittenRun run;
    attempt(run, "POST", "https://a.example/%2A%2a");
    const policy::Policy policy = learned(run);
    EXPECT_TRUE(allows(policy, "POST", "https://a.example/%2A%2a"));
    EXPECT_FALSE(allows(policy, "POST", "https://a.example/upload"));
}

TEST(Learn, AnotherAgentsToolsAreOrdinaryNames) {
    WrittenRun run;
    for (const char* name : {"bash", "patch"}) run.log.append(Tool{name, refused("tool not allowed")});
    EXPECT_THAT(learned(run).tools, testing::IsSupersetOf({"bash", "patch"}));
}

TEST(Learn, ANarrowedPolicyStaysNarrowAndGitHubReadsAreKept) {
    WrittenRun run(
        R"({"mode": "fix", "tools": ["Read"], "programs": ["make"], "github": {"repos": ["acme/skills", "acme/x"]}})");
    run.log.append(Tool{"Read", allowed});
    run.log.append(Exec{"/usr/bin/make", {}, allowed});
    run.log.append(Request{"github",
                           "GET",
                           "github.com",
                           443,
                           "/acme/skills.git/info/refs?service=git-upload-pack",
                           {false, "git is off", {{policy::Remedy::List::github, "git"}}}});
    run.log.append(Request{"github", "GET", "api.github.com", 443, "/repos/acme/guessed", allowed});
    const policy::Policy policy = learned(run);
    EXPECT_EQ(policy.mode, policy::Mode::fix);
    EXPECT_THAT(policy.tools, ElementsAre("Read"));
    EXPECT_THAT(policy.programs, ElementsAre("make"));
    EXPECT_THAT(policy.github.repos, ElementsAre("acme/app", "acme/skills"));
    EXPECT_TRUE(policy.github.git);
    EXPECT_FALSE(policy.github.graphql);
}

TEST(Learn, TheOperatorsOwnRulesStayWhateverTheirCharacters) {
    const WrittenRun run(R"x({"mode": "fix", "tools": ["@default", "!Bash(g++:*)", "!Bash(echo \"a\":*)"]})x");
    EXPECT_THAT(learned(run).tools, testing::IsSupersetOf({"!Bash(g++:*)", "!Bash(echo \"a\":*)"}));
}

}  // namespace
}  // namespace cordon::audit
