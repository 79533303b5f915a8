// The agent's own servers, and the network rules that need a whole run.
#include <gmock/gmock.h>

#include "base/text.hpp"
#include "tests/proxy/upstream.hpp"
#include "tests/support/machine.hpp"
#include "tests/support/scene.hpp"

namespace cordon::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Network : public AsEachCaller {
protected:
    Network() {
        scene.environment["HTTPS_PROXY"] = upstream.url();
        scene.environment["SSL_CERT_FILE"] = scene.write(scene.top / "ca.pem", read_file(upstream.ca_file(), 1 << 20));
        upstream.on("*", R"({"body": "outside "})");
    }

    std::vector<std::string> with_policy(const std::string& members) const {
        return {"--mode", "fix", "--policy", scene.write(scene.top / "policy.json", "{" + members + "}")};
    }

    // Starts a server for each ADDRESS PORT pair, which answers with that pair, and returns once all listen.
    const std::string serve = R"(serve() { read < <(python3 -uc '
import socket, sys, threading
def answer(server, text):
    while True:
        with server.accept()[0] as client:
            client.recv(9999)
            client.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + text.encode())
for address, port in zip(sys.argv[1::2], sys.argv[2::2]):
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    server = socket.create_server((address, int(port)), family=family, dualstack_ipv6=address == "::")
    threading.Thread(target=answer, args=(server, f"{address}:{port} ")).start()
print()' "$@"); }; )";
    Upstream upstream;
};

TEST_P(Network, TheAgentsServersUseAnyPortWhileOtherHostsStillWork) {
    const Finished run = scene.run({"--mode", "fix", "--fail-on-deny", "--allow-host", "docs.example.org",
                                    "--allow-host", "docs.example.org:80", "--allow-host", "docs.example.org:8443"},
                                   serve + R"(
        curl -s http://localhost/; echo -n "$? "
        serve 127.0.0.1 80 ::1 80 :: 443 0.0.0.0 8443
        curl -s http://127.0.0.1/ 'http://[::1]/' http://127.0.0.1:443/ http://localhost:8443/
        curl -s http://docs.example.org/ https://docs.example.org/ https://docs.example.org:8443/
        python3 -c 'import threading, urllib.request as r
def get(url): print(r.urlopen(url).read().decode(), end="")
get("http://shop.localhost/")
threading.Thread(target=get, args=["https://docs.example.org/"]).start()')");
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_EQ(run.out, "7 127.0.0.1:80 ::1:80 :::443 0.0.0.0:8443 outside outside outside 127.0.0.1:80 outside ");
    EXPECT_EQ(scene.records("request").size(), 4);
    EXPECT_EQ(scene.records("request").at(2)["port"], 8443);
}

TEST_P(Network, APublishedPortReachesTheAgentsServerAndNoOtherDoes) {
    scene.write("agent.sh", serve + "serve 127.0.0.1 3000 ::1 80 127.0.0.1 3001; echo; read");
    const Finished run = scene.try_shell(R"(
        coproc cordon run --mode fix --publish 3000 --publish 8080:80 --publish 3002 -- bash agent.sh
        read <&${COPROC[0]}
        curl -s 'http://127.0.0.1:3000/[1-3]' 'http://[::1]:3000/' http://localhost:8080/
        curl -s http://localhost:3001/ || echo -n closed
        curl -s http://localhost:3002/ || true
        cordon run --publish 3000 -- true || true
        echo >&${COPROC[1]}; wait)");
    EXPECT_EQ(run.out, "127.0.0.1:3000 127.0.0.1:3000 127.0.0.1:3000 127.0.0.1:3000 ::1:80 closed");
    EXPECT_THAT(run.err, HasSubstr("nothing listens on port 3002 inside the sandbox"));
    EXPECT_THAT(run.err, HasSubstr("cannot publish port 3000: Address already in use"));
}

TEST_P(Network, GitClonesAnSshStyleRemoteWithItsLfsFilesAndCannotPush) {
    scene.shell(
        R"(git init -q ../served/acme/app.git; cd ../served/acme/app.git; git lfs install --local; git lfs track '*.bin'
        echo large > a.bin; git add .; git commit -qm first)");
    const std::string id = scene.shell("echo large | sha256sum").substr(0, 64);
    upstream.on("*", {{"git", scene.top / "served"}});
    const Json object{
        {"oid", id}, {"size", 6}, {"actions", {{"download", {{"href", "https://store.example.org/object"}}}}}};
    upstream.on("/acme/app.git/info/lfs/objects/batch",
                {{"headers", {{"Content-Type", "application/vnd.git-lfs+json"}}}, {"json", {{"objects", {object}}}}});
    upstream.on("/object", R"({"body": "large\n"})");
    scene.shell("git lfs install --skip-repo");
    for (const auto& [host, members] :
         {std::pair<std::string, std::string>{"github.com", R"("github": {"git": true})"},
          {"git.example.org", R"("network": [{"host": "git.example.org", "git": true}])"}}) {
        const Finished run =
            scene.run(with_policy(members), "cd /tmp; git clone -q git@" + host +
                                                ":acme/app.git; cd app; cat a.bin; git push origin HEAD:new");
        EXPECT_EQ(run.out, "large\n") << run.err;
        EXPECT_THAT(run.err, HasSubstr("git may clone and fetch, and never push"));
    }
    const Finished refused = scene.run(
        with_policy(R"("network": [{"host": "git.example.org", "git": true}, "!store.example.org"])"),
        "cd /tmp; git -c lfs.transfer.maxRetries=1 clone -q https://git.example.org/acme/app.git; cat app/a.bin");
    EXPECT_THAT(refused.out, Not(HasSubstr("large")));
    EXPECT_THAT(refused.err, HasSubstr("the policy has !store.example.org"));
    const std::string ssh = "exec 3<> /dev/tcp/github.com/22";
    EXPECT_THAT(scene.run(with_policy(""), ssh).err, HasSubstr(R"(SSH is never allowed; add "github": {"git": true})"));
}

TEST_P(Network, LearningProposesGitAndNeverAPushATunnelOrEveryHost) {
    scene.run(with_policy(R"("network": ["@public", {"host": "grpc.example.org", "tunnel": true}])"), R"(
        curl -s https://docs.example.org/ https://grpc.example.org/; curl -s -H 'Upgrade: websocket' https://ws.example.org/
        for to in upload receive; do curl -s -d 0 https://git.example.org/a/git-$to-pack; done)");
    const std::string learned = scene.cordon({"audit", "learn"}).out;
    for (const char* entry :
         {R"("docs.example.org")", R"("git.example.org", "git": true)", R"("ws.example.org", "websocket": true)"})
        EXPECT_THAT(learned, HasSubstr(entry));
    for (const char* entry : {"@public", R"("tunnel")", "\"POST\""}) EXPECT_THAT(learned, Not(HasSubstr(entry)));
}

TEST_P(Network, ARotatedSecretIsSentAndScreenedFromThenOn) {
    scene.shell("umask 077; echo first-made-up-token > ../token");
    with_policy(R"("network": [{"host": "api.example.org", "secret": {"file": "../token"}}])");
    upstream.on("*", R"({"body": "second-made-up-token\n"})");
    const Finished run = scene.try_shell(R"(umask 077
        coproc cordon run --mode fix --policy ../policy.json -- bash -c 'while read && [ "$REPLY" ]; do curl -s https://api.example.org/; done'
        ask() { echo go >&${COPROC[1]}; read <&${COPROC[0]}; echo "$REPLY"; }
        ask; echo second-made-up-token > ../new; mv ../new ../token; ask; rm ../token; ask; echo >&${COPROC[1]}; wait)");
    EXPECT_EQ(run.out, "second-made-up-token\n********************\n********************\n") << run.err;
    std::vector<std::string> sent;
    for (const Json& request : upstream.requests()) sent.push_back(request["headers"]["authorization"]);
    EXPECT_EQ(join(sent, ", "), "Bearer first-made-up-token, Bearer second-made-up-token, Bearer second-made-up-token");
}

TEST_P(Network, RulesThatWouldGetAroundARouteAreRefused) {
    scene.environment["TOKEN"] = "made-up-token";
    const auto tunnel = [](const std::string& host, const std::string& more = "") {
        return R"("network": [{"host": ")" + host + R"(", "tunnel": true})" + more + "]";
    };
    const std::vector<std::pair<std::string, std::string>> mistakes{
        {tunnel("uploads.github.com"), "GitHub is read-only"},
        {tunnel("api.openai.com"), "checks on the model"},
        {tunnel("bedrock-runtime.eu-west-1.amazonaws.com"), "checks on the model"},
        {tunnel("a.example.org", R"(, {"host": "*.example.org", "port": 8443, "secret": {"env": "TOKEN"}})"),
         "a secret"},
        {tunnel("*.example.org"), "one exact name"},
        {tunnel("203.0.113.7"), "one exact name"},
        {R"("network": [{"host": "a.example.org", "tunnel": true, "paths": ["/a"]}])", "cannot go with"},
        {R"("network": [{"host": "a.example.org", "secret": {"env": "TOKEN", "user": "a", "query": "b"}}])",
         "cannot go with"},
        {R"("network": ["!api.github.com"])", R"("github": false)"},
        {R"("publish": [701])", "cordon's own"},
        {R"("publish": [5432], "forward": [5432])", "both forwarded and published"}};
    for (const auto& [members, message] : mistakes)
        EXPECT_THAT(scene.run(with_policy(members), "true").err, HasSubstr(message)) << members;
    EXPECT_EQ(scene.run(with_policy(tunnel("a.example.org")), "true").status, 0);
}

TEST_P(Network, ChromiumTrustsTheRunsAuthorityAndOtherRunsKeepAnEmptyHome) {
    EXPECT_EQ(scene.run({"--mode", "fix"}, "ls -A ~").out, "");
    // SQLite itself must find the database sound, also where no browser is installed.
    const Finished standing_in =
        scene.run({"--mode", "fix"},
                  R"(cp /bin/true /tmp/chrome; /tmp/chrome; cd ~/.pki/nssdb; python3 -c 'import sqlite3, ssl, os
db = sqlite3.connect("cert9.db")
pem = ssl.DER_cert_to_PEM_cert(db.execute("select a11 from nssPublic").fetchone()[0])
print(*db.execute("pragma integrity_check").fetchone(), pem == open(os.environ["SSL_CERT_FILE"]).read())')");
    EXPECT_EQ(standing_in.out, "ok True\n") << standing_in.err;
    if (!full_run()) return;
    const Finished run = scene.run({"--mode", "fix", "--allow-host", "docs.example.org"},
                                   "chromium --headless --no-sandbox --dump-dom https://docs.example.org/");
    EXPECT_THAT(run.out, HasSubstr("outside")) << run.err;
}

FOR_EACH_CALLER(Network);

}  // namespace
}  // namespace cordon::test
