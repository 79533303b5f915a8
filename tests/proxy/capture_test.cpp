#include "proxy/net/authority.hpp"
#include "tests/proxy/rig.hpp"

namespace cordon::test {
namespace {

using testing::ThrowsMessage;
class Capture : public ProxyRig {};

TEST_F(Capture, EveryNameGetsALocalAddressAndARecord) {
    policy.network = {{"docs.example.org"}};
    const std::string allowed = look_up("Docs.Example.org");
    EXPECT_THAT(allowed, StartsWith("198.18."));
    EXPECT_EQ(look_up("docs.example.org"), allowed);
    EXPECT_NE(look_up("pypi.org"), allowed);
    const auto all = records("dns");
    ASSERT_THAT(all, SizeIs(3));
    EXPECT_EQ(all[0]["verdict"], "allow");
    EXPECT_EQ(all[2]["cure"], "--allow-host @pypi");
}

TEST_F(Capture, ConnectsAreRecordedWithTheNameThatWasLookedUp) {
    const std::string address = look_up("db.example.org");
    report(proxy::ConnectAttempt{address, 443});
    report(proxy::ConnectAttempt{"198.18.0.1", 53});
    report(proxy::ConnectAttempt{"::ffff:" + address, 5432});
    report(proxy::ConnectAttempt{"203.0.113.7", 443});
    const auto all = records("connect");
    ASSERT_THAT(all, SizeIs(2));
    EXPECT_EQ(all[0]["host"], "db.example.org");
    EXPECT_EQ(all[0]["cure"], "--forward 5432=db.example.org:5432");
    EXPECT_EQ(all[1]["reason"], "a bare address is not allowed");
}

TEST_F(Capture, ExecsAreRecordedWithTheirCure) {
    report(proxy::ExecAttempt{false, "/usr/bin/make", {"make", "all"}});
    const Json record = records("exec").at(0);
    EXPECT_EQ(record["arguments"], Json::array({"make", "all"}));
    EXPECT_EQ(record["cure"], "--allow-program make");
}

TEST_F(Capture, AForwardCarriesRawBytesAndIsRecorded) {
    policy.forward = {{5432, "localhost", upstream.port()}, {80, "localhost", upstream.port()}};
    upstream.on("/", {{"raw", "any bytes"}});
    const Fd client = open_socket(5432, "DELETE / HTTP/1.1\r\n\r\n");
    ::shutdown(client.get(), SHUT_WR);
    EXPECT_EQ(read_until(client), "any bytes");
    EXPECT_EQ(raw(80, "DELETE / HTTP/1.1\r\n\r\n"), "any bytes");
    EXPECT_EQ(records("connect").at(0)["port"], upstream.port());
    EXPECT_EQ(records("response").at(0)["bytes_received"], 9);
}

TEST_F(Capture, ConnectionsPastTheLimitWaitAndAreStillRecorded) {
    limits.connections = 2;
    const std::string request = "GET / HTTP/1.1\r\nHost: a.test\r\n\r\n";
    std::vector<Fd> clients;
    for (int count = 0; count < 10; ++count) clients.push_back(open_socket(80, request));
    read_until(clients[1], "allowed");
    look_up("a.test");
    char byte = 0;
    EXPECT_EQ(::recv(clients[2].get(), &byte, 1, MSG_DONTWAIT), -1);
    clients[0].reset();
    EXPECT_THAT(read_until(clients[2], "allowed"), HasSubstr("403"));
    clients.clear();
    EXPECT_THAT(records("request"), SizeIs(10));
}

TEST_F(Capture, ADnsFloodIsCountedEvenWhereItIsDropped) {
    constexpr int sent = 5000;
    const Fd socket = open_socket(53, "", "198.18.0.1", SOCK_DGRAM);
    for (int count = 0; count < sent; ++count) write_all(socket.get(), "junk", "a socket");
    int recorded = 0;
    for (const Json& record : records("dns")) {
        const std::string reason = record["reason"];
        recorded += reason.ends_with("dropped") ? std::stoi(reason) : 1;
    }
    EXPECT_EQ(recorded, sent);
}

TEST_F(Capture, TooManyLookUpsStopTheRun) {
    limits.look_ups = 2;
    for (const char* name : {"a.test", "b.test", "c.test"}) look_up(name);
    EXPECT_THAT([&] { stop(); }, ThrowsMessage<Error>(HasSubstr("more than 2 names")));
    EXPECT_THAT(records("dns"), SizeIs(3));
}

TEST_F(Capture, TooManyAttemptsStopTheRun) {
    limits.attempts = 2;
    for (int count = 0; count < 3; ++count) report(proxy::ExecAttempt{true, "/bin/true"});
    EXPECT_THAT([&] { stop(); }, ThrowsMessage<Error>(HasSubstr("more than 2 programs")));
    EXPECT_THAT(records("exec"), SizeIs(3));
}

TEST_F(Capture, AFullAuditStopsTheRun) {
    limits.audit_bytes = 2000;
    for (int count = 0; count < 40; ++count) report(proxy::ExecAttempt{true, "/bin/true"});
    EXPECT_THAT([&] { stop(); }, ThrowsMessage<Error>(HasSubstr("audit log passed its limit")));
}

TEST_F(Capture, AFloodThatNeverPausesIsStopped) {
    limits.audit_bytes = 100'000;
    std::string requests;
    for (int count = 0; count < 100; ++count) requests += "GET / HTTP/1.1\r\nHost: a.test\r\n\r\n";
    const Fd client = open_socket(80, "");
    auto reader = std::async(std::launch::async, [&] { read_until(client); });
    int batches = 0;
    while (batches < 20'000 && ::send(client.get(), requests.data(), requests.size(), MSG_NOSIGNAL) > 0) ++batches;
    EXPECT_LT(batches, 20'000);
    EXPECT_THROW(stop(), Error);
}

TEST_F(Capture, NothingLeavesIfItCannotBeRecorded) {
    check(::symlink("/dev/full", (folder / "audit").c_str()), "cannot make a link");
    EXPECT_NE(curl("http://127.0.0.1:701/v1/models").exit, 0);
    EXPECT_THAT([&] { stop(); }, ThrowsMessage<Error>(HasSubstr("audit log")));
    EXPECT_THAT(upstream.requests(true), IsEmpty());
}

TEST(Certificates, PassStrictVerification) {
    proxy::Authority authority;
    const TempFolder folder;
    folder.write("ca.pem", authority.trust().pem);
    const std::string long_name = std::string(60, 'a') + "." + std::string(60, 'b') + ".test";
    for (const auto& [option, host] : {std::pair{"hostname", long_name}, std::pair{"ip", std::string("127.0.0.1")}}) {
        unsigned char* der = nullptr;
        const int size = i2d_X509(authority.issue(host).get(), &der);
        folder.write("leaf.der", std::string(der, der + size));
        OPENSSL_free(der);
        EXPECT_EQ(folder.shell(
                      fmt::format("openssl x509 -inform der -in leaf.der -out leaf.pem; openssl verify "
                                  "-x509_strict -check_ss_sig -purpose sslserver -verify_{} {} -CAfile ca.pem leaf.pem",
                                  option, host)),
                  "leaf.pem: OK\n");
    }
}

}  // namespace
}  // namespace cordon::test
