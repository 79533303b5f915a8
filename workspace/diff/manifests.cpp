#include "workspace/diff/manifests.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "base/json.hpp"
#include "base/text.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

using nlohmann::json;

// What a manifest says about install scripts and about where dependencies come from, in a form that can be compared.
struct ManifestFacts {
    std::set<std::string> scripts;
    std::set<std::string> sources;
};

enum class ManifestForm : std::uint8_t { package_json, npm_lock, json_keys, lines, lock_lines, script };

// Each list has "|" between its items. In the `lines` form, a line counts if it or its heading contains an item.
struct ManifestKind {
    std::string_view names;
    ManifestForm form;
    std::string_view scripts;
    std::string_view sources;
};

constexpr std::array manifest_kinds{
    ManifestKind{
        "package.json", ManifestForm::package_json,
        "/scripts/preinstall|/scripts/install|/scripts/postinstall|/scripts/prepare|/scripts/preprepare|/scripts/"
        "postprepare|"
        "/scripts/prepublish|/scripts/dependencies|/scripts/pnpm:devPreinstall|/trustedDependencies|/dependenciesMeta|/"
        "allowScripts|"
        "/pnpm/onlyBuiltDependencies|/pnpm/patchedDependencies|/simple-git-hooks|/husky|/gitHooks|/lint-staged",
        "/packageManager|/publishConfig/registry|/pnpm/configDependencies"},
    ManifestKind{"package-lock.json|npm-shrinkwrap.json", ManifestForm::npm_lock},
    ManifestKind{"composer.json", ManifestForm::json_keys, "/scripts|/config/allow-plugins", "/repositories"},
    ManifestKind{"*requirements*.txt|*requirements*.in|*constraints*.txt", ManifestForm::lines, "",
                 "index-url|find-links|trusted-host|://|-e |-f |-i "},
    ManifestKind{"pyproject.toml|Pipfile|setup.cfg|pixi.toml", ManifestForm::lines,
                 "[build-system]|.hooks.|activation]|[tool.poetry.build]|cmdclass|setup_requires|_install=",
                 "[[source]]|.source]]|.sources|.index]]|index-url|index_url|find-links|dependency_links|git+|@http|@"
                 "file|{git=|{"
                 "url=|{path=|channels="},
    ManifestKind{"Cargo.toml", ManifestForm::lines,
                 "build=|proc-macro=", "[patch|[replace|git=|registry=|registry-index="},
    ManifestKind{"MODULE.bazel|WORKSPACE|WORKSPACE.bazel", ManifestForm::lines, "", "_override(|://"},
    ManifestKind{"vcpkg-configuration.json", ManifestForm::json_keys, "/overlay-ports",
                 "/registries|/default-registry"},
    ManifestKind{"flake.nix", ManifestForm::lines, "shellHook", "url="},
    ManifestKind{"go.mod|go.work", ManifestForm::lines, "", "=>"},
    ManifestKind{"Gemfile|Podfile", ManifestForm::lines, "plugin|_install|system(|`",
                 "source|git:|github:|path:|:git|:path|://"},
    ManifestKind{"pom.xml", ManifestForm::lines, "exec-maven-plugin|maven-antrun-plugin|<extension",
                 "epository>|<url>|<systemPath>"},
    ManifestKind{"*.gradle|*.gradle.kts|build.sbt", ManifestForm::lines, "applyfrom|apply(from",
                 "://|mavenLocal|flatDir|includeBuild"},
    ManifestKind{"*.csproj|*.fsproj|Directory.Build.props|Directory.Build.targets", ManifestForm::lines,
                 "<Exec|BuildEvent>", "RestoreSources|ProjectSources"},
    ManifestKind{"pubspec.yaml|mix.exs|Package.swift|deno.json|deno.jsonc", ManifestForm::lines, "allowScripts",
                 "git:|github:|hosted:|url:|\"http|-http"},
    ManifestKind{"environment.y*ml", ManifestForm::lines, "", "channels:|://"},
    ManifestKind{"yarn.lock|pnpm-lock.yaml|bun.lock|deno.lock|Cargo.lock|poetry.lock|uv.lock|pdm.lock|pylock*.toml|"
                 "Pipfile.lock|Gemfile.lock|"
                 "composer.lock|pubspec.lock|Podfile.lock|Package.resolved|mix.lock|flake.lock|pixi.lock",
                 ManifestForm::lock_lines},
    ManifestKind{"setup.py|build.rs|binding.gyp|extconf.rb|hatch_build.py|pdm_build.py|conanfile.py",
                 ManifestForm::script},
};

// A new package from one of these registries is an ordinary edit, and is not flagged.
constexpr std::array usual_origins{"registry.npmjs.org",
                                   "registry.yarnpkg.com",
                                   "pypi.org",
                                   "files.pythonhosted.org",
                                   "rubygems.org",
                                   "packagist.org",
                                   "pub.dev",
                                   "index.crates.io",
                                   "github.com/rust-lang/crates.io-index"};

const ManifestKind* manifest_kind_named(const std::string& name) {
    const auto fits = [&](std::string_view pattern) {
        return contains(pattern, "*") ? ::fnmatch(std::string(pattern).c_str(), name.c_str(), 0) == 0 : pattern == name;
    };
    const auto found = std::ranges::find_if(
        manifest_kinds, [&](const ManifestKind& kind) { return std::ranges::any_of(split(kind.names, '|'), fits); });
    return found == manifest_kinds.end() ? nullptr : &*found;
}

const ManifestKind* manifest_kind_of(std::string_view path) {
    const ManifestKind* kind = manifest_kind_named(std::string(name_of(path)));
    if (kind != nullptr || name_of(parent_of(path)) != "requirements") return kind;
    return manifest_kind_named("requirements" + std::string(ending_of(path)));
}

// Adds the origin of each unusual URL in the text: its host or, on a git host, its repository.
void add_origins(std::string_view text, std::set<std::string>& origins) {
    for (auto at = text.find("://"); at != std::string_view::npos; at = text.find("://", at + 1)) {
        constexpr std::size_t longest_origin = 300;
        const std::string_view rest = text.substr(at + 3, longest_origin);
        const auto parts = split(rest.substr(0, rest.find_first_of(" \t\r\n\"',}#?")), '/');
        std::string origin(parts.front());
        for (std::size_t part = 1; contains(parts.front(), "git") && part < std::min<std::size_t>(parts.size(), 3);
             ++part)
            origin += "/" + std::string(parts[part]);
        if (std::ranges::count(usual_origins, origin) == 0 || text.substr(0, at).ends_with("http"))
            origins.insert(origin);
    }
}

void add_lines(std::string_view text, std::string_view marks, std::set<std::string>& facts) {
    const auto all_marks = marks.empty() ? std::vector<std::string_view>() : split(marks, '|');
    std::string heading;
    for (const std::string_view written : split(text, '\n')) {
        std::string line(trim(written));
        if (line.empty() || line.starts_with('#') || line.starts_with("//")) continue;
        const auto starts_line = [&](std::string_view mark) { return mark.ends_with(' ') && line.starts_with(mark); };
        const bool is_option = std::ranges::any_of(all_marks, starts_line);
        std::erase_if(line, [](char byte) { return byte == ' ' || byte == '\t'; });
        if (const std::size_t end = line.find("]#"); line.starts_with('[') && end != std::string::npos)
            line.resize(end + 1);
        const bool is_top_key = line.ends_with(':') && !written.starts_with(' ') && !written.starts_with('-');
        if (is_top_key || (line.starts_with('[') && line.ends_with(']'))) heading = line.substr(0, 200);
        const auto marks_it = [&](std::string_view mark) { return contains(line, mark) || contains(heading, mark); };
        if (is_option || std::ranges::any_of(all_marks, marks_it)) facts.insert(heading + line);
    }
}

void add_keys(const json& document, std::string_view pointers, std::set<std::string>& facts) {
    for (const std::string_view pointer : split(pointers, '|')) {
        const json::json_pointer place{std::string(pointer)};
        if (document.contains(place)) facts.insert(std::string(pointer) + document.at(place).dump());
    }
}

// An install script such as "npm run setup" also runs the scripts that it names, and those that they name.
void add_named_scripts(const json& scripts, std::set<std::string>& facts) {
    std::vector<std::string> pending(facts.begin(), facts.end());
    while (scripts.is_object() && !pending.empty()) {
        std::string command = std::move(pending.back());
        pending.pop_back();
        std::ranges::replace_if(command, [](char letter) { return contains("\"'\\;&|()", {&letter, 1}); }, ' ');
        for (const std::string_view word : split(command, ' ')) {
            const auto script = scripts.find(word);
            if (script != scripts.end() && facts.insert(std::string(word) + script->dump()).second)
                pending.push_back(script->dump());
        }
    }
}

// Adds the versions that name a URL, a path or a repository. A plain version has neither a colon nor a slash.
void add_unusual_versions(const json& versions, std::set<std::string>& sources) {
    if (!versions.is_object()) return;
    for (const auto& [name, version] : versions.items()) {
        add_unusual_versions(version, sources);
        const std::string text = version.is_string() ? version.get<std::string>() : "";
        const bool is_own = text.starts_with("workspace:") || text.starts_with("catalog:");
        if (!is_own && (text.find_first_of(":/") != std::string::npos || text.ends_with(".tgz")))
            sources.insert(name + " " + text);
    }
}

void add_locked_packages(const json& packages, ManifestFacts& facts) {
    if (!packages.is_object()) return;
    for (const auto& [path, package] : packages.items()) {
        if (!package.is_object()) continue;
        if (package.value("hasInstallScript", json()) == true && !path.empty()) facts.scripts.insert(path);
        if (package.contains("dependencies")) add_locked_packages(package["dependencies"], facts);
        const json resolved = package.value("resolved", json());
        if (!resolved.is_string() || package.value("link", json()) == true) continue;
        const std::string url = resolved.get<std::string>();
        add_origins(url, facts.sources);
        // A URL that does not name this package is flagged too, as it may be another package from the same registry.
        const std::size_t folder = path.rfind("node_modules/");
        if (!contains(url, "/" + path.substr(folder == std::string::npos ? 0 : folder + 13) + "/-/"))
            facts.sources.insert(path + " " + url.substr(0, url.find("/-/")));
    }
}

ManifestFacts facts_in(const ManifestKind& kind, std::string_view text) {
    ManifestFacts facts;
    if (kind.form == ManifestForm::script) return {{std::string(text)}};
    if (kind.form == ManifestForm::lock_lines) {
        for (const std::string_view line : split(text, '\n')) {
            if (!contains(line, "deprecated") && !trim(line).starts_with('#')) add_origins(line, facts.sources);
        }
        return facts;
    }
    if (kind.form == ManifestForm::lines) {
        add_lines(text, kind.scripts, facts.scripts);
        add_lines(text, kind.sources, facts.sources);
        return facts;
    }
    const Json parsed = Json::parse_or_null(text);
    const json& document = parsed.raw();
    // A package manager may accept what cannot be parsed here, so any change to such a file is flagged.
    if (!document.is_object()) return text.empty() ? facts : ManifestFacts{{std::string(text)}};
    if (kind.form == ManifestForm::npm_lock) {
        for (const char* key : {"packages", "dependencies"}) {
            if (document.contains(key)) add_locked_packages(document[key], facts);
        }
        return facts;
    }
    add_keys(document, kind.scripts, facts.scripts);
    if (document.contains("scripts")) add_named_scripts(document["scripts"], facts.scripts);
    add_keys(document, kind.sources, facts.sources);
    for (const char* key : {"/dependencies", "/devDependencies", "/optionalDependencies", "/peerDependencies",
                            "/overrides", "/resolutions", "/pnpm/overrides"}) {
        const json::json_pointer place(key);
        if (kind.form == ManifestForm::package_json && document.contains(place))
            add_unusual_versions(document.at(place), facts.sources);
    }
    return facts;
}

}  // namespace

bool is_manifest(std::string_view path) {
    return manifest_kind_of(path) != nullptr;
}

std::string flag_for_change(std::string_view path, std::string_view old_content, std::string_view new_content) {
    const ManifestKind* kind = new_content.empty() ? nullptr : manifest_kind_of(path);
    if (kind == nullptr) return "";
    const ManifestFacts before = facts_in(*kind, without_bom(old_content));
    const ManifestFacts after = facts_in(*kind, without_bom(new_content));
    // Only additions to a lockfile are flagged, because it loses entries whenever a dependency is removed.
    const bool is_lockfile = kind->form == ManifestForm::npm_lock || kind->form == ManifestForm::lock_lines;
    const auto differ = [&](const auto& old, const auto& now) {
        return is_lockfile ? !std::ranges::includes(old, now) : old != now;
    };
    std::vector<std::string> flags;
    if (differ(before.scripts, after.scripts)) flags.emplace_back("install scripts");
    if (differ(before.sources, after.sources)) flags.emplace_back("where dependencies come from");
    return join(flags, ", and ");
}

}  // namespace cordon::workspace
