#include "model/protocol.hpp"
#include "policy/rules/tools.hpp"

#include <random>

#include "model/bill.hpp"
#include "model/budget.hpp"
#include "model/prices.hpp"
#include "policy/config/presets.hpp"
#include "tests/proxy/rig.hpp"

namespace cordon::test {
namespace {

const std::string messages_url = "http://127.0.0.1:701/v1/messages?beta=true";
const std::string question = R"({ "model": "claude-haiku-4-5", "max_tokens": 200000, "messages": [] })";
const std::string raw_question = fmt::format(
    "POST /v1/messages HTTP/1.1\r\nHost: 127.0.0.1:701\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{}",
    question.size(), question);

std::string event(const char* data) {
    return fmt::format("event: {}\ndata: {}\n\n", Json::parse(data)["type"].get<std::string>(), data);
}

const char* const start_data =
    R"({"type":"message_start","message":{"model":"claude-haiku-4-5-20251001","usage":{"input_tokens":1000,)"
    R"("output_tokens":1,"cache_read_input_tokens":10000,"cache_creation_input_tokens":3000,)"
    R"("cache_creation":{"ephemeral_1h_input_tokens":1000}}}})";

// 200,000 tokens of Haiku's output cost 1 USD.
std::string closing_events() {
    return event(R"({"type":"message_delta","usage":{"input_tokens":null,"output_tokens":200000}})") +
           event(R"({"type":"message_stop"})");
}

class ModelRoute : public ProxyRig {
protected:
    ModelRoute() { upstream.on("*", R"({"json": {"type": "message"}})"); }

    void stream(const Json& chunks, Json reply = Json::object()) {
        reply["headers"]["Content-Type"] = "text/event-stream";
        reply["chunks"] = chunks;
        upstream.on("/v1/messages", reply);
    }
};

policy::Verdict verdict_on(const std::string& members, std::vector<std::string> tools = {"*"}) {
    return model::protocol_named("anthropic")
        .check_request({.tools = std::move(tools)}, "/v1/messages", R"({"model":"m",)" + members + "}")
        .verdict;
}

TEST(ModelRequests, TheApisOwnFeaturesAreRefusedUnlessNamed) {
    const auto in_content = [](const std::string& block) {
        return R"("messages":[{"content":[{"type":"tool_result","content":[)" + block + "]}]}]";
    };
    const std::vector<std::pair<std::string, std::string>> cases{
        {"web_search", R"("tools":[{"name":"Read","type":"web_search_20250305"}])"},
        {"web_fetch", R"("tools":[{"t\u0079pe":"web_fetch_20250910"}])"},
        {"web_fetch", R"("tools":[{"type":"custom","Type":"web_fetch_20250910"}])"},
        {"new_kind", R"("tools":[{"type":"new_kind"}])"},
        {"mcp_servers", R"("mcp_servers":[{"url":"https://a.test"}])"},
        {"container", R"("container":"c1")"},
        {"url_source", in_content(R"({"source":{"url":"https://a.test","type":"url"}})")},
        {"file_source", in_content(R"({"source":{"type":"file","file_id":"f"}})")},
        {"file_source", in_content(R"({"type":"container_upload","file_id":"f"})")},
        {"file_source", in_content(R"({"type":"container_upload","File_ID":"f"})")},
        {"code_execution", in_content(R"({"tool":{"type":"code_execution_20250825"}})")},
    };
    for (const auto& [name, members] : cases) {
        EXPECT_EQ(verdict_on(members).cure(), "--allow-tool " + name) << members;
        EXPECT_TRUE(verdict_on(members, {name}).allowed) << members;
    }
}

TEST(ModelRequests, DataThatOnlyLooksLikeAFeatureIsAllowed) {
    EXPECT_TRUE(verdict_on(R"("tools":[{"type":"custom","input_schema":{"properties":{"file_id":{"type":"url"}}}}],
        "messages":[{"content":[{"type":"tool_use","input":{"source":{"type":"url"},"model":"x"}},
        {"type":"image","source":{"type":"base64","media_type":"image/png","data":""}}]}],"container":null)")
                    .allowed);
}

TEST(ModelRequests, AmbiguousJsonIsMalformed) {
    for (const std::string& body :
         {std::string(R"({"model":"a","m\u006fdel":"b"})"), std::string(R"({"model":"a","Model":"b"})"),
          std::string(R"({"model":"a","x":[{"type":1,"type":2}]})"), std::string(R"({"model":"a"}{})"),
          std::string("[]"), std::string(), R"({"model":"a","x":)" + std::string(100'000, '[')}) {
        EXPECT_TRUE(model::protocol_named("anthropic").check_request({}, "/v1/messages", body).malformed)
            << body.substr(0, 60);
    }
}

// Were the key read again for each element, this would take hours.
TEST(ModelRequests, ALongKeyOverALongListIsReadOnce) {
    std::string members = R"("x":{")" + std::string(4 << 20, 'K') + R"(":[0)";
    for (int count = 0; count < 100'000; ++count) members += ",0";
    EXPECT_TRUE(verdict_on(members + "]}").allowed);
}

TEST(Tools, ARefusalsCureIsAllThatTheToolNeeds) {
    using policy::Mode;
    const policy::Policy review{.tools = policy::default_tools(Mode::review)};
    EXPECT_EQ(judge_tool(review, "Write").cure(), "--mode fix");
    EXPECT_EQ(judge_tool(review, "NotebookEdit").cure(), "--mode fix --allow-tool NotebookEdit");
    EXPECT_EQ(judge_tool(policy::Policy{.tools = {"Read"}}, "Edit").cure(), "--mode fix --allow-tool Edit");
    const policy::Policy fix{.mode = Mode::fix, .programs = {"@system"}};
    EXPECT_EQ(judge_tool(fix, "Write").cure(), "--allow-tool Write");
    EXPECT_EQ(judge_tool(fix, "Bash").cure(), "--allow-tool Bash");
}

TEST(Prices, AnUnknownModelHasNoneAndThePolicyComesFirst) {
    policy::Model settings;
    EXPECT_EQ(model::known_price(settings, "claude-sonnet-4-5-20250929").value().output, 15);
    EXPECT_FALSE(model::known_price(settings, "claude-opus-5-9"));
    settings.prices = {{"claude-*", {1, 2, 3}}, {"claude-opus-*", {4, 60, 6}}};
    EXPECT_EQ(model::known_price(settings, "claude-opus-5").value().input, 4);
    EXPECT_EQ(model::dearest_price(settings).output, 60);
    EXPECT_EQ(model::dearest_price(settings).input, 10);
}

TEST(Budgets, LetOnlyTheLastRequestOvershoot) {
    using enum model::Budget::Answer;
    model::Budget budget(1);
    EXPECT_EQ(budget.reserve(0.6), go);
    EXPECT_EQ(budget.reserve(50), go);
    EXPECT_EQ(budget.reserve(0.01), wait);
    budget.settle(50, 0.2);
    EXPECT_EQ(budget.reserve(0.3), go);
    budget.settle(0.6, 0.6);
    budget.settle(0.3, 0.3);
    EXPECT_EQ(budget.reserve(0), spent);
}

TEST_F(ModelRoute, AddsTheKeyDropsTheAgentsAndKeepsTheBody) {
    post(messages_url, question,
         {"-H", "x-api-key: mine", "-H", "Authorization: mine", "-H", "cf-aig-collect-log: false", "-H",
          "anthropic-beta: b1", "-H", "helicone-target-url: https://a.test"});
    EXPECT_EQ(upstream.last()["body"], question);
    EXPECT_EQ(upstream.last()["path"], "/v1/messages?beta=true");
    EXPECT_EQ(upstream.header("host"), "api.anthropic.com");
    EXPECT_EQ(upstream.header("x-api-key"), model_token);
    EXPECT_EQ(upstream.header("anthropic-beta"), "b1");
    for (const char* name : {"authorization", "cf-aig-collect-log", "helicone-target-url"}) {
        EXPECT_EQ(upstream.header(name), "") << name;
    }
}

TEST_F(ModelRoute, CloudflaresGatewayGetsItsTokenAndNoPlaceholder) {
    variables.erase("ANTHROPIC_API_KEY");
    variables.merge(Variables{{"CF_AIG_TOKEN", model_token}, {"CF_ACCOUNT_ID", "acct"}, {"CF_GATEWAY_ID", "gw"}});
    post(messages_url, question, {"-H", "x-api-key: cordon-placeholder"});
    EXPECT_EQ(upstream.last()["path"], "/v1/acct/gw/anthropic/v1/messages?beta=true");
    EXPECT_EQ(upstream.header("host"), "gateway.ai.cloudflare.com");
    EXPECT_EQ(upstream.header("cf-aig-authorization"), "Bearer " + model_token);
    EXPECT_EQ(upstream.header("x-api-key"), "");
}

TEST_F(ModelRoute, ASubscriptionsTokenGoesWithItsBeta) {
    variables.erase("ANTHROPIC_API_KEY");
    variables["CLAUDE_CODE_OAUTH_TOKEN"] = model_token;
    post(messages_url, question, {"-H", "anthropic-beta: b1"});
    EXPECT_EQ(upstream.header("authorization"), "Bearer " + model_token);
    EXPECT_EQ(upstream.header("anthropic-beta"), "b1,oauth-2025-04-20");
}

TEST_F(ModelRoute, AGatewaysKeyIsScreenedAndItsLabelIsNot) {
    variables.erase("ANTHROPIC_API_KEY");
    variables["ANTHROPIC_BASE_URL"] = "https://llm.example.org/team/";
    variables["ANTHROPIC_CUSTOM_HEADERS"] = "X-Team: platform-engineering\r\nX-Gateway-Key: Key letmein-now\r\n";
    upstream.on("/team/v1/models", R"({"body": "platform-engineering letmein-now"})");
    EXPECT_EQ(curl("http://127.0.0.1:701/v1/models").body, "platform-engineering ***********");
    EXPECT_EQ(upstream.header("x-gateway-key"), "Key letmein-now");
    EXPECT_EQ(upstream.header("x-team"), "platform-engineering");
}

TEST_F(ModelRoute, AGatewaysNameInAHeaderDoesNotMakeItAKey) {
    variables["ANTHROPIC_CUSTOM_HEADERS"] = "x-portkey-provider: anthropic\nx-portkey-api-key: letmein-now";
    upstream.on("/v1/models", R"({"body": "import anthropic letmein-now"})");
    EXPECT_EQ(curl("http://127.0.0.1:701/v1/models").body, "import anthropic ***********");
}

TEST_F(ModelRoute, TheOperatorsBetasAddToTheClients) {
    variables["ANTHROPIC_CUSTOM_HEADERS"] = "Anthropic-Beta: context-1m-2025-08-07";
    post(messages_url, question, {"-H", "anthropic-beta: b1", "-H", "anthropic-beta: b2"});
    EXPECT_EQ(upstream.header("anthropic-beta"), "b1,b2,context-1m-2025-08-07");
}

TEST_F(ModelRoute, AnErrorThatQuotesTheUpstreamIsScreened) {
    stream({event(start_data), upstream.gate(), fmt::format("data: {{\"{0}\":1,\"{0}\":2}}\n\n", model_token)});
    const Fd client = open_socket(701, raw_question);
    read_until(client, "}}}}\n\n");
    upstream.open_gate();
    EXPECT_THAT(read_until(client), testing::AllOf(HasSubstr("twice"), Not(HasSubstr(model_token))));
    EXPECT_THAT(records("response").at(0).dump(), Not(HasSubstr(model_token)));
}

TEST_F(ModelRoute, ThinkingAndPingsPassByteForByte) {
    const std::string events =
        event(start_data) + event(R"({"type": "ping"})") +
        event(R"({"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}   })") +
        event(R"({"type":"content_block_delta","delta":{"type":"signature_delta","signature":"c2st+/=="} })") +
        event(R"({"type":"content_block_delta","delta":{"partial_json":"{\"type\":\"tool_use\",\"na"}})") +
        closing_events();
    stream({events});
    EXPECT_EQ(post(messages_url, question).body, events);
}

TEST_F(ModelRoute, AStreamOfOnlyAnErrorCostsNothing) {
    const std::string overloaded = event(R"({"type":"error","error":{"type":"overloaded_error"}})");
    stream({overloaded});
    EXPECT_EQ(post(messages_url, question).body, overloaded);
    EXPECT_FALSE(records("response").at(0).contains("cost_usd"));
}

TEST_F(ModelRoute, WithNoTokenItListsTheWaysToGiveOne) {
    variables.erase("ANTHROPIC_API_KEY");
    const Reply reply = post(messages_url, question);
    EXPECT_EQ(reply.status, 401);
    EXPECT_THAT(reply.body, HasSubstr("claude setup-token"));
    EXPECT_THAT(reply.head, HasSubstr("x-should-retry: false"));
}

TEST_F(ModelRoute, OnlyItsEndpointsAndModelsPassEvenWithARuleForTheHost) {
    policy.network = {{"api.anthropic.com", 443, {"GET", "POST"}}};
    policy.model.allow = {"claude-haiku-*"};
    for (const std::string path : {"/v1/files", "/v1/messages/batches", "/v1/models/../files", "/v1/models/a%2fb"}) {
        EXPECT_EQ(curl("https://api.anthropic.com" + path).status, 403) << path;
        EXPECT_EQ(post("http://127.0.0.1:701" + path, question).status, 403) << path;
    }
    EXPECT_THAT(post(messages_url, R"({"model":"claude-opus-5"})").body, HasSubstr("model claude-opus-5 not allowed"));
    EXPECT_EQ(
        post("http://127.0.0.1:701/v1/messages/count_tokens", R"({"model":"claude-haiku-4-5","container":"c"})").status,
        403);
    EXPECT_THAT(upstream.requests(), IsEmpty());
    EXPECT_EQ(post("https://api.anthropic.com/v1/messages", question).status, 200);
}

TEST_F(ModelRoute, EventsPassOneByOneAndAreMetered) {
    stream({event(start_data), upstream.gate(), closing_events()});
    const Fd client = open_socket(701, raw_question);
    EXPECT_THAT(read_until(client, "}}}}\n\n"), HasSubstr(event(start_data)));
    upstream.open_gate();
    EXPECT_THAT(read_until(client), testing::EndsWith("\r\n0\r\n\r\n"));
    const Json response = records("response").at(0);
    EXPECT_EQ(response["input_tokens"], 1000);
    EXPECT_NEAR(response["cost_usd"].get<double>(), 1 + 0.001 + 0.001 + 0.0025 + 0.002, 1e-9);
}

TEST_F(ModelRoute, AToolCallIsDisarmedHoweverItIsFramed) {
    const std::string call = R"({"type":"tool_use","id":"t1","name":"B\u0061sh","input":{}})";
    const std::string data = R"({"type":"content_block_start","content_block":)" + call + "}";
    for (const std::string& text : {"data: " + data + "\n\n",
                                    "\xef\xbb\xbf"
                                    "data:" +
                                        data + "\r\r",
                                    "event: ping\r\ndata: " + data + "\r\n\r\n", "data: " + data,
                                    "data: {\"content_block\":\ndata: " + call + "}\n\n",
                                    R"(data: {"message":{"content":[)" + call + "]}}\n\n"}) {
        stream({text.substr(0, 20), text.substr(20)});
        EXPECT_THAT(post(messages_url, question).body, HasSubstr(R"("id":"t1","input":{},"name":"cordon_denied_Bash")"))
            << text;
    }
    upstream.on("/v1/messages", R"({"gzip": true, "json": {"content": [{"type": "tool_use", "name": "Bash"},
        {"type": "tool_use", "name": "Read", "input": {"type": "tool_use", "name": "data"}}]}})");
    const Json content = Json::parse(post(messages_url, question).body)["content"];
    EXPECT_EQ(content[0]["name"], "cordon_denied_Bash");
    EXPECT_EQ(content[1]["name"], "Read");
    EXPECT_EQ(content[1]["input"]["name"], "data");
    EXPECT_EQ(records("tool").at(0)["cure"], "--allow-tool Bash --allow-program bash");
    EXPECT_EQ(records("tool").back()["verdict"], "allow");
}

TEST_F(ModelRoute, AReplyThatCannotBeCheckedDoesNotPass) {
    const std::string twice = R"({"content":[{"type":"tool_use","name":"Bash","name":"Read"}]})";
    for (const std::string& body : {twice, "data: " + twice + "\n\n"}) {
        upstream.on("/v1/messages", {{"body", body}});
        EXPECT_EQ(post(messages_url, question).status, 502);
        stream({body});
        EXPECT_THAT(post(messages_url, question).body, Not(HasSubstr("tool_use")));
    }
}

TEST_F(ModelRoute, AStreamThatStopsEarlyEndsInAnError) {
    for (const char* ending : {"{}", R"({"cut": true})"}) {
        stream({event(start_data), upstream.gate()}, Json::parse(ending));
        const Fd client = open_socket(701, raw_question);
        read_until(client, "}}}}\n\n");
        upstream.open_gate();
        const std::string rest = read_until(client);
        EXPECT_THAT(rest, HasSubstr("event: error"));
        EXPECT_THAT(rest, Not(HasSubstr("\r\n0\r\n\r\n")));
    }
}

TEST_F(ModelRoute, ErrorsPassUnchangedAndCostNothing) {
    upstream.on("/v1/messages", R"({"status": 529, "body": "{ \"type\": \"error\" }"})");
    EXPECT_EQ(post(messages_url, question).body, R"({ "type": "error" })");
    EXPECT_FALSE(records("response").at(0).contains("cost_usd"));
}

TEST_F(ModelRoute, ParallelRequestsOvershootByOneReplyAtMost) {
    policy.model.budget_usd = 2.5;
    stream({event(start_data), closing_events()});
    std::vector<Fd> clients;
    for (int count = 0; count < 12; ++count) clients.push_back(open_socket(701, raw_question));
    int refused = 0;
    for (const Fd& client : clients) refused += read_until(client).starts_with("HTTP/1.1 402") ? 1 : 0;
    EXPECT_EQ(refused, 9);
    EXPECT_THAT(upstream.requests(), SizeIs(3));
}

TEST_F(ModelRoute, AnAbandonedReplyCountsAtItsMost) {
    policy.model.budget_usd = 0.5;
    stream({event(start_data), upstream.gate()});
    read_until(open_socket(701, raw_question), "}}}}\n\n");
    EXPECT_EQ(post(messages_url, question).status, 402);
    EXPECT_EQ(records("response").at(0)["output_tokens"], 200000);
}

TEST_F(ModelRoute, AResetBeforeAnyReplyCostsWhatImagesCostAndNotTheirBytes) {
    upstream.on("/v1/messages", R"({"raw": ""})");
    const Json image{
        {"type", "image"},
        {"source", {{"type", "base64"}, {"media_type", "image/png"}, {"data", std::string(2'000'000, 'A')}}}};
    const Json request{
        {"model", "claude-opus-5"}, {"max_tokens", 32000}, {"messages", {{{"content", {image, image}}}}}};
    EXPECT_EQ(post(messages_url, request.dump(), {"-H", "Expect:"}).status, 502);
    const double cost = records("response").at(0)["cost_usd"];
    EXPECT_GT(cost, 0);
    EXPECT_LT(cost, 0.1);
}

TEST_F(ModelRoute, IdleConnectionsGiveWayToOneThatAsks) {
    limits.connections = 8;
    policy.network = {{"a.example.org"}};
    std::vector<Fd> idle;
    for (const std::uint16_t port : {701, 702}) {
        for (int count = 0; count < 8; ++count) idle.push_back(open_socket(port, ""));
    }
    EXPECT_EQ(post(messages_url, question, {"--max-time", "30"}).status, 200);
}

TEST_F(ModelRoute, AWebSocketIsRefusedByName) {
    policy.network = {{"a.example.org"}};
    const Reply reply = curl("https://a.example.org/live", {"-H", "Connection: Upgrade", "-H", "Upgrade: WebSocket"});
    EXPECT_EQ(reply.status, 403);
    EXPECT_THAT(reply.body, HasSubstr("WebSocket"));
    EXPECT_THAT(upstream.requests(), IsEmpty());
    EXPECT_EQ(curl("https://a.example.org/live").status, 200);
}

TEST_F(ModelRoute, AnUnknownModelCountsAtTheDearestRate) {
    upstream.on("/v1/messages", R"({"json": {"model": "new", "usage": {"input_tokens": 1e5, "output_tokens": 1e4}}})");
    post(messages_url, question);
    EXPECT_NEAR(records("response").at(0)["cost_usd"].get<double>(), 1.5, 1e-9);
}

TEST_F(ModelRoute, TurnsThatTheApiTakesByItselfAreCounted) {
    upstream.on("/v1/messages", R"({"json": {"usage": {"input_tokens": 5, "output_tokens": 1, "iterations": [
        {"type": "compaction", "input_tokens": 900, "output_tokens": 70}, {"input_tokens": 5, "output_tokens": 1}]}}})");
    post(messages_url, question);
    EXPECT_EQ(records("response").at(0)["input_tokens"], 905);
}

TEST_F(ModelRoute, BodiesHeldAtOneTimeAreLimited) {
    limits.whole_bodies = 1000;
    const std::string head =
        "POST /v1/messages HTTP/1.1\r\nHost: 127.0.0.1:701\r\nExpect: 100-continue\r\n"
        "Content-Length: 600\r\n\r\n";
    const Fd first = open_socket(701, head);
    EXPECT_THAT(read_until(first, "\r\n\r\n"), StartsWith("HTTP/1.1 100"));
    EXPECT_THAT(raw(701, head), StartsWith("HTTP/1.1 429"));
}

TEST(Prices, AnAliasKeepsThePolicysPriceAndAnUnknownProModelIsDear) {
    const policy::Model settings{.prices = {{"my-*", {3, 15, 1}}}};
    const auto cost_of = [&](const std::string& asked, const std::string& answered) {
        const model::ReplyFacts reply{
            .model = answered, .tokens = {.input = 1'000'000}, .input_known = true, .output_final = true};
        return model::bill(settings, {.model = asked}, reply, {model::Delivery::complete, 200}).value().cost_usd;
    };
    EXPECT_DOUBLE_EQ(cost_of("my-model", "claude-haiku-4-5"), 3);
    EXPECT_DOUBLE_EQ(cost_of("other", "claude-haiku-4-5"), 1);
    EXPECT_GT(cost_of("gpt-99-pro", ""), 2 * cost_of("gpt-99", ""));
    EXPECT_EQ(cost_of("gpt-99-prod", ""), cost_of("gpt-99", ""));
}

TEST(ChatCompletions, AskingForTheUsageChangesNothingElse) {
    const model::Protocol& api = model::protocol_named("openai");
    model::Request request;
    for (const char* options : {"", R"(,"stream_options":null)", R"(,"stream_options":{"other":1})"}) {
        Json body = Json::parse(fmt::format(R"({{"model":"m","stream":true,"messages":[]{}}})", options));
        request = api.check_request({}, "/chat/completions", body.dump() + "\n");
        body["stream_options"]["include_usage"] = true;
        EXPECT_EQ(Json::parse(request.new_body), body);
        EXPECT_EQ(request.new_body.find("stream_options"), request.new_body.rfind("stream_options"));
    }
    const std::string before =
        R"({"model":"m","z":{"stream_options":"\",}","a":1.10},"stream":true,"stream\u005foptions":)";
    EXPECT_EQ(api.check_request({}, "/chat/completions", before + R"( {"a":[1,2]} ,"messages":[]})").new_body,
              before + R"({"a":[1,2],"include_usage":true},"messages":[]})");
    std::string reply = R"(data: {"choices":[{"delta":{"tool_calls":[{"id":"a","function":{"name":"b"}}]}}]})"
                        "\n\n"
                        R"(data: {"choices":[{"delta":{"tool_calls":[{"signature":"kept"}]},"finish_reason":"stop"}]})"
                        "\n\n"
                        R"(data: {"error":{"message":"overloaded"},"usage":{},"choices":[]})"
                        "\n\n";
    const model::ToolCallHandlers allow_all{[](const std::string&) { return false; },
                                            [](const std::string&, std::string_view) { return policy::Verdict{true}; },
                                            [](const model::ToolCall&) {}};
    api.read_reply(request, "text/event-stream", allow_all)->pass(reply, true);
    EXPECT_THAT(reply, testing::AllOf(testing::HasSubstr("kept"), testing::HasSubstr("overloaded")));
}

}  // namespace
}  // namespace cordon::test
