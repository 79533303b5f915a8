#include "policy/rules/bundles.hpp"

#include <array>

#include "base/text.hpp"

namespace cordon::policy {
namespace {

struct BundleEntry {
    std::string_view bundle;
    std::string_view host;
    std::string_view paths = "/**";  // separated by blanks
    bool post = false;               // POST in place of GET and HEAD
    bool plain_too = false;          // also on port 80
};

// An audit asks for advisories with a POST that stores nothing. Yarn 1 and pnpm 10 use the last two.
constexpr std::string_view npm_audits =
    "/-/npm/v1/security/advisories/bulk /-/npm/v1/security/audits/quick /-/npm/v1/security/audits";

// The agent is hostile, so add no place where a stranger can read the request logs or store data.
// Anyone can publish a release on GitHub. The rows for releases therefore name one repository, which the host of the
// files knows by its number.
constexpr std::array bundle_table{
    BundleEntry{"@npm", "registry.npmjs.org"},
    BundleEntry{"@npm", "registry.npmjs.org", npm_audits, true},
    // Yarn's name for the same registry.
    BundleEntry{"@npm", "registry.yarnpkg.com"},
    BundleEntry{"@npm", "registry.yarnpkg.com", npm_audits, true},
    // Corepack gets Yarn 2 and later from here, and the other package managers from the registry.
    BundleEntry{"@npm", "repo.yarnpkg.com", "/tags /*/packages/yarnpkg-cli/bin/yarn.js"},
    // node-gyp builds an addon against these headers. It asks below /dist for a Node other than the one that runs it.
    BundleEntry{"@npm", "nodejs.org",
                "/download/release/*/node-*-headers.tar.gz /download/release/*/SHASUMS256.txt "
                "/dist/*/node-*-headers.tar.gz /dist/*/SHASUMS256.txt"},

    BundleEntry{"@pypi", "pypi.org"},
    BundleEntry{"@pypi", "files.pythonhosted.org"},
    // uv installs the Python that a project asks for from its maker's mirror. Older versions know only GitHub.
    BundleEntry{"@pypi", "releases.astral.sh", "/github/python-build-standalone/releases/download/*/*"},
    BundleEntry{"@pypi", "github.com", "/astral-sh/python-build-standalone/releases/download/*/*"},
    BundleEntry{"@pypi", "release-assets.githubusercontent.com", "/github-production-release-asset/162334160/*"},

    BundleEntry{"@crates", "index.crates.io"},
    BundleEntry{"@crates", "static.crates.io"},
    BundleEntry{"@crates", "crates.io", "/api/v1/crates/**"},
    // rustup installs the toolchain that rust-toolchain.toml names, and fails if it cannot then update itself.
    BundleEntry{"@crates", "static.rust-lang.org", "/dist/** /rustup/release-stable.toml /rustup/archive/**"},

    // The toolchain that go.mod asks for is a module too.
    BundleEntry{"@go", "proxy.golang.org"},
    BundleEntry{"@go", "sum.golang.org"},
    // Large modules redirect to this bucket. Only its path is allowed, because anyone can own a bucket on this host.
    BundleEntry{"@go", "storage.googleapis.com", "/proxy-golang-org-prod/**"},
    // govulncheck's database.
    BundleEntry{"@go", "vuln.go.dev", "/index/* /ID/*"},

    // Maven's wrapper gets Maven from here too.
    BundleEntry{"@maven", "repo.maven.apache.org"},
    BundleEntry{"@maven", "repo1.maven.org"},
    // Gradle's plugin portal redirects to its own files, or to Maven Central.
    BundleEntry{"@maven", "plugins.gradle.org", "/m2/**"},
    BundleEntry{"@maven", "plugins-artifacts.gradle.org"},
    // Gradle's google(). A build that lists it asks it for every package, and stops at a refusal.
    BundleEntry{"@maven", "dl.google.com", "/dl/android/maven2/**"},
    // Gradle's wrapper is redirected to a release on GitHub.
    BundleEntry{"@maven", "services.gradle.org", "/distributions/*"},
    BundleEntry{"@maven", "github.com", "/gradle/gradle-distributions/releases/download/*/*"},
    BundleEntry{"@maven", "release-assets.githubusercontent.com", "/github-production-release-asset/696192900/*"},

    BundleEntry{"@rubygems", "rubygems.org"},
    BundleEntry{"@rubygems", "index.rubygems.org"},

    // The index, the packages, their signers and the lists of vulnerabilities. Uploads go to another host.
    BundleEntry{"@nuget", "api.nuget.org", "/v3/** /v3-flatcontainer/** /v3-index/** /v3-vulnerabilities/**"},

    BundleEntry{"@composer", "repo.packagist.org"},
    // The audit's POST stores nothing. The one to /downloads/ does, and Composer carries on when it is refused.
    BundleEntry{"@composer", "packagist.org", "/api/security-advisories/", true},
    // Packagist holds no code: a package is an archive of a commit on GitHub. Where the GitHub route is on, it fetches
    // that itself. These rows serve where it is off, as in the set-up.
    BundleEntry{"@composer", "api.github.com", "/repos/*/*/zipball/*"},
    BundleEntry{"@composer", "codeload.github.com", "/*/*/legacy.zip/*"},

    // apt checks signatures itself, and its stock sources use plain HTTP.
    BundleEntry{.bundle = "@apt", .host = "deb.debian.org", .plain_too = true},
    BundleEntry{.bundle = "@apt", .host = "security.debian.org", .plain_too = true},
    BundleEntry{.bundle = "@apt", .host = "archive.ubuntu.com", .plain_too = true},
    BundleEntry{.bundle = "@apt", .host = "*.archive.ubuntu.com", .plain_too = true},
    BundleEntry{.bundle = "@apt", .host = "security.ubuntu.com", .plain_too = true},
    BundleEntry{.bundle = "@apt", .host = "ports.ubuntu.com", .plain_too = true},
};

}  // namespace

std::vector<std::string> bundle_names() {
    std::vector<std::string> names;
    for (const BundleEntry& entry : bundle_table) {
        if (names.empty() || names.back() != entry.bundle) names.emplace_back(entry.bundle);
    }
    return names;
}

std::vector<NetworkRule> bundle_rules(std::string_view name) {
    std::vector<NetworkRule> rules;
    for (const BundleEntry& entry : bundle_table) {
        if (entry.bundle != name) continue;
        NetworkRule rule{.host = std::string(entry.host), .bundle = std::string(name)};
        const std::vector<std::string_view> paths = split(entry.paths, ' ');
        rule.paths.assign(paths.begin(), paths.end());
        if (entry.post) rule.methods = {"POST"};
        rules.push_back(rule);
        rule.port = 80;
        if (entry.plain_too) rules.push_back(rule);
    }
    return rules;
}

std::optional<std::string> bundle_allowing(const HttpRequest& request) {
    for (const std::string& name : bundle_names()) {
        if (allows_request(bundle_rules(name), request)) return name;
    }
    return std::nullopt;
}

}  // namespace cordon::policy
