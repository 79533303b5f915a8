#include "tests/phases/phases.hpp"

namespace cordon::test {
namespace {

class Init : public testing::Test {
protected:
    // The policy that cordon init writes for these files, as cordon reads it.
    json policy_for(const std::map<std::string, std::string>& files) {
        scene.shell("rm -rf ./*");
        for (const auto& [path, text] : files) scene.write(path, text);
        said = scene.cordon({"init"}).err;
        return json::parse(scene.shell("cordon policy show --policy cordon.json"));
    }

    Scene scene{Caller::rootless};
    std::string said;
};

const std::string package = "\xef\xbb\xbf{\"scripts\": {\"test\": \"node --test\"}}\r\n";

TEST_F(Init, EachEcosystemGetsItsSetUpHostsKeyAndCheck) {
    struct Case {
        std::map<std::string, std::string> files;
        std::string setup, bundle, key, check;
    };
    for (const Case& each : std::vector<Case>{
             {{{"package.json", package}, {"package-lock.json", ""}},
              "npm ci",
              "@npm",
              "package-lock.json",
              "npm test"},
             {{{"package.json", package}, {"pnpm-lock.yaml", ""}},
              "pnpm install --frozen",
              "@npm",
              "pnpm-lock.yaml",
              "pnpm test"},
             {{{"package.json", package}, {"yarn.lock", "__metadata:"}},
              "yarn install --immutable",
              "@npm",
              "yarn.lock",
              "yarn test"},
             {{{"package.json", "{}"}, {"bun.lock", ""}}, "bun install", "@npm", "bun.lock", "bun test"},
             {{{"pyproject.toml", "pytest"}, {"uv.lock", ""}},
              "uv sync",
              "@pypi",
              "uv.lock",
              "uv run --no-sync python -m pytest"},
             {{{"pyproject.toml", "pytest"}, {"poetry.lock", ""}},
              "poetry install",
              "@pypi",
              "poetry.lock",
              "poetry run"},
             {{{"requirements.txt", ""}, {"tests/a.py", ""}},
              "-r requirements.txt pytest",
              "@pypi",
              "requirements.txt",
              "-m pytest"},
             {{{"Cargo.toml", ""}, {"Cargo.lock", ""}}, "cargo fetch --locked", "@crates", "Cargo.lock", "cargo test"},
             {{{"go.mod", ""}, {"go.sum", ""}}, "go mod download", "@go", "go.sum", "go test"},
             {{{"pom.xml", ""}, {"mvnw", ""}}, "./mvnw", "@maven", "**/pom.xml", "--offline test"},
             {{{"build.gradle.kts", ""}}, "gradle", "@maven", "**/*.gradle*", "--offline test"},
             {{{"Gemfile", ""}, {".rspec", ""}}, "bundle install", "@rubygems", "Gemfile", "rspec"},
             {{{"composer.json", "{}"}, {"composer.lock", ""}, {"phpunit.xml.dist", ""}},
              "composer install",
              "@composer",
              "composer.lock",
              "vendor/bin/phpunit"},
             {{{"composer.json", R"({"scripts": {"test": ["@lint", "phpunit"]}})"}},
              "composer install",
              "@composer",
              "composer.json",
              "composer test"},
             {{{"My App.sln", "App.Tests.csproj"}, {"app.csproj", ""}},
              "dotnet restore './My App.sln'",
              "@nuget",
              "**/*.*proj",
              "dotnet test --no-build './My App.sln'"}}) {
        const json made = policy_for(each.files);
        EXPECT_THAT(made["setup"]["run"].get<std::string>(), HasSubstr(each.setup));
        EXPECT_EQ(made["setup"]["network"][0]["bundle"], each.bundle);
        EXPECT_THAT(made["setup"]["key"], testing::Contains(each.key));
        EXPECT_THAT(made["check"].get<std::string>(), HasSubstr(each.check));
        EXPECT_EQ(made["network"].size(), 0);
    }
    EXPECT_THAT(policy_for({{"CMakeLists.txt", "ENABLE_TESTING()"}})["check"].get<std::string>(), HasSubstr("ctest"));
}

TEST_F(Init, SeveralProjectsAreJoinedAndTheirNamesStayText) {
    const json made = policy_for({{"go.mod", ""},
                                  {"$(web) \"ui/package.json", package},
                                  {"examples/a/package.json", package},
                                  {"$(web) \"ui/package-lock.json",
                                   R"("resolved": "https://npm.example.com/a.tgz", "url": "https://fund.example")"},
                                  {"$(web) \"ui/member/package.json", package}});
    EXPECT_EQ(made["setup"]["run"],
              "go mod download && { go test -exec true ./... || true; } && (cd '$(web) \"ui' && npm ci)");
    EXPECT_THAT(said, HasSubstr("left out the projects in examples/a;"));
    EXPECT_EQ(made["setup"]["network"].back()["host"], "npm.example.com");
    EXPECT_THAT(said,
                AllOf(HasSubstr("trust them: npm.example.com\n"), HasSubstr("cordon claude --policy cordon.json")));
}

TEST_F(Init, ItSaysWhatToFillInAndOverwritesNothing) {
    EXPECT_FALSE(policy_for({{"package.json", "not JSON"}}).contains("check"));
    EXPECT_THAT(said, HasSubstr(R"(fill in "check")"));
    EXPECT_FALSE(policy_for({}).contains("setup"));
    scene.shell("rm cordon.json; ln -s ../elsewhere cordon.json");
    EXPECT_THAT(scene.cordon({"init"}).err, HasSubstr("exists already"));
    EXPECT_FALSE(scene.top.has("elsewhere"));
}

TEST_F(Init, TheCheckRepeatsWhatAnInstallBuildsAndTheKeyHasIncludedFiles) {
    const auto check_with = [&](const std::string& prepare) {
        return policy_for(
            {{"package.json", json{{"scripts", {{"test", "node t.js"}, {"prepare", prepare}}}}.dump()}})["check"];
    };
    EXPECT_EQ(check_with("tsc"), "npm run prepare && npm test");
    EXPECT_EQ(check_with("husky"), "npm test");
    EXPECT_EQ(policy_for({{"requirements.txt", "-r in/base.txt # shared\r\n"},
                          {"in/base.txt", "-c ../pins.txt\n-r base.txt"},
                          {"pins.txt", ""}})["setup"]["key"],
              json({"requirements.txt", "in/base.txt", "pins.txt"}));
}

TEST_F(Init, OnlyHostsThatAreNeededAreOpened) {
    EXPECT_FALSE(policy_for({{"CMakeLists.txt", "# Works with FetchContent.\nenable_testing()"}}).contains("setup"));
    policy_for({{"package.json", package}, {"yarn.lock", R"(resolved "https://registry.yarnpkg.com/a/-/a-1.tgz#0a")"}});
    EXPECT_THAT(said, testing::Not(HasSubstr("other hosts")));
    policy_for({{"build.gradle", ""},
                {"gradle/wrapper/gradle-wrapper.properties", "distributionUrl=https\\://services.gradle.org/a"}});
    EXPECT_THAT(said, testing::Not(HasSubstr("other hosts")));
}

TEST_F(Init, ASolutionCoversItsProjectsAndOneWithNoTestsGetsNoCheck) {
    const json made = policy_for({{"app.slnx", "src/app.csproj"}, {"src/app.csproj", ""}});
    EXPECT_EQ(made["setup"]["run"], "dotnet restore ./app.slnx");
    EXPECT_FALSE(made.contains("check"));
    EXPECT_FALSE(policy_for({{"app.csproj", "<LangVersion>latest</LangVersion>"}}).contains("check"));
    EXPECT_TRUE(policy_for({{"app.csproj", R"(Include="Microsoft.NET.Test.Sdk")"}}).contains("check"));
}

TEST_F(Init, MavensSetUpFailsOnADownloadButNotOnTheCode) {
    const std::string setup = policy_for({{"pom.xml", ""}, {"mvnw", "cat said"}})["setup"]["run"];
    const auto status_after = [&](const std::string& error) {
        return scene.try_shell("chmod +x mvnw; echo " + error + " > said; " + setup).status;
    };
    EXPECT_EQ(status_after("COMPILATION ERROR"), 0);
    EXPECT_EQ(status_after("Could not resolve dependencies"), 1);
}

TEST_F(Init, AManifestThatGivesNothingHidesNoProjectBelowIt) {
    EXPECT_THAT(policy_for({{"pyproject.toml", "[tool.ruff]"}, {"backend/requirements.txt", "a"}})["setup"].dump(),
                HasSubstr("backend"));
}

TEST_F(Init, EachCMakeProjectHasItsOwnBuildFolder) {
    const std::string lists = "enable_testing()";
    EXPECT_THAT(policy_for({{"a/CMakeLists.txt", lists}, {"b/CMakeLists.txt", lists}})["check"].dump(),
                AllOf(HasSubstr("-B /tmp/build-a "), HasSubstr("-B /tmp/build-b ")));
}

}  // namespace
}  // namespace cordon::test
