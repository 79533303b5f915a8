#include "policy/config/resolve.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <set>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "policy/config/jsonc.hpp"
#include "policy/config/presets.hpp"
#include "policy/rules/bundles.hpp"
#include "policy/rules/path_patterns.hpp"
#include "tests/support/machine.hpp"

namespace cordon::policy {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Policy from(std::string_view text, Options options = {}, std::vector<std::string_view> variables = {"HOME=/home/me"}) {
    return resolve({"/src/app", PolicyFile{"/p.json", std::string(text)}, std::move(options)},
                   Environment(std::move(variables)));
}

// Empty if it is accepted.
std::string complaint(std::string_view text, Options options = {}, std::vector<std::string_view> variables = {}) {
    try {
        from(text, std::move(options), std::move(variables));
        return "";
    } catch (const Error& error) {
        return error.what();
    }
}

std::string whole_policy() {
    return read_file(test::source_path("tests/fuzz/seeds/policy/whole.json"), max_settings_bytes);
}

TEST(Presets, ReviewIsTheDefaultAndAllowsNoShellOrHost) {
    const Policy policy = resolve({.workspace = "/src/app"}, Environment({}));
    EXPECT_EQ(policy.mode, Mode::review);
    EXPECT_THAT(policy.tools, ElementsAre("Read", "Grep", "Glob", "StructuredOutput", "mcp__github__get",
                                          "mcp__git__diff", "mcp__git__log", "mcp__git__show", "mcp__git__blame"));
    EXPECT_THAT(policy.programs, ElementsAre("@inspect"));
    EXPECT_THAT(policy.network, IsEmpty());
    EXPECT_EQ(policy.model.budget_usd, 25);
}

TEST(Hosts, AUrlWithNoPathMeansItsHost) {
    EXPECT_EQ(
        to_json(from(R"({"network": ["https://Crates.io/", "http://a.example:8080", {"host": "https://docs.rs"}]})")),
        to_json(from(R"({"network": ["crates.io", "a.example:8080", "docs.rs"]})")));
}

TEST(Presets, TheModeOptionDecidesWhatDefaultStandsFor) {
    const Policy policy = from(R"({"mode": "review", "programs": ["@default", "x"]})", {.mode = "fix"});
    EXPECT_THAT(policy.programs, ElementsAre("@system", "@workspace", "x"));
    EXPECT_THAT(policy.tools, testing::IsSupersetOf({"Bash", "Edit", "Write"}));
}

TEST(Merging, ToolsAndProgramsReplaceAndOptionsAdd) {
    const Policy policy = from(R"({"tools": ["Read"], "programs": [], "network": ["docs.rs"], "env": ["A=1", "B"]})",
                               {.allow_tool = {"Bash", "Read"},
                                .allow_program = {"bin/run"},
                                .allow_host = {"DOCS.rs", "[2001:db8::1]:8443"},
                                .env = {"A=x=y"},
                                .timeout = "1h30m",
                                .budget = "0.50"});
    EXPECT_THAT(policy.tools, ElementsAre("Read", "Bash"));
    EXPECT_THAT(policy.programs, ElementsAre("/src/app/bin/run"));
    ASSERT_EQ(policy.network.size(), 2U);
    EXPECT_EQ(policy.network[1].host, "2001:db8::1");
    EXPECT_EQ(policy.network[1].port, 8443);
    EXPECT_EQ(policy.env.at(0).value, "x=y");
    EXPECT_EQ(policy.env.at(1).value, std::nullopt);
    EXPECT_EQ(policy.limits.time, 90min);
    EXPECT_EQ(policy.model.budget_usd, 0.5);
}

TEST(PolicyFile, EveryKeyIsRead) {
    const Policy policy = from(whole_policy());
    json shown = json::parse(to_json(policy));
    EXPECT_EQ(shown["network"].size(), bundle_rules("@npm").size() + 9);
    EXPECT_EQ(shown["network"].back()["tunnel"], true);
    EXPECT_EQ(shown["network"][bundle_rules("@npm").size() + 2],
              R"({"host": "api.example.com", "port": 8443, "methods": ["GET", "POST"],
        "paths": ["/v1/**"], "private": true, "secret": {"env": "EXAMPLE_TOKEN", "header": "X-Key", "format": "k={}"}})"_json);
    EXPECT_EQ(shown["setup"]["network"].size(), bundle_rules("@npm").size());
    shown.erase("network");
    shown["setup"].erase("network");
    EXPECT_EQ(
        shown,
        R"({"check": "npm test", "setup": {"run": "npm ci", "key": ["package-lock.json"], "secrets_after_patch": true},
        "mode": "fix", "workspace": "/src/app",
        "tools": ["Read", "Grep", "Glob", "StructuredOutput", "mcp__github__get", "mcp__git__diff", "mcp__git__log", "mcp__git__show", "mcp__git__blame", "Bash", "Edit", "Write", "mcp__docs__*"],
        "programs": ["@inspect", "node"], "env": ["CI", "RUST_BACKTRACE"],
        "files": {"read": ["/src/skills"], "scratch": ["/home/me/.cache/ccache"], "hide": ["fixtures/keys/"],
                  "protect": ["jest.config.js", "!AGENTS.md"]},
        "forward": ["5432=localhost:5432", "6379=redis:6380"], "publish": ["3000:3000", "8080:81"],
        "github": {"repos": ["acme/skills"], "own_repository": "", "git": true, "graphql": false,
                   "api_url": "https://api.github.com", "server_url": "https://github.com"},
        "model": {"budget_usd": 5.5, "providers": ["anthropic", "openai"], "allow": ["claude-*"], "prices": {"m": {"input": 10, "output": 20, "cache_read": 1}}},
        "limits": {"time_ms": 90000, "memory_bytes": 1610612736, "processes": 100, "disk_bytes": 536870912}})"_json);
}

TEST(PolicyFile, ABomCrlfAndALastCommentChangeNothing) {
    std::string saved = "\xef\xbb\xbf";
    for (const char letter : whole_policy()) saved += letter == '\n' ? "\r\n" : std::string(1, letter);
    EXPECT_EQ(to_json(from(saved + "// the end")), to_json(from(whole_policy())));
}

TEST(PolicyFile, CommentsAndTrailingCommasMayStandAnywhereButInAString) {
    const Policy policy = from(R"(/**/{/*"*/"env"/***/:// "
        [/*/ */"A=\"//", "B=\\", "C=/*x*/",/**/],"forward":[80/**/,81//
        ],}/**/)");
    EXPECT_EQ(policy.env.at(0).value, "\"//");
    EXPECT_EQ(policy.env.at(1).value, "\\");
    EXPECT_EQ(policy.env.at(2).value, "/*x*/");
    EXPECT_EQ(policy.forward.size(), 2U);
}

TEST(PolicyFile, AMistakeGetsItsPlaceAndCause) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"{\n  // é\n  \"netwrok\": []}", R"(/p.json:3:3: unknown key "netwrok"; did you mean "network"?)"},
        {"\xef\xbb\xbf{\r\n/* é */ \"Mode\": 1}", R"(:2:9: unknown key "Mode"; did you mean "mode"?)"},
        {R"({"model": {"budget": 5}})", R"(:1:12: unknown key "budget"; did you mean "budget_usd"?)"},
        {R"({"limits": {"zzz": 5}})", "the choices are time, memory, processes, disk"},
        {R"({"mode": "fix", "mode": "review"})", R"(:1:17: duplicate key "mode")"},
        {R"({"mode": "fix", "\u006dode": "review"})", R"(:1:17: duplicate key "mode")"},
        {R"({"mode": "fixx"})", R"(:1:10: unknown mode "fixx"; did you mean "fix"?)"},
        {R"({"tools": "Bash"})", R"(:1:11: "tools" must be a list, not a string)"},
        {R"({"tools": [12,3]})", R"(:1:12: each item of "tools" must be a string, not a number)"},
        {R"({"network": ["@nmp"]})", R"(:1:14: unknown bundle "@nmp"; did you mean "@npm"?)"},
        {R"({"network": ["https://docs.rs/serde"]})", ":1:14: give a host alone"},
        {R"({"network": [{"host": "a.org", "methods": []}]})", R"(:1:43: "methods" cannot be empty)"},
        {R"({"network": [{"host": "a.org", "paths": ["/a/../b"]}]})", ":1:42: a path pattern cannot hold"},
        {R"({"forward": [80, "80=db:81"]})", ":1:18: port 80 is already forwarded to localhost:80"},
        {R"({"limits": {"time": 30}})", R"("time" needs a unit, as in "30m")"},
        {R"({"limits": {"memory": "8"}})", "is its unit missing?"},
        {R"({"files": {"read": ["/a\u0000b"]}})", R"(cannot hold \u0000)"},
        {R"({"files": {"read": ["~/a"]}})", "needs HOME to be set"},
        {R"({"files": {"hide": ["./keys"]}})", "would match nothing"},
        {R"({"files": {"hide": ["secrets\\keys"]}})", "/ comes between folders"},
        {R"({"files": {"protect": ["secrets\\"]}})", "/ comes between folders"},
        {R"({"files": {"hide": ["#keys"]}})", "would be a comment"},
        {R"({"model": {"budget_usd": 1e999}})", ":1:26: the number is out of range"},
        {"{\"mode\": \"fix\"\n \"env\": []}", ":2:2: a comma or colon is missing"},
        {"{'mode': 1}", ":1:2: strings take double quotes"},
        {"{\n\"env\": [", ":2:8: this bracket is never closed"},
        {"{} {}", ":1:4: there is more text"},
        {"{} /* x", ":1:4: a comment is"},
        {"{\"mode\": \"fi", ":1:10: the file ends inside"},
        {"// nothing\n", "holds no settings"},
        {"[]", ":1:1: the value must be an object, not a list"},
        {std::string("\xff\xfe{\0}\0", 6), "looks like UTF-16"},
        {std::string(100000, '['), ":1:17: nested more than 16 deep"},
        {"{}" + std::string(max_settings_bytes, ' '), "larger than the limit"},
        {R"({"\u001b[2J": 1})", R"(unknown key "\x1b[2J")"},
    };
    for (const auto& [text, message] : cases) EXPECT_THAT(complaint(text), HasSubstr(message)) << text.substr(0, 80);
}

TEST(Options, AMistakeNamesTheOption) {
    EXPECT_THAT(complaint("{}", {.allow_tool = {"Bash(git log; rm:*)"}}), testing::StartsWith("--allow-tool: "));
    EXPECT_THAT(complaint("{}", {.allow_tool = {"Read(src/**)"}}), HasSubstr("files.hide"));
    EXPECT_THAT(complaint("{}", {.allow_host = {"a.org,b.org"}}), HasSubstr("one at a time"));
    for (const char* time : {"", "-1s", "0", "1x", "1e3s", "inf", "9999d", "1h30"}) {
        EXPECT_THAT(complaint("{}", {.timeout = time}), testing::StartsWith("--timeout: ")) << time;
    }
    for (const char* budget : {"", "-1", "nan", "1,5", "$5"}) {
        EXPECT_THAT(complaint("{}", {.budget = budget}), testing::StartsWith("--budget: ")) << budget;
    }
}

std::string with_secret(const std::string& secret, const std::string& rest = "") {
    return fmt::format(R"({{{}"network": [{{"host": "a.org", "secret": {}}}]}})", rest, secret);
}

TEST(Tokens, AManagedOneIsNeitherPassedInNorSentElsewhere) {
    for (const std::string_view view : managed_variables) {
        const std::string name(view);
        EXPECT_THAT(complaint("{}", {.env = {name}}), HasSubstr("cannot be passed in"));
        EXPECT_THAT(complaint(R"({"env": [")" + name + R"(=hunter2"]})"),
                    AllOf(HasSubstr("cannot be passed in"), Not(HasSubstr("hunter2"))));
        EXPECT_THAT(complaint(with_secret(R"({"env": ")" + name + "\"}")), HasSubstr("cannot send elsewhere"));
    }
    EXPECT_EQ(complaint(with_secret(R"({"env": "OWN"})"), {.env = {"OTHER"}}), "");
    EXPECT_THAT(complaint(with_secret(R"({"env": "OWN"})"), {.env = {"OWN"}}), HasSubstr("cannot be passed in"));
    EXPECT_THAT(complaint(with_secret(R"({"env": "OWN"})", R"("env": ["OWN"],)")), HasSubstr("cannot be passed in"));
}

TEST(Tokens, ASecretCannotChangeTheRequestAroundIt) {
    EXPECT_THAT(complaint(with_secret(R"({"env": "A", "header": "HOST"})")), HasSubstr("cannot carry a secret"));
    EXPECT_THAT(complaint(with_secret(R"({"env": "A", "format": "{}\r\nX: y"})")), HasSubstr("one line"));
    EXPECT_EQ(from(with_secret(R"({"env": "A", "header": "x-api-key"})")).network.at(0).secret->format, "{}");
}

TEST(Tokens, ASecretsFileStaysOutOfSight) {
    const Policy policy = from(with_secret(R"({"file": "ci/key [1]"})", R"("files": {"hide": ["!ci/*"]},)"));
    EXPECT_EQ(PathPatterns::hidden(policy.files.hide).cover("ci/key [1]", false), Cover::by_policy);
    EXPECT_THAT(complaint(with_secret(R"({"file": "/keys/a"})"), {.read = {"/keys"}}), HasSubstr("secret file"));
    EXPECT_EQ(complaint(with_secret(R"({"file": "/keys/a"})"), {.read = {"/key"}}), "");
}

TEST(Tokens, TheAuditGetsNoPassedValue) {
    EXPECT_THAT(to_json(from("{}", {.env = {"URL=hunter2"}})), AllOf(HasSubstr("URL"), Not(HasSubstr("hunter2"))));
}

TEST(PolicyFile, ItProtectsItselfInTheWorkspace) {
    const auto protects = [](const std::string& path) {
        const PolicyFile file{path, R"({"files": {"protect": ["!*.json"]}})"};
        const Policy policy = resolve({"/src/app", file}, Environment({}));
        return PathPatterns::protected_paths(policy.files.protect).cover("p.json", false) != Cover::none;
    };
    EXPECT_TRUE(protects("/src/app/p.json"));
    EXPECT_FALSE(protects("/src/app-p.json"));
}

TEST(GitHubSettings, TheRunsRepositoryComesFromTheVariableOrAnOriginOnGitHub) {
    const auto repositories = [](const char* origin, std::vector<std::string_view> variables = {}) {
        return resolve({.workspace = "/w", .origin_url = origin}, Environment(std::move(variables))).github.repos;
    };
    for (const char* origin :
         {"https://github.com/Acme/App.git", "git@github.com:acme/app", "ssh://git@ssh.github.com:443/acme/app.git/"}) {
        EXPECT_THAT(repositories(origin), ElementsAre("acme/app")) << origin;
    }
    for (const char* origin : {"https://gitlab.com/acme/app", "/srv/acme/app", "https://github.com/acme", ""}) {
        EXPECT_THAT(repositories(origin), IsEmpty()) << origin;
    }
    EXPECT_THAT(repositories("git@github.com:acme/app", {"GITHUB_REPOSITORY=A/B"}), ElementsAre("a/b"));
}

TEST(GitHubSettings, AnOriginOnGitHubComNamesNothingOnAnEnterpriseServer) {
    const auto own = [](const char* origin, std::string_view server) {
        return resolve({.workspace = "/w", .origin_url = origin}, Environment({server})).github.own_repository;
    };
    EXPECT_EQ(own("git@github.com:acme/app", "GITHUB_SERVER_URL=https://git.corp.example"), "");
    EXPECT_EQ(own("git@git.corp.example:acme/app", "GITHUB_SERVER_URL=https://git.corp.example"), "acme/app");
    EXPECT_EQ(own("git@github.com:acme/app", "GITHUB_SERVER_URL=http://127.0.0.1:8080"), "acme/app");
}

TEST(GitHubSettings, OneEnterpriseAddressMovesTheOtherToo) {
    EXPECT_EQ(from("{}", {}, {"GITHUB_API_URL=https://git.corp.example/api/v3/"}).github.server_url,
              "https://git.corp.example");
    EXPECT_EQ(from("{}", {}, {"GITHUB_SERVER_URL=https://git.corp.example"}).github.api_url,
              "https://git.corp.example/api/v3");
    EXPECT_EQ(from("{}", {}, {"GITHUB_SERVER_URL=https://github.com"}).github.api_url, "https://api.github.com");
    EXPECT_THAT(complaint("{}", {}, {"GITHUB_API_URL=https://u:hunter2@a.org"}),
                AllOf(HasSubstr("GITHUB_API_URL"), Not(HasSubstr("hunter2"))));
}

const json& schema() {
    static const json parsed =
        json::parse(read_file(test::source_path("policy/policy.schema.json"), max_settings_bytes));
    return parsed;
}

// Given a word that is near to none, the parser lists its choices.
std::set<std::string> parsers_choices(const json& policy) {
    const std::string message = complaint(policy.dump());
    std::set<std::string> choices;
    const std::string list = message.substr(message.find("the choices are ") + 16);
    for (const std::string_view choice : split(list, ',')) choices.emplace(trim(choice));
    return choices;
}

TEST(Schema, ItNamesTheSameKeysAndWordsAsTheParser) {
    const auto at = [](const std::string& pointer) { return schema().at(json::json_pointer(pointer)); };
    const std::string rule = "/properties/network/items/anyOf/3";
    const std::vector<std::pair<std::string, std::string>> objects{
        {"", ""},
        {"/files", "/properties/files"},
        {"/network/0", rule},
        {"/network/0/secret", rule + "/properties/secret"},
        {"/github", "/properties/github/anyOf/1"},
        {"/model", "/properties/model"},
        {"/model/prices/m", "/properties/model/properties/prices/additionalProperties"},
        {"/limits", "/properties/limits"}};
    for (const auto& [in_policy, in_schema] : objects) {
        json policy = R"({"network": [{"host": "a.org"}]})"_json;
        policy[json::json_pointer(in_policy + "/zzzzzzzz")] = 1;
        const auto properties = at(in_schema + "/properties").get<std::map<std::string, json>>();
        std::set<std::string> keys;
        for (const auto& [key, value] : properties) keys.insert(key);
        EXPECT_EQ(keys, parsers_choices(policy)) << in_policy;
    }
    using Arguments = std::set<std::string>;
    EXPECT_EQ(at("/properties/network/items/anyOf/0/enum").get<Arguments>(),
              parsers_choices(R"({"network": ["@zzzzzzzz"]})"_json));
    EXPECT_EQ(at(rule + "/properties/methods/items/enum").get<Arguments>(),
              parsers_choices(R"({"network": [{"host": "a.org", "methods": ["zzzzzzzz"]}]})"_json));
}

TEST(Schema, ItAgreesWithTheParserOnEachValueInEachPlace) {
    const json values =
        R"([null, true, -1, 0, 1.5, 80, 70000, "", "@nope", "GH_TOKEN", "a b", "5x", [], [1], {}])"_json;
    json whole = R"({"network": [{"host": "a.org", "secret": {"file": "k"}}]})"_json;
    std::vector<json> policies{whole};
    // nlohmann/json takes comments but no trailing comma, and the sample has none.
    whole = json::parse(whole_policy(), nullptr, true, true);
    policies.push_back(whole);
    std::set<std::string> places;
    const json leaves = whole.flatten();
    for (const auto& [leaf, value] : leaves.items()) {
        for (json::json_pointer place(leaf); !place.empty(); place.pop_back()) places.insert(place.to_string());
    }
    for (const std::string& place : places) {
        for (const json& value : values) policies.emplace_back(whole)[json::json_pointer(place)] = value;
    }
    const Finished ajv =
        run_command({{"node", "-e", R"(const fs = require("fs"), [schema, policies] = JSON.parse(fs.readFileSync(0));
                           const valid = new (require("ajv"))({strict: false}).compile(schema);
                           console.log(JSON.stringify(policies.map((policy) => valid(policy)))))"},
                     {{"PATH", test::callers_path()}, {"NODE_PATH", test::tool_path("node_modules")}}},
                    json::array({schema(), policies}).dump());
    ASSERT_EQ(ajv.status, 0) << ajv.err;
    const json verdicts = json::parse(ajv.out);
    for (std::size_t i = 0; i < policies.size(); ++i) {
        const std::string message = complaint(policies[i].dump(), {}, {"HOME=/home/me"});
        EXPECT_EQ(verdicts.at(i).get<bool>(), message.empty()) << json::diff(whole, policies[i]) << message;
    }
}

}  // namespace
}  // namespace cordon::policy
