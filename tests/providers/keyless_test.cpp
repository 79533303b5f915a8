// Credentials that the proxy signs with, or gets and renews by itself.
#include "tests/providers/stage.hpp"

namespace cordon::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;

const std::string oidc_request_token = "made-up-oidc-request-token-0123456789";
const std::string ask_function =
    R"(ask() { curl -s -d '{"model": "claude-haiku-4-5", "anthropic_version": "x", "messages": []}' "$URL"; }; )";

std::string check_signatures(const Stage& stage, const std::string& key, std::string_view part = "") {
    return output_of(run_command(stage.scene.command(
                                     {"node", source_path("tests/providers/check_signatures.mjs"), tool_path(""), key}),
                                 json(stage.requests(part)).dump()),
                     "the signer");
}

TEST(Signatures, AgreeWithTheAwsSdk) {
    Stage stage;
    stage.use("bedrock");
    stage.scene.environment.insert(
        {{"CLAUDE_CODE_USE_MANTLE", "1"}, {"ANTHROPIC_BEDROCK_MANTLE_BASE_URL", stage.api.url() + "/anthropic"}});
    stage.scene.run({"--mode", "fix"}, ask_function + R"(B=$ANTHROPIC_BEDROCK_BASE_URL
        URL=$B/model/eu.anthropic.claude-haiku-4-5-20251001-v1:0/invoke ask
        URL=$B/model/arn:aws:bedrock:eu-west-1:1:application-inference-profile%2Fabc/invoke ask
        curl -s "$B/inference-profiles?type=SYSTEM_DEFINED&nextToken=a%2Bb%3D&maxResults=5"
        URL=$ANTHROPIC_BEDROCK_MANTLE_BASE_URL/v1/messages?beta=true ask)");
    EXPECT_EQ(
        check_signatures(stage, stage.scene.environment["AWS_SECRET_ACCESS_KEY"]),
        "bedrock eu-west-1 same\nbedrock eu-west-1 same\nbedrock eu-west-1 same\nbedrock-mantle eu-west-1 same\n");
    EXPECT_THAT(check_signatures(stage, "another key"), Not(HasSubstr("same")));
}

class Keyless : public testing::TestWithParam<std::string>, protected Stage {
protected:
    Keyless() {
        Variables& variables = scene.environment;
        const std::string& way = GetParam();
        variables["GITHUB_API_URL"] = api.url();
        variables.insert({{"ACTIONS_ID_TOKEN_REQUEST_URL", api.url() + "/oidc?v=2"},
                          {"ACTIONS_ID_TOKEN_REQUEST_TOKEN", oidc_request_token}});
        if (way.starts_with("Anthropic")) {
            variables.insert({{"ANTHROPIC_BASE_URL", api.url()},
                              {setting = "ANTHROPIC_FEDERATION_RULE_ID", "fdrl_1"},
                              {"ANTHROPIC_ORGANIZATION_ID", "org"}});
            url = "$ANTHROPIC_BASE_URL/v1/messages";
        } else if (way.starts_with("Aws")) {
            variables.insert({{"CLAUDE_CODE_USE_BEDROCK", "1"},
                              {"ANTHROPIC_BEDROCK_BASE_URL", api.url()},
                              {setting = "AWS_ROLE_ARN", "arn:aws:iam::1:role/ci"},
                              {"AWS_ENDPOINT_URL_STS", api.url() + "/sts"}});
            url = "$ANTHROPIC_BEDROCK_BASE_URL/model/anthropic.claude-haiku-4-5/invoke";
        } else {
            variables.insert(
                {{"CLAUDE_CODE_USE_VERTEX", "1"},
                 {"ANTHROPIC_VERTEX_BASE_URL", api.url() + "/v1"},
                 {"ANTHROPIC_VERTEX_PROJECT_ID", "shop"},
                 {setting = "GOOGLE_APPLICATION_CREDENTIALS", scene.write("login.json", googles_file().dump())}});
            url =
                "$ANTHROPIC_VERTEX_BASE_URL/projects/shop/locations/global/publishers/anthropic/models/"
                "claude-haiku-4-5:rawPredict";
        }
        if (way.ends_with("File"))
            variables[way == "AwsFile" ? "AWS_WEB_IDENTITY_TOKEN_FILE" : "ANTHROPIC_IDENTITY_TOKEN_FILE"] =
                scene.write("identity", "made-up-identity-in-a-file-0123\n");
    }

    json googles_file() {
        if (GetParam() == "GoogleKey")
            return {{"type", "service_account"},
                    {"client_email", "ci@shop.example"},
                    {"token_uri", api.url() + "/token"},
                    {"private_key", scene.shell("openssl genpkey -quiet -algorithm RSA | tee ../key.pem")}};
        // This is the file that Google's own GitHub Action writes.
        return {{"type", "external_account"},
                {"audience", "//iam.googleapis.com/pool"},
                {"token_url", api.url() + "/token"},
                {"subject_token_type", "urn:ietf:params:oauth:token-type:jwt"},
                {"service_account_impersonation_url", api.url() + "/ci:generateAccessToken"},
                {"credential_source",
                 {{"url", api.url() + "/oidc?audience=pool"},
                  {"headers", {{"Authorization", "Bearer " + oidc_request_token}}},
                  {"format", {{"type", "json"}, {"subject_token_field_name", "value"}}}}}};
    }

    Finished run(const std::string& script) {
        return scene.run({"--mode", "fix"}, ask_function + "URL=" + url + "; " + script);
    }
    [[nodiscard]] std::vector<json> exchanges() const {
        return requests(GetParam().starts_with("Aws") ? "/sts" : "/token");
    }
    [[nodiscard]] std::vector<json> model_calls() const {
        return requests(setting.starts_with("ANTHROPIC") ? "/messages" : "claude");
    }

    std::string setting;
    std::string url;
};

TEST_P(Keyless, RequestsSideBySideShareOneCredentialThatTheAgentNeverSees) {
    std::string words;
    for (int number = 1; number <= 3; ++number) words += fmt::format("minted-made-up-token-{:04} ", number);
    api.play(one_by_one({{{"text", words + oidc_request_token}}}));
    const Finished run =
        this->run("(for _ in 1 2 3 4 5 6; do ask & done; wait; env; cat identity login.json) 2>&1 | rev");
    EXPECT_THAT(exchanges(), SizeIs(1)) << run.err;
    ASSERT_THAT(model_calls(), SizeIs(6)) << run.err;
    const std::string sent = model_calls().back()["headers"].dump();
    const std::string minted = sent.substr(sent.find("minted-made-up"), 25);
    const std::string seen(run.out.rbegin(), run.out.rend());
    EXPECT_THAT(seen, AllOf(HasSubstr("end_turn"), Not(HasSubstr(minted)), Not(HasSubstr(oidc_request_token)),
                            Not(HasSubstr("identity-in-a-file")), Not(HasSubstr("PRIVATE KEY"))));
    EXPECT_THAT(json(scene.records()).dump(), Not(HasSubstr("made-up")));
    const std::string proof = GetParam().ends_with("File") ? "made-up-identity-in-a-file-0123"
                              : GetParam() == "GoogleKey"  ? "assertion=ey"
                                                           : "token-0001";
    EXPECT_THAT(exchanges().front().value("body", ""), HasSubstr(proof));
    if (GetParam().starts_with("Aws")) {
        EXPECT_THAT(check_signatures(*this, "secret-" + minted, "claude"), Not(HasSubstr("differs")));
    }
}

TEST_P(Keyless, ACredentialIsRenewedBeforeItEnds) {
    api.set("lifetime", "2");
    run("ask; sleep 1.2; ask");
    ASSERT_THAT(exchanges(), SizeIs(2));
    ASSERT_THAT(model_calls(), SizeIs(2));
    const char* field = GetParam().starts_with("Aws") ? "x-amz-security-token" : "authorization";
    EXPECT_NE(model_calls().front()["headers"][field], model_calls().back()["headers"][field]);
}

TEST_P(Keyless, AFailureNamesTheStepAndTheSetting) {
    api.set("refuse", "");
    const Finished run = this->run("ask");
    for (const std::string& text : {run.out, run.err})
        EXPECT_THAT(text, AllOf(HasSubstr("cannot exchange the identity token for a credential"), HasSubstr(setting),
                                HasSubstr("not this repository")));
    EXPECT_THAT(model_calls(), SizeIs(0));
    EXPECT_THAT(scene.cordon({"doctor", "--online"}).out,
                testing::ContainsRegex("FAIL +model route[^\n]*not this repository"));
}

INSTANTIATE_TEST_SUITE_P(With, Keyless,
                         testing::Values("Anthropic", "AnthropicFile", "Aws", "AwsFile", "Google", "GoogleKey"),
                         [](const auto& way) { return way.param; });

TEST(KeylessSettings, AMissingIdentityStopsTheRunBeforeItStarts) {
    Stage stage;
    stage.scene.environment.insert({{"CLAUDE_CODE_USE_BEDROCK", "1"}, {"AWS_ROLE_ARN", "arn:aws:iam::1:role/ci"}});
    const Finished run = stage.scene.cordon({"claude", "go"});
    EXPECT_EQ(run.status, 125);
    EXPECT_THAT(run.err, AllOf(HasSubstr("AWS_WEB_IDENTITY_TOKEN_FILE"), HasSubstr("id-token: write")));
}

}  // namespace
}  // namespace cordon::test
