// The pure decisions on hosts, paths and rules.
#include <gmock/gmock.h>

#include "policy/rules/bundles.hpp"
#include "policy/rules/hosts.hpp"
#include "policy/rules/network.hpp"
#include "proxy/net/dialer.hpp"

namespace cordon::policy {
namespace {

RuleMatch judged(const std::vector<NetworkRule>& rules, const std::string& method, const std::string& url) {
    const Url parsed = parse_url(url).value();
    return judge_request(rules, {method, parsed.origin, parsed.target});
}

std::string outcome(const std::vector<NetworkRule>& rules, const std::string& method, const std::string& url) {
    const Verdict verdict = judged(rules, method, url).verdict;
    return verdict.allowed ? "allowed" : verdict.reason;
}

TEST(Hosts, HaveOneSpelling) {
    EXPECT_EQ(normal_host("Docs.RS."), "docs.rs");
    EXPECT_EQ(normal_host("0x7f.1"), "127.0.0.1");
    EXPECT_EQ(normal_host("[0:0::1]"), "::1");
    for (const char* bad : {"", ".", "a..b", "a b", "a/b", "a@b", "docs.rs..", "1.2.3.4.5", "-a.org", "%61.org"}) {
        EXPECT_EQ(normal_host(bad), std::nullopt) << bad;
    }
}

TEST(Hosts, AUrlIsReadWholeOrNotAtAll) {
    EXPECT_EQ(parse_url("http://127.0.0.1.test:81?a").value().origin.url(), "http://127.0.0.1.test:81");
    EXPECT_EQ(parse_url("HTTPS://[::1]:443").value().origin.url(), "https://[::1]");
    for (const char* bad :
         {"http", "ftp://a.test", "http://a.test:99999", "http://a.test:80x", "http://[::1]x", "http://::1:80",
          "http://me@a.test", "http://me:1@a.test", "http://a.test\\b", "http:///a"}) {
        EXPECT_FALSE(parse_url(bad)) << bad;
    }
}

TEST(Hosts, PrivateAddressesAreKnownInAnySpelling) {
    for (const char* host : {"127.0.0.1",      "2130706433",    "0177.0.0.1",      "0",          "10.1.2.3",
                             "172.31.255.255", "192.168.0.1",   "169.254.169.254", "0xa9fea9fe", "100.100.100.200",
                             "168.63.129.16",  "198.18.0.1",    "224.0.0.1",       "::1",        "::",
                             "fe80::1%eth0",   "fd00:ec2::254", "::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a9fe:a9fe",
                             "2002:7f00:1::",  "LocalHost."}) {
        EXPECT_TRUE(is_private(host)) << host;
    }
    for (const char* host :
         {"172.32.0.1", "100.128.0.1", "203.0.113.7", "2001:db8::1", "::ffff:203.0.113.7", "a.org"}) {
        EXPECT_FALSE(is_private(host)) << host;
    }
}

TEST(Hosts, OnePrivateAddressRefusesAName) {
    const std::vector<std::string> mixed{"203.0.113.7", "169.254.169.254"};
    EXPECT_EQ(proxy::judge_addresses({{"a.org"}}, mixed).value().reason, "169.254.169.254 is a private address");
    EXPECT_FALSE(proxy::judge_addresses({{"a.org"}, true}, mixed));
    EXPECT_FALSE(proxy::judge_addresses({{"a.org"}}, {"203.0.113.7"}));
}

// Nothing is dialled: localhost resolves without a query.
TEST(Hosts, TheDialerChecksWhatANameResolvesTo) {
    proxy::Authority authority;
    const proxy::Settings settings;
    const proxy::Limits limits;
    proxy::Tls tls(authority, settings.roots);
    proxy::Loop loop;
    proxy::Dialer dialer(loop, tls, settings, limits);
    std::vector<std::string> allowed;
    const auto ask = [&]() -> proxy::Task<> {
        proxy::Destination destination{{"localhost"}, true};
        allowed = co_await dialer.checked_addresses(destination, nullptr);
        destination.allow_private = false;
        co_await dialer.checked_addresses(destination, nullptr);
        loop.stop();
    };
    loop.spawn(ask());
    EXPECT_THROW(loop.run(), proxy::Refusal);
    EXPECT_THAT(allowed, testing::Contains("127.0.0.1"));
}

TEST(Hosts, NoProxyListsCoverNamesPortsAndNetworks) {
    const char* list = "corp.example, .Lab.example,one.example:8443,10.0.0.0/8";
    for (const char* host : {"corp.example", "a.corp.example", "b.lab.example", "10.9.9.9"}) {
        EXPECT_TRUE(listed_in(list, host, 443)) << host;
    }
    for (const char* host : {"notcorp.example", "one.example", "11.0.0.1"}) EXPECT_FALSE(listed_in(list, host, 443));
    EXPECT_TRUE(listed_in(list, "one.example", 8443));
    EXPECT_TRUE(listed_in("*", "a.org", 443));
    EXPECT_FALSE(listed_in("", "a.org", 443));
}

TEST(Rules, MatchHostPortMethodAndPath) {
    const std::vector<NetworkRule> rules{{"*.example.org"}, {"api.test", 8443, {"POST"}, {"/v1/**", "/one/*/x"}}};
    EXPECT_EQ(outcome(rules, "GET", "https://A.b.Example.org./x"), "allowed");
    EXPECT_EQ(outcome(rules, "GET", "https://example.org/"), "host not allowed");
    EXPECT_EQ(outcome(rules, "GET", "https://notexample.org/"), "host not allowed");
    EXPECT_EQ(outcome(rules, "POST", "https://a.example.org/"), "method not allowed");
    EXPECT_EQ(outcome(rules, "GET", "http://a.example.org/"), "port not allowed");
    EXPECT_EQ(outcome(rules, "GET", "http://a.example.org:443/"), "this host is allowed over HTTPS only");
    EXPECT_EQ(outcome(rules, "POST", "https://api.test:8443/v1/a/b?c"), "allowed");
    EXPECT_EQ(outcome(rules, "POST", "https://api.test:8443/one/a/x"), "allowed");
    for (const std::string path : {"/v10", "/one/a/b/x", "/one/a%2fb/x", "/one//x", "/v1%2fa", "/x?/v1/"}) {
        EXPECT_EQ(outcome(rules, "POST", "https://api.test:8443" + path), "path not allowed") << path;
    }
}

TEST(Rules, DotSegmentsAreRefusedInEveryEncoding) {
    const std::vector<NetworkRule> rules{{"a.test"}};
    for (const std::string path :
         {"/a/../b", "/a/.", "/%2e%2E/b", "/a/..%2fb", "/a/%252e%252e/b", "/a\\..\\b", "/a/..;x/b", "/a%00", "/a%0d%0a",
          "/%zz", "/a#b", "/%c0%ae%c0%ae/", "/%25zz/%252e%252e/"}) {
        EXPECT_EQ(outcome(rules, "GET", "https://a.test" + path), ambiguous_path_refusal().reason) << path;
    }
    for (const std::string path :
         {"/@scope%2fname", "/main...next", "/.well-known/x", "/100%25", "/a?up=../..&b[]=|"}) {
        EXPECT_EQ(outcome(rules, "GET", "https://a.test" + path), "allowed") << path;
    }
    EXPECT_EQ(outcome(rules, "GET", "https://a.test/?%5fMethod=DELETE"), method_override_refusal().reason);
}

TEST(Rules, TheMostSpecificWinsInAnyOrder) {
    std::vector<NetworkRule> rules{{"*.example.org", 443, {"GET", "POST"}},
                                   {"api.example.org"},
                                   {.host = "api.example.org", .paths = {"/v1/**"}, .secret = SecretSource{"T"}}};
    for (int order = 0; order < 2; ++order, std::ranges::reverse(rules)) {
        EXPECT_EQ(outcome(rules, "POST", "https://other.example.org/"), "allowed");
        EXPECT_EQ(outcome(rules, "POST", "https://api.example.org/"), "method not allowed");
        EXPECT_TRUE(judged(rules, "GET", "https://api.example.org/v1/a").rule->secret);
        EXPECT_FALSE(judged(rules, "GET", "https://api.example.org/v2/a").rule->secret);
    }
}

TEST(Rules, ASecretNeedsTlsAndAPrivateAddressNeedsLeave) {
    const std::vector<NetworkRule> rules{{.host = "a.test", .port = 8080, .secret = SecretSource{"T"}},
                                         {"10.0.0.1"},
                                         {.host = "10.0.0.2", .allow_private = true}};
    EXPECT_EQ(outcome(rules, "GET", "https://a.test:8080/"), "allowed");
    EXPECT_EQ(outcome(rules, "GET", "http://a.test:8080/"), "this host is allowed over HTTPS only");
    EXPECT_EQ(outcome(rules, "GET", "https://0xa.1/"), "10.0.0.1 is a private address");
    EXPECT_EQ(outcome(rules, "GET", "https://10.0.0.2/"), "allowed");
}

TEST(Bundles, ReadButDoNotPublishAndAreOfferedAsCures) {
    EXPECT_EQ(outcome(bundle_rules("@npm"), "GET", "https://registry.npmjs.org/@a%2fb"), "allowed");
    EXPECT_EQ(outcome(bundle_rules("@npm"), "PUT", "https://registry.npmjs.org/a"), "method not allowed");
    EXPECT_EQ(outcome(bundle_rules("@go"), "GET", "https://storage.googleapis.com/other/a"), "path not allowed");
    EXPECT_EQ(outcome(bundle_rules("@apt"), "GET", "http://azure.archive.ubuntu.com/ubuntu/"), "allowed");
    EXPECT_EQ(judged({}, "GET", "https://pypi.org/simple/").verdict.cure(), "--allow-host @pypi");
    EXPECT_EQ(judged({}, "GET", "https://docs.rs/").verdict.cure(), "--allow-host docs.rs");
    EXPECT_EQ(judged({}, "GET", "http://169.254.169.254/").verdict.cure(), "");
}

}  // namespace
}  // namespace cordon::policy
