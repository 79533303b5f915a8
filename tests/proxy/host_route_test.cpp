#include "base/secret_text.hpp"
#include "tests/proxy/rig.hpp"

namespace cordon::test {
namespace {

class HostRoute : public ProxyRig {
protected:
    HostRoute() {
        policy.network = {{"docs.example.org"},
                          {"api.example.org"},
                          {"api.example.org", 443, {"GET", "POST"}, {"/v1/**"}, false, {{"RULE_TOKEN"}}}};
        upstream.on("*", R"({"body": "hello"})");
    }

    const std::string api = "https://api.example.org/v1/a";
};

TEST_F(HostRoute, SendsWhatWasJudgedAndRecordsIt) {
    EXPECT_EQ(curl("https://Docs.Example.org./@scope%2fname?a[]=%2F").body, "hello");
    EXPECT_EQ(upstream.last()["path"], "/@scope%2fname?a[]=%2F");
    EXPECT_EQ(upstream.header("host"), "docs.example.org");
    const Json request = records("request").at(0);
    EXPECT_EQ(request["verdict"], "allow");
    EXPECT_EQ(request["path"], "/@scope%2fname?a[]=%2F");
    const Json response = records("response").at(0);
    EXPECT_EQ(response["request"], request["seq"]);
    EXPECT_EQ(response["bytes_received"], 5);
}

TEST_F(HostRoute, ARefusalSaysWhyAndNothingLeaves) {
    const Reply reply = curl("https://pypi.org/simple/");
    EXPECT_EQ(reply.status, 403);
    EXPECT_EQ(reply.body, "cordon: refused GET https://pypi.org/simple/: host not allowed; add --allow-host @pypi\n");
    EXPECT_EQ(post("https://docs.example.org/", std::string(3 << 20, 'x')).status, 403);
    EXPECT_EQ(curl("https://api.example.org/v1/../admin").status, 403);
    EXPECT_THAT(upstream.requests(true), IsEmpty());
    EXPECT_THAT(records("request"), SizeIs(3));
}

TEST_F(HostRoute, TheSecretGoesOnlyToItsPathsAndReplacesTheAgents) {
    curl(api, {"-H", "Authorization: mine", "-H", "Cookie: a=b", "-H", "X_HTTP_Method_Override: DELETE", "-H",
               "Connection: Authorization", "-H", "Range: bytes=0-3", "-H", "Accept-Encoding: br"});
    EXPECT_EQ(upstream.header("authorization"), "Bearer " + rule_token);
    EXPECT_EQ(upstream.header("accept-encoding"), "identity");
    for (const char* name : {"cookie", "x_http_method_override", "range", "connection"}) {
        EXPECT_EQ(upstream.header(name), "") << name;
    }
    curl("https://api.example.org/v2/a");
    EXPECT_EQ(upstream.header("authorization"), "");
    curl("https://docs.example.org/", {"-H", "Range: bytes=0-3"});
    EXPECT_EQ(upstream.header("range"), "bytes=0-3");
    EXPECT_EQ(records("request").at(0)["secret"], "RULE_TOKEN");
}

TEST_F(HostRoute, ASecretCanComeFromAFileAsPeopleSaveIt) {
    policy.network[2].secret = {"", folder.write("key", "\xef\xbb\xbf" + rule_token + "\r\n"), "X-Key", "k={};"};
    curl(api);
    EXPECT_EQ(upstream.header("x-key"), "k=" + rule_token + ";");
}

TEST_F(HostRoute, TheSecretDoesNotFollowARedirect) {
    upstream.on("/v1/a", R"({"status": 302, "headers": {"Location": "https://docs.example.org/b"}})");
    curl(api, {"--location-trusted"});
    EXPECT_EQ(upstream.last()["path"], "/b");
    EXPECT_EQ(upstream.header("authorization"), "");
}

TEST_F(HostRoute, AnEchoedTokenIsMaskedAndRecorded) {
    const std::string encoded(cordon::base64("user:" + github_token).reveal());
    upstream.on("/v1/a", {{"headers", {{"X-Echo", "Bearer " + rule_token}, {"Set-Cookie", "session=1"}}},
                          {"chunks", {"a " + rule_token.substr(0, 9), rule_token.substr(9) + " b " + encoded}}});
    const Reply reply = curl(api);
    EXPECT_THAT(reply.head, HasSubstr("Bearer *****"));
    EXPECT_THAT(reply.head, Not(HasSubstr("session")));
    EXPECT_THAT(reply.body, StartsWith("a " + std::string(rule_token.size(), '*') + " b dXNlcj"));
    EXPECT_THAT(reply.body, Not(HasSubstr(encoded.substr(10, 12))));
    EXPECT_EQ(records("response").at(0)["screened"], Json::array({"GH_TOKEN", "RULE_TOKEN"}));
}

TEST_F(HostRoute, ACompressedReplyIsDecodedOrRefusedWhereASecretIsKnown) {
    const std::string padding(1 << 20, ' ');
    upstream.on("/v1/a", {{"gzip", true}, {"body", padding + rule_token}});
    upstream.on("/br", R"({"headers": {"Content-Encoding": "br"}, "body": "opaque"})");
    upstream.on("/v1/bad", R"({"headers": {"Content-Encoding": "gzip"}, "body": "not gzip"})");
    EXPECT_TRUE(curl(api).body == padding + std::string(rule_token.size(), '*'));
    EXPECT_EQ(curl("https://api.example.org/br").status, 502);
    EXPECT_THAT(curl("https://api.example.org/v1/bad").body, Not(HasSubstr("not gzip")));
    EXPECT_EQ(curl("https://docs.example.org/br").body, "opaque");
}

TEST_F(HostRoute, NoRecordOrRefusalHoldsAToken) {
    EXPECT_THAT(curl("https://other.example.org/" + github_token).body, Not(HasSubstr(github_token)));
    EXPECT_EQ(records("request").at(0)["path"], "/" + std::string(github_token.size(), '*'));
}

TEST_F(HostRoute, UploadsPassWithALengthOrInChunks) {
    const std::string body(700'000, 'u');
    EXPECT_EQ(post(api, body).status, 200);
    EXPECT_TRUE(upstream.last()["body"] == body);
    EXPECT_EQ(post(api, body, {"-H", "Transfer-Encoding: chunked"}).status, 200);
    EXPECT_TRUE(upstream.last()["body"] == body);
}

TEST_F(HostRoute, HeadKeepsItsLengthAndConnectionsArePooled) {
    EXPECT_THAT(curl(api, {"-I"}).head, HasSubstr("Content-Length: 5\r\n"));
    EXPECT_EQ(curl(api, {"--http1.0"}).body, "hello");
    EXPECT_THAT(upstream.requests(true), SizeIs(1));
}

TEST_F(HostRoute, AClientSetToUseAProxyWorks) {
    policy.network.push_back({"docs.example.org", 80});
    for (const char* url : {"https://docs.example.org/", "http://docs.example.org/"}) {
        EXPECT_EQ(curl(url, {"--proxy", "http://127.0.0.1:703"}).body, "hello") << url;
    }
    EXPECT_THAT(raw(703, "CONNECT other.example.org:22 HTTP/1.1\r\nConnection: close\r\n\r\n"),
                HasSubstr("host not allowed"));
}

TEST_F(HostRoute, ATunnelThatCarriesNothingIsRecorded) {
    read_until(open_socket(703, "CONNECT other.example.org:443 HTTP/1.1\r\n\r\n"), "\r\n\r\n");
    EXPECT_EQ(records("connect").at(0)["reason"], "host not allowed");
    EXPECT_THAT(upstream.requests(true), IsEmpty());
}

TEST_F(HostRoute, NamesThatDisagreeAreRefused) {
    const std::vector<std::string> other_host{"-H", "Host: api.example.org"};
    EXPECT_EQ(curl("https://docs.example.org/v1/a", other_host).status, 400);
    EXPECT_EQ(curl(api, {"-H", "Host: api.example.org:8443"}).status, 400);
    EXPECT_EQ(curl(api, {"--request-target", "https://docs.example.org/v1/a"}).status, 400);
    EXPECT_EQ(curl(api, {"--proxy", "http://127.0.0.1:703", "--connect-to", "::docs.example.org:"}).status, 400);
    EXPECT_THAT(upstream.requests(), IsEmpty());

    // The second request of a connection is held to the same names.
    const Reply second = curl("https://docs.example.org/",
                              {"--resolve", "*:443:198.18.0.9", "--next", "-si", "--cacert", folder / "ca.pem", "-H",
                               "Host: api.example.org", "https://docs.example.org/v1/a"});
    EXPECT_THAT(second.body, HasSubstr("names both"));
    EXPECT_THAT(upstream.requests(), SizeIs(1));
}

TEST_F(HostRoute, MalformedOrAmbiguousHttpGetsAQuick4xx) {
    const std::string post_head = "POST /v1/messages HTTP/1.1\r\nHost: 127.0.0.1:701\r\nConnection: close\r\n";
    const std::vector<std::pair<std::string, std::string>> cases{
        {"400", post_head + "Content-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"},
        {"400", post_head + "Content-Length: 2\r\nContent-Length: 3\r\n\r\n{}"},
        {"400", post_head + "Content-Length: -1\r\n\r\n"},
        {"400", post_head + "Transfer-Encoding: gzip\r\n\r\n"},
        {"400", post_head + "Transfer-Encoding: chunked\r\n\r\nzz\r\n"},
        {"400", post_head + "A: b\r\n c\r\n\r\n"},
        {"400", post_head + "A : b\r\n\r\n"},
        {"400", post_head + "Host: docs.example.org\r\n\r\n"},
        {"400", "GET /v1/models HTTP/1.1\nHost: 127.0.0.1:701\n\n"},
        {"400", "GET /v1/models HTTP/1.1\r\nHost: 127.0.0.1:701\r\nContent-Length: 1\r\n\r\nx"},
        {"400", std::string("\0\0\0\x08", 4)},
        {"431", post_head + "A: " + std::string(70'000, 'a')},
        {"413", post_head + "Content-Length: 40000000\r\n\r\n"},
        {"415", post_head + "Content-Encoding: gzip\r\nContent-Length: 2\r\n\r\n{}"},
    };
    for (const auto& [status, request] : cases) {
        const std::string reply = raw(701, request);
        EXPECT_THAT(reply, StartsWith("HTTP/1.1 " + status)) << request.substr(0, 200);
        EXPECT_THAT(reply, HasSubstr(R"("type":"error"})")) << request.substr(0, 200);
    }
    EXPECT_THAT(upstream.requests(), IsEmpty());
    EXPECT_EQ(records("request").size() + records("connect").size(), cases.size());
}

TEST_F(HostRoute, TheCompanyProxyGetsItsLoginAndTheUpstreamDoesNot) {
    variables["HTTPS_PROXY"] = fmt::format("http://me:p%40ss@127.0.0.1:{}", upstream.port());
    upstream.on("api.example.org:443", R"({"status": 407})");
    EXPECT_EQ(curl("https://docs.example.org/").body, "hello");
    EXPECT_EQ(upstream.requests(true).at(0)["headers"]["proxy-authorization"], "Basic bWU6cEBzcw==");
    EXPECT_EQ(upstream.header("proxy-authorization"), "");
    EXPECT_THAT(curl(api).body, HasSubstr("it answered CONNECT with status 407"));
}

TEST_F(HostRoute, ARuleCanNameAServiceOnTheOperatorsLoopback) {
    policy.network.push_back({.host = "localhost", .port = upstream.port(), .allow_private = true});
    EXPECT_EQ(curl(fmt::format("https://localhost:{}/", upstream.port())).body, "hello");
    EXPECT_THAT(upstream.requests(true), IsEmpty());
}

TEST_F(HostRoute, ABodyWithASecretInItNeverArrives) {
    policy.network = {{"a.example.org", 443, {"POST"}}};
    const std::string padding(100'000, ' ');
    EXPECT_EQ(post("https://a.example.org/", padding + github_token, {"-H", "Expect:"}).status, 403);
    EXPECT_EQ(post("https://a.example.org/", padding + "harmless", {"-H", "Expect:"}).status, 200);
    for (const Json& request : upstream.requests()) EXPECT_THAT(request.dump(), Not(HasSubstr(github_token)));
}

TEST_F(HostRoute, AForwardEndsBeforeASecretIsThrough) {
    policy.forward = {{5432, "127.0.0.1", upstream.port()}};
    const auto get = [&](const std::string& path) { return curl("http://127.0.0.1:5432/" + path).status; };
    EXPECT_EQ(get(github_token), 0);
    EXPECT_THAT(upstream.requests(), IsEmpty());
    EXPECT_EQ(get("harmless"), 200);
}

}  // namespace
}  // namespace cordon::test
