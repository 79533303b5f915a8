#include <gmock/gmock.h>

#include "workspace/git/index.hpp"
#include "workspace/scan/credentials.hpp"
#include "workspace/tree/digests.hpp"

namespace cordon::workspace {
namespace {

TEST(UrlCredentials, GoAndAllElseStays) {
    EXPECT_EQ(without_url_credentials("x https://a:p@ss@h/p y http://t@h"), "x https://h/p y http://h");
    EXPECT_EQ(without_url_credentials("https://a:p/q@h/r ssh://a:p@h"), "https://h/r ssh://h");
    for (const char* clean : {"https://h:8080/@scope/x", "ssh://git@h/r", "git@h:r", "https://[::1]/@a"}) {
        EXPECT_EQ(without_url_credentials(clean), clean);
    }
}

TEST(GitCredentials, GoWhereverTheyStand) {
    const std::string harmless = "[user]\n\tname = a\n";
    EXPECT_EQ(clean_git_config(GitConfig::parse(harmless + "# a note\n[http]\nproxy = host:8080\n")), std::nullopt);
    for (const char* secret :
         {"[credential]\nusername = s3cr3t", "[remote \"a\"]\nurl = https://h/r?token=s3cr3t",
          "[http]\nproxy = a:s3cr3t@host:8080", "# cookie s3cr3t", "# ghp_s3cr3t", "[broken s3cr3t"}) {
        EXPECT_EQ(clean_git_config(GitConfig::parse(harmless + secret)), harmless) << secret;
    }
}

TEST(NpmCredentials, GoWhereverTheyStand) {
    EXPECT_EQ(clean_npmrc("_auth=${TOKEN}\nregistry=https://h/\n"), std::nullopt);
    EXPECT_EQ(clean_npmrc("_auth=${TOKEN:-s3cr3t}\n"), "");
    EXPECT_EQ(clean_npmrc("registry=https://h/:_authToken=s3cr3t\n"), "");
    EXPECT_EQ(clean_npmrc("fund=false\r_auth=s3cr3t\r"), "fund=false\r");
    EXPECT_EQ(clean_npmrc("registry=https://a:s3cr3t@h/\n"), "registry=https://h/\n");
}

TEST(GitConfiguration, ALongHeaderCannotBeMultipliedByItsKeys) {
    std::string text = "[a \"" + std::string(1 << 16, 'x') + "\"]\nkey\n";
    EXPECT_TRUE(GitConfig::parse(text).well_formed);
    for (int count = 0; count < 300; ++count) text += "key\n";
    EXPECT_FALSE(GitConfig::parse(text).well_formed);
}

TEST(GitIndex, ADamagedOneListsNothing) {
    // Version 4, with two entries. The second path is the first, less `dropped` bytes, and then `rest`.
    const auto index = [](char dropped, const std::string& rest) {
        const std::string fields(62, '\0');
        return std::string("DIRC\0\0\0\4\0\0\0\2", 12) + fields + '\0' + "a" + '\0' + fields + dropped + rest + '\0' +
               std::string(sha1_bytes, '\0');
    };
    const auto lists_the_first = [](const std::string& bytes) {
        return TrackedPaths(bytes, sha1_bytes, [](const std::string&) { return std::nullopt; }).find("a") != nullptr;
    };
    EXPECT_TRUE(lists_the_first(index(1, "b")));
    EXPECT_FALSE(lists_the_first(index(1, "b").substr(0, 100)));
    EXPECT_FALSE(lists_the_first(index(2, "b")));
    EXPECT_FALSE(lists_the_first(index(1, std::string(5000, 'b'))));
}

}  // namespace
}  // namespace cordon::workspace
