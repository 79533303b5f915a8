#include "workspace/layers/setup_inputs.hpp"

#include <fcntl.h>
#include <glob.h>

#include <algorithm>
#include <span>

#include <unistd.h>
#include "base/error.hpp"
#include "base/process.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "workspace/git/look_up.hpp"
#include "workspace/rules/limits.hpp"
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

// The files on disk that match, and those that git tracks, which is the only place where "**" or a folder is followed.
std::vector<std::string> files_named_by(const std::string& pattern, const std::string& workspace, Checkout* checkout) {
    std::vector<std::string> paths;
    const Fd top = open_file(workspace, O_PATH | O_DIRECTORY);
    const auto itself = status_of(top.get(), pattern);
    if (itself && !is_folder(itself)) return {pattern};
    glob_t found{};
    if (::fchdir(top.get()) == 0 && ::glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found) == 0)
        paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    ::globfree(&found);
    if (checkout == nullptr) return paths;
    const auto parsed = policy::PathPattern::parse("/" + pattern);
    const auto part = checkout->tracked().below(*relative_to(checkout->top(), workspace));
    for (const IndexEntry& entry : part.entries) {
        if (parsed && matches_key(*parsed, entry.path.substr(part.prefix)))
            paths.push_back(entry.path.substr(part.prefix));
    }
    return paths;
}

std::string describe_key_file(const std::string& file) {
    const auto text = read_following(file, limits::file_bytes);
    // A token that changes with each job is no reason to install again.
    return !text ? "" : sha256(name_of(file) == ".npmrc" ? clean_npmrc(*text).value_or(*text) : *text);
}

}  // namespace

KeyFiles read_key_files(const std::string& workspace, const std::vector<std::string>& key) {
    KeyFiles result;
    const auto checkout = checkout_around(workspace);
    std::map<std::string, std::string> facts;
    std::set<std::string> folders{""};
    for (const std::string& pattern : key) {
        const auto paths = files_named_by(pattern, workspace, checkout.get());
        if (paths.empty()) result.unmatched.push_back(pattern);
        for (const std::string& path : paths) {
            facts[path] = describe_key_file(child_of(workspace, path));
            folders.emplace(parent_of(path));
        }
    }
    for (const std::string& folder : folders) {
        for (const std::string_view name : split(manager_settings, ' ')) {
            const std::string path = child_of(folder, name);
            facts[path] = describe_key_file(child_of(workspace, path));
        }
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

bool is_key_file(const std::vector<std::string>& key, const std::string& path) {
    const auto is_setting = [&](std::string_view name) { return ("/" + path).ends_with("/" + std::string(name)); };
    return !key.empty() && (std::ranges::any_of(split(manager_settings, ' '), is_setting) ||
                            std::ranges::any_of(key, [&](const std::string& text) {
                                const auto pattern = policy::PathPattern::parse("/" + text);
                                return text == path || (pattern && matches_key(*pattern, path));
                            }));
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
