#include "policy/rules/bundles.hpp"

#include <array>

namespace cordon::policy {
namespace {

struct BundleEntry {
    std::string_view bundle;
    std::string_view host;
    std::string_view path = "/**";
    bool post = false;       // POST in place of GET and HEAD
    bool plain_too = false;  // also on port 80
};

constexpr std::array bundle_table{
    BundleEntry{"@npm", "registry.npmjs.org"},
    // `npm install` asks for advisories with a POST that stores nothing.
    BundleEntry{"@npm", "registry.npmjs.org", "/-/npm/v1/security/advisories/bulk", true},
    BundleEntry{"@npm", "registry.npmjs.org", "/-/npm/v1/security/audits/quick", true},
    BundleEntry{"@npm", "registry.yarnpkg.com"},
    BundleEntry{"@pypi", "pypi.org"},
    BundleEntry{"@pypi", "files.pythonhosted.org"},
    BundleEntry{"@crates", "index.crates.io"},
    BundleEntry{"@crates", "static.crates.io"},
    BundleEntry{"@crates", "crates.io", "/api/v1/crates/**"},
    BundleEntry{"@go", "proxy.golang.org"},
    BundleEntry{"@go", "sum.golang.org"},
    // Large modules redirect to this bucket. Only its path is allowed, because anyone can own a bucket on this host.
    BundleEntry{"@go", "storage.googleapis.com", "/proxy-golang-org-prod/**"},
    BundleEntry{"@maven", "repo.maven.apache.org"},
    BundleEntry{"@maven", "repo1.maven.org"},
    BundleEntry{"@maven", "plugins.gradle.org", "/m2/**"},
    BundleEntry{"@maven", "plugins-artifacts.gradle.org"},
    BundleEntry{"@rubygems", "rubygems.org"},
    BundleEntry{"@rubygems", "index.rubygems.org"},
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
        rule.paths = {std::string(entry.path)};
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
