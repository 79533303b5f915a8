#include "workspace/scan/survey.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workspace/files.hpp"
#include "workspace/git/ignore.hpp"
#include "workspace/limits.hpp"
#include "workspace/scan/credentials.hpp"
#include "workspace/scan/git_survey.hpp"
#include "workspace/scan/listing.hpp"

namespace cordon::workspace {
namespace {

using policy::Cover;

bool has_name(const std::vector<FolderEntry>& entries, std::string_view name) {
    return std::ranges::any_of(entries, [&](const FolderEntry& entry) { return entry.name == name; });
}

bool has_entry(int folder, const std::string& path) {
    struct stat status{};
    return ::fstatat(folder, path.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0;
}

bool is_git_folder(const std::vector<FolderEntry>& entries) {
    return looks_like_git_folder([&](std::string_view name) { return has_name(entries, name); });
}

// Whether the folders in this one are npm's packages.
bool holds_packages(std::string_view path) {
    return name_of(name_of(path).starts_with('@') ? parent_of(path) : path) == "node_modules";
}

class Surveyor {
public:
    explicit Surveyor(const SurveyRequest& request)
        : request_(request),
          hidden_(policy::PathPatterns::hidden(request.hide)),
          mounted_{request.folder},
          ignore_sources_{request.git},
          listing_(request.detail) {}

    Survey run() {
        const Fd top = open_file(request_.folder, O_RDONLY | O_DIRECTORY);
        const GitScope scope = GitScope::at_top(request_.folder, ignore_sources_);
        walk({.fd = top.get(), .scope = scope}, list_folder(top.get()));
        for (const auto& checkout : checkouts_) edit_index(*checkout);
        for (const std::string& path : findings_.obeyed) {
            const auto inside = relative_to(request_.folder, path);
            if (inside && !inside->empty()) listing_.data().obeyed.emplace_back(*inside);
        }
        const CallerSettings settings(request_.git, scope.checkout().get());
        return {masked_folders(), git_files_inside(settings, findings_.filters), std::move(listing_.data())};
    }

private:
    struct Place {
        int fd = -1;
        std::string path;
        GitScope scope;
        Cover cover = Cover::none;
        bool ignored = false;
    };

    void walk(const Place& place, const std::vector<FolderEntry>& entries) {
        if (!place.ignored) listing_.add_folder(place.fd, place.path, entries, place.scope);
        if (const auto checkout = place.scope.own_checkout()) add_checkout(checkout);
        if (is_git_folder(entries)) add_bare_repository(place);
        std::string path = place.path.empty() ? "" : place.path + '/';
        const std::size_t parent_size = path.size();
        for (const FolderEntry& entry : entries) {
            path.resize(parent_size);
            path += entry.name;
            const Cover cover = hidden_.cover(path, entry.type == DT_DIR, place.cover);
            if (cover != Cover::none && must_hide(place, entry, path, cover)) {
                hide(path);
            } else if (entry.type == DT_DIR) {
                enter(place, entry.name, path, cover);
            } else if (entry.name == ".npmrc" && !place.ignored && !hidden_.excepts(path)) {
                add_npmrc(path);
            }
        }
    }

    [[nodiscard]] bool must_hide(const Place& place, const FolderEntry& entry, const std::string& path,
                                 Cover cover) const {
        const bool is_folder = entry.type == DT_DIR;
        if (is_folder && hidden_.may_except_below(path)) return false;
        if (cover == Cover::by_policy) return true;
        if (place.ignored || place.scope.tracks(entry.name)) return false;
        return !is_folder || !(place.scope.tracks_below(entry.name) || is_python_environment(place, entry.name));
    }

    // These are often called .env.
    static bool is_python_environment(const Place& place, const std::string& name) {
        return has_entry(place.fd, name + "/pyvenv.cfg");
    }

    // Empty if the folder has gone, or cannot be looked at: then it cannot be shown either.
    Fd open_or_hide(int parent, const std::string& name, const std::string& path) {
        Fd folder = open_folder(parent, name);
        if (!folder && errno == ENOENT) return {};
        if (!folder && errno != EACCES) check(-1, "cannot open {}", printable(absolute(path)));
        if (folder && !limits::too_deep(path)) return folder;
        hide(path);
        return {};
    }

    // An ignored folder can be huge, so this matches no patterns, and leaves out the insides of npm's packages.
    void find_repositories(const Place& place, const std::string& name, const std::string& path) {
        const bool is_package = holds_packages(place.path) && !name.starts_with('@');
        if (is_package && !has_entry(place.fd, name + "/.git")) return;
        const Fd folder = open_or_hide(place.fd, name, path);
        if (!folder) return;
        const auto entries = list_folder(folder.get());
        const bool has_dot_git = has_name(entries, ".git");
        const Place inner{folder.get(), path, place.scope.enter(name, {has_dot_git, has_dot_git})};
        if (inner.scope.own_checkout()) return walk(inner, entries);
        if (is_git_folder(entries)) add_bare_repository(inner);
        for (const FolderEntry& entry : entries) {
            if (entry.type == DT_DIR) find_repositories(inner, entry.name, child_of(path, entry.name));
        }
    }

    void add_bare_repository(const Place& place) {
        // A committed one holds no credential of this job, and its settings could name any file to be hidden.
        if (!place.scope.tracks("HEAD")) git_.add_git_folder(absolute(place.path), "");
        findings_.obeyed.push_back(absolute(place.path));
    }

    void enter(const Place& place, const std::string& name, const std::string& path, Cover cover) {
        if (name == ".git") {
            if (!hidden_.leads_through(path)) return;
        } else if (place.ignored && !hidden_.policy_may_cover_below(path)) {
            return find_repositories(place, name, path);
        }
        const Fd folder = open_or_hide(place.fd, name, path);
        if (!folder) return;

        const auto entries = list_folder(folder.get());
        GitScope scope = place.scope.enter(name, {has_name(entries, ".git"), has_name(entries, ".gitignore")});
        const bool skimmed = (scope.is_ignored() && !place.scope.tracks_below(name)) || name == ".git";
        if (cover == Cover::by_default && is_python_environment(place, name)) cover = Cover::none;
        // A covered folder that is partly shown must be searched in full, even if it is ignored.
        walk({folder.get(), path, std::move(scope), cover, skimmed && cover == Cover::none}, entries);
    }

    void add_npmrc(const std::string& path) {
        const auto file = real_path(absolute(path));
        if (!file || !is_mounted(*file)) return;
        const auto text = read_following(*file, limits::settings_bytes);
        // One in UTF-16 means nothing to npm, yet the agent could read its token.
        if (!text || text->find('\0') != std::string::npos) return hide(path);
        if (auto clean = clean_npmrc(*text)) findings_.masks.emplace(*file, std::move(clean));
    }

    void add_checkout(const std::shared_ptr<Checkout>& checkout) {
        const std::string& common = checkout->common_folder();
        if (!is_mounted(common) && checkout->is_acknowledged()) mount_git_folder(common);
        if (!is_mounted(checkout->git_folder())) return;
        git_.add_git_folder(checkout->git_folder(), checkout->top());
        git_.add_git_folder(common, checkout->top());
        checkouts_.push_back(checkout);
        listing_.data().checkouts.push_back({std::string(relative_to(request_.folder, checkout->top()).value_or("")),
                                             checkout->git_folder(), common, checkout->id_bytes()});
    }

    // A bare repository may hold its worktrees, and those are not for this run.
    void mount_git_folder(const std::string& folder) {
        const Fd opened = open_file(folder, O_RDONLY | O_DIRECTORY);
        const auto entries = list_folder(opened.get());
        if (!is_git_folder(entries)) return;
        mounted_.push_back(folder);
        const Fd worktrees = open_folder(opened.get(), "worktrees");
        if (!worktrees) return;
        for (const FolderEntry& entry : list_folder(worktrees.get())) {
            const auto dot_git = read_plain(worktrees.get(), entry.name + "/gitdir", limits::settings_bytes);
            const std::string pointer(trim(dot_git.value_or("")));
            const auto other = real_path(
                pointer.starts_with('/') ? pointer : fmt::format("{}/worktrees/{}/{}", folder, entry.name, pointer));
            if (!dot_git || !other) continue;
            const std::string top(parent_of(*other));
            if (relative_to(folder, top) && !relative_to(top, request_.folder)) findings_.masks[top] = std::nullopt;
        }
    }

    void edit_index(Checkout& checkout) {
        IndexEdits edits{.owner = request_.shown_as};
        for (const auto& [path, replacement] : findings_.masks) {
            const auto inside = relative_to(checkout.top(), path);
            if (inside && !relative_to(checkout.common_folder(), path)) edits.masked.emplace_back(*inside);
        }
        if (!edits.owner && edits.masked.empty()) return;
        const auto file = real_path(checkout.git_folder() + "/index");
        if (!file) return;
        if (auto index = edited_index(checkout.read_index(), checkout.id_bytes(), edits)) {
            findings_.masks.emplace(*file, std::move(index));
        }
    }

    std::vector<MaskedFolder> masked_folders() {
        std::vector<MaskedFolder> folders;
        for (const std::string& folder : mounted_) folders.push_back({folder, {}});
        for (auto& mask : findings_.masks) {
            const std::string& path = mask.first;
            if (lies_in_hidden_folder(path)) continue;
            const auto home = std::ranges::find_if(
                folders, [&](const MaskedFolder& folder) { return relative_to(folder.path, path).has_value(); });
            if (home == folders.end() || home->path == path) continue;
            home->masks.push_back({std::string(*relative_to(home->path, path)), std::move(mask.second)});
        }
        return folders;
    }

    [[nodiscard]] bool lies_in_hidden_folder(std::string_view path) const {
        while ((path = parent_of(path)).size() > 1) {
            const bool is_mount = std::ranges::find(mounted_, path) != mounted_.end();
            if (is_mount) return false;
            if (findings_.masks.contains(std::string(path))) return true;
        }
        return false;
    }

    [[nodiscard]] bool is_mounted(std::string_view path) const {
        return std::ranges::any_of(mounted_,
                                   [&](const std::string& folder) { return relative_to(folder, path).has_value(); });
    }

    [[nodiscard]] std::string absolute(std::string_view path) const { return child_of(request_.folder, path); }
    void hide(std::string_view path) { findings_.masks[absolute(path)] = std::nullopt; }

    const SurveyRequest& request_;
    policy::PathPatterns hidden_;
    std::vector<std::string> mounted_;
    std::vector<std::shared_ptr<Checkout>> checkouts_;
    Findings findings_;
    GitSurvey git_{findings_};
    IgnoreSources ignore_sources_;
    ListingWriter listing_;
};

}  // namespace

Survey survey(const SurveyRequest& request) {
    return Surveyor(request).run();
}

std::optional<std::string> origin_url(const std::string& folder) {
    for (std::string_view top = folder; !top.empty(); top = parent_of(top)) {
        const auto checkout = Checkout::at(std::string(top));
        if (!checkout) continue;
        const auto url = checkout->config().get("remote.origin.url");
        if (!url) break;
        return without_url_credentials(url->substr(0, url->find('?')));
    }
    return std::nullopt;
}

}  // namespace cordon::workspace
