// The rules that open more than requests of HTTP: WebSockets, tunnels, git and @public.
#include <random>

#include "base/secret_text.hpp"
#include "base/text.hpp"
#include "policy/config/values.hpp"
#include "proxy/http/frame_screen.hpp"
#include "tests/proxy/rig.hpp"

namespace cordon::test {
namespace {

std::string frame(unsigned char first_byte, std::string payload, std::string_view mask = "") {
    std::string bytes{static_cast<char>(first_byte),
                      static_cast<char>(std::min<std::size_t>(payload.size(), 126) | (mask.empty() ? 0 : 0x80))};
    if (payload.size() >= 126) bytes += {static_cast<char>(payload.size() >> 8), static_cast<char>(payload.size())};
    for (std::size_t at = 0; !mask.empty() && at < payload.size(); ++at)
        payload[at] = static_cast<char>(payload[at] ^ mask[at % 4]);
    return bytes + std::string(mask) + payload;
}

class WebSockets : public ProxyRig {
protected:
    WebSockets() {
        policy.network = {{.host = "ws.example.org", .port = 80, .websocket = true}, {"docs.example.org", 80}};
    }

    Fd open(const std::string& host) {
        return open_socket(80, "GET /chat HTTP/1.1\r\nHost: " + host +
                                   "\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Extensions: "
                                   "permessage-deflate\r\n\r\n");
    }
};

TEST_F(WebSockets, OneNeedsItsRuleAndIsThenCarriedAndCounted) {
    upstream.on("*", {{"websocket", ""}});
    EXPECT_THAT(read_until(open("docs.example.org"), "policy"),
                HasSubstr(R"(add {"host": "docs.example.org", "port": 80, "websocket": true})"));
    EXPECT_THAT(upstream.requests(), IsEmpty());

    const Fd socket = open("ws.example.org");
    EXPECT_THAT(read_until(socket, "\r\n\r\n"), StartsWith("HTTP/1.1 101"));
    EXPECT_EQ(upstream.header("sec-websocket-extensions"), "");
    // This ends as a token begins, and must not be held back for that.
    const std::string message = frame(0x81, "ping ghs", "mask");
    write_all(socket.get(), message, "a socket");
    EXPECT_EQ(read_until(socket, message), message);
    EXPECT_EQ(records("request").at(1)["websocket"], true);
    EXPECT_EQ(records("response").at(0)["bytes_sent"], message.size());
}

TEST_F(WebSockets, NoTokenPassesInEitherDirection) {
    const auto split_message = [](const std::string& text) {
        return frame(0x01, text.substr(0, 20)) + frame(0x89, "?") + frame(0x80, text.substr(20) + "!");
    };
    upstream.on("*", {{"websocket", hexadecimal(split_message(github_token))}});
    const Fd socket = open("ws.example.org");
    EXPECT_THAT(read_until(socket, "*!"), testing::EndsWith(split_message(std::string(github_token.size(), '*'))));
    write_all(socket.get(), frame(0x81, github_token, "mask"), "a socket");
    EXPECT_THAT(read_until(socket), StartsWith("<"));
    EXPECT_EQ(records("screened").at(0)["place"], "a WebSocket");
}

TEST(Frames, OnlyASecretChangesWhereverTheFramesAndReadsEnd) {
    Screen screen;
    screen.add("token", github_token);
    std::mt19937 random(17);
    for (int round = 0; round < 300; ++round) {
        const std::string before(random() % 300, 'g');
        const std::string mask = round % 2 == 0 ? "" : "a\xff\x01z";
        const std::size_t cut = random() % (before.size() + github_token.size());
        const auto framed = [&](const std::string& text) {
            return frame(0x02, text.substr(0, cut), mask) + frame(0x8a, "", mask) +
                   frame(0x80, text.substr(cut), mask) + frame(0x81, "ghs", mask);
        };
        const std::string sent = framed(before + github_token);
        proxy::FrameScreen frames(screen);
        SecretNames found;
        std::string received;
        for (std::size_t at = 0; at < sent.size();) {
            std::string piece = sent.substr(at, 1 + random() % 40);
            at += piece.size();
            frames.pass(piece, found);
            received += piece;
        }
        ASSERT_EQ(received, framed(before + std::string(github_token.size(), '*'))) << round;
    }
    std::string compressed = frame(0xc1, "x");
    SecretNames found;
    EXPECT_THROW(proxy::FrameScreen(screen).pass(compressed, found), proxy::Fault);
}

class Tunnels : public ProxyRig {
protected:
    Tunnels() {
        policy.network = {{.host = "grpc.example.org", .methods = {}, .tunnel = true}};
        upstream.on("*", R"({"body": "hello"})");
    }

    // The client trusts only the upstream's own CA, so it works only if TLS passes unopened.
    Reply through(const std::string& name) {
        return curl("https://" + name + "/a",
                    {"-X", "DELETE", "--cacert", upstream.ca_file(), "--connect-to", "::grpc.example.org:", "--resolve",
                     "grpc.example.org:443:" + look_up("grpc.example.org")});
    }
};

TEST_F(Tunnels, TlsPassesUnopenedToTheRulesHostAndIsCounted) {
    EXPECT_EQ(through("grpc.example.org").body, "hello");
    EXPECT_EQ(upstream.requests(true).at(0)["path"], "grpc.example.org:443");
    EXPECT_EQ(curl("https://grpc.example.org/", {"--cacert", upstream.ca_file(), "-x", "http://127.0.0.1:703"}).body,
              "hello");
    EXPECT_THAT(records("connect").at(0)["reason"].get<std::string>(), HasSubstr("tunnel"));
    EXPECT_GT(records("response").at(0)["bytes_received"], 500);
    EXPECT_THAT(records("request"), IsEmpty());
}

TEST_F(Tunnels, AnotherNameOrNoneInTlsGoesNowhere) {
    EXPECT_NE(through("other.example.org").exit, 0);
    EXPECT_NE(through("203.0.113.7").exit, 0);
    EXPECT_THAT(upstream.requests(true), IsEmpty());
    EXPECT_EQ(records("connect").at(0)["reason"], "a tunnel needs TLS that names its host");
}

class GitRule : public ProxyRig {
protected:
    GitRule() {
        policy.network = {
            {.host = "git.example.org", .methods = {}, .secret = {{.env = "RULE_TOKEN", .user = "ci"}}, .git = true}};
        upstream.on("*", R"({"body": "hello"})");
    }

    const std::string repository = "https://git.example.org/team/sub/app.git";
    const std::string id = std::string(64, 'a');
    const std::string login = "Basic " + std::string(base64("ci:" + rule_token).reveal());
};

TEST_F(GitRule, ItAllowsAFetchAndNothingElse) {
    EXPECT_EQ(curl(repository + "/info/refs?service=git-upload-pack").body, "hello");
    EXPECT_EQ(post(repository + "/git-upload-pack", "0000").body, "hello");
    EXPECT_EQ(upstream.header("authorization"), login);
    EXPECT_EQ(upstream.header("content-type"), "application/x-git-upload-pack-request");
    for (const Reply& push :
         {curl(repository + "/info/refs?service=git-receive-pack"), post(repository + "/git-receive-pack", "0000"),
          post(repository + "/info/lfs/objects/batch", R"({"operation": "upload"})")})
        EXPECT_THAT(push.body, testing::EndsWith("and never push\n"));
    EXPECT_EQ(post(repository + "/git-upload-pack?branch=main", "").status, 403);
    EXPECT_EQ(curl("https://git.example.org/api/v4/projects/1/variables").status, 403);
    EXPECT_THAT(upstream.requests(), SizeIs(2));
}

TEST_F(GitRule, TheCureForACloneNeverAllowsAPush) {
    policy.network = {{"code.example.org"}};
    for (const Reply& reply : {curl(repository + "/info/refs?service=git-upload-pack"),
                               post("https://code.example.org/a/git-upload-pack", "")})
        EXPECT_THAT(reply.body, HasSubstr(R"(.example.org", "git": true} to "network")"));
    EXPECT_THAT(post("https://code.example.org/a/git-receive-pack", "").body, Not(HasSubstr("add")));
}

TEST_F(GitRule, TheProxyFetchesAnLfsObjectAndTheAgentLearnsNeitherItsAddressNorItsKey) {
    const Json download{{"href", "https://store.example.org/object?signed=yes"},
                        {"header", {{"X-Key", "short-lived"}, {"Authorization", login}}}};
    upstream.on("/team/sub/app.git/info/lfs/objects/batch",
                {{"json", {{"objects", {{{"oid", id}, {"size", 5}, {"actions", {{"download", download}}}}}}}}});
    const Reply batch =
        post(repository + "/info/lfs/objects/batch",
             R"({"operation": "download", "Operation": "upload", "objects": [{"oid": ")" + id + R"(", "size": 5}]})");
    EXPECT_THAT(upstream.last()["body"].get<std::string>(), Not(HasSubstr("upload")));
    EXPECT_EQ(Json::parse(batch.body)["objects"][0]["actions"]["download"],
              Json({{"href", repository + "/info/lfs/objects/" + id}}));

    EXPECT_EQ(curl(repository + "/info/lfs/objects/" + id).body, "hello");
    EXPECT_EQ(upstream.last()["path"], "/object?signed=yes");
    EXPECT_EQ(upstream.header("x-key"), "short-lived");
    EXPECT_EQ(upstream.header("authorization"), "");
    EXPECT_EQ(curl("https://store.example.org/object").status, 403);
    EXPECT_EQ(records("request").at(1)["path"], "/object");
}

class OpenRules : public ProxyRig {
protected:
    OpenRules() { upstream.on("*", R"({"body": "hello"})"); }

    void allow(std::string_view hosts) {
        std::ranges::move(policy::parse_hosts(hosts), std::back_inserter(policy.network));
    }
};

TEST_F(OpenRules, PublicReadsAnyHostButThoseThatAreRefused) {
    policy.network = {{"api.example.org", 443, {"POST"}, {"/v1/**"}, false, {{"RULE_TOKEN"}}}, {"paste.example.org"}};
    for (const char* hosts : {"@public", "!paste.example.org", "!*.crates.io"}) allow(hosts);
    EXPECT_EQ(curl("https://docs.example.org/").body, "hello");
    EXPECT_EQ(curl("http://docs.example.org/").body, "hello");
    EXPECT_EQ(curl("https://api.example.org/v1/a").body, "hello");
    EXPECT_EQ(upstream.header("authorization"), "");
    EXPECT_EQ(post("https://docs.example.org/", "").status, 403);
    EXPECT_THAT(curl("https://paste.example.org/").body, testing::EndsWith("the policy has !paste.example.org\n"));
    EXPECT_EQ(curl("https://static.crates.io/").status, 403);
    EXPECT_THAT(upstream.requests(), SizeIs(3));
    for (const char* host : {"localhost", "10.0.0.1", "169.254.169.254"})
        EXPECT_FALSE(policy::judge_request(policy.network, {"GET", {host}, "/"}).verdict.allowed) << host;
}

TEST_F(OpenRules, ABundleOnlyAddsToTheOperatorsRules) {
    allow("*.crates.io");
    policy.network.push_back({.host = "static.crates.io", .paths = {"/crates/**"}, .bundle = "@crates"});
    EXPECT_EQ(curl("https://static.crates.io/other").body, "hello");
}

TEST_F(OpenRules, ABundleCarriesNoLoginToGitHub) {
    policy.github.enabled = false;
    allow("@public");
    curl("https://api.github.com/user", {"-H", "Authorization: mine"});
    EXPECT_EQ(upstream.header("authorization"), "");
    curl("https://registry.npmjs.org/a", {"-H", "Authorization: mine"});
    EXPECT_EQ(upstream.header("authorization"), "mine");
}

TEST_F(OpenRules, ASecretInTheQueryIsOneParameterAndStaysOutOfTheAuditAndTheReply) {
    policy.network = {{.host = "maps.example.org", .secret = {{.env = "RULE_TOKEN", .query = "key"}}}};
    const std::string sent = "/a?q=cordon-placeholder&key=rule%2Fmade%2Bup%3D0123456789abcdef";
    upstream.on("*", {{"status", 302}, {"headers", {{"Location", sent}}}});
    EXPECT_THAT(curl("https://maps.example.org/a?key=mine&q=cordon-placeholder&%4Bey=mine").head,
                HasSubstr("key=*****"));
    EXPECT_EQ(upstream.last()["path"], sent);
    EXPECT_EQ(upstream.header("authorization"), "");
    EXPECT_THAT(records("request").at(0).dump(), Not(HasSubstr("***")));
}

}  // namespace
}  // namespace cordon::test
