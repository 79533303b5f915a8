// A Model Context Protocol server with one tool, over HTTP and without sessions.
#include <algorithm>
#include <array>
#include <boost/url/encode.hpp>
#include <boost/url/grammar/lut_chars.hpp>

#include "base/json.hpp"
#include "base/mcp.hpp"
#include "base/text.hpp"
#include "proxy/routes/routes.hpp"

namespace cordon::proxy {
namespace {

constexpr std::string_view get_tool =
#include "proxy/routes/mcp_tool.json.inc"
    ;
constexpr std::size_t largest_mcp_request = 64 << 10;
constexpr int most_redirects = 3;

using mcp::tool_result;

// Repairs the path that a model gave, which may be a whole URL, lack the first slash, or hold blanks.
std::string target_from(std::string_view path, const policy::Url& api) {
    constexpr boost::urls::grammar::lut_chars as_they_are =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~!$&'()*+,;=:@/?";
    for (const std::string& base : {api.origin.url() + api.target, policy::local_url(policy::github_port)}) {
        if (path.starts_with(base + "/")) path.remove_prefix(base.size());
    }
    std::vector<std::string> between_escapes;
    for (const std::string_view part : split(path, '%')) {
        between_escapes.push_back(boost::urls::encode(part, as_they_are));
    }
    return (path.starts_with('/') ? "" : "/") + join(between_escapes, "%");
}

Task<> get_from_github(Exchange& caller, const std::string& target, std::string_view accept, KeptReply& reply) {
    const policy::Url& api = caller.context.settings.services.github_api;
    Exchange exchange{.context = caller.context,
                      .client = caller.client,
                      .sink = reply,
                      .request = {"GET", api.origin, api.target + target},
                      .head = {.method = "GET"},
                      .routed = {policy::Route::github, target, ""}};
    const bool plain = std::ranges::all_of(accept, [](char c) { return c >= ' ' && c < 0x7f; });
    exchange.head.set("Accept", accept.empty() || !plain ? "application/vnd.github+json" : accept.substr(0, 256));
    std::optional<Refusal> refusal;
    try {
        co_await serve_github(exchange);
    } catch (const Refusal& thrown) {
        refusal = thrown;
    }
    if (refusal) co_await send_refusal(exchange, *refusal);
}

Json present_reply(const KeptReply& reply, const Json& offset) {
    const std::string_view body = reply.body.bytes;
    if (contains(body.substr(0, 8192), std::string_view("\0", 1))) {
        return tool_result(fmt::format("The reply is {} of binary data.", human_bytes(body.size())), true);
    }
    const bool failed = reply.head.status >= 300;
    std::string text = failed ? fmt::format("HTTP {}\n", reply.head.status) : "";
    text += mcp::page_of(body, offset.count());
    if (const auto pages = reply.head.value("link"); !pages.empty()) text += fmt::format("\n\n[Link: {}]", pages);
    return tool_result(text, failed);
}

Task<Json> call_tool(Exchange& exchange, const Json& parameters) {
    const Json& arguments = parameters["arguments"];
    const std::string_view path = arguments["path"].view();
    if (parameters["name"].view() != "get" || path.empty()) {
        co_return tool_result("The only tool is get, and it needs a path.", true);
    }
    std::string target = target_from(path, exchange.context.settings.services.github_api);
    KeptReply reply(exchange.context);
    for (int redirects = 0; redirects <= most_redirects; ++redirects) {
        co_await get_from_github(exchange, target, arguments["accept"].view(), reply);
        target = reply.head.value("location");
        if (reply.head.status / 100 != 3 || !target.starts_with('/')) break;
    }
    co_return present_reply(reply, arguments["offset"]);
}

Json read_mcp_request(const std::string& body) {
    if (body.size() > largest_mcp_request) {
        throw Refusal{413, {false, "an MCP request is larger than " + human_bytes(largest_mcp_request)}};
    }
    const auto [document, problem] = parse_json(body);
    if (!problem.empty()) throw Refusal{400, {false, "the body " + problem}};
    Json request(document);
    if (!request.is_object()) throw Refusal{400, {false, "the body is not one JSON-RPC message"}};
    return request;
}

}  // namespace

// Only requests that go on to GitHub are recorded, since the other MCP messages never leave the proxy.
Task<> serve_mcp(Exchange& exchange) {
    if (exchange.routed.target != "/mcp") throw Refusal{404, {false, "the MCP endpoint is /mcp"}};
    if (exchange.request.method != "POST") co_return co_await send_reply(exchange, 405, "text/plain", "");
    WholeBody body(exchange.context);
    co_await read_whole_body(exchange, body);
    const Json request = read_mcp_request(body.bytes);
    if (request["id"].is_null()) co_return co_await send_reply(exchange, 202, "text/plain", "");

    std::vector<Json> tools;
    if (exchange.context.policy.github.enabled) tools.push_back(Json::parse(get_tool, "the tool's description"));
    auto result = mcp::plain_result(request, tools);
    const Json parameters = request["params"];
    if (request["method"].view() == "tools/call") result = co_await call_tool(exchange, parameters);
    const std::string text = mcp::answer_to(request, result);
    co_await send_reply(exchange, 200, "application/json", text);
}

}  // namespace cordon::proxy
