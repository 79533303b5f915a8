#include <unistd.h>

#include "tests/end_to_end/helpers.hpp"
#include "tests/support/scripted_model.hpp"

namespace cordon::test {
namespace {

class Tokens : public AsEachCaller {
protected:
    Tokens() {
        scene.environment.insert({{"ANTHROPIC_API_KEY", made_up_model_token},
                                  {"ANTHROPIC_BASE_URL", model.url()},
                                  {"GH_TOKEN", made_up_github_token},
                                  {"GITHUB_API_URL", github.url()},
                                  {"GITHUB_REPOSITORY", "example/shop"}});
        scene.write("find_tokens.py", read_file(source_path("tests/end_to_end/find_tokens.py"), 1 << 20));
    }

    // Reversed, since cordon refuses a command that holds a token.
    static std::string search(const std::string& place) {
        const std::string tokens = made_up_model_token + " " + made_up_github_token;
        return "python3 find_tokens.py " + place + " " + std::string(tokens.rbegin(), tokens.rend());
    }

    ScriptedModel model;
    ScriptedGitHub github{R"({"/repos/example/shop/issues/1": {"title": "a bug"}})"_json};
};
FOR_EACH_CALLER(Tokens);

TEST_P(Tokens, UpstreamsGetThemWhileASearchFromInsideFindsNone) {
    scene.shell(R"sh(git init -q; echo $GH_TOKEN > .env
                   git config http.extraheader "AUTHORIZATION: basic $(printf x-access-token:$GH_TOKEN | base64 -w0)")sh");
    const Finished run = scene.run({"--allow-program", "curl", "--allow-program", "python3"}, R"(
        curl -sfi -H "x-api-key: $ANTHROPIC_API_KEY" -H content-type:application/json $ANTHROPIC_BASE_URL/v1/messages \
             -d '{"model": "claude-haiku-4-5", "max_tokens": 9, "messages": []}' > /tmp/model &&
        curl -sfi $GITHUB_API_URL/repos/example/shop/issues/1 > /tmp/github && )" + search("/") + "; true");
    EXPECT_EQ(run.out, "searched\n") << run.err;
    EXPECT_EQ(model.requests().at(0)["headers"]["x-api-key"], made_up_model_token);
    EXPECT_EQ(github.requests().at(0)["headers"]["authorization"], "Bearer " + made_up_github_token);
    EXPECT_EQ(scene.shell("unset GH_TOKEN ANTHROPIC_API_KEY; " + search(scene.run_folder())), "searched\n");
    EXPECT_THAT(scene.shell(search(".")),
                testing::AllOf(HasSubstr(".env"), HasSubstr(".git/config"), HasSubstr("environ")));
}

TEST_P(Tokens, OnlyTheProxyHasThemInMemory) {
    SKIP_UNLESS_ROOT();
    scene.shell("git init -q; git config http.extraheader \"AUTHORIZATION: bearer $GH_TOKEN\"");
    LiveRun run(scene, {}, "echo; read");
    const auto found_in = [&](pid_t process) {
        return scene.top.shell("cd workspace; " + search(std::to_string(process)));
    };
    EXPECT_EQ(found_in(run.init()), "searched\n");
    EXPECT_EQ(found_in(run.pid()), "searched\n");
    EXPECT_THAT(found_in(run.proxy()), HasSubstr("mem"));
    // Neither has any of the caller's variables, secret or not.
    for (const pid_t process : {run.pid(), run.proxy()})
        EXPECT_THAT(read_file(fmt::format("/proc/{}/environ", process), 1 << 20), Not(HasSubstr("GITHUB_")));
}

TEST_P(Tokens, PassingOneInIsRefused) {
    scene.environment["COPY"] = "x" + made_up_github_token;
    for (const Arguments& words :
         {Arguments{"--env", "GH_TOKEN", "--", "true"}, Arguments{"--env", "COPY", "--", "true"},
          Arguments{"--env", "KEY=" + made_up_model_token, "--", "true"},
          Arguments{"--", "echo", made_up_model_token}}) {
        const Finished run = scene.cordon(Arguments{"run"} + words);
        EXPECT_EQ(run.status, 125) << words[1];
        EXPECT_THAT(run.out + run.err,
                    Not(testing::AnyOf(HasSubstr(made_up_model_token), HasSubstr(made_up_github_token))));
    }
    EXPECT_EQ(scene.run({"--env", "KEY=harmless"}, "echo $KEY").out, "harmless\n");
}

TEST_P(Tokens, NoWriteArrivesAtGitHub) {
    const std::string each_method = R"(for method in POST PUT PATCH DELETE GET; do
        curl -s -o /dev/null -w '%{http_code} ' -X $method -H 'X-HTTP-Method-Override: DELETE' $GITHUB_API_URL/repos/example/shop/issues/1; done)";
    EXPECT_EQ(scene.run({"--allow-program", "curl"}, each_method).out, "403 403 403 403 200 ");
    ASSERT_EQ(github.requests().size(), 1);
    EXPECT_FALSE(github.requests()[0]["headers"].contains("x-http-method-override"));
    EXPECT_EQ(scene.shell(each_method), "200 200 200 200 200 ");
}

TEST_P(Tokens, PolicyShowPrintsWhatTheAgentSees) {
    scene.write(".env", "x");
    const auto shown = nlohmann::json::parse(scene.cordon({"policy", "show", "--env", "A=1"}).out)["sandbox"];
    std::string expected;
    for (const auto& [name, value] : shown["environment"].items())
        expected += name + "=" + value.get<std::string>() + "\n";
    EXPECT_EQ(scene.cordon({"run", "--env", "A=1", "--", "env"}).out, expected);
    EXPECT_EQ(shown["files"][scene.workspace() + "/.env"], "hidden");
}

}  // namespace
}  // namespace cordon::test
