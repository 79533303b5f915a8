#include "policy/rules/github.hpp"

#include "policy/rules/graphql.hpp"
#include "tests/proxy/rig.hpp"

namespace cordon::test {
namespace {

bool may_get_token(const std::string& target) {
    return policy::judge_github({.repos = {"acme/app"}}, "GET", target).token != policy::TokenUse::never;
}

TEST(GitHubEndpoints, OnlyContentGetsTheToken) {
    for (const std::string path : {"", "/pulls/1/files?page=2", "/contents/a%20b/c", "/contents", "/compare/a...b",
                                   "/branches/fix/one", "/git/trees/main:src", "/actions/jobs/1/logs"}) {
        EXPECT_TRUE(may_get_token("/repos/Acme/App" + path)) << path;
    }
    for (const std::string path : {"/actions/secrets",
                                   "/actions/variables",
                                   "/hooks",
                                   "/keys",
                                   "/collaborators",
                                   "/forks",
                                   "/environments",
                                   "/secret-scanning/alerts",
                                   "/branches/main/protection",
                                   "/branches/main%2fprotection",
                                   "//hooks",
                                   "/compare/main...other:private",
                                   "/compare/main...other%3Aprivate",
                                   "/issues/1/sub_issues",
                                   "%2f/hooks",
                                   "/issues/1%2fsub_issues",
                                   "/pulls/../hooks",
                                   "/contents/a?ref=other:private",
                                   "/tarball/other:private",
                                   "?callback=f",
                                   "/issues/1/timeline?a=1;c%61llback=f"}) {
        EXPECT_FALSE(may_get_token("/repos/acme/app" + path)) << path;
    }
    for (const char* path : {"/user", "/user/repos", "/orgs/acme/repos", "/installation/repositories", "/notifications",
                             "/search/repositories?q=repo:acme/app", "/graphql", "/repositories", "/"}) {
        EXPECT_FALSE(may_get_token(path)) << path;
    }
}

TEST(GitHubEndpoints, OnlyAConfinedSearchGetsTheToken) {
    for (const std::string query : {"q=repo:acme/app+crash", "q=%22this+or+that%22+repo%3Aacme%2Fapp&per_page=5",
                                    "q=file+not+found+repo:acme/app"}) {
        EXPECT_TRUE(may_get_token("/search/issues?" + query)) << query;
    }
    for (const std::string query :
         {"q=key", "q=repo:acme/app+org:acme", "q=repo:acme/app+OR+key", "q=NOT+repo:acme/app", "q=-repo:acme/app",
          "q=%22a+repo:acme/app+b%22", "q=repo:acme/app&q=key", "q=repo:acme/app;q=key", "q=repo:acme/app&q[]=key",
          "q=repo:acme/app+repo:%22acme/b%22", "q=repo:acme/app,acme/b", "q=repo:acme/app%0auser:acme",
          "q=-(+repo:acme/app+)", "q=key+OR%22a%22+repo:acme/app", "q=%22a%22NOT+repo:acme/app",
          "q=%5C%22+%22+repo:acme/app+%22+%5C%22"}) {
        EXPECT_FALSE(may_get_token("/search/code?" + query)) << query;
    }
}

TEST(Graphql, QueriesPassAndNoMutationDoes) {
    for (const char* document :
         {"{a}", "query Q($a: I = {b: 1}) @d { mutation { ...F } } fragment F on T {a}",
          "# mutation {a}\r\n{ a(b: \"} mutation {\\\"\") }", R"({a(b: """ } mutation { """)})"}) {
        EXPECT_TRUE(policy::judge_graphql_document(document).allowed) << document;
    }
    for (const char* document :
         {"mutation{a}", "{a}mutation{b}", "query Q{a},,mutation M{b}", "\xef\xbb\xbfmutation{a}", "subscription{a}",
          "#\rmutation{a}\n{b}", "#\u2028mutation{a}\n{b}", R"({a(b:"{")} mutation{c(d:"}")})", "query mutation{a}",
          R"({a(b:"""\""" """)} mutation{c} #""")})", R"({a(b:"\u0022)} mutation{c(d:\u0022")})", "{a}}", "{a", "",
          "{a(b:{)}", "{repository{x: tempCloneToken}}"}) {
        EXPECT_FALSE(policy::judge_graphql_document(document).allowed) << document;
    }
    for (const char* body : {R"([{"query":"{a}"}])", R"({"query":"mutation{a}","query":"{a}"})", R"({"query":["{a}"]})",
                             R"({"query":"{a}","extensions":{}})", R"({"query":"\u006dutation{a}"})"}) {
        EXPECT_FALSE(policy::judge_graphql_request(body).verdict.allowed) << body;
    }
}

class GitHubRoute : public ProxyRig {
protected:
    GitHubRoute() { upstream.on("*", R"({"json": []})"); }

    bool sends_token(const std::string& path) {
        curl(local + path);
        EXPECT_EQ(upstream.last()["path"], path);
        return upstream.header("authorization") == "Bearer " + github_token;
    }
    Json mcp(const std::string& method, const char* parameters) {
        const Json request{{"jsonrpc", "2.0"}, {"id", 1}, {"method", method}, {"params", Json::parse(parameters)}};
        return Json::parse(post("http://127.0.0.1:703/mcp", request.dump()).body);
    }

    const std::string local = "http://127.0.0.1:702";
};

TEST_F(GitHubRoute, NoWriteArrivesEvenWithARuleForTheHost) {
    policy.network = {{"api.github.com", 443, {"GET", "POST", "PUT", "PATCH", "DELETE"}}};
    for (const char* method : {"POST", "PUT", "PATCH", "DELETE"}) {
        const Reply reply = curl("https://api.github.com/repos/acme/app/issues", {"-X", method});
        EXPECT_THAT(Json::parse(reply.body)["message"].get<std::string>(), HasSubstr("read-only"));
    }
    EXPECT_EQ(curl(local + "/repos/acme/app?_method=DELETE").status, 403);
    EXPECT_THAT(upstream.requests(), IsEmpty());
    curl(local + "/user", {"-H", "X-HTTP-Method-Override: DELETE", "-H", "Authorization: mine"});
    EXPECT_EQ(upstream.header("x-http-method-override") + upstream.header("authorization"), "");
}

TEST_F(GitHubRoute, TheTokenGoesToNamedAndPublicRepositoriesOnly) {
    upstream.on("/repos/acme/secret", R"({"json": {"full_name": "acme/secret", "private": true}})");
    upstream.on("/repos/acme/inner", R"({"json": {"private": false, "visibility": "internal"}})");
    upstream.on("/repos/other/open", R"({"json": {"full_name": "other/open", "private": false}})");
    upstream.on("/repositories/1", R"({"json": {"full_name": "Acme/App", "private": true}})");
    upstream.on("/repositories/2", R"({"json": {"full_name": "acme/secret", "private": true}})");
    for (const char* path : {"/repos/acme/app/pulls", "/repos/other/open/pulls", "/repositories/1/pulls",
                             "/search/code?q=repo:acme/app+repo:other/open"}) {
        EXPECT_TRUE(sends_token(path)) << path;
    }
    for (const char* path :
         {"/repos/acme/secret", "/repos/acme/inner/pulls", "/repositories/2/pulls", "/repos/a/b/pulls",
          "/repos/other/open/releases", "/search/code?q=repo:acme/app+repo:acme/secret"}) {
        EXPECT_FALSE(sends_token(path)) << path;
    }
}

TEST_F(GitHubRoute, ALookUpThatFailsForNowIsSaidAndNotTakenForAnAnswer) {
    upstream.on("/repositories/1", R"({"status": 503})");
    const Reply reply = curl(local + "/repositories/1/pulls");
    EXPECT_EQ(reply.status, 502);
    EXPECT_THAT(reply.body, HasSubstr("GitHub answered 503"));
    upstream.on("/repositories/1", R"({"json": {"full_name": "acme/app", "private": true}})");
    EXPECT_TRUE(sends_token("/repositories/1/pulls"));
}

TEST_F(GitHubRoute, CredentialsAndOtherRepositoriesAreTakenOutOfReplies) {
    upstream.on("/repos/acme/app", R"({"json": {"full_name": "acme/app", "private": true, "temp_clone_token": "T",
        "parent": {"full_name": "acme/secret", "private": true}, "download_url": "https://raw.test/a?token=T"}})");
    upstream.on("/repos/acme/app/issues/1/timeline", R"({"json": [
        {"source": {"issue": {"title": "hidden", "repository": {"full_name": "acme/secret", "private": true}}}},
        {"commit_url": "https://api.github.com/repos/acme/secret/commits/1"},
        {"commit_url": "https://api.github.com/repos/acme/app/commits/1"}]})");
    upstream.on("/repos/acme/app/contents/a.json", R"({"body": "{ \"temp_clone_token\": 1 }",
        "headers": {"Content-Type": "application/vnd.github.raw+json"}})");
    EXPECT_EQ(curl(local + "/repos/acme/app").body,
              R"({"download_url":"https://raw.test/a","full_name":"acme/app","parent":null,"private":true})");
    EXPECT_EQ(curl(local + "/repos/acme/app/issues/1/timeline").body,
              R"([{"source":{"issue":null}},{"commit_url":"https://api.github.com/repos/acme/app/commits/1"}])");
    EXPECT_EQ(curl(local + "/repos/acme/app/contents/a.json").body, R"({ "temp_clone_token": 1 })");
}

TEST_F(GitHubRoute, AParentIssueElsewhereIsNotNamed) {
    upstream.on("/repos/acme/app/issues",
                R"({"json": [{"parent_issue_url": "https://a.test/repos/acme/secret/issues/1"},
        {"parent_issue_url": "https://a.test/repos/acme/app/issues/1"}]})");
    EXPECT_EQ(curl(local + "/repos/acme/app/issues").body,
              R"([{"parent_issue_url":null},{"parent_issue_url":"https://a.test/repos/acme/app/issues/1"}])");
}

TEST_F(GitHubRoute, ARenderedFilePassesAndBrokenJsonDoesNot) {
    const Json headers{{"Content-Type", "application/vnd.github.html+json"}};
    upstream.on("/repos/acme/app/readme", {{"body", R"(<div>"private"</div>)"}, {"headers", headers}});
    upstream.on("/repos/acme/app", {{"body", R"({"temp_clone_token": "T")"}, {"headers", headers}});
    EXPECT_EQ(curl(local + "/repos/acme/app/readme").body, R"(<div>"private"</div>)");
    EXPECT_EQ(curl(local + "/repos/acme/app").status, 502);
}

TEST_F(GitHubRoute, PagesLinkBackTheWayTheClientCameAlsoOnEnterprise) {
    policy.github.api_url = "https://ghe.example.org/api/v3";
    policy.github.graphql = true;
    upstream.on("/api/v3/repos/acme/app/pulls",
                R"({"headers": {"Link": "<https://ghe.example.org/api/v3/repositories/1/pulls?page=2>; rel=next"}})");
    EXPECT_THAT(curl(local + "/repos/acme/app/pulls").head, HasSubstr("<" + local + "/repositories/1/pulls?page=2>"));
    EXPECT_THAT(curl("https://ghe.example.org/api/v3/repos/acme/app/pulls").head,
                HasSubstr("<https://ghe.example.org/"));
    EXPECT_EQ(post("https://ghe.example.org/api/graphql", R"({"query":"{a}"})").status, 200);
    EXPECT_EQ(upstream.last()["path"], "/api/graphql");
}

TEST_F(GitHubRoute, ADownloadOpensOnlyItsOwnUrlWithoutTheToken) {
    const char* redirect = R"({"status": 302, "headers": {"Location": "https://blobs.example.org/a?sig=s3cret"}})";
    upstream.on("/repos/acme/app/tarball/main", redirect);
    upstream.on("/repos/acme/app/pulls", redirect);
    upstream.on("/a?sig=s3cret", R"({"body": "archive"})");
    EXPECT_EQ(curl(local + "/repos/acme/app/tarball/main").body, "archive");
    EXPECT_EQ(upstream.header("authorization"), "");
    EXPECT_EQ(curl("https://blobs.example.org/b").status, 403);
    EXPECT_THAT(curl(local + "/repos/acme/app/pulls").head, HasSubstr("Location: https://blobs.example.org/a\r\n"));
    EXPECT_EQ(records("request").at(1)["path"], "/a");
}

TEST_F(GitHubRoute, ADownloadIsCheckedByTheAddressThatItsNameHas) {
    const std::string own_server = fmt::format("https://localhost:{}/inside", upstream.port());
    upstream.on("/repos/acme/app/tarball/main", {{"status", 302}, {"headers", {{"Location", own_server}}}});
    EXPECT_THAT(curl(local + "/repos/acme/app/tarball/main").body, HasSubstr("127.0.0.1 is a private address"));
    EXPECT_THAT(upstream.requests(), SizeIs(1));
}

TEST_F(GitHubRoute, GitAndGraphqlAreOffUntilThePolicyNamesThem) {
    policy.network = {{"github.com"}};
    EXPECT_THAT(post(local + "/graphql", R"({"query":"{a}"})").body, HasSubstr("GraphQL is off"));
    EXPECT_THAT(curl("https://github.com/acme/app/info/refs?service=git-upload-pack").body, HasSubstr("git is off"));
    EXPECT_THAT(upstream.requests(), IsEmpty());
}

TEST_F(GitHubRoute, GitFetchesWithTheTokenOnlyFromNamedRepositoriesAndNeverPushes) {
    policy.github.git = true;
    EXPECT_EQ(curl("https://github.com/acme/app.git/info/refs?service=git-receive-pack").status, 403);
    EXPECT_EQ(curl("https://github.com/acme/app/info/refs?service=git-upload-pack&service=git-receive-pack").status,
              403);
    EXPECT_EQ(post("https://github.com/acme/app.git/git-receive-pack", "0000").status, 403);
    EXPECT_THAT(upstream.requests(), IsEmpty());
    post("https://github.com/acme/app.git/git-upload-pack", "0000");
    EXPECT_THAT(upstream.header("authorization"), StartsWith("Basic eC1hY2Nlc3MtdG9rZW46"));
    post("https://github.com/acme/secret.git/git-upload-pack", "0000");
    EXPECT_EQ(upstream.header("authorization"), "");
}

TEST_F(GitHubRoute, GraphqlSendsQueriesOnly) {
    policy.github.graphql = true;
    EXPECT_EQ(post(local + "/graphql", R"({"query":"mutation{a}"})").status, 403);
    EXPECT_EQ(post(local + "/graphql?query=mutation", R"({"query":"{a}"})").status, 403);
    EXPECT_THAT(upstream.requests(), IsEmpty());
    EXPECT_EQ(post(local + "/graphql", R"({"query":"{a}"})").status, 200);
    EXPECT_EQ(upstream.header("content-type"), "application/json");
}

TEST_F(GitHubRoute, ThePolicyCanTurnItOff) {
    policy.github.enabled = false;
    EXPECT_EQ(curl(local + "/repos/acme/app").status, 403);
    EXPECT_EQ(curl("https://api.github.com/repos/acme/app").status, 403);
    EXPECT_THAT(mcp("tools/list", "{}")["result"]["tools"], IsEmpty());
}

TEST_F(GitHubRoute, TheMcpToolReadsThroughTheSameRoute) {
    upstream.on("/repos/acme/app/pulls/1", {{"body", std::string(60'000, 'a') + github_token}});
    EXPECT_EQ(mcp("server/discover", "{}")["error"]["code"], -32601);
    EXPECT_EQ(mcp("initialize", R"({"protocolVersion": "2025-06-18"})")["result"]["protocolVersion"], "2025-06-18");
    EXPECT_EQ(mcp("tools/list", "{}")["result"]["tools"][0]["name"], "get");
    const auto get = [&](const std::string& arguments) {
        return mcp("tools/call", (R"({"name": "get", "arguments": )" + arguments + "}").c_str())["result"].dump();
    };
    EXPECT_THAT(get(R"({"path": "https://api.github.com/repos/acme/app/pulls/1"})"), HasSubstr("offset 49152"));
    EXPECT_THAT(get(R"({"path": "repos/acme/app/pulls/1", "offset": 59999, "accept": "a\r\nb: c"})"),
                HasSubstr("\"a****"));
    EXPECT_EQ(upstream.header("b"), "");
    EXPECT_THAT(get(R"({"path": "/repos/acme/app/../secret"})"), HasSubstr("dot segment"));
    get(R"({"path": "/search/issues?q=repo:acme/app a b"})");
    EXPECT_EQ(upstream.last()["path"], "/search/issues?q=repo:acme/app%20a%20b");
    EXPECT_THAT(records("request"), SizeIs(4));
}

}  // namespace
}  // namespace cordon::test
