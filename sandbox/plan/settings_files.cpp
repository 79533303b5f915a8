#include "sandbox/plan/settings_files.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "base/paths.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "workspace/scan/settings_text.hpp"

namespace cordon::sandbox {
namespace {

// Each list has blanks between its patterns, which are relative to the folder. With none, the variable names the file.
struct SettingsPlace {
    std::string_view variable;  // names the folder, and is passed on if set
    std::string_view usual;     // the folder otherwise: absolute, or below the home folder
    std::string_view files;
};

constexpr auto settings_places = std::to_array<SettingsPlace>({
    {"", ".",
     ".npmrc .yarnrc .yarnrc.yml .bunfig.toml .pip/pip.conf .condarc .m2/settings.xml .m2/toolchains.xml .gemrc "
     ".bundle/config .nuget/NuGet/NuGet.Config .tool-versions"},
    {"XDG_CONFIG_HOME", ".config", "pnpm/rc pip/pip.conf uv/uv.toml pypoetry/config.toml go/env mise/config.toml"},
    {"CARGO_HOME", ".cargo", "config config.toml"},
    {"GRADLE_USER_HOME", ".gradle", "gradle.properties init.gradle init.gradle.kts init.d/*.gradle*"},
    {"", "/etc", "npmrc pip.conf uv/uv.toml maven/settings.xml gemrc"},
    {"VIRTUAL_ENV", "", "pip.conf"},
    {"NPM_CONFIG_USERCONFIG"},
    {"npm_config_userconfig"},
    {"PIP_CONFIG_FILE"},
    {"UV_CONFIG_FILE"},
    {"GOENV"},
});

constexpr std::string_view registry_variables =
    "npm_config_registry NPM_CONFIG_REGISTRY YARN_REGISTRY YARN_NPM_REGISTRY_SERVER COREPACK_NPM_REGISTRY "
    "PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_TRUSTED_HOST UV_INDEX UV_INDEX_URL UV_EXTRA_INDEX_URL UV_DEFAULT_INDEX "
    "GOPROXY GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB GOFLAGS GOTOOLCHAIN CARGO_REGISTRIES_*_INDEX CARGO_REGISTRY_DEFAULT "
    "RUSTUP_DIST_SERVER";

void add_file(SandboxPlan& plan, const std::string& path) {
    const TracedPath route = trace(path);
    if (!route.exists || within(route.real, plan.workspace) || route.has_link_in(plan.workspace)) return;
    // A file that is a link into someone's dotfiles is shown where the tool looks for it.
    plan.settings.push_back(trace(parent_of(path)).real + path.substr(path.rfind('/')));
}

// pnpm would take the workspace for another disk, and refuse a node_modules that came from the usual store.
void keep_pnpms_store(SandboxPlan& plan, const Environment& environment) {
    const std::string store = environment.get_or("PNPM_HOME", plan.caller.home + "/.local/share/pnpm") + "/store";
    if (!is_folder(store)) return;
    plan.environment["pnpm_config_store_dir"] = store;
    // Before version 11, it reads only this file.
    const std::string file = trace(plan.caller.home + "/.config/pnpm").real + "/rc";
    if (std::ranges::count(plan.settings, file) == 0) plan.settings.push_back(file);
    plan.settings_first[file] = "store-dir=" + store + "\n";
}

// npm reads its global settings below the folder that node is installed in.
void add_npms_global_file(SandboxPlan& plan, const std::string& search_path) {
    const auto node = find_program("node", search_path);
    if (!node) return;
    const std::string file = parent_of(parent_of(trace(*node).real)) + "/etc/npmrc";
    const std::size_t before = plan.settings.size();
    add_file(plan, file);
    plan.environment["npm_config_globalconfig"] = plan.settings.size() > before ? file : "/etc/npmrc";
}

}  // namespace

void plan_settings(SandboxPlan& plan, const Environment& environment, const std::string& search_path) {
    for (const auto& [variable, usual, files] : settings_places) {
        const auto named = variable.empty() ? std::nullopt : environment.get(variable);
        std::string folder(named.value_or(usual));
        if (!named && !folder.empty() && !folder.starts_with('/')) folder = plan.caller.home + "/" + folder;
        if (!folder.starts_with('/')) continue;
        const std::size_t before = plan.settings.size();
        if (files.empty()) add_file(plan, folder);
        for (const std::string_view pattern : files.empty() ? std::vector<std::string_view>() : split(files, ' ')) {
            for (const std::string& path : expand_below(folder, pattern)) add_file(plan, path);
        }
        if (named && plan.settings.size() > before) plan.environment.emplace(variable, folder);
    }
    add_npms_global_file(plan, search_path);
    keep_pnpms_store(plan, environment);
    for (const std::string_view entry : environment.entries()) {
        const std::string name(entry.substr(0, entry.find('=')));
        const auto names_it = [&](std::string_view pattern) {
            return name.starts_with(pattern.substr(0, 2)) &&
                   ::fnmatch(std::string(pattern).c_str(), name.c_str(), 0) == 0;
        };
        static const auto patterns = split(registry_variables, ' ');
        if (name != entry && std::ranges::any_of(patterns, names_it))
            plan.environment[name] = workspace::without_logins_in_addresses(entry.substr(name.size() + 1));
    }
}

void show_settings(SandboxPlan& plan, const std::string& path, std::string text) {
    const auto holder = plan.mounts.find(plan.enclosing_mount(path));
    if (holder == plan.mounts.end()) {
        plan.files[path] = std::move(text);
    } else if (holder->second.kind == Mount::Kind::blank && holder->first != path) {
        // It lies in a folder of /usr that is shown empty.
        plan.files["/etc/npmrc"] = std::move(text);
        plan.environment["npm_config_globalconfig"] = "/etc/npmrc";
    } else if (holder->first != path && (holder->second.is_overlay() || holder->second.kind == Mount::Kind::scratch)) {
        const std::string inside(*path_below(holder->first, path));
        std::erase_if(holder->second.masks, [&](const workspace::Mask& mask) { return mask.path == inside; });
        holder->second.masks.push_back({inside, std::move(text)});
    }
}

}  // namespace cordon::sandbox
