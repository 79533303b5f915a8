#include "tests/proxy/rig.hpp"

namespace cordon::test {
namespace {

class Faults : public ProxyRig {
protected:
    Faults() {
        policy.network = {{"api.example.org", 443, {"GET", "POST"}}, {"wrong-name.test"}};
        upstream.on("*", R"({"body": "hello"})");
    }

    const std::string url = "https://api.example.org/a";
};

TEST_F(Faults, AnUntrustedUpstreamGetsNoToken) {
    variables.erase("SSL_CERT_FILE");
    const Reply reply = curl("http://127.0.0.1:701/v1/models");
    EXPECT_EQ(reply.status, 502);
    EXPECT_THAT(reply.body, HasSubstr("certificate is not trusted"));
    EXPECT_THAT(reply.head, HasSubstr("x-should-retry: false"));
    EXPECT_THAT(upstream.requests(), IsEmpty());
}

TEST_F(Faults, ACertificateForAnotherNameIsRefused) {
    EXPECT_THAT(curl("https://wrong-name.test/").body, HasSubstr("hostname mismatch"));
    EXPECT_THAT(upstream.requests(), IsEmpty());
}

TEST_F(Faults, ADeadUpstreamIsNamed) {
    const std::string dead = Upstream().url();
    variables["ANTHROPIC_BASE_URL"] = dead;
    EXPECT_THAT(curl("http://127.0.0.1:701/v1/models").body, HasSubstr("cannot connect: Connection refused"));
    EXPECT_THAT(records("response").at(0)["error"].get<std::string>(), HasSubstr(dead.substr(7)));
}

TEST_F(Faults, ASilentUpstreamTimesOut) {
    limits.silence = std::chrono::milliseconds(100);
    upstream.on("/a", upstream.gate());
    EXPECT_EQ(curl(url).status, 504);
}

TEST_F(Faults, ALyingUpstreamGives502) {
    for (const char* reply :
         {"garbage\r\n\r\n", "", "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab",
          "HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n",
          "HTTP/1.1 101 Switching Protocols\r\n\r\n"}) {
        upstream.on("/a", {{"raw", reply}});
        EXPECT_EQ(curl(url).status, 502) << reply;
    }
    upstream.on("/a", {{"raw", "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"}});
    EXPECT_EQ(curl(url).body, "ok");
}

TEST_F(Faults, ACutReplyNeverLooksComplete) {
    upstream.on("/a", R"({"chunks": ["half."], "cut": true})");
    EXPECT_NE(curl(url).exit, 0);
    EXPECT_NE(curl(url, {"--http1.0"}).exit, 0);
    upstream.on("/a", {{"raw", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf."}});
    EXPECT_NE(curl(url).exit, 0);
    upstream.on("/a", R"({"chunks": ["whole."]})");
    EXPECT_EQ(curl(url).exit, 0);
    EXPECT_TRUE(records("response").at(0).contains("error"));
}

TEST_F(Faults, BytesAfterAReplyAreNotTakenForTheNextOne) {
    upstream.on(
        "/a", {{"raw", "HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\naHTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\nb"}});
    EXPECT_EQ(curl(url).body, "a");
    EXPECT_EQ(curl(url + "b").body, "hello");
}

TEST_F(Faults, AStalePooledConnectionIsReplaced) {
    upstream.on("/a", R"({"body": "hello", "drop_if_reused": true})");
    EXPECT_EQ(curl(url).body, "hello");
    EXPECT_EQ(curl(url).body, "hello");
    EXPECT_THAT(upstream.requests(true), SizeIs(2));
}

TEST_F(Faults, APostAvoidsAConnectionThatHasClosed) {
    upstream.on("/a", R"({"body": "hello", "close": true})");
    curl(url);
    // By the time that the stand-in has served another connection, it has long closed the first.
    curl("http://127.0.0.1:701/v1/models");
    EXPECT_EQ(post(url, "once").body, "hello");
}

TEST_F(Faults, NoPostIsSentTwice) {
    upstream.on("/a", R"({"drop_if_reused": true})");
    curl(url);
    EXPECT_EQ(post(url, "once").status, 502);
    EXPECT_THAT(upstream.requests(), SizeIs(2));
}

TEST_F(Faults, TheRunsEndDoesNotWaitForAnUpstream) {
    upstream.on("/v1/models", {{"chunks", {"first.", upstream.gate()}}});
    const Fd client = open_socket(701, "GET /v1/models HTTP/1.1\r\nHost: 127.0.0.1:701\r\n\r\n");
    read_until(client, "first.");
    EXPECT_EQ(records("response").at(0)["error"], "the run ended");
}

}  // namespace
}  // namespace cordon::test
