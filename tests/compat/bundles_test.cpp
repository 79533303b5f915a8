// Each bundle covers its real clients' first run. The scripts in bundles/ lay out the stand-ins and start the clients.
#include "policy/rules/bundles.hpp"

#include <filesystem>
#include <optional>
#include <set>

#include "base/fd.hpp"
#include "base/text.hpp"
#include "tests/support/machine.hpp"
#include "tests/support/scene.hpp"
#include "tests/support/server.hpp"

namespace cordon::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::IsEmpty;

class Bundles : public testing::Test {
protected:
    // Runs the script's `publish`, and starts a stand-in for every host that it names.
    void publish(const std::string& name) {
        for (const std::string& file : {std::string("stand_in"), name})
            script_ += read_file(source_path("tests/compat/bundles/" + file + ".sh"), 1 << 20);
        scene.environment["SERVED"] = served_.path();
        scene.environment["TOOLS"] = tool_path("");
        scene.shell(script_ + "publish");

        json replies;
        for (const json& line : read_json_lines(served_ / "replies")) {
            const auto url = policy::parse_url(line["url"].get<std::string>());
            replies[url->target] = line["reply"];
            hosts_.insert(url->origin.host);
        }
        served_.write("script", replies.dump());
        std::vector<std::string> command{"python3", source_path("tests/proxy/upstream.py"), served_.path()};
        command.insert(command.end(), hosts_.begin(), hosts_.end());
        scene.environment["HTTPS_PROXY"] = stand_in_.emplace(command).url();
        scene.environment["SSL_CERT_FILE"] = served_ / "ca.pem";
    }

    Finished first_run(json policy) const {
        policy["mode"] = "fix";
        policy["env"] = {"TOOLS"};
        for (const char* folder : {"managers", "clients"}) {
            if (std::filesystem::exists(tool_path(folder))) policy["files"]["read"].push_back(tool_path(folder));
        }
        return scene.run({"--policy", scene.write(scene.top / "policy.json", policy.dump()), "--no-apply"},
                         "set -euo pipefail\n" + script_ + "first_run");
    }

    // The given field of the latest run's requests.
    [[nodiscard]] std::set<std::string> requests(const std::string& verdict, const std::string& field) const {
        std::set<std::string> values;
        for (const json& record : scene.records("request")) {
            if (record["verdict"] == verdict) values.insert(record.value(field, ""));
        }
        return values;
    }

    void expect_refused(const json& policy) const {
        EXPECT_NE(first_run(policy).status, 0);
        EXPECT_THAT(requests("deny", "host"), testing::Contains(testing::AnyOfArray(hosts_)));
        EXPECT_THAT(requests("allow", "host"), IsEmpty());
    }

    void expect_served(const json& policy, const std::set<std::string>& refused_paths = {}) const {
        const Finished run = first_run(policy);
        EXPECT_EQ(run.status, 0) << run.out << run.err;
        EXPECT_EQ(requests("allow", "host"), hosts_);
        EXPECT_EQ(requests("deny", "path"), refused_paths);
    }

    void expect_covered(const std::string& name, const std::string& bundle) {
        publish(name);
        expect_refused(json::object());
        expect_served({{"network", {bundle}}});
    }

    // Not rootless, because the clients may be in root's home.
    Scene scene{Caller::root};

private:
    TempFolder served_;
    std::optional<Server> stand_in_;
    std::string script_;
    std::set<std::string> hosts_;
};

#define SKIP_UNLESS_INSTALLED(client)                           \
    SKIP_UNLESS_FULL_RUN();                                     \
    if (!std::filesystem::exists(tool_path("clients/" client))) \
    GTEST_SKIP() << "scripts/install needs micromamba to get " client

TEST_F(Bundles, NpmInstallsAndAudits) {
    expect_covered("npm_audit", "@npm");
}

TEST_F(Bundles, NodeGypGetsHeaders) {
    expect_covered("node_gyp", "@npm");
}

TEST_F(Bundles, CorepackGetsYarnClassicWhichAudits) {
    SKIP_UNLESS_FULL_RUN();
    expect_covered("yarn_classic", "@npm");
}

TEST_F(Bundles, CorepackGetsYarnBerryWhichAudits) {
    SKIP_UNLESS_FULL_RUN();
    expect_covered("yarn_berry", "@npm");
}

TEST_F(Bundles, CorepackGetsPnpmWhichAudits) {
    SKIP_UNLESS_FULL_RUN();
    expect_covered("pnpm", "@npm");
}

TEST_F(Bundles, BunInstallsAndAudits) {
    SKIP_UNLESS_FULL_RUN();
    expect_covered("bun", "@npm");
}

TEST_F(Bundles, UvDownloadsAPython) {
    SKIP_UNLESS_INSTALLED("bin/uv");
    expect_covered("uv", "@pypi");
}

TEST_F(Bundles, RustupInstallsAToolchainBesideTheCallers) {
    SKIP_UNLESS_FULL_RUN();
    const auto rustup = find_program("rustup", callers_path());
    if (!rustup) GTEST_SKIP() << "rustup is not on the PATH";
    scene.install(*rustup, "rustup");
    expect_covered("rustup", "@crates");
}

TEST_F(Bundles, CargoAuditNeedsTheGitRoute) {
    SKIP_UNLESS_INSTALLED("bin/cargo-audit");
    publish("cargo_audit");
    expect_refused({{"network", {"@crates"}}});
    expect_served({{"github", {{"git", true}}}});
}

TEST_F(Bundles, GoSwitchesToTheProjectsToolchain) {
    SKIP_UNLESS_INSTALLED("bin/go");
    expect_covered("go", "@go");
}

TEST_F(Bundles, GradlesWrapperGetsGradleAPluginAndAPackage) {
    SKIP_UNLESS_INSTALLED("bin/gradle");
    publish("gradle");
    expect_refused(json::object());
    // The git route has the same host as the release.
    expect_served({{"network", {"@maven"}}, {"github", {{"git", true}}}});
}

TEST_F(Bundles, BundlerAndGemInstall) {
    SKIP_UNLESS_FULL_RUN();
    expect_covered("bundler", "@rubygems");
}

TEST_F(Bundles, DotnetRestoresAndAudits) {
    SKIP_UNLESS_INSTALLED("lib/dotnet/dotnet");
    expect_covered("nuget", "@nuget");
}

TEST_F(Bundles, ComposerInstallsAndAuditsWithOrWithoutTheGitHubRoute) {
    SKIP_UNLESS_FULL_RUN();
    publish("composer");
    expect_refused(json::object());
    expect_served({{"network", {"@composer"}}}, {"/downloads/"});
    expect_served({{"network", {"@composer"}}, {"github", false}}, {"/downloads/"});
}

// These only ask the table, and send nothing.
std::string bundle_for(const std::string& method, const std::string& address) {
    const auto url = policy::parse_url("https://" + address);
    return policy::bundle_allowing({method, url->origin, url->target}).value_or("none");
}

TEST(BundleRows, OnAHostThatAnyoneCanUseOnlyTheMakersPartIsOpen) {
    const std::string assets = "release-assets.githubusercontent.com/github-production-release-asset/";
    EXPECT_EQ(bundle_for("GET", "github.com/gradle/gradle-distributions/releases/download/v9/a.zip"), "@maven");
    EXPECT_EQ(bundle_for("GET", "github.com/astral-sh/python-build-standalone/releases/download/1/a.tgz"), "@pypi");
    EXPECT_EQ(bundle_for("GET", assets + "696192900/a"), "@maven");
    EXPECT_EQ(bundle_for("GET", assets + "162334160/a"), "@pypi");
    for (const std::string& address :
         std::vector<std::string>{"github.com/acme/app/releases/download/v9/a.zip", "github.com/acme/app",
                                  assets + "1/a", "api.github.com/repos/acme/app/issues", "api.github.com/user",
                                  "storage.googleapis.com/acme/a", "dl.google.com/a"})
        EXPECT_EQ(bundle_for("GET", address), "none") << address;
}

TEST(BundleRows, OnlyAnAuditMayPost) {
    std::set<std::string> paths;
    for (const std::string& name : policy::bundle_names()) {
        for (const policy::NetworkRule& rule : policy::bundle_rules(name)) {
            if (join(rule.methods, ",") != "GET,HEAD") paths.insert(rule.paths.begin(), rule.paths.end());
        }
    }
    EXPECT_THAT(paths, ElementsAre("/-/npm/v1/security/advisories/bulk", "/-/npm/v1/security/audits",
                                   "/-/npm/v1/security/audits/quick", "/api/security-advisories/"));
}

// The addresses are from these clients' sources and documents.
TEST(BundleRows, ClientsThatNoTestRunsAreCovered) {
    EXPECT_EQ(bundle_for("GET", "pypi.org/pypi/pad/1.0.0/json"), "@pypi");  // pip-audit
    EXPECT_EQ(bundle_for("GET", "vuln.go.dev/index/modules.json.gz"), "@go");
    EXPECT_EQ(bundle_for("GET", "vuln.go.dev/ID/GO-2021-0001.json.gz"), "@go");
    EXPECT_EQ(bundle_for("GET", "repo.maven.apache.org/maven2/org/apache/maven/apache-maven/3.9.9/a-bin.zip"),
              "@maven");
}

}  // namespace
}  // namespace cordon::test
