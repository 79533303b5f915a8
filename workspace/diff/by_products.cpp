#include "workspace/diff/by_products.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "policy/rules/path_patterns.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

// Each table holds gitignore patterns, separated by spaces.
constexpr std::string_view cache_folders =
    // Packages and environments.
    "node_modules bower_components site-packages .venv venv .tox .nox .eggs .npm .pnpm-store .yarn .bun .deno .cargo "
    ".rustup .gradle .m2 .bundle .gem .nuget .terraform .dart_tool "
    // Caches.
    "__pycache__ .cache .*[-_]cache .ccache .hypothesis .turbo .nx CMakeFiles go-build* jest jest_* pytest-of-* "
    "node-compile-cache v8-compile-cache* "
    // Git, and the agents' own records, which hold copies of the files that they edit.
    ".git file-history claude-* .codex .gemini";

constexpr std::string_view build_folders =
    "build build[-_]* _build .build cmake-build-* dist out output target bin obj gen generated Debug Release "
    "coverage htmlcov .nyc_output .next .nuxt .output .svelte-kit .angular _site *.egg-info vendor logs log";

constexpr std::string_view by_product_files =
    "*.o *.obj *.a *.lo *.la *.so *.so.* *.d *.gcda *.gcno *.gcov *.pyc *.class *.map *.tsbuildinfo *.out *.log *.tmp "
    "*.pid *.aux *.toc *.prof *.profraw *.sw? .coverage .coverage.* coverage.xml junit.xml .*cache CMakeCache.txt "
    "cmake_install.cmake config.status .ninja_* *.lock package-lock.json";

class NameTable {
public:
    explicit NameTable(std::string_view names) {
        for (const std::string_view name : split(names, ' ')) patterns_.push_back(*policy::PathPattern::parse(name));
    }

    [[nodiscard]] bool has(std::string_view path) const {
        return std::ranges::any_of(patterns_,
                                   [&](const auto& pattern) { return pattern.matches(name_of(path), false); });
    }

private:
    std::vector<policy::PathPattern> patterns_;
};

}  // namespace

bool is_cache_folder(int root, const std::string& path) {
    static const NameTable table(cache_folders);
    return table.has(path) || status_of(root, child_of(path, "CACHEDIR.TAG")) ||
           status_of(root, child_of(path, "pyvenv.cfg"));
}

bool is_build_folder(std::string_view path) {
    static const NameTable table(build_folders);
    // Below src/, a folder called "build" or "output" is ordinary source code.
    return table.has(path) && !contains("/" + std::string(path), "/src/");
}

bool is_below_build_folder(std::string_view path) {
    static const NameTable caches(cache_folders);
    while (!(path = parent_of(path)).empty()) {
        if (caches.has(path) || is_build_folder(path)) return true;
    }
    return false;
}

bool is_by_product(std::string_view path) {
    static const NameTable table(by_product_files);
    return table.has(path);
}

}  // namespace cordon::workspace
