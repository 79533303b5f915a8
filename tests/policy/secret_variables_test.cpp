#include "policy/secret_variables.hpp"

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

}  // namespace
}  // namespace cordon::policy
