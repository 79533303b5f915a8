#include "tests/proxy/rig.hpp"

namespace cordon::test {
namespace {

proxy::Settings settings_from(const Variables& variables, const policy::Policy& policy = {}) {
    const std::vector<std::string> assignments = as_assignments(variables);
    return proxy::read_settings(policy, Environment({assignments.begin(), assignments.end()}));
}

std::string problem_with(const Variables& variables, const policy::Policy& policy = {}) {
    try {
        settings_from(variables, policy);
    } catch (const Error& error) {
        return error.what();
    }
    return "";
}

TEST(ProxySettings, TheAgentGetsPlaceholdersAndUnusedTokensAreManagedToo) {
    const auto settings = settings_from({{"ANTHROPIC_AUTH_TOKEN", rule_token}, {"ANTHROPIC_API_KEY", model_token}});
    EXPECT_EQ(settings.model_sources(), "ANTHROPIC_AUTH_TOKEN");
    EXPECT_EQ(settings.agent_variables.at("ANTHROPIC_AUTH_TOKEN"), "cordon-placeholder");
    EXPECT_EQ(screen_for_tokens(settings)->find("--key=" + model_token), "ANTHROPIC_API_KEY");
    EXPECT_EQ(screen_for_tokens(settings)->find("--key=other"), "");
}

TEST(ProxySettings, ATokenTravelsInTheClearOnlyToLoopback) {
    Variables variables{{"ANTHROPIC_API_KEY", model_token}, {"ANTHROPIC_BASE_URL", "http://gateway.test"}};
    EXPECT_THAT(problem_with(variables), HasSubstr("in the clear"));
    variables["ANTHROPIC_BASE_URL"] = "http://127.0.0.1:8000";
    EXPECT_EQ(problem_with(variables), "");
    policy::Policy policy;
    policy.github.api_url = "http://127.0.0.1.test";
    EXPECT_THAT(problem_with({{"GH_TOKEN", github_token}}, policy), HasSubstr("in the clear"));
}

TEST(ProxySettings, BadSettingsAreNamed) {
    EXPECT_THAT(problem_with({{"CF_AIG_TOKEN", model_token}}), HasSubstr("CF_ACCOUNT_ID"));
    EXPECT_THAT(problem_with({{"GH_TOKEN", "a\r\nb: c"}}), HasSubstr("GH_TOKEN holds a line break"));
    EXPECT_THAT(problem_with({{"ANTHROPIC_CUSTOM_HEADERS", "no colon"}}), HasSubstr("Name: value"));
    EXPECT_THAT(problem_with({{"HTTPS_PROXY", "socks5://a.test"}}), HasSubstr("HTTPS_PROXY must look like"));
    EXPECT_THAT(problem_with({{"SSL_CERT_FILE", "/nonexistent"}}), HasSubstr("SSL_CERT_FILE"));
}

TEST(ProxySettings, ARulesSecretIsSetAndIsNoOtherRoutesToken) {
    policy::Policy policy;
    policy.network = {{.host = "a.test", .secret = {{"MINE"}}}};
    EXPECT_THAT(problem_with({}, policy), HasSubstr("MINE, which is not set"));
    EXPECT_THAT(problem_with({{"MINE", github_token}, {"GH_TOKEN", github_token}}, policy),
                HasSubstr("holds GH_TOKEN"));
    EXPECT_EQ(problem_with({{"MINE", rule_token}, {"GH_TOKEN", github_token}}, policy), "");
}

TEST(ProxySettings, ASecretsFileIsNotReachedThroughALinkInTheCheckout) {
    const TempFolder folder;
    folder.write("elsewhere", rule_token);
    folder.write("workspace/key", rule_token);
    folder.shell("ln -s ../elsewhere workspace/link");
    policy::Policy policy{.workspace = folder / "workspace"};
    policy.network = {{.host = "a.test", .secret = {{"", folder / "workspace/key"}}}};
    EXPECT_EQ(problem_with({}, policy), "");
    policy.network[0].secret->file = folder / "workspace/link";
    EXPECT_THAT(problem_with({}, policy), HasSubstr("cannot open the secret"));
}

}  // namespace
}  // namespace cordon::test
