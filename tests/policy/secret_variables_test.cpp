#include "policy/rules/secret_variables.hpp"

#include <gmock/gmock.h>

namespace cordon::policy {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(SecretVariables, AreKnownByTheirNames) {
    const std::string value = "0123456789abcdef";
    for (const char* name : {"NPM_TOKEN", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD", "SENTRY_DSN", "npm_config__authToken",
                             "INPUT_API-KEY", "SLACK_WEBHOOK_URL"}) {
        EXPECT_THAT(secrets_in_variable(name, value), ElementsAre(value)) << name;
        EXPECT_THAT(secrets_in_variable(name, std::string_view(value).substr(1)), IsEmpty()) << name;
    }
    for (const char* name : {"PWD", "PATH", "GITHUB_SHA", "SSH_AUTH_SOCK", "GIT_AUTHOR_EMAIL", "NEXT_PUBLIC_MAPS_KEY",
                             "CACHE_KEY", "TOKEN_URL", "KEYBOARD"}) {
        EXPECT_THAT(secrets_in_variable(name, value), IsEmpty()) << name;
    }
}

TEST(SecretVariables, AUrlsPasswordAndAKeysLinesCountByThemselves) {
    EXPECT_THAT(secrets_in_variable("DATABASE_URL", "postgres://app:made-up-0123456789@db/app"),
                ElementsAre("made-up-0123456789"));
    EXPECT_THAT(secrets_in_variable("DATABASE_URL", "postgres://postgres:postgres@db/app"), IsEmpty());
    const std::string line(64, '7');
    EXPECT_THAT(
        secrets_in_variable("APP", "-----BEGIN PRIVATE KEY-----\n" + line + "\n-----END PRIVATE KEY-----").size(), 1);
}

TEST(SecretVariables, ASecretFieldCountsByItself) {
    const std::string secret = "madeupmadeupmadeup0020";
    for (const auto& [name, value] : std::vector<std::pair<const char*, std::string>>{
             {"AZURE", R"({"clientId": "0123456789abcdefgh", "clientSecret": ")" + secret + "\"}"},
             {"JDBC_URL", "jdbc:postgresql://db/x?user=0123456789abcdefgh&password=" + secret + "&ssl=true"},
             {"STORAGE", "AccountName=0123456789abcdefgh;AccountKey=" + secret + ";Suffix=x"},
             {"ORG_GRADLE_PROJECT_signingKey", secret}}) {
        EXPECT_THAT(secrets_in_variable(name, value), ElementsAre(secret)) << name;
    }
    const std::string login = "user:" + secret;
    EXPECT_THAT(secrets_in_variable("BUNDLE_GEMS__EXAMPLE__COM", login), ElementsAre(login, secret));
    for (const char* name : {"TOKENIZER", "KMS_KEY_ID"}) EXPECT_THAT(secrets_in_variable(name, secret), IsEmpty());
}

}  // namespace
}  // namespace cordon::policy
