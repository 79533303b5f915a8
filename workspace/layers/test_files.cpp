#include "workspace/layers/test_files.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"
#include "policy/rules/path_patterns.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

// Each table holds gitignore patterns, separated by spaces.
constexpr std::string_view test_paths =
    "test/ tests/ testing/ __tests__/ __mocks__/ __snapshots__/ spec/ specs/ e2e/ testdata/ fixtures/ *.Tests/ "
    "test.* tests.* test_* test-* *_test.* *_tests.* *-test.* *.test.* *.spec.* *_spec.* *Test.* *Tests.* *.snap "
    "*.bats";
constexpr std::string_view test_settings =
    "Makefile GNUmakefile makefile *.mk justfile Justfile Taskfile.y*ml Rakefile CMakeLists.txt CMakePresets.json "
    "meson.build BUILD BUILD.bazel conftest.py pytest.ini tox.ini noxfile.py sitecustomize.py jest.config.* "
    "jest.setup.* vitest.* vite.config.* .mocharc* ava.config.* karma.conf.* playwright.config.* .rspec phpunit.xml* "
    "pom.xml build.gradle* settings.gradle* build.rs";
// These mostly hold other things, so only their sections on tests count.
constexpr std::string_view sectioned_settings = "pyproject.toml setup.cfg Cargo.toml";

bool is_in_table(std::string_view table, std::string_view path) {
    return std::ranges::any_of(split(table, ' '), [&](std::string_view text) {
        const auto pattern = policy::PathPattern::parse(text);
        if (!text.ends_with('/')) return pattern->matches(name_of(path), false);
        for (std::string_view folder = parent_of(path); !folder.empty(); folder = parent_of(folder)) {
            if (pattern->matches(name_of(folder), true)) return true;
        }
        return false;
    });
}

std::string sections_on_tests(std::string_view text) {
    std::string kept;
    bool in_section = false;
    for (const std::string_view line : split(text, '\n')) {
        if (line.starts_with('['))
            in_section = contains(line, "test") || contains(line, "tox") || contains(line, "tasks");
        if (in_section || line.starts_with("test") || line.starts_with("autotests")) kept += trim(line);
    }
    return kept;
}

std::string scripts_in_package(std::string_view text) {
    const Json package = Json::parse_or_null(without_bom(text));
    return Json(std::vector<Json>{package["scripts"], package["jest"], package["mocha"], package["ava"]}).dump();
}

// Rust keeps most tests at the end of the file that they test.
std::string_view rust_tests_in(std::string_view text) {
    return text.substr(std::min({text.find("#[cfg(test)]"), text.find("#[test]"), text.size()}));
}

}  // namespace

bool changes_tests(std::string_view path, std::string_view old_content, std::string_view new_content) {
    return is_in_table(test_paths, path) ||
           (path.ends_with(".rs") && rust_tests_in(old_content) != rust_tests_in(new_content));
}

bool changes_how_tests_run(std::string_view path, std::string_view old_content, std::string_view new_content) {
    if (name_of(path) == "package.json" || name_of(path) == "composer.json")
        return scripts_in_package(old_content) != scripts_in_package(new_content);
    if (is_in_table(sectioned_settings, path)) return sections_on_tests(old_content) != sections_on_tests(new_content);
    return is_in_table(test_settings, path);
}

}  // namespace cordon::workspace
