#include "workspace/layers/setup_inputs.hpp"

#include <fcntl.h>
#include <glob.h>

#include <algorithm>
#include <span>

#include <dirent.h>
#include <unistd.h>
#include "base/error.hpp"
#include "base/process.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "workspace/git/ignore.hpp"
#include "workspace/git/look_up.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/rules/symlinks.hpp"
#include "workspace/scan/credentials.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

constexpr std::string_view manager_settings =
    ".npmrc .yarnrc .yarnrc.yml .pnpmfile.cjs pnpm-workspace.yaml bunfig.toml .nvmrc .node-version "
    "pip.conf uv.toml poetry.toml .python-version .cargo/config .cargo/config.toml rust-toolchain rust-toolchain.toml "
    "go.work .mvn/maven.config .mvn/extensions.xml .mvn/wrapper/maven-wrapper.properties gradle.properties "
    "gradle/wrapper/gradle-wrapper.properties .bundle/config .ruby-version nuget.config global.json "
    ".tool-versions mise.toml .mise.toml .gitmodules";
// A set-up may only add what these lack.
constexpr std::string_view package_folders = "node_modules .venv venv vendor vendor/bundle";

bool matches_key(const policy::PathPattern& pattern, std::string_view path) {
    for (bool is_folder = false; !path.empty(); path = parent_of(path), is_folder = true) {
        if (pattern.matches(path, is_folder)) return true;
    }
    return false;
}

bool is_named_by(const std::vector<std::string>& key, const std::string& path) {
    const auto is_setting = [&](std::string_view name) { return ("/" + path).ends_with("/" + std::string(name)); };
    return std::ranges::any_of(split(manager_settings, ' '), is_setting) ||
           std::ranges::any_of(key, [&](const std::string& text) {
               const auto pattern = policy::PathPattern::parse("/" + text);
               return text == path || (pattern && matches_key(*pattern, path));
           });
}

// Finds the files that git shows below a folder.
void add_shown_files(int top, IgnoreRules& rules, const std::string& path, std::vector<std::string>& paths) {
    const Fd folder = limits::too_deep(path) ? Fd() : open_folder(top, path);
    for (const FolderEntry& entry : folder ? list_folder(folder.get()) : std::vector<FolderEntry>()) {
        const std::string inner = child_of(path, entry.name);
        if (entry.name == ".git" || rules.leaves_out(inner, entry.type == DT_DIR)) continue;
        if (entry.type == DT_DIR) {
            add_shown_files(top, rules, inner, paths);
        } else {
            paths.push_back(inner);
        }
    }
}

// A name with "*" matches any file on disk. "**" and a folder are followed only through the files that git shows.
std::vector<std::string> files_named_by(const std::string& pattern, const Fd& top, IgnoreRules& rules) {
    std::vector<std::string> paths;
    const auto itself = status_of(top.get(), pattern);
    if (itself && !is_folder(itself)) return {pattern};
    glob_t found{};
    if (::fchdir(top.get()) == 0 && ::glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found) == 0)
        paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    ::globfree(&found);
    const auto parsed = policy::PathPattern::parse("/" + pattern);
    std::vector<std::string> shown;
    if (contains(pattern, "**")) {
        add_shown_files(top.get(), rules, std::string(parent_of(pattern.substr(0, pattern.find_first_of("*?[\\") + 1))),
                        shown);
    } else {
        for (const std::string& path : paths)
            add_shown_files(top.get(), rules, path.substr(0, path.find_last_not_of('/') + 1), shown);
    }
    std::ranges::copy_if(shown, std::back_inserter(paths),
                         [&](const std::string& path) { return parsed && matches_key(*parsed, path); });
    return paths;
}

std::string describe_key_file(const std::string& file) {
    const auto text = read_following(file, limits::file_bytes);
    // A token that changes with each job is no reason to install again.
    return !text ? "" : sha256(name_of(file) == ".npmrc" ? clean_npmrc(*text).value_or(*text) : *text);
}

}  // namespace

KeyFiles read_key_files(const std::string& workspace, const std::vector<std::string>& key, const GitEnvironment& git) {
    KeyFiles result;
    const auto checkout = checkout_around(workspace);
    std::map<std::string, std::string> facts;
    std::set<std::string> folders{""};
    const Fd top = open_file(workspace, O_RDONLY | O_DIRECTORY);
    IgnoreRules rules(workspace, top.get(), {git});
    const auto link_at = [&](const std::string& path) -> std::optional<std::string> {
        const auto status = status_of(top.get(), path);
        return status && S_ISLNK(status->st_mode) ? std::optional(read_content(top.get(), path, *status))
                                                  : std::nullopt;
    };
    const auto add_file = [&](const std::string& path) {
        facts[path] = describe_key_file(child_of(workspace, path));
        const FollowedPath route = follow_path(path, link_at, workspace);
        if (route.links.empty()) return;
        result.linked.insert(route.links.begin(), route.links.end());
        if (!route.end || !result.linked.insert(*route.end).second) return;
        std::vector<std::string> below;
        add_shown_files(top.get(), rules, *route.end, below);
        for (const std::string& file : below) facts[file] = describe_key_file(child_of(workspace, file));
    };
    for (const std::string& pattern : key) {
        const auto paths = files_named_by(pattern, top, rules);
        if (paths.empty()) result.unmatched.push_back(pattern);
        for (const std::string& path : paths) {
            add_file(path);
            folders.emplace(parent_of(path));
        }
    }
    for (const std::string& folder : folders) {
        for (const std::string_view name : split(manager_settings, ' ')) add_file(child_of(folder, name));
        for (const std::string_view name : split(package_folders, ' ')) {
            const std::string path = child_of(folder, name);
            const Fd packages(::open(child_of(workspace, path).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
            if (!packages) continue;
            for (const FolderEntry& entry : list_folder(packages.get())) facts[child_of(path, entry.name)];
        }
    }
    if (checkout && !facts[".gitmodules"].empty()) {
        for (const IndexEntry& entry : checkout->tracked().below("").entries) {
            if (entry.is_submodule()) facts[entry.path] = entry.raw_id();
        }
    }
    std::string text;
    for (const auto& [path, fact] : facts) text += path + '\0' + fact + '\0';
    result.digest = sha256(text);
    return result;
}

std::vector<std::string> key_files_among(std::vector<std::string> paths, const std::string& workspace,
                                         const std::vector<std::string>& key, const GitEnvironment& git) {
    if (key.empty() || paths.empty()) return {};
    const std::set<std::string> linked = read_key_files(workspace, key, git).linked;
    const auto is_linked = [&](std::string_view path) {
        while (!path.empty() && !linked.contains(std::string(path))) path = parent_of(path);
        return linked.contains(std::string(path));
    };
    std::erase_if(paths, [&](const std::string& path) { return !is_linked(path) && !is_named_by(key, path); });
    return paths;
}

// A large program's build id is near its start, so its size and its two ends tell one version from another.
std::string fingerprint_of_tool(const std::string& name, const std::string& search_path) {
    constexpr std::size_t end_bytes = 32 << 10;
    const auto path = real_path(name.starts_with('/') ? name : find_program(name, search_path).value_or(""));
    const Fd file(path ? ::open(path->c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1);
    if (!file || !is_plain_file(file.get())) return "";
    const std::size_t size = size_of(file.get());
    std::string facts = fmt::format("{} {} ", *path, size) + read_part(file.get(), 0, end_bytes, *path) +
                        read_part(file.get(), size - std::min(size, end_bytes), end_bytes, *path);
    // A Node program's own file is only a few lines that never change.
    if (contains(*path, "/node_modules/"))
        facts += describe_key_file(child_of(parent_of(parent_of(*path)), "package.json"));
    return sha256(facts);
}

std::string first_misfit(const Sealed& sealed, const std::string& workspace) {
    const Fd top = open_file(workspace, O_PATH | O_DIRECTORY);
    for (const ShownChange& change : sealed.shown) {
        if (fingerprint(top.get(), change.path) != change.replaced) return change.path;
    }
    const auto checkout = checkout_around(workspace);
    for (const std::string& path : sealed.ignored) {
        if (!checkout || !status_of(top.get(), path)) continue;
        const std::string inside = child_of(*relative_to(checkout->top(), workspace), path);
        if (checkout->tracked().find(inside) != nullptr || checkout->tracked().has_below(inside)) return path;
    }
    return "";
}

}  // namespace cordon::workspace
