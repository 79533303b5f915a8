// Real clients, with no flags, inside the real sandbox. Only the services that they reach are stand-ins.
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/sha256.hpp"
#include "base/text.hpp"
#include "tests/proxy/upstream.hpp"
#include "tests/support/scene.hpp"
#include "tests/support/server.hpp"

namespace cordon::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

const std::string made_up_github_token = "ghs_madeUp0123456789abcdefghijklmnop";

class Clients : public AsEachCaller {
protected:
    Clients() {
        scene.environment["HTTPS_PROXY"] = upstream.url();
        scene.environment["SSL_CERT_FILE"] = scene.write(scene.top / "ca.pem", read_file(upstream.ca_file(), 1 << 20));
        scene.environment["GH_TOKEN"] = made_up_github_token;
        scene.environment["GITHUB_REPOSITORY"] = "acme/app";
        scene.shell("git init -q && git commit -q --allow-empty -m start");
        upstream.on("/hello", R"({"body": "hello"})");
    }

    std::string run(const std::string& script, const std::string& settings = R"("network": ["docs.example.org"])") {
        const std::string policy = scene.write(scene.top / "policy.json", R"({"mode": "fix", )" + settings + "}");
        const Finished finished = scene.run({"--policy", policy, "--no-apply"}, "set -e; cd $HOME; " + script);
        EXPECT_EQ(finished.status, 0) << finished.err;
        return finished.out;
    }

    // Each is "VERDICT HOST PATH", or "VERDICT HOST PORT" for a connection.
    std::vector<std::string> audited(const std::string& event = "request") const {
        std::vector<std::string> lines;
        for (const Json& record : scene.records(event)) {
            lines.push_back(fmt::format("{} {} {}", record.value("verdict", ""), record.value("host", ""),
                                        record.value("path", record["port"].dump())));
        }
        return lines;
    }

    void expect_hello(const std::string& script) {
        EXPECT_EQ(trim(run(script)), "hello");
        EXPECT_THAT(audited(), testing::ElementsAre("allow docs.example.org /hello"));
        EXPECT_THAT(audited("connect"), testing::IsEmpty());
    }

    Upstream upstream;
};
FOR_EACH_CALLER(Clients);

TEST_P(Clients, Curl) {
    expect_hello("curl -sS https://docs.example.org/hello");
}

TEST_P(Clients, CurlSetToUseAProxy) {
    expect_hello("https_proxy=$CORDON_PROXY curl -sS https://docs.example.org/hello");
}

TEST_P(Clients, NodesFetch) {
    expect_hello(R"(node -e 'fetch("https://docs.example.org/hello").then(r => r.text()).then(console.log)')");
}

TEST_P(Clients, PythonsUrllib) {
    expect_hello(R"py(python3 -c 'import urllib.request as r
print(r.urlopen("https://docs.example.org/hello").read().decode())')py");
}

TEST_P(Clients, JavasHttpClient) {
    SKIP_UNLESS_FULL_RUN();
    expect_hello(R"(cat > Get.java <<'END'
import java.net.http.*;
class Get {
    public static void main(String[] arguments) throws Exception {
        var request = HttpRequest.newBuilder(java.net.URI.create("https://docs.example.org/hello")).build();
        System.out.println(HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString()).body());
    }
}
END
java Get.java)");
}

TEST_P(Clients, GitClonesAndCannotPush) {
    const TempFolder served;
    served.shell("git init -q acme/app.git; cd acme/app.git; echo kept > file; git add .; git commit -qm one");
    upstream.on("*", {{"git", served.path()}});
    const std::string out =
        run("git clone -q https://github.com/acme/app.git; cd app; git fetch -q; cat file; "
            "! git push origin HEAD:other 2>&1",
            R"("github": {"git": true})");
    EXPECT_THAT(out, testing::StartsWith("kept\n"));
    EXPECT_THAT(out, HasSubstr("never push"));
    EXPECT_THAT(upstream.header("authorization"), testing::StartsWith("Basic "));
    EXPECT_THAT(audited(), Contains("allow github.com /acme/app.git/git-upload-pack"));
    EXPECT_THAT(Json(upstream.requests()).dump(), Not(HasSubstr("receive-pack")));
}

TEST_P(Clients, GhPagesViewsAndCannotWrite) {
    upstream.on("/repos/acme/app", R"({"json": {}})");
    upstream.on("/repositories/1", R"({"json": {"full_name": "acme/app", "private": true}})");
    upstream.on("/repos/acme/app/issues", R"({"json": [{"number": 1}],
        "headers": {"Link": "<https://api.github.com/repositories/1/issues?page=2>; rel=\"next\""}})");
    upstream.on("/repositories/1/issues?page=2", R"({"json": [{"number": 2}]})");
    upstream.on("/graphql", R"({"json": {"data": {"repository": {"pullRequest": {"id": "P", "number": 7,
        "title": "A title", "state": "OPEN"}}}}})");
    const std::string out =
        run("gh api --paginate repos/acme/app/issues --jq '.[].number'; gh pr view 7 -R acme/app; "
            "! gh pr comment 7 -R acme/app --body hi 2>&1",
            R"("github": {"graphql": true})");
    EXPECT_THAT(out, testing::StartsWith("1\n2\ntitle:\tA title\n"));
    EXPECT_THAT(out, HasSubstr("limited to queries"));
    for (const Json& request : upstream.requests()) {
        EXPECT_EQ(request["headers"]["authorization"], "Bearer " + made_up_github_token);
        EXPECT_THAT(request.value("body", ""), Not(HasSubstr("mutation")));
    }
}

TEST_P(Clients, NpmInstallsAScopedPackage) {
    const TempFolder served;
    served.write("package/package.json", R"({"name": "@acme/pad", "version": "1.0.0"})");
    served.write("package/index.js", "console.log('installed')");
    served.shell("tar czf pad.tgz package");
    upstream.on("/@acme%2fpad",
                R"({"json": {"name": "@acme/pad", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0":
        {"name": "@acme/pad", "version": "1.0.0", "dist": {"tarball": "https://registry.npmjs.org/pad.tgz"}}}}})");
    upstream.on("/pad.tgz", {{"file", served / "pad.tgz"}});
    upstream.on("/-/npm/v1/security/advisories/bulk", R"({"json": {}})");
    EXPECT_THAT(run("npm install @acme/pad; node node_modules/@acme/pad", R"("network": ["@npm"])"),
                testing::EndsWith("installed\n"));
    EXPECT_THAT(audited(), Contains("allow registry.npmjs.org /@acme%2fpad"));
    EXPECT_THAT(audited(), testing::Each(testing::StartsWith("allow")));
}

TEST_P(Clients, CargoFetches) {
    SKIP_UNLESS_FULL_RUN();
    if (scene.uid() != ::geteuid()) GTEST_SKIP() << "the toolchain may be in root's home";
    // Debian 12's own cargo predates the sparse index, so the caller's toolchain is used.
    const std::string sysroot(
        trim(run_command({{"rustc", "--print", "sysroot"}, {{"PATH", callers_path()}, {"HOME", callers_home()}}}).out));
    const TempFolder served;
    served.write("tiny-1.0.0/Cargo.toml", "[package]\nname = \"tiny\"\nversion = \"1.0.0\"\n");
    served.write("tiny-1.0.0/src/lib.rs", "");
    served.shell("tar czf tiny.crate tiny-1.0.0");
    Json entry = R"({"name": "tiny", "vers": "1.0.0", "deps": [], "features": {}})"_json;
    entry["cksum"] = sha256(served.read("tiny.crate"));
    upstream.on("/config.json", R"({"json": {"dl": "https://static.crates.io/crates"}})");
    upstream.on("/ti/ny/tiny", {{"json", entry}});
    upstream.on("/crates/tiny/1.0.0/download", {{"file", served / "tiny.crate"}});
    run("PATH=" + sysroot + "/bin:$PATH; cargo new -q app; cd app; echo 'tiny = \"1\"' >> Cargo.toml; cargo fetch",
        R"("network": ["@crates"], "files": {"read": [")" + sysroot + R"("]})");
    EXPECT_THAT(audited(), Contains("allow static.crates.io /crates/tiny/1.0.0/download"));
}

// The sandbox has only loopback, so these attempts go nowhere even if they are not refused.
TEST_P(Clients, OtherPortsAndBareAddressesFailAndAreRecorded) {
    EXPECT_EQ(run("curl -s https://docs.example.org:8443/ || echo $?; curl -s https://203.0.113.7/ || echo $?"),
              "7\n7\n");
    EXPECT_THAT(audited("connect"), testing::ElementsAre("deny docs.example.org 8443", "deny 203.0.113.7 443"));
}

TEST_P(Clients, TheAgentsOwnServerWorksUnrecordedAndAForwardReachesItsService) {
    const std::string out = run(R"py(python3 -c 'import socket
server = socket.create_server(("0.0.0.0", 8080))
socket.create_connection(("localhost", 8080)).send(b"own ")
print(server.accept()[0].recv(4).decode(), end="")'; curl -sS localhost:5432/hello)py",
                                fmt::format(R"("forward": ["5432=localhost:{}"])", upstream.port()));
    EXPECT_EQ(out, "own hello");
    EXPECT_THAT(audited("connect"), testing::ElementsAre(fmt::format("allow localhost {}", upstream.port())));
    EXPECT_THAT(audited(), testing::IsEmpty());
}

TEST_P(Clients, TheConfinedProxyResolvesANameAndDialsItWithItsSecret) {
    SKIP_UNLESS_ROOT();
    ASSERT_EQ(::unshare(CLONE_NEWNS) + ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), 0);
    const std::string hosts = scene.write(scene.top / "hosts", "127.0.0.1 localhost api.example.org\n");
    ASSERT_EQ(::mount(hosts.c_str(), "/etc/hosts", nullptr, MS_BIND, nullptr), 0);
    scene.environment.erase("HTTPS_PROXY");
    scene.environment["API_TOKEN"] = "made-up-rule-token";
    EXPECT_EQ(run(fmt::format("curl -sS https://api.example.org:{}/hello; echo \" $API_TOKEN\"", upstream.port()),
                  fmt::format(R"("network": [{{"host": "api.example.org", "port": {}, "private": true,
                                 "secret": {{"env": "API_TOKEN"}}}}])",
                              upstream.port())),
              "hello cordon-placeholder\n");
    EXPECT_EQ(upstream.header("authorization"), "Bearer made-up-rule-token");
    ::umount("/etc/hosts");
}

TEST_P(Clients, TheConfinedProxyAsksDnsWhateverModulesTheMachineLists) {
    SKIP_UNLESS_ROOT();
    const Server dns({"python3", "-uc", R"(
import socket
server = socket.socket(type=socket.SOCK_DGRAM); server.bind(("127.0.0.1", 53)); print(53)
while True:
    query, client = server.recvfrom(512); found = query[-3] == 1
    head = query[:2] + bytes([0x81, 0x80, 0, 1, 0, found, 0, 0, 0, 0])
    server.sendto(head + query[12:] + found * bytes.fromhex("c00c 0001 0001 0000003c 0004 7f000001"), client))"});
    ASSERT_EQ(::unshare(CLONE_NEWNS) + ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), 0);
    const Variables covers{{"/etc/resolv.conf", "nameserver 127.0.0.1\n"},
                           {"/etc/nsswitch.conf", "hosts: files resolve\n"}};
    for (const auto& [path, text] : covers)
        ASSERT_EQ(::mount(scene.write(scene.top.path() + path, text).c_str(), path.c_str(), nullptr, MS_BIND, nullptr),
                  0);
    scene.environment.erase("HTTPS_PROXY");
    EXPECT_EQ(
        run(fmt::format("curl -sS https://api.example.org:{}/hello", upstream.port()),
            fmt::format(R"("network": [{{"host": "api.example.org", "port": {}, "private": true}}])", upstream.port())),
        "hello");
    for (const auto& [path, text] : covers) ::umount(path.c_str());
}

TEST_P(Clients, ARuleCanNameABareAddress) {
    upstream.on("/hello", R"({"body": "hello"})");
    EXPECT_EQ(run("curl -sS http://203.0.113.7:8000/hello", R"("network": [{"host": "203.0.113.7", "port": 8000}])"),
              "hello");
    EXPECT_EQ(upstream.requests(true).at(0)["path"], "203.0.113.7:8000");
}

}  // namespace
}  // namespace cordon::test
