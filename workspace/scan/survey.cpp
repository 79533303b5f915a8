#include "workspace/scan/survey.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "policy/config/presets.hpp"
#include "workspace/git/ignore.hpp"
#include "workspace/git/look_up.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/scan/credentials.hpp"
#include "workspace/scan/git_survey.hpp"
#include "workspace/scan/listing.hpp"
#include "workspace/scan/pointers.hpp"
#include "workspace/tree/files.hpp"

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

// Installed packages are not searched, as they can be huge and are public. Dot folders, which hold caches, still are.
bool is_installed_package(std::string_view parent, std::string_view name) {
    const std::string_view holder = name_of(name_of(parent).starts_with('@') ? parent_of(parent) : parent);
    const bool holds_packages = holder == "node_modules" || holder == "site-packages" || holder == "dist-packages";
    return holds_packages && !name.starts_with('@') && !name.starts_with('.');
}

// These names are hidden even if they do not exist yet, because the user may make one while the agent runs.
constexpr std::array names_hidden_in_advance{".env",
                                             ".env.local",
                                             ".env.development",
                                             ".env.development.local",
                                             ".env.production",
                                             ".env.production.local",
                                             ".env.staging",
                                             ".env.test",
                                             ".env.test.local",
                                             ".envrc",
                                             ".netrc",
                                             ".pypirc",
                                             ".git-credentials"};

std::string option_to_show(std::string_view path) {
    std::string pattern = path.starts_with('/') ? "!" : "!/";
    for (const char letter : path)
        pattern += contains("\\*?[", {&letter, 1}) ? std::string{'\\', letter} : std::string{letter};
    return policy::cure_of({{policy::Remedy::List::hide, pattern}});
}

std::vector<std::string> patterns_for(const SurveyRequest& request) {
    std::vector<std::string> patterns;
    for (const std::string& pattern : request.hide)
        patterns.push_back(policy::pattern_below(request.folder, pattern).value_or(pattern));
    return patterns;
}

class TreeWalk {
public:
    TreeWalk(const SurveyRequest& request, Search* search)
        : request_(request),
          search_(search),
          hidden_(policy::PathPatterns::hidden(patterns_for(request))),
          mounted_{request.folder},
          ignore_sources_{request.git},
          listing_(request.folder, request.detail) {
        if (request.detail != ListingDetail::nothing) pointers_.emplace(request.folder);
    }

    Survey run() {
        const Fd top = open_file(request_.folder, O_RDONLY | O_DIRECTORY);
        const GitScope scope = GitScope::at_top(request_.folder, ignore_sources_);
        walk({.fd = top.get(), .scope = scope}, list_folder(top.get()));
        if (search_ != nullptr) search_contents();
        for (const auto& checkout : checkouts_) edit_index(*checkout);
        if (search_ != nullptr && request_.is_workspace) {
            hide_in_advance(top.get(), scope);
            if (scope.checkout()) look_at_stashes(*scope.checkout());
        }
        const CallerSettings settings(request_.git, scope.checkout().get());
        if (const auto hooks = settings.hooks_path(); hooks && !hooks->empty() && scope.checkout())
            git_.add_hooks_path(*hooks, scope.checkout()->top());
        if (scope.checkout()) git_.leave_out_overruled(*scope.checkout(), settings);
        list_what_is_obeyed();
        tell_of_gits_credentials();
        std::ranges::sort(told_, {}, [](const audit::Hidden& hidden) {
            return std::pair(std::ranges::count(hidden.path, '/'), std::string_view(hidden.path));
        });
        return {masked_folders(), git_files_inside(settings, findings_.filters), listing_.finish(), std::move(told_)};
    }

private:
    struct Place {
        int fd = -1;
        std::string path;
        GitScope scope;
        Cover cover = Cover::none;
        bool ignored = false;
        bool installed = false;  // in a package
    };

    void walk(const Place& place, const std::vector<FolderEntry>& entries) {
        auto look_at_files = place.ignored ? nullptr : listing_.add_folder(place.fd, place.path, entries, place.scope);
        if (const auto checkout = place.scope.own_checkout()) add_checkout(checkout);
        if (is_git_folder(entries)) add_bare_repository(place);
        FolderToSearch to_search{absolute(place.path), place.ignored ? nullptr : place.scope.checkout()};
        std::string path = place.path.empty() ? "" : place.path + '/';
        const std::size_t parent_size = path.size();
        std::vector<std::pair<const std::string*, Cover>> folders;
        for (const FolderEntry& entry : entries) {
            path.resize(parent_size);
            path += entry.name;
            const Cover cover = cover_of(path, entry.type == DT_DIR, place.cover);
            if (cover != Cover::none && must_hide(place, entry, path, cover)) {
                hide(path, cover == Cover::by_policy ? "the policy hides it" : "its name is that of a credential file",
                     cover == Cover::by_default);
            } else if (const std::string secret = search_ != nullptr ? search_->secrets().find(entry.name) : "";
                       !secret.empty()) {
                hide(path, "its name holds " + secret, false);
            } else if (entry.type == DT_DIR) {
                folders.emplace_back(&entry.name, cover);
            } else if (!place.installed) {
                if (entry.name == ".npmrc" && !hidden_.excepts(path)) add_npmrc(path);
                if (pointers_) pointers_->see(path, place.ignored);
                if (search_ != nullptr && (entry.type == DT_REG || entry.type == DT_LNK))
                    to_search.files.push_back({entry.name, !hidden_.excepts(path)});
            }
        }
        // A folder's own files come first, because the listing reads only so much.
        look_through(std::move(to_search), std::move(look_at_files));
        for (const auto& [name, cover] : folders) enter(place, *name, child_of(place.path, *name), cover);
    }

    void look_through(FolderToSearch folder, ListingWriter::LookAtFiles look_at_files) {
        if (folder.files.empty()) return look_at_files ? void(look_at_files()) : void();
        if (folder.checkout) folder.staged = staged_in(folder.checkout);
        folder.look_at_files = std::move(look_at_files);
        search_->add(std::move(folder));
    }

    // Git works this out once for each checkout, while the walk goes on. In a small one it is seldom needed.
    const std::shared_future<StagedChanges>& staged_in(const std::shared_ptr<Checkout>& checkout) {
        auto& staged = staged_[checkout->top()];
        const auto when = checkout->tracked().are_few() ? std::launch::deferred : std::launch::async;
        if (!staged.valid())
            staged = std::async(when, [checkout, this] {
                StagedChanges changes(*checkout, request_.search_path);
                if (const CallerSettings settings(request_.git, checkout.get()); settings.has_filter())
                    changes.add_filtered(*checkout, settings.attributes(CallerSettings::Reader::cordon),
                                         request_.search_path);
                return changes;
            });
        return staged;
    }

    // The mounted folder's own name counts too, so "credentials" in `--read ~/.aws` matches ".aws/credentials".
    [[nodiscard]] Cover cover_of(const std::string& path, bool is_folder, Cover parent) const {
        const Cover cover = hidden_.cover(path, is_folder, parent);
        if (cover != Cover::none || request_.is_workspace || contains(path, "/") || hidden_.excepts(path)) return cover;
        return std::min(Cover::by_default, hidden_.cover(child_of(name_of(request_.folder), path), is_folder, parent));
    }

    [[nodiscard]] bool must_hide(const Place& place, const FolderEntry& entry, const std::string& path, Cover cover) {
        const bool is_folder = entry.type == DT_DIR;
        if (is_folder && hidden_.may_except_below(path)) return false;
        if (cover == Cover::by_policy) return true;
        if (place.installed) return false;
        if (place.scope.tracks(entry.name)) {
            const std::shared_ptr<Checkout> checkout = place.scope.checkout();
            return staged_in(checkout).get().is_new(*relative_to(checkout->top(), absolute(path)));
        }
        return !is_folder || !(place.scope.tracks_below(entry.name) || is_python_environment(place, entry.name));
    }

    // A Python environment is often called .env, but must not be hidden for that name.
    static bool is_python_environment(const Place& place, const std::string& name) {
        return has_entry(place.fd, name + "/pyvenv.cfg");
    }

    // Returns an empty Fd if the folder has gone or cannot be searched. In the second case it also hides the folder.
    Fd open_or_hide(int parent, const std::string& name, const std::string& path) {
        Fd folder = open_folder(parent, name);
        if (!folder && errno == ENOENT) return {};
        if (!folder && errno != EACCES) check(-1, "cannot open {}", printable(absolute(path)));
        const bool can_be_searched = folder && ::faccessat(folder.get(), ".", X_OK, AT_EACCESS) == 0;
        if (can_be_searched && !limits::too_deep(path)) return folder;
        hide(path, "it cannot be searched", false);
        return {};
    }

    void add_bare_repository(const Place& place) {
        // A committed repository is skipped: it has no credential of this job, and its settings could hide any file.
        if (!place.scope.tracks("HEAD")) git_.add_git_folder(absolute(place.path), "");
        findings_.obeyed.push_back(absolute(place.path));
    }

    void enter(const Place& place, const std::string& name, const std::string& path, Cover cover) {
        if (name == ".git" && !hidden_.leads_through(path)) return;
        const bool is_package = !place.installed && is_installed_package(place.path, name) &&
                                !place.scope.tracks_below(name) && !has_entry(place.fd, name + "/.git");
        if (is_package && place.ignored && !hidden_.policy_may_cover_below(path)) return;
        const Fd folder = open_or_hide(place.fd, name, path);
        if (!folder) return;

        const auto entries = list_folder(folder.get());
        GitScope scope = place.scope.enter(name, {has_name(entries, ".git"), has_name(entries, ".gitignore")});
        const bool skimmed = (scope.is_ignored() && !place.scope.tracks_below(name)) || name == ".git";
        if (cover == Cover::by_default && is_python_environment(place, name)) cover = Cover::none;
        const bool installed = (place.installed || is_package || name == ".git") && !scope.own_checkout();
        // A folder that matches a hide pattern but is partly shown must be listed in full, even if it is ignored.
        walk({folder.get(), path, std::move(scope), cover, skimmed && cover == Cover::none, installed}, entries);
    }

    void add_npmrc(const std::string& path) {
        const auto file = real_path(absolute(path));
        if (!file || !is_mounted(*file)) return;
        const auto text = read_following(*file, limits::settings_bytes);
        // A file in UTF-16 is hidden whole: npm cannot use it, but the agent could still read its token.
        if (!text || text->find('\0') != std::string::npos) return hide(path, "it cannot be read as text", true);
        auto clean = clean_npmrc(*text);
        if (!clean) return;
        findings_.masks.emplace(*file, std::move(clean));
        told_.push_back({told_as(absolute(path)), "blanked", "npm's login", option_to_show(told_as(absolute(path)))});
    }

    // Git's objects and index are not searched: objects are compressed, and the index holds only names and numbers.
    void add_git_files(const std::string& folder, std::size_t depth) {
        const Fd opened(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
        if (!opened || depth > limits::path_depth) return;
        FolderToSearch to_search{folder};
        for (const FolderEntry& entry : list_folder(opened.get())) {
            if (entry.name == "objects" || entry.name == "index" || entry.name.starts_with("sharedindex.")) continue;
            if (entry.type == DT_DIR) add_git_files(child_of(folder, entry.name), depth + 1);
            if (entry.type == DT_REG) to_search.files.push_back({entry.name});
        }
        search_->add(std::move(to_search));
    }

    void search_contents() {
        std::set<std::string> git_folders;
        for (const auto& checkout : checkouts_) git_folders.insert(checkout->common_folder());
        for (const std::string& folder : git_folders) {
            const auto holds_it = [&](const std::string& other) { return other != folder && within(folder, other); };
            if (std::ranges::none_of(git_folders, holds_it)) add_git_files(folder, 0);
        }
        for (FoundSecret& found : search_->finish()) {
            const auto earlier = findings_.masks.find(found.path);
            if (earlier == findings_.masks.end()) {
                told_.push_back(record_of(found, told_as(found.path)));
                if (found.blanked) blanks_[found.path] = std::move(found.blanks);
                findings_.masks[found.path] = std::move(found.blanked);
            } else if (auto& cleaned = earlier->second) {
                blank_out(*cleaned, blanks_for(search_->secrets().find_all(*cleaned)));
            }
        }
    }

    void hide_in_advance(int top, const GitScope& scope) {
        for (const char* name : names_hidden_in_advance) {
            if (has_entry(top, name) || scope.tracks(name) || hidden_.cover(name, false) == Cover::none) continue;
            findings_.masks.emplace(absolute(name), std::nullopt);
        }
    }

    void look_at_stashes(const Checkout& checkout) {
        std::set<std::string> seen;
        for (const std::string& file : files_added_by_stashes(checkout, request_.search_path)) {
            const std::string path = child_of(checkout.top(), file);
            const std::string inside(relative_to(request_.folder, path).value_or(file));
            const bool is_hidden = hidden_.cover(inside, false) != Cover::none;
            if (is_hidden && seen.insert(inside).second)
                told_.push_back({inside, "stashed", "git's objects stay readable",
                                 "git stash pop for that stash, then git gc --prune=now"});
        }
    }

    // Nearly every checkout in CI has a login in git's own files, so the summary leaves out what is "cleaned".
    void tell_of_gits_credentials() {
        std::set<std::string> told;
        for (const audit::Hidden& hidden : told_) told.insert(hidden.path);
        for (const auto& [path, reason] : findings_.reasons) {
            if (!is_mounted(path) || lies_in_hidden_folder(path) || told.contains(told_as(path))) continue;
            const bool is_gits_own = std::ranges::any_of(
                checkouts_, [&](const auto& checkout) { return within(path, checkout->common_folder()); });
            told_.push_back({told_as(path), is_gits_own || findings_.masks.at(path) ? "cleaned" : "hidden", reason});
        }
    }

    void list_what_is_obeyed() {
        ListingData& listed = listing_.data();
        for (const std::string& path : findings_.obeyed) {
            const auto inside = relative_to(request_.folder, path);
            if (inside && !inside->empty()) listed.obeyed.emplace_back(*inside);
        }
        if (!pointers_) return;
        listed.obeyed.insert(listed.obeyed.end(), pointers_->targets().begin(), pointers_->targets().end());
        listed.obeyed_patterns = pointers_->patterns();
    }

    void add_checkout(const std::shared_ptr<Checkout>& checkout) {
        const std::string& common = checkout->common_folder();
        const bool is_granted = checkout->top() == request_.folder && std::ranges::count(request_.granted, common) > 0;
        if (!is_mounted(common) && (is_granted || checkout->is_acknowledged())) mount_git_folder(common);
        if (!is_mounted(checkout->git_folder())) return;
        git_.add_git_folder(checkout->git_folder(), checkout->top());
        git_.add_git_folder(common, checkout->top());
        checkouts_.push_back(checkout);
        listing_.data().checkouts.push_back({std::string(relative_to(request_.folder, checkout->top()).value_or("")),
                                             checkout->git_folder(), common, checkout->id_bytes()});
    }

    // Mounts a git folder from outside the workspace. Other worktrees that lie inside it are hidden.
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
            // Blanked files are not marked as unchanged, so that git still shows the edits to them.
            if (inside && !relative_to(checkout.common_folder(), path) && !blanks_.contains(path))
                edits.masked.emplace_back(*inside);
        }
        if (!edits.owner && edits.masked.empty()) return;
        const auto file = real_path(checkout.git_folder() + "/index");
        if (!file) return;
        if (auto index = edited_index(checkout.tracked().bytes(), checkout.id_bytes(), edits)) {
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
            home->masks.push_back(
                {std::string(*relative_to(home->path, path)), std::move(mask.second), std::move(blanks_[path])});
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

    [[nodiscard]] std::string told_as(const std::string& path) const {
        return request_.is_workspace ? std::string(relative_to(request_.folder, path).value_or(path)) : path;
    }

    void hide(std::string_view path, std::string reason, bool can_be_shown) {
        findings_.masks[absolute(path)] = std::nullopt;
        const std::string told = told_as(absolute(path));
        told_.push_back({told, "hidden", std::move(reason), can_be_shown ? option_to_show(told) : ""});
    }

    const SurveyRequest& request_;
    Search* search_;
    policy::PathPatterns hidden_;
    std::vector<std::string> mounted_;
    std::vector<std::shared_ptr<Checkout>> checkouts_;
    std::map<std::string, std::shared_future<StagedChanges>> staged_;
    Findings findings_;
    GitSurvey git_{findings_, request_.git.home};
    IgnoreSources ignore_sources_;
    ListingWriter listing_;
    std::optional<Pointers> pointers_;
    std::map<std::string, std::vector<Blank>> blanks_;
    std::vector<audit::Hidden> told_;
};

}  // namespace

Survey survey(const SurveyRequest& request, Search* search) {
    return TreeWalk(request, search).run();
}

// The cure suggests --env for each secret's variable, except for managed tokens, which the agent may never see.
audit::Hidden record_of(const FoundSecret& found, std::string path) {
    policy::Remedies remedies;
    for (const std::string& name : found.secrets) {
        if (std::ranges::count(policy::managed_variables, name) == 0 && !contains(name, "/"))
            remedies.push_back({policy::Remedy::List::env, name});
    }
    std::string cure = found.secrets.empty() ? option_to_show(path) : policy::cure_of(remedies);
    const std::string names = join({found.secrets.begin(), found.secrets.end()}, ", ");
    return {std::move(path), found.blanked ? "blanked" : "hidden", found.blanked ? names : found.why_hidden,
            std::move(cure)};
}

std::optional<std::string> origin_url(const std::string& folder) {
    const auto checkout = checkout_around(folder);
    const auto url = checkout ? checkout->config().get("remote.origin.url") : std::nullopt;
    return url ? std::optional(without_url_credentials(url->substr(0, url->find('?')))) : std::nullopt;
}

}  // namespace cordon::workspace
