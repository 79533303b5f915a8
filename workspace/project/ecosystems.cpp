// One function for each kind of project. Each set-up fetches all that the check needs, since that has no registry.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/json.hpp"
#include "base/text.hpp"
#include "workspace/patch/patch.hpp"
#include "workspace/project/project.hpp"

namespace cordon::workspace {
namespace {

// The lines of a TOML or INI file's section.
std::string_view section_of(std::string_view text, std::string_view heading) {
    const std::size_t start = text.find(heading);
    return start == std::string_view::npos ? "" : text.substr(start, text.find("\n[", start) - start);
}

// The first of the usual names for test dependencies that the section defines.
std::string name_for_tests_in(std::string_view section) {
    for (const char* name : {"test", "tests", "testing", "dev"}) {
        for (const std::string_view line : split(section, '\n')) {
            if (contains(line, "=") && trim(line.substr(0, line.find('='))) == name) return name;
        }
    }
    return "";
}

constexpr std::string_view install_helpers = "husky lefthook git-hooks hooksPath patch-package playwright install";

Project describe_javascript(const ProjectFolder& folder) {
    const Json package = Json::parse_or_null(folder.read("package.json"));
    const std::string named = package["packageManager"].text();
    const auto uses = [&](std::string_view tool, std::string_view lockfiles) {
        return named.empty() ? !folder.present(lockfiles).empty() : named.starts_with(tool);
    };
    Project project{.hosts = {"@npm"}};
    std::string_view lockfiles = "package-lock.json npm-shrinkwrap.json";
    std::string_view frozen = " --frozen-lockfile";
    if (uses("pnpm", "pnpm-lock.yaml")) {
        project.tool = "pnpm";
        lockfiles = "pnpm-lock.yaml";
    } else if (uses("yarn", "yarn.lock")) {
        project.tool = "yarn";
        lockfiles = "yarn.lock";
        if (contains(folder.read("yarn.lock"), "__metadata:")) frozen = " --immutable";
    } else if (uses("bun", "bun.lock bun.lockb")) {
        project.tool = "bun";
        lockfiles = "bun.lock bun.lockb";
    } else {
        project.tool = "npm";
    }
    project.key = folder.present(lockfiles);
    const bool is_locked = !project.key.empty();
    project.setup = project.tool != "npm" ? fmt::format("{} install{}", project.tool, is_locked ? frozen : "")
                    : is_locked           ? "npm ci"
                                          : "npm install --no-package-lock";
    const bool has_members = package.has("workspaces") || folder.has("pnpm-workspace.yaml");
    project.key.insert(project.key.begin(), has_members ? "**/package.json" : "package.json");
    if (folder.has("patches")) project.key.emplace_back("patches");
    const std::string script = package["scripts"]["test"].text();
    if (!script.empty() && !contains(script, "no test specified")) {
        // Some runners wait for edits unless they think that they are in CI.
        const bool may_watch =
            contains(script, "react-scripts") || contains(script, "vitest") || contains(script, "watch");
        project.check =
            fmt::format("{}{} test", may_watch ? "CI=true " : "", project.tool == "bun" ? "bun run" : project.tool);
    } else if (project.tool == "bun") {
        project.check = "bun test";
    }
    // An install runs these, and what they build from the sources would be from before the patch.
    for (const char* name : {"prepare", "postinstall", "install"}) {
        const std::string text = package["scripts"][name].text();
        const auto is_in_text = [&](std::string_view tool) { return contains(text, tool); };
        const bool only_installs =
            !contains(text, "&&") && std::ranges::any_of(split(install_helpers, ' '), is_in_text);
        if (!text.empty() && !only_installs && !project.check.empty())
            project.check = fmt::format("{} run {} && {}", project.tool, name, project.check);
    }
    return project;
}

constexpr std::string_view requirement_files =
    "requirements.txt requirements-dev.txt requirements_dev.txt dev-requirements.txt requirements-test.txt "
    "requirements_test.txt test-requirements.txt requirements/test.txt requirements/tests.txt tests/requirements.txt";

// Adds a file of requirements, and those that it includes.
void add_requirements(const ProjectFolder& folder, const std::string& file, std::vector<std::string>& key) {
    if (!is_clean_path(file) || key.size() > 100 || std::ranges::count(key, file) > 0 || !folder.has(file)) return;
    key.push_back(file);
    for (const std::string text = folder.read(file); const std::string_view line : split(text, '\n')) {
        for (const std::string_view option : {"-r", "-c", "--requirement", "--constraint"}) {
            if (!line.starts_with(option)) continue;
            const std::string_view named = trim(line.substr(option.size(), line.find('#') - option.size()));
            add_requirements(folder,
                             (std::filesystem::path(parent_of(file)) / named.substr(named.starts_with('=') ? 1 : 0))
                                 .lexically_normal(),
                             key);
        }
    }
}

std::string pip_arguments(const ProjectFolder& folder, const std::string& pyproject) {
    std::string arguments;
    for (const std::string& file : folder.present(requirement_files)) arguments += " -r " + file;
    if (contains(pyproject, "[project]") || contains(pyproject, "[build-system]") || folder.has("setup.py")) {
        std::string extra = name_for_tests_in(section_of(pyproject, "[project.optional-dependencies]"));
        if (extra.empty()) extra = name_for_tests_in(section_of(folder.read("setup.cfg"), "[options.extras_require]"));
        arguments += extra.empty() ? " -e ." : fmt::format(" -e '.[{}]'", extra);
    }
    const std::string group = name_for_tests_in(section_of(pyproject, "[dependency-groups]"));
    return group.empty() ? arguments : arguments + " --group " + group;
}

Project describe_python(const ProjectFolder& folder) {
    const std::string pyproject = folder.read("pyproject.toml");
    Project project{.key = folder.present("pyproject.toml setup.py setup.cfg uv.lock poetry.lock"), .hosts = {"@pypi"}};
    for (const std::string& file : folder.present(requirement_files)) add_requirements(folder, file, project.key);
    const auto mentions_pytest = [&](const std::string& name) { return contains(folder.read(name), "pytest"); };
    const bool has_pytest = std::ranges::any_of(project.key, mentions_pytest);
    const bool has_tests = has_pytest || !folder.present("tests test tests.py pytest.ini conftest.py tox.ini").empty();
    const std::string extra = name_for_tests_in(section_of(pyproject, "[project.optional-dependencies]"));
    std::string python;
    if (folder.has("uv.lock") || (contains(pyproject, "[tool.uv") && !folder.has("poetry.lock"))) {
        const std::string group = name_for_tests_in(section_of(pyproject, "[dependency-groups]"));
        project.tool = "uv";
        project.setup = fmt::format("uv sync{}{}{}", folder.has("uv.lock") ? " --frozen" : "",
                                    group.empty() || group == "dev" ? "" : " --group " + group,
                                    extra.empty() ? "" : " --extra " + extra);
        python = "uv run --no-sync python";
    } else if (folder.has("poetry.lock") || contains(pyproject, "[tool.poetry")) {
        project.tool = "poetry";
        project.setup = extra.empty() ? "poetry install" : "poetry install --extras " + extra;
        python = "poetry run python";
    } else {
        const std::string arguments = pip_arguments(folder, pyproject);
        if (arguments.empty()) return {};
        project.tool = "python3";
        // Before Python 3.13 an environment does not ignore itself, and an agent would commit it.
        project.setup =
            fmt::format("python3 -m venv .venv && echo '*' > .venv/.gitignore && {}.venv/bin/pip install{}{}",
                        contains(arguments, "--group") ? ".venv/bin/pip install --upgrade pip && " : "", arguments,
                        has_tests ? " pytest" : "");
        python = ".venv/bin/python";
    }
    if (folder.has("manage.py") && !has_pytest) {
        project.check = python + " manage.py test";
    } else if (has_tests) {
        project.check = python + (has_pytest || project.tool == "python3" ? " -m pytest" : " -m unittest discover");
    }
    return project;
}

Project describe_cargo(const ProjectFolder& folder) {
    const bool has_members = contains(folder.read("Cargo.toml"), "[workspace");
    Project project{"cargo",
                    folder.has("Cargo.lock") ? "cargo fetch --locked" : "cargo fetch",
                    has_members ? "cargo test --offline --workspace" : "cargo test --offline",
                    folder.present("Cargo.lock"),
                    {"@crates"}};
    project.key.insert(project.key.begin(), has_members ? "**/Cargo.toml" : "Cargo.toml");
    return project;
}

Project describe_go(const ProjectFolder& folder) {
    // Building the tests once fills Go's cache, which would otherwise be empty for each check.
    return {"go",
            "go mod download && { go test -exec true ./... || true; }",
            "go test ./...",
            folder.present("go.mod go.sum"),
            {"@go"}};
}

// Maven and Gradle fetch the test runner only when they first run tests, which need not even compile. Only a download
// must not fail, or the cache would keep the gap.
std::string failing_only_on_downloads(const std::string& command) {
    return fmt::format(
        "{} 2>&1 | tee /tmp/downloads && ! grep -qiE 'could not (be )?resolve|artifacts? [a-z]* missing' "
        "/tmp/downloads",
        command);
}

Project describe_maven(const ProjectFolder& folder) {
    const std::string maven = folder.has("mvnw") ? "./mvnw" : "mvn";
    return {maven,
            failing_only_on_downloads(
                fmt::format("{0} -B -q clean && {0} -B -q --fail-never -Dmaven.test.failure.ignore test clean", maven)),
            maven + " -B --offline test",
            {"**/pom.xml"},
            {"@maven"}};
}

Project describe_gradle(const ProjectFolder& folder) {
    if (folder.has("pom.xml")) return {};
    const std::string gradle = folder.has("gradlew") ? "./gradlew" : "gradle";
    Project project{gradle,
                    failing_only_on_downloads(fmt::format("{0} help && {0} test --continue", gradle)),
                    gradle + " --offline test",
                    folder.present("gradle/libs.versions.toml gradle.lockfile"),
                    {"@maven"}};
    project.key.insert(project.key.begin(), "**/*.gradle*");
    return project;
}

Project describe_bundler(const ProjectFolder& folder) {
    Project project{"bundle",
                    "bundle config set --global path ~/.bundle/gems && bundle install",
                    "",
                    folder.present("Gemfile Gemfile.lock"),
                    {"@rubygems"}};
    if (contains(folder.read("Gemfile"), "gemspec")) project.key.emplace_back("*.gemspec");
    if (folder.has(".rspec") || (folder.has("spec") && !folder.has("test"))) {
        project.check = "bundle exec rspec";
    } else if (folder.has("test")) {
        project.check = folder.has("bin/rails") ? "bin/rails test" : "bundle exec rake test";
    }
    return project;
}

Project describe_composer(const ProjectFolder& folder) {
    // The bundle refuses Composer's report of what it has installed.
    Project project{"composer",
                    "composer config --global notify-on-install false && composer install --no-interaction",
                    "",
                    folder.present("composer.json composer.lock"),
                    {"@composer"}};
    const Json manifest = Json::parse_or_null(folder.read("composer.json"));
    if (manifest["scripts"].has("test")) {
        project.check = "composer test";
    } else if (!folder.present("phpunit.xml phpunit.xml.dist phpunit.dist.xml").empty()) {
        project.check = manifest["require-dev"].has("pestphp/pest") ? "vendor/bin/pest" : "vendor/bin/phpunit";
    }
    return project;
}

constexpr std::string_view dotnet_solutions = "*.sln *.slnx";
constexpr std::string_view dotnet_projects = "*.csproj *.fsproj *.vbproj";

Project describe_dotnet(const ProjectFolder& folder) {
    const std::vector<std::string> solutions = folder.present(dotnet_solutions);
    std::vector<std::string> files = solutions.empty() ? folder.present(dotnet_projects) : solutions;
    std::erase_if(files, [](const std::string& name) { return printable(name) != name; });
    if (files.empty()) return {};
    // dotnet will not choose among several files.
    const std::string file = std::ranges::min(files);
    const std::string named = shell_word("./" + file);
    Project project{"dotnet",
                    "dotnet restore " + named,
                    "",
                    folder.present("global.json Directory.Build.props Directory.Packages.props nuget.config "
                                   "NuGet.config NuGet.Config"),
                    {"@nuget"}};
    project.key.insert(project.key.begin(), "**/*.*proj");
    if (!solutions.empty()) project.key.emplace_back("*.sln*");
    // With no project of tests, `dotnet test` would pass whatever the patch.
    const std::string text = lower(folder.read(file));
    const auto is_in_text = [&](std::string_view word) { return contains(text, word); };
    if (std::ranges::any_of(split(solutions.empty() ? "test.sdk xunit tunit" : "test", ' '), is_in_text))
        project.check = fmt::format("dotnet build --no-restore {0} && dotnet test --no-build {0}", named);
    return project;
}

Project describe_cmake(const ProjectFolder& folder) {
    std::string lists;
    for (const std::string text = lower(folder.read("CMakeLists.txt")); const std::string_view line : split(text, '\n'))
        lists += line.substr(0, line.find('#'));
    std::string build = folder.path().empty() ? "build" : "build-" + folder.path();
    std::ranges::replace(build, '/', '-');
    build = shell_word("/tmp/" + build);
    const std::string configure = "cmake -S . -B " + build;
    Project project{"cmake"};
    if (contains(lists, "fetchcontent") || contains(lists, "cpmaddpackage"))
        project = {"cmake", configure, "", {"**/CMakeLists.txt"}, {"github.com", "codeload.github.com"}};
    if (contains(lists, "enable_testing") || contains(lists, "ctest")) {
        project.check = fmt::format(
            "{0} && cmake --build {1} -j $(nproc) && ctest --test-dir {1} --output-on-failure --no-tests=error",
            configure, build);
    }
    return project;
}

Project describe_make(const ProjectFolder& folder) {
    const std::string rules = "\n" + folder.read("Makefile");
    for (const char* target : {"test", "check"}) {
        if (contains(rules, fmt::format("\n{}:", target))) return {"make", "", fmt::format("make {}", target)};
    }
    return {};
}

}  // namespace

const std::vector<Ecosystem>& ecosystems() {
    static const std::vector<Ecosystem> table{
        {"package.json", "package-lock.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb", describe_javascript},
        {"pyproject.toml setup.py requirements.txt", "uv.lock poetry.lock", describe_python},
        {"Cargo.toml", "Cargo.lock", describe_cargo},
        {"go.mod", "go.mod", describe_go},
        {"pom.xml", "", describe_maven},
        {"settings.gradle settings.gradle.kts build.gradle build.gradle.kts", "gradlew", describe_gradle},
        {"Gemfile", "Gemfile.lock", describe_bundler},
        {"composer.json", "composer.lock", describe_composer},
        {"*.sln *.slnx *.csproj *.fsproj *.vbproj", dotnet_solutions, describe_dotnet},
        {"CMakeLists.txt", "", describe_cmake, true},
        {"Makefile", "", describe_make, true},
    };
    return table;
}

}  // namespace cordon::workspace
