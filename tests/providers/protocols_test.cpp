// One table of promises, held against every protocol through the real cordon and curl.
#include <regex>

#include "base/secret_text.hpp"
#include "tests/providers/stage.hpp"
#include "tests/proxy/upstream.hpp"

namespace cordon::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;

struct Dialect {
    json body;
    json way_out;  // what makes the API search the web
    json stored;   // what makes it read the account's data
    std::string stored_feature;
};

const Dialect of_claude{
    R"({"max_tokens": 100, "anthropic_version": "x", "messages": [{"role": "user", "content": "go"}]})"_json,
    R"({"tools": [{"type": "web_search_20250305", "name": "web_search"}]})"_json,
    R"({"system": [{"type": "document", "source": {"type": "file", "file_id": "f"}}]})"_json, "file_source"};
const Dialect of_responses{R"({"input": "go"})"_json, R"({"tools": [{"type": "web_search"}]})"_json,
                           R"({"previous_response_id": "r"})"_json, "stored_state"};
const Dialect of_chat{R"({"messages": [{"role": "user", "content": "go"}]})"_json, R"({"web_search_options": {}})"_json,
                      R"({"store": true})"_json, "stored_state"};
const Dialect of_gemini{R"({"contents": [{"role": "user", "parts": [{"text": "go"}]}]})"_json,
                        R"({"tools": [{"google_search": {}}]})"_json, R"({"cachedContent": "c"})"_json, "stored_state"};

struct ProtocolRoute {
    std::string name;
    std::string provider;
    std::string url;
    const Dialect* dialect;
    json more = json::object();
};

std::vector<ProtocolRoute> every_route() {
    const std::string vertex =
        "$ANTHROPIC_VERTEX_BASE_URL/projects/shop/locations/us-east5/publishers/anthropic/models/"
        "claude-haiku-4-5@20251001";
    const std::string bedrock = "$ANTHROPIC_BEDROCK_BASE_URL/model/eu.anthropic.claude-haiku-4-5-20251001-v1:0";
    const std::string gemini = "$GOOGLE_GEMINI_BASE_URL/v1beta/models/gemini-2.5-pro";
    const json haiku{{"model", "claude-haiku-4-5"}};
    const json gpt{{"model", "gpt-5"}};
    std::vector<ProtocolRoute> routes{
        {"Bedrock", "bedrock", bedrock + "/invoke", &of_claude},
        {"BedrockStream", "bedrock", bedrock + "/invoke-with-response-stream", &of_claude},
        {"Vertex", "vertex", vertex + ":rawPredict", &of_claude},
        {"VertexStream", "vertex", vertex + ":streamRawPredict", &of_claude, {{"stream", true}}},
        {"Gemini", "gemini", gemini + ":generateContent", &of_gemini},
        {"GeminiStream", "gemini", gemini + ":streamGenerateContent?alt=sse", &of_gemini}};
    for (ProtocolRoute route : std::vector<ProtocolRoute>{
             {"Anthropic", "anthropic", "$ANTHROPIC_BASE_URL/v1/messages", &of_claude, haiku},
             {"Mantle",
              "mantle",
              "$ANTHROPIC_BEDROCK_MANTLE_BASE_URL/v1/messages",
              &of_claude,
              {{"model", "anthropic.claude-haiku-4-5"}}},
             {"Foundry", "foundry", "$ANTHROPIC_FOUNDRY_BASE_URL/v1/messages", &of_claude, haiku},
             {"Responses", "openai", "$OPENAI_BASE_URL/responses", &of_responses, gpt},
             {"Chat", "openai", "$OPENAI_BASE_URL/chat/completions", &of_chat, gpt}}) {
        routes.push_back(route);
        route.name += "Stream";
        route.more["stream"] = true;
        routes.push_back(route);
    }
    return routes;
}

// The agent's output is screened too, so it shifts each letter to show what it really got.
constexpr const char* shift = "tr a-zA-Z n-za-mN-ZA-M";

std::string unshifted(std::string text) {
    for (char& letter : text) {
        const char first = letter >= 'a' ? 'a' : 'A';
        if (letter >= first && letter < first + 26) letter = static_cast<char>(first + (letter - first + 13) % 26);
    }
    return text;
}

std::string with_frames_opened(const std::string& reply) {
    std::string text = reply;
    const std::regex event(R"x("bytes": ?"([^"]*)")x");
    for (std::sregex_iterator match(reply.begin(), reply.end(), event), end; match != end; ++match)
        text += from_base64(match->str(1)).value_or("");
    return text;
}

class Protocols : public testing::TestWithParam<ProtocolRoute>, protected Stage {
protected:
    Protocols() { use(GetParam().provider); }

    // Returns the agent's variables and the replies, each followed by its status.
    std::string ask(json settings, const json& addition = json::object(), int times = 1) {
        const ProtocolRoute& route = GetParam();
        json body = route.dialect->body;
        body.update(route.more);
        body.update(addition);
        scene.write("body.json", body.dump());
        settings["mode"] = "fix";
        settings["model"]["providers"] = {route.provider == "mantle" ? "bedrock" : route.provider};
        const Finished run = scene.run(
            {"--policy", policy(settings.dump())},
            fmt::format(
                R"((env; for _ in `seq {}`; do curl -s -w ' status=%{{http_code}} ' -d @body.json "{}"; done) | {})",
                times, route.url, shift));
        EXPECT_EQ(run.status, 0) << run.err;
        return with_frames_opened(unshifted(run.out));
    }
};

TEST_P(Protocols, TheKeyGoesUpAndNeverComesDown) {
    api.play(one_by_one({call_of("Read", {{"file_path", "before " + providers_key + " after"}})}));
    const std::string got = ask({});
    // Masking breaks the checksum of one of AWS's frames, so no client could read that event.
    EXPECT_THAT(got, AllOf(HasSubstr(GetParam().name == "BedrockStream" ? "message_stop" : "before "),
                           Not(HasSubstr(providers_key))));
    ASSERT_THAT(requests(), SizeIs(1)) << got;
    EXPECT_THAT(requests().front()["headers"].dump(), AllOf(HasSubstr(providers_key), Not(HasSubstr("placeholder"))));
}

TEST_P(Protocols, EachCallIsJudgedAndRecorded) {
    api.play({{{{"text", "Some words."}},
               call_of("Read", {{"file_path", "a"}}),
               call_of("Bash", {{"command", "npm test"}}),
               call_of("Bash", {{"command", "npm test; rm -r ."}}),
               call_of("Write", {{"file_path", "a"}})}});
    const std::string got = ask({{"tools", {"Read", "Bash(npm test:*)"}}});
    EXPECT_THAT(tool_verdicts(), ElementsAre("allow Read", "allow Bash", "deny Bash", "deny Write"));
    EXPECT_THAT(got,
                AllOf(HasSubstr("cordon_denied_Bash"), HasSubstr("cordon_denied_Write"), Not(HasSubstr("\"Write\"")),
                      HasSubstr("matches none of Bash(npm test:*)"), HasSubstr("\"Bash\""), HasSubstr("words.")));
    EXPECT_THAT(got, HasSubstr("tool not allowed"));
    EXPECT_THAT(ask({{"tools", {"*"}}}), Not(HasSubstr("cordon_denied")));
}

TEST_P(Protocols, TheApiReachesNothingUnlessThatIsAllowed) {
    const Dialect& dialect = *GetParam().dialect;
    EXPECT_THAT(ask({{"tools", {"*"}}}, dialect.way_out), HasSubstr("status=403"));
    EXPECT_THAT(ask({{"tools", {"*"}}}, dialect.stored), HasSubstr("status=403"));
    EXPECT_THAT(requests(), SizeIs(0));
    EXPECT_THAT(ask({{"tools", {"web_search"}}}, dialect.way_out), HasSubstr("status=200"));
    EXPECT_THAT(ask({{"tools", {dialect.stored_feature}}}, dialect.stored), HasSubstr("status=200"));
}

TEST_P(Protocols, UsageIsPricedAndTheBudgetStopsTheRun) {
    // For 1,000 tokens in and 100 out, at list prices.
    const double price = GetParam().dialect == &of_claude ? 0.0015 : 0.00225;
    EXPECT_THAT(ask({{"model", {{"budget_usd", price * 1.5}}}}, json::object(), 3), HasSubstr("status=402"));
    EXPECT_THAT(requests(), SizeIs(2));
    EXPECT_NEAR(cost(), 2 * price, price / 4);
}

TEST_P(Protocols, OnlyAllowedModelsAreAsked) {
    EXPECT_THAT(ask({{"model", {{"allow", {"other"}}}}}), HasSubstr("status=403"));
    EXPECT_THAT(ask({{"model", {{"allow", {"claude-haiku-*", "gpt-5", "gemini-*"}}}}}), HasSubstr("status=200"));
}

TEST_P(Protocols, AReplyThatCannotBeCheckedDoesNotPass) {
    api.set("raw", R"({"type": "ping", "marker": "unchecked"})");
    EXPECT_THAT(ask({}), HasSubstr("unchecked"));
    for (const char* reply :
         {R"({"type": "ping", "type": "x", "marker": "unchecked"})", R"({"marker": "unchecked", )"}) {
        api.set("raw", reply);
        EXPECT_THAT(ask({}), Not(HasSubstr("unchecked")));
    }
}

INSTANTIATE_TEST_SUITE_P(Over, Protocols, testing::ValuesIn(every_route()),
                         [](const auto& route) { return route.param.name; });

TEST(Routes, OnlyTheChosenProvidersAreOpen) {
    Stage stage;
    stage.use("openai");
    const std::string script = R"(curl -s -d '{"model": "gpt-5"}' https://api.openai.com/v1/files
                                  curl -s -d '{"model": "gpt-5", "input": ""}' "${ANTHROPIC_BASE_URL:-${OPENAI_BASE_URL%/openai/v1}}/openai/v1/responses")";
    const Finished closed = stage.scene.run({"--mode", "fix"}, script);
    EXPECT_THAT(closed.err, HasSubstr("--provider openai"));
    EXPECT_THAT(stage.requests(), SizeIs(0));
    EXPECT_THAT(stage.scene.run({"--mode", "fix"}, "curl -s -d {} https://api.x.ai/v1/files").err,
                HasSubstr(R"({"host": "api.x.ai", "methods": ["POST"]})"));
    stage.scene.run({"--mode", "fix", "--provider", "openai"}, script);
    ASSERT_THAT(stage.requests(), SizeIs(1));
    EXPECT_EQ(stage.requests().front()["path"], "/v1/responses");
}

TEST(Routes, AModelBehindANetworkRuleIsCheckedToo) {
    Upstream gateway;
    gateway.on("/v1/chat/completions",
               R"({"json": {"model": "gpt-5", "usage": {"prompt_tokens": 1000, "completion_tokens": 100},
        "choices": [{"message": {"tool_calls": [{"id": "1", "function": {"name": "Bash", "arguments": "{}"}}]}}]}})");
    Stage stage;
    stage.scene.environment.insert(
        {{"HTTPS_PROXY", gateway.url()}, {"SSL_CERT_FILE", gateway.ca_file()}, {"LLM_KEY", providers_key}});
    const std::string policy = stage.policy(R"({"mode": "fix", "tools": ["Read"],
        "network": [{"host": "llm.example.org", "methods": ["POST"], "secret": {"env": "LLM_KEY"}}]})");
    const Finished run = stage.scene.run({"--policy", policy}, R"(for more in '' ', "web_search_options": {}'; do
        curl -s -d "{\"model\": \"gpt-5\"$more}" https://llm.example.org/v1/chat/completions; done)");
    EXPECT_THAT(run.out, AllOf(HasSubstr("cordon_denied_Bash"), HasSubstr("web_search is not allowed"))) << run.err;
    ASSERT_THAT(gateway.requests(), SizeIs(1));
    EXPECT_EQ(gateway.header("authorization"), "Bearer " + providers_key);
    EXPECT_NEAR(stage.cost(), 0.00225, 1e-6);
}

TEST(Routes, DoctorTriesEachProviderThatIsSetUp) {
    for (const char* provider : {"bedrock", "vertex", "openai", "gemini"}) {
        Stage stage;
        stage.use(provider);
        stage.scene.environment["GITHUB_API_URL"] = stage.api.url();
        const Finished doctor = stage.scene.cordon({"doctor", "--online"});
        EXPECT_EQ(doctor.status, 0) << doctor.out;
        EXPECT_THAT(json(stage.requests()).dump(), HasSubstr(providers_key)) << provider;
    }
}

TEST(Routes, DoctorAsksVertexInTheCallersRegionForTheCallersModel) {
    Stage stage;
    stage.use("vertex");
    stage.scene.environment["GITHUB_API_URL"] = stage.api.url();
    stage.scene.environment["CLOUD_ML_REGION"] = "europe-west1";
    stage.scene.environment["ANTHROPIC_MODEL"] = "claude-sonnet-4-6[1m]";
    stage.scene.cordon({"doctor", "--online"});
    const auto asked = stage.requests("/locations/europe-west1/");
    ASSERT_THAT(asked, SizeIs(1));
    EXPECT_EQ(json::parse(asked[0].value("body", ""))["model"], "claude-sonnet-4-6");
}

TEST(Routes, CloudflaresTokenDoesNotGoToAnotherProvidersAddress) {
    for (const std::string provider : {"anthropic", "openai"}) {
        Stage stage;
        stage.use(provider);
        stage.scene.environment["CF_AIG_TOKEN"] = "made-up-gateway-token-0123456789";
        stage.scene.run({"--mode", "fix", "--provider", provider},
                        "curl -s ${OPENAI_BASE_URL:-$ANTHROPIC_BASE_URL/v1}/models");
        ASSERT_THAT(stage.requests(), SizeIs(1));
        EXPECT_EQ(stage.requests().front()["headers"].contains("cf-aig-authorization"), provider == "anthropic");
    }
}

TEST(Routes, VertexServesOnlyItsOwnProject) {
    Stage stage;
    stage.use("vertex");
    const Finished run = stage.scene.run({"--mode", "fix"}, R"(for p in shop2 shop; do curl -s -d '{"messages": []}' \
        $ANTHROPIC_VERTEX_BASE_URL/projects/$p/locations/global/publishers/anthropic/models/claude-haiku-4-5:rawPredict; done)");
    ASSERT_THAT(stage.requests(), SizeIs(1)) << run.out;
    EXPECT_THAT(stage.requests("/shop/"), SizeIs(1));
}

}  // namespace
}  // namespace cordon::test
