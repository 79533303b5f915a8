#include "supervisor/hints/outside_paths.hpp"

#include <sys/stat.h>
#include <unistd.h>
#include <algorithm>
#include <filesystem>
#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"

namespace cordon::supervisor {
namespace {

using policy::Remedy;
using sandbox::Mount;
using sandbox::parent_of;

// The sandbox has its own of the first. Looking at a path in the others could make the host ask the network.
constexpr std::string_view folders_not_looked_at = "/proc /sys /dev /run/cordon /etc/ssl /net /afs /smb /nfs /misc";
// The agent chooses what its errors name, so no hint may lead a hurried operator to show one of these.
constexpr std::string_view credential_names =
    ".ssh .gnupg .aws .azure .kube .docker .pki .mozilla .password-store .claude .claude.json .codex .gemini "
    ".gitconfig "
    ".git .npmrc .yarnrc.yml .m2 .gradle .cargo .terraform.d .bashrc .bash_profile .profile .zshrc .zshenv gh git "
    "gcloud hub "
    "rclone op google-chrome chromium keyrings shadow shadow- gshadow sudoers ssh environment private _temp";
constexpr std::string_view credential_words =
    "credential secret token passw history cookie login auth .pem .key _key -key apikey";
constexpr std::string_view project_files =
    ".git package.json Cargo.toml go.mod pyproject.toml setup.py composer.json pom.xml Gemfile CMakeLists.txt";

bool exists(const std::string& path) {
    return ::access(path.c_str(), F_OK) == 0;
}

bool leads_to_a_mount(const sandbox::SandboxPlan& plan, const std::string& path) {
    const auto next = plan.mounts.lower_bound(path == "/" ? path : path + "/");
    return next != plan.mounts.end() && within(next->first, path);
}

}  // namespace

OutsidePaths::OutsidePaths(const sandbox::SandboxPlan& plan, const policy::Policy& policy,
                           std::vector<std::string> own_folders)
    : plan_(plan),
      home_(sandbox::trace(plan.caller.home).real),
      own_folders_(std::move(own_folders)),
      hidden_(policy::PathPatterns::hidden(policy.files.hide)),
      packages_(home_, plan.workspace) {
    own_folders_.insert(own_folders_.end(), policy.files.secrets.begin(), policy.files.secrets.end());
}

std::optional<sandbox::TracedPath> OutsidePaths::route_of(std::string_view written) const {
    std::string path(written);
    for (const std::string_view home : {"~/", "$HOME/"}) {
        if (written.starts_with(home)) path.replace(0, home.size() - 1, home_);
    }
    if (!path.starts_with('/')) path = plan_.folder + "/" + path;
    const auto is_looked_at = [](const std::string& place) {
        return std::ranges::none_of(split(folders_not_looked_at, ' '),
                                    [&](std::string_view folder) { return within(place, folder); });
    };
    if (!is_looked_at(std::filesystem::path(path).lexically_normal())) return std::nullopt;
    try {
        sandbox::TracedPath route = sandbox::trace(path);
        return is_looked_at(route.real) ? std::optional(std::move(route)) : std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

bool OutsidePaths::was_shown(const std::string& path) const {
    if (plan_.files.contains(path) || leads_to_a_mount(plan_, path) ||
        std::ranges::count(plan_.links, path, &sandbox::Link::path) > 0)
        return true;
    const auto found = plan_.mounts.find(plan_.enclosing_mount(path));
    if (found == plan_.mounts.end()) return false;
    const auto& [place, mount] = *found;
    // What is hidden in a checkout has a record of its own.
    if (place == path || mount.kind == Mount::Kind::checkout) return true;
    const std::string inside(*path_below(place, path));
    for (const workspace::Mask& mask : mount.masks) {
        if (within(inside, mask.path)) return mask.replacement.has_value();
    }
    return mount.source.empty() ? plan_.shows(path) : exists(mount.source + "/" + inside);
}

bool OutsidePaths::holds_much_else(const std::string& folder) const {
    return packages_.is_private(folder) || leads_to_a_mount(plan_, folder) || parent_of(folder) == "/";
}

bool OutsidePaths::may_hold_credentials(const std::string& path) const {
    const auto is_own = [&](const std::string& folder) { return within(path, folder) || within(folder, path); };
    if (std::ranges::any_of(own_folders_, is_own) ||
        hidden_.cover(path.substr(1), sandbox::is_folder(path)) != policy::Cover::none)
        return true;
    // The folders that also lead to the workspace say nothing about it.
    std::string shared = parent_of(path);
    while (!within(plan_.workspace, shared) && !within(home_, shared)) shared = parent_of(shared);
    const std::string rest = lower(*path_below(shared, path));
    const bool is_projects =
        rest.ends_with("/.git/objects") || rest.ends_with(".git") || contains(rest, "/.git/worktrees/");
    const auto tells = [&](std::string_view name) {
        return is_word_in(credential_names, name) && !(is_projects && name == ".git");
    };
    return std::ranges::any_of(split(rest, '/'), tells) ||
           std::ranges::any_of(split(credential_words, ' '),
                               [&](std::string_view word) { return contains(rest, word); });
}

// One file is seldom enough: a package needs its project, and a program its neighbours.
std::string OutsidePaths::whole_of(const std::string& path) const {
    if (path.ends_with("/objects")) return path;
    for (std::string folder = path; !holds_much_else(folder); folder = parent_of(folder)) {
        const auto is_there = [&](std::string_view name) { return exists(fmt::format("{}/{}", folder, name)); };
        if (std::ranges::any_of(split(project_files, ' '), is_there)) return folder;
    }
    if (sandbox::is_folder(path) || ::access(path.c_str(), X_OK) != 0 || holds_much_else(parent_of(path))) return path;
    const std::string folder = parent_of(path);
    return folder.ends_with("/bin") && !holds_much_else(parent_of(folder)) ? parent_of(folder) : folder;
}

std::optional<audit::Missed> OutsidePaths::explain_missing(std::string_view written) const {
    auto route = route_of(written);
    // An import may leave out its file's ending.
    if (route && !route->exists && written.starts_with("../")) route = route_of(written.substr(0, written.rfind('/')));
    if (!route || !route->exists) return std::nullopt;
    const std::string& path = route->real;
    const auto lost_link =
        std::ranges::find_if(route->links, [&](const sandbox::Link& link) { return !was_shown(link.path); });
    if (lost_link == route->links.end() && was_shown(path)) return std::nullopt;

    struct stat status{};
    if (::stat(path.c_str(), &status) != 0 || (S_ISDIR(status.st_mode) && holds_much_else(path))) return std::nullopt;
    if (S_ISSOCK(status.st_mode))
        return audit::Missed{
            path, "is a socket outside the sandbox, which is never shown; --forward reaches a service by its port"};
    if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode)) return std::nullopt;
    if (may_hold_credentials(path) ||
        hidden_.cover(std::filesystem::path(written).filename().native(), false) != policy::Cover::none)
        return audit::Missed{path, "exists only outside the sandbox, and stays there since it may hold credentials"};
    // Naming the link shows it too.
    std::string shown = whole_of(path);
    if (lost_link != route->links.end()) {
        const std::string target = sandbox::trace(lost_link->path).real;
        if (const auto below = path_below(target, shown))
            shown = below->empty() ? lost_link->path : fmt::format("{}/{}", lost_link->path, *below);
    }
    return audit::Missed{path, "exists only outside the sandbox", {{Remedy::List::read, shown}}};
}

std::optional<audit::Missed> OutsidePaths::explain_read_only(std::string_view written) const {
    const auto route = route_of(written);
    if (!route || (!written.starts_with('/') && contains(written, " "))) return std::nullopt;
    const std::string& path = route->real;
    const auto holder = plan_.mounts.find(plan_.enclosing_mount(path));
    if (holder != plan_.mounts.end() && holder->second.rights.write) return std::nullopt;
    // A message often starts with the path of the program that wrote it.
    if (route->exists && !sandbox::is_folder(path) && ::access(path.c_str(), X_OK) == 0) return std::nullopt;
    if (within(path, plan_.workspace))
        return audit::Missed{"the workspace", "is read-only in review mode", {{Remedy::List::mode, "fix"}}};
    return unwritable(*route);
}

std::optional<audit::Missed> OutsidePaths::explain_not_created(std::string_view written) const {
    const auto route = route_of(written);
    if (!route || route->exists || !sandbox::is_folder(parent_of(route->real)) || was_shown(parent_of(route->real)))
        return std::nullopt;
    return unwritable(*route);
}

audit::Missed OutsidePaths::unwritable(const sandbox::TracedPath& route) const {
    const std::string& path = route.real;
    audit::Missed missed{path, "cannot be written in the sandbox"};
    const bool is_whole =
        parent_of(path) == "/" || sandbox::is_folder(path) || (packages_.is_private(parent_of(path)) && !route.exists);
    const std::string folder = is_whole ? path : parent_of(path);
    if (!packages_.is_private(folder) && !may_hold_credentials(folder) && !within(folder, "/etc"))
        missed.remedies = {{Remedy::List::scratch, folder}};
    return missed;
}

}  // namespace cordon::supervisor
