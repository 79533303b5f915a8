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

constexpr KnownToolchain virtual_environment{"python", "VIRTUAL_ENV", "", ".", "", "pip.conf"};

constexpr auto known_toolchains = std::to_array<KnownToolchain>({
    {"rust", "CARGO_HOME", ".cargo", "bin", "registry git", "credentials credentials.toml config config.toml"},
    {"rust", "RUSTUP_HOME", ".rustup", "toolchains settings.toml"},
    {"node", "NVM_DIR", ".nvm", "versions alias nvm.sh", "", "versions/node/*/etc/npmrc"},
    {"node", "VOLTA_HOME", ".volta", "bin tools", "", "tools/image/node/*/etc/npmrc"},
    {"node", "FNM_DIR", ".local/share/fnm", "node-versions aliases", "", "node-versions/*/installation/etc/npmrc"},
    {"node", "", ".npm", "", "_cacache"},
    {"node", "PNPM_HOME", ".local/share/pnpm", "pnpm pnpx .tools global/*/.pnpm", "store"},
    {"node", "", ".cache", "", "node/corepack"},
    {"bun", "BUN_INSTALL", ".bun", "bin", "install/cache"},
    {"deno", "DENO_INSTALL", ".deno", "bin"},
    {"python", "PYENV_ROOT", ".pyenv", "bin libexec shims versions plugins pyenv.d version", "", "versions/*/pip.conf"},
    virtual_environment,
    {"python", "CONDA_PREFIX", "", "bin lib libexec include share"},
    {"python", "", ".local", "bin lib/python3* share/uv/python share/uv/tools share/pipx/venvs pipx/venvs"},
    {"python", "", ".cache", "", "pip uv pypoetry/virtualenvs", "uv/git-*"},
    {"python", "PIPX_HOME", "/opt/pipx", "venvs shared"},
    {"python", "PIPX_BIN_DIR", "/opt/pipx_bin", "."},
    {"ruby", "RBENV_ROOT", ".rbenv", "bin libexec shims versions rbenv.d version"},
    {"java", "JAVA_HOME", "", ".", "", "", "lib/security/cacerts jre/lib/security/cacerts"},
    {"java", "", "/usr/lib/jvm", "", "", "", "*/lib/security/cacerts"},
    {"java", "SDKMAN_DIR", ".sdkman", "candidates", "", "candidates/maven/*/conf/settings.xml",
     "candidates/java/*/lib/security/cacerts"},
    {"java", "", ".m2", "", "repository wrapper"},
    {"java", "GRADLE_USER_HOME", ".gradle", "", "caches wrapper", "gradle.properties"},
    {"go", "GOROOT", "", "."},
    {"go", "GOPATH", "go", "bin", "pkg/mod", "pkg/mod/cache/vcs"},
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
    // A workflow often puts a virtual environment on the PATH without activating it.
    for (const std::string_view folder : split(environment.get("PATH").value_or(""), ':')) {
        if (!folder.starts_with('/') || !folder.ends_with("/bin")) continue;
        const std::string base = parent_of(std::string(folder));
        if (!expand_below(base, "pyvenv.cfg").empty()) found.push_back(locate(virtual_environment, base));
    }
    return found;
}

}  // namespace cordon::sandbox
