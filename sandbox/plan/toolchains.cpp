#include "sandbox/plan/toolchains.hpp"

#include <array>

#include "base/text.hpp"

namespace cordon::sandbox {
namespace {

// Each list holds space-separated patterns that are relative to the toolchain's base folder; "." is the base itself.
struct KnownToolchain {
    std::string_view family;
    std::string_view variable;  // names the base, and is passed on if set
    std::string_view usual;     // the base otherwise: absolute, or below the home folder
    std::string_view read;
    std::string_view caches;
    std::string_view credentials;  // hidden, in case they lie in a folder that is shown
    std::string_view keystores;    // replaced by the run's Java keystore
};

constexpr auto known_toolchains = std::to_array<KnownToolchain>({
    {"rust", "CARGO_HOME", ".cargo", "bin", "registry git", "credentials credentials.toml config config.toml"},
    {"rust", "RUSTUP_HOME", ".rustup", "toolchains settings.toml"},
    {"node", "NVM_DIR", ".nvm", "versions alias nvm.sh", "", "versions/node/*/etc/npmrc"},
    {"node", "VOLTA_HOME", ".volta", "bin tools", "", "tools/image/node/*/etc/npmrc"},
    {"node", "FNM_DIR", ".local/share/fnm", "node-versions aliases", "", "node-versions/*/installation/etc/npmrc"},
    {"node", "", ".npm", "", "_cacache"},
    {"node", "PNPM_HOME", ".local/share/pnpm", "pnpm pnpx .tools global/*/.pnpm", "store"},
    {"node", "", ".cache", "", "node/corepack node-gyp yarn pnpm ms-playwright puppeteer Cypress"},
    {"node", "PLAYWRIGHT_BROWSERS_PATH", "", "."},
    {"node", "", ".yarn", "", "berry/cache"},
    {"bun", "BUN_INSTALL", ".bun", "bin", "install/cache"},
    {"deno", "DENO_INSTALL", ".deno", "bin"},
    {"python", "PYENV_ROOT", ".pyenv", "bin libexec shims versions plugins pyenv.d version", "", "versions/*/pip.conf"},
    {"python", "VIRTUAL_ENV", "", ".", "", "pip.conf"},
    {"python", "CONDA_PREFIX", "", ".", "", ".condarc conda-meta/state conda-meta/history"},
    {"python", "", ".local", "bin lib/python3* share/uv/python share/uv/tools share/pipx/venvs pipx/venvs"},
    {"python", "", ".cache", "", "pip uv pypoetry/virtualenvs pre-commit", "uv/git-* pre-commit/*/.git"},
    {"python", "PIPX_HOME", "/opt/pipx", "venvs shared"},
    {"python", "PIPX_BIN_DIR", "/opt/pipx_bin", "."},
    {"ruby", "RBENV_ROOT", ".rbenv", "bin libexec shims versions rbenv.d version"},
    {"ruby", "GEM_HOME", ".gem", "bin gems specifications extensions ruby"},
    {"ruby", "", ".local/share/gem", "ruby"},
    {"php", "", ".cache", "", "composer/files"},
    {"dotnet", "DOTNET_ROOT", ".dotnet", "dotnet host packs sdk sdk-manifests shared templates tools"},
    {"dotnet", "", ".nuget", "", "packages"},
    {"android", "ANDROID_HOME", "Android/Sdk", "."},
    {"android", "ANDROID_SDK_ROOT", "", "."},
    {"java", "JAVA_HOME", "", ".", "", "", "lib/security/cacerts jre/lib/security/cacerts"},
    {"java", "", "/usr/lib/jvm", "", "", "", "*/lib/security/cacerts"},
    {"java", "SDKMAN_DIR", ".sdkman", "candidates", "", "candidates/maven/*/conf/settings.xml",
     "candidates/java/*/lib/security/cacerts"},
    {"java", "", ".m2", "", "repository wrapper"},
    {"java", "GRADLE_USER_HOME", ".gradle", "", "caches wrapper", "gradle.properties"},
    {"go", "GOROOT", "", "."},
    {"go", "GOPATH", "go", "bin", "pkg/mod", "pkg/mod/cache/vcs"},
    {"go", "GOMODCACHE", "", "", ".", "cache/vcs"},
    {"go", "", ".cache", "", "go-build"},
    {"c", "", ".cache", "", "ccache"},
    {"asdf", "ASDF_DATA_DIR", ".asdf", "bin lib shims installs plugins", "", "installs/nodejs/*/etc/npmrc",
     "installs/java/*/lib/security/cacerts"},
    {"mise", "MISE_DATA_DIR", ".local/share/mise", "installs shims", "", "installs/node/*/etc/npmrc",
     "installs/java/*/lib/security/cacerts"},
    {"runner", "RUNNER_TOOL_CACHE", "/opt/hostedtoolcache", ".", "", "node/*/*/etc/npmrc",
     "Java_*/*/*/lib/security/cacerts"},
    {"brew", "HOMEBREW_PREFIX", "/home/linuxbrew/.linuxbrew", "bin lib opt Cellar include share"},
});

std::vector<std::string> paths_below(const std::string& base, std::string_view patterns) {
    std::vector<std::string> paths;
    for (const std::string_view pattern : split(patterns, ' ')) {
        if (pattern.empty()) continue;
        for (std::string& path : expand_below(base, pattern == "." ? "" : pattern)) paths.push_back(std::move(path));
    }
    return paths;
}

Toolchain locate(const KnownToolchain& known, const std::string& base) {
    Toolchain toolchain{known.family, trace(base)};
    const std::string& real = toolchain.base.real;
    toolchain.read = paths_below(real, known.read);
    toolchain.caches = paths_below(real, known.caches);
    toolchain.credentials = paths_below(real, known.credentials);
    toolchain.keystores = paths_below(real, known.keystores);
    return toolchain;
}

}  // namespace

std::vector<Toolchain> find_toolchains(const Environment& environment, const std::string& home) {
    std::vector<Toolchain> found;
    for (const KnownToolchain& known : known_toolchains) {
        const auto named = known.variable.empty() ? std::nullopt : environment.get(known.variable);
        std::string base(named.value_or(known.usual));
        if (base.empty()) continue;
        if (!named && !base.starts_with('/')) base = home + "/" + base;
        if (!base.starts_with('/') || !is_folder(base)) continue;

        found.push_back(locate(known, base));
        if (named) found.back().variables.emplace(known.variable, base);
    }
    return found;
}

}  // namespace cordon::sandbox
