#include <gmock/gmock.h>

#include "tests/support/scene.hpp"
#include "workspace/scan/packaged_files.hpp"
#include "workspace/scan/settings_text.hpp"

namespace cordon::test {
namespace {

TEST(CallersSettings, EachSyntaxKeepsItsRegistryAndLosesItsLogin) {
    for (const auto& [name, text] : std::vector<std::pair<std::string, std::string>>{
             {".npmrc", "@a:registry=https://own.example/\n//own.example/:_authToken=hunter2\n; hunter2\n"},
             {".npmrc", "\xef\xbb\xbf_AUTH = hunter2\r\n\r\nregistry=https://me:hunter2@own.example/\r\n"},
             {".npmrc", "key=\"BEGIN\nhunter2-b_c=\nhunter2=x\nhunter2x\"\nregistry=https://own.example"},
             {".npmrc", "_password=\"hunter2\\\"b\" # a \"\nregistry=https://own.example"},
             {"config.toml", "a = \"https://own.example\"\ntoken = \"open\n[env]\nA = \"x\"\nB = \"hunter2\"\n"},
             {".npmrc", "key=BEGIN\nhunter2-b_c==\nregistry=https://own.example"},
             {".yarnrc.yml",
              "npmScopes:\n  a:\n    npmAuthToken: hunter2\n    npmRegistryServer: https://own.example\n"},
             {".yarnrc", "registry \"https://own.example\"\n\"//own.example/:_authToken\" hunter2\n"},
             {".bunfig.toml", "[install]\nregistry = { url = \"https://own.example\", token = \"hunter2\" }\n"},
             {"pip.conf", "[global]\nextra-index-url =\n  https://hunter2@own.example/simple?key=hunter2\n"},
             {"config.toml",
              "[env]\nA = \"hunter2\"\n[registries.a]\nindex = \"https://own.example\"\ntoken = '''\nhunter2'''"},
             {".yarnrc", "\"//own.example/:_authToken\" \"hunter2\"\nregistry \"https://own.example\"\n"},
             {".yarnrc.yml",
              "npmScopes:\n  b: {npmRegistryServer: \"https://own.example\", npmAuthIdent: \"u:hunter2\", "
              "npmAuthToken: hunter2}\n"},
             {"config.toml", "[a]\nb = \"https://own.example\"\n[env]\nA = { value = \"hunter2\", force = true }\n"},
             {".yarnrc.yml", "npmAuthToken: hunter2\nnpmScopes:\n  a:\n    npmRegistryServer: https://own.example\n"},
             {"pip.conf", "cert = hunter2\nextra-index-url =\n  https://own.example/simple\n"},
             {".npmrc", "key=\"BEGIN\nhunter2\nhunter2==\"\nregistry=https://own.example\n"},
             {"pip.conf", "password = a\\\nhunter2-b=\nindex-url = https://own.example\n"},
             {".condarc", "channels:\n  - https://own.example/t/hunter2/acme\n"},
             {"pip.conf", "index-url = https://own.example/Xy7hunter2QzAbCd/acme/simple/\n"},
             {"init.gradle",
              "def pw = 'hunter2'\nurl 'https://own.example'\ncredentials(Header) {\n value =\n\"hunter2\"\n}\n"},
             {"settings.xml", "<properties><db.pw>hunter2</db.pw><at>https://own.example/a</at></properties>"},
             {"env", "GOPROXY=https://me:hunter2@own.example,direct\nGOAUTH=hunter2\n"},
             {"gradle.properties", "nexusLogin=hunter2\nrepository=https://own.example\n"},
             {"init.gradle", "maven {\n url 'https://own.example'\n credentials { password 'hunter2' }\n}\n"},
             {"config", "---\nBUNDLE_OWN__EXAMPLE: \"me:hunter2\"\nBUNDLE_MIRROR__ALL: \"https://own.example\"\n"},
             {"settings.xml",
              "<settings><!-- hunter2 "
              "--><servers><server><a>hunter2</a></server></servers><url>https://own.example</url></settings>"}}) {
        EXPECT_THAT(workspace::clean_settings(name, text),
                    testing::AllOf(testing::HasSubstr("own.example"), testing::Not(testing::HasSubstr("hunter2"))))
            << name;
    }
}

TEST(PackagesSettings, OnlyPublicFilesThatAreAsInstalledAreCopied) {
    const TempFolder top;
    top.shell(R"sh(mkdir -p etc/app var/lib/dpkg; cd etc/app; echo as-shipped | tee kept edited closed unlisted
        for name in kept edited closed; do echo " /etc/app/$name $(md5sum < $name | cut -c-32)"; done > ../../var/lib/dpkg/status
        chmod 600 closed; echo password >> edited; ln -s kept link)sh");
    workspace::copy_packaged_settings(top.path(), top / "copy");
    EXPECT_EQ(top.shell("ls copy/app"), "kept\nlink\n");
}

}  // namespace
}  // namespace cordon::test
