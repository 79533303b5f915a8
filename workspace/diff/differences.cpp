#include "workspace/diff/differences.hpp"

#include <dirent.h>

#include <map>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workspace/diff/by_products.hpp"
#include "workspace/rules/conflict.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

using Status = std::optional<struct stat>;

bool is_special(const Status& status) {
    return status && !is_folder(status) && mode_of(status) == FileMode::absent;
}

class Comparison {
public:
    explicit Comparison(const Collection& collection)
        : collection_(collection),
          request_(collection.request),
          tree_(collection.tree),
          judge_(collection.judge),
          histories_(collection.histories),
          agents_rules_(tree_.rules_with([after = request_.after](const std::string& path) {
              const Status status = status_of(after, path);
              // Git also skips a .gitignore that is too large.
              const bool fits = status && static_cast<std::size_t>(status->st_size) <= limits::settings_bytes;
              return fits ? read_plain(after, path, limits::settings_bytes) : std::nullopt;
          })) {
        for (const History& history : histories_.all()) {
            for (std::string& top : history.new_worktrees()) new_worktrees_.insert(std::move(top));
        }
        for (const Touched& touched : request_.touched) {
            Node* node = &top_;
            for (const std::string_view name : split(touched.path, '/')) {
                node = &node->children[name];
                node->same_content = node->same_content && touched.same_content;
            }
            node->whole_tree = touched.whole_tree;
            node->is_folder = touched.is_folder;
        }
    }

    Differences run() {
        compare_children("", &top_, {});
        reconsider_moved_files();
        const ListedFolder* listed = tree_.listing().folder("");
        struct stat top{};
        if (listed != nullptr && ::fstat(request_.after, &top) == 0 &&
            (top.st_mode & ACCESSPERMS) != listed->permissions)
            leave_out("./", "modify", "the permissions of the workspace itself");
        return std::move(found_);
    }

private:
    // The touched paths as a tree. A null Node pointer means that anything at or below the path may differ.
    struct Node {
        std::map<std::string_view, Node> children;
        bool whole_tree = false;
        bool same_content = true;  // for a folder, true of all below it
        bool is_folder = false;
    };

    // The state that everything below a folder inherits.
    struct Within {
        bool masked = false;  // the agent saw none of what is really there
        bool build_output = false;
    };

    void compare_children(const std::string& folder, const Node* node, Within within) {
        if (node != nullptr) {
            for (const auto& [name, child] : node->children) compare(child_of(folder, name), &child, within);
            return;
        }
        std::set<std::string> names;
        for (const int root : {tree_.fd(), request_.after}) {
            if ((root == tree_.fd() && within.masked) || !is_folder(status_of(root, folder))) continue;
            const Fd opened = open_folder(root, folder);
            check(opened.get(), "cannot open {}", printable(folder));
            for (FolderEntry& entry : list_folder(opened.get())) names.insert(std::move(entry.name));
        }
        for (const std::string& name : names) compare(child_of(folder, name), nullptr, within);
    }

    void compare(const std::string& path, const Node* node, Within within) {
        const std::size_t seen = found_.files.size() + found_.folders.size() + found_.left_out.size();
        if (seen >= 5 * limits::changed_paths) found_.complete = false;
        if (!found_.complete) return;
        const bool same_content = node != nullptr && node->same_content;
        if (const Mask* mask = collection_.mask_at(path); mask != nullptr && mask->blanks.empty()) {
            if (mask->replacement) return compare_replaced(*mask);
            within.masked = true;
        }
        const Status before = within.masked ? std::nullopt : tree_.status(path);
        if (same_content && !node->is_folder && !before) return;
        const Status after = status_of(request_.after, path);

        if (!is_folder(before) || !is_folder(after)) {
            compare_files(path, before, after, same_content, within);
            node = nullptr;
        }
        if (node != nullptr && node->whole_tree) node = nullptr;
        if (is_folder(before) || is_folder(after)) compare_folders(path, before, after, node, within);
    }

    void compare_replaced(const Mask& mask) {
        constexpr const char* reason = "it holds credentials, which the agent's copy lacked";
        const std::string& shown = *mask.replacement;
        const Status after = status_of(request_.after, mask.path);
        if (!after || !S_ISREG(after->st_mode) || static_cast<std::size_t>(after->st_size) > limits::settings_bytes) {
            return leave_out(mask.path, after ? "modify" : "delete", reason);
        }
        if (read_plain(request_.after, mask.path, limits::settings_bytes) == shown) return;
        FileDifference& file = found_.files.emplace_back();
        static_cast<Proposal&>(file) = {mask.path, mode_of(after), mode_of(after), {Fate::withheld, reason}};
        file.old_content = shown;
        file.new_size = after->st_size;
    }

    void compare_folders(const std::string& path, const Status& before, const Status& after, const Node* node,
                         Within within) {
        const char* kind = !is_folder(before) ? "add" : !is_folder(after) ? "delete" : "modify";
        if (const auto ruling = rule_on_all_below(path, before, after, within)) {
            const bool may_be_on_purpose = ruling->ground != Ground::other && is_folder(after) &&
                                           !within.build_output && !is_cache_folder(request_.after, path) &&
                                           !is_build_folder(path) && !agents_rules_.scope(path).ignores_itself() &&
                                           has_few_changes(path, node);
            const bool has_tracked = ruling->ground == Ground::ignored && histories_.tracks_below_at_end(path);
            if (!may_be_on_purpose && !has_tracked) return skip_folder(path, kind, ruling->reason, node);
            within.build_output = !may_be_on_purpose;
        }
        compare_children(path, node, within);

        // Skip a folder that someone else made or removed during the run.
        const auto had = tree_.listing().had(path);
        if (had && !within.masked && *had != before.has_value()) return;
        if (collection_.is_set_ups(path)) return;
        FolderDifference& folder = found_.folders.emplace_back();
        folder.path = path;
        folder.ruling = within.masked                               ? Ruling::hidden()
                        : is_ignored(path, true, is_folder(before)) ? Ruling::ignored()
                                                                    : judge_.rule_on_folder(path);
        const ListedFolder* listed = tree_.listing().folder(path);
        if (is_folder(before)) folder.old_permissions = listed ? listed->permissions : before->st_mode & ACCESSPERMS;
        if (is_folder(after)) folder.new_permissions = after->st_mode & ACCESSPERMS;
        if (!is_folder(before) || !is_folder(after)) return;
        // cordon's own layers lack these bits, so their loss is the agent's doing only if it touched just the folder.
        const mode_t lost = node != nullptr && node->children.empty() ? before->st_mode & ~after->st_mode : 0;
        if ((((after->st_mode & ~before->st_mode) | lost) & (S_ISGID | S_ISVTX)) != 0)
            leave_out(path + '/', "modify", "its setgid or sticky bit");
    }

    // Returns a ruling if no path below the folder could be accepted.
    std::optional<Ruling> rule_on_all_below(const std::string& path, const Status& before, const Status& after,
                                            Within within) {
        if (new_worktrees_.contains(child_of(tree_.path(), path))) return Ruling{Fate::dropped, new_worktree_reason};
        if (auto ruling = judge_.rule_out_folder(path)) return ruling;
        if (within.masked) return Ruling::hidden();
        const auto has = [&](std::string_view name) { return status_of(request_.after, child_of(path, name)); };
        if (!is_folder(before) && looks_like_git_folder(has)) return Ruling{Fate::dropped, new_repository_reason};
        const auto all_ignored = [&](IgnoreRules& rules) {
            return rules.leaves_out(path, true) || (rules.scope(path).ignores_itself() && !tree_.tracks_below(path));
        };
        const bool old_files_stay = !is_folder(before) || all_ignored(tree_.rules());
        const bool no_new_files = !is_folder(after) || all_ignored(agents_rules_);
        return old_files_stay && no_new_files ? std::optional(Ruling::ignored()) : std::nullopt;
    }

    // What exists is judged by the starting tree's rules, and what is new by the rules as the agent left them.
    bool is_ignored(const std::string& path, bool is_folder, bool existed) {
        return (existed ? tree_.rules() : agents_rules_).leaves_out(path, is_folder);
    }

    // A folder with many changed files was probably filled by a tool, not written by hand.
    bool has_few_changes(const std::string& path, const Node* node) const {
        std::ptrdiff_t room = 200;
        count_changes(path, node, room);
        return room > 0;
    }

    void count_changes(const std::string& path, const Node* node, std::ptrdiff_t& room) const {
        if (--room <= 0) return;
        if (node != nullptr && !node->whole_tree) {
            for (const auto& [name, child] : node->children) {
                if (!child.same_content) count_changes(child_of(path, name), &child, room);
            }
        } else if (const Fd folder = open_folder(request_.after, path)) {
            for (const FolderEntry& entry : list_folder(folder.get())) {
                count_changes(child_of(path, entry.name), nullptr, room);
            }
        }
    }

    void skip_folder(const std::string& path, const char* kind, const std::string& reason, const Node* node) {
        if (node != nullptr && node->same_content) return;
        found_.skipped_folders.push_back(path);
        if (node == nullptr || name_of(path) != ".git") return leave_out(path + '/', kind, reason);
        // Ordinary use of git writes all over .git, so only changes to what git would obey are reported.
        for (const std::string_view name : {"config", "hooks", "info"}) {
            const auto child = node->children.find(name);
            if (child == node->children.end() || child->second.same_content) continue;
            // `git gc` rewrites info/refs, which is only a list for old web servers.
            if (child->second.children.size() == 1 && child->second.children.contains("refs")) continue;
            leave_out(child_of(path, name) + (name == "config" ? "" : "/"), kind, reason);
        }
    }

    void compare_files(const std::string& path, const Status& before, const Status& after, bool same_content,
                       Within within) {
        if (is_special(after)) {
            if (!is_special(before)) leave_out(path, before ? "modify" : "add", "special file");
            return;
        }
        if (is_special(before) && !after) return leave_out(path, "delete", "special file");
        FileDifference file;
        static_cast<Proposal&>(file) = {path, mode_of(before), mode_of(after)};
        // A file that someone made outside during the run, in a folder that the agent removed, is not a deletion.
        if (file.deletes() && (file.adds() || tree_.listing().had(path) == false)) return;
        if (!file.adds()) read_old_status(file, *before);
        if (const Mask* mask = collection_.mask_at(path); mask != nullptr && !mask->blanks.empty() && !file.adds()) {
            file.old_content = mask->replacement;
            file.blanks = mask->blanks;
        }
        if (!file.deletes()) {
            file.new_size = after->st_size;
            file.new_permissions = after->st_mode & ACCESSPERMS;
            const mode_t gained = after->st_mode & ~(file.adds() ? 0 : before->st_mode);
            if ((gained & (S_ISUID | S_ISGID)) != 0) leave_out(path, "modify", "its setuid or setgid bit");
        }
        // If the agent left the permissions alone, a change to them from outside stands.
        if (S_ISREG(file.adds() ? 0 : before->st_mode) && S_ISREG(file.deletes() ? 0 : after->st_mode) &&
            file.new_permissions == file.old_permissions) {
            file.new_mode = file.old_mode;
        }
        if (file.old_mode == file.new_mode && file.old_permissions == file.new_permissions &&
            (same_content || same_bytes(file, *before, *after))) {
            if ((before->st_mode & ~after->st_mode & (S_ISUID | S_ISGID)) != 0)
                leave_out(path, "modify", "its setuid or setgid bit");
            return;
        }
        if (collection_.is_set_ups(path)) {
            if (collection_.is_as_set_up(path)) return;
            file.hold = fmt::format("{} {}", path, set_up_reason);
        }
        file.is_build_output = within.build_output;
        file.ruling = rule_on_file(file, within);
        found_.files.push_back(std::move(file));
    }

    void read_old_status(FileDifference& file, const struct stat& before) {
        const StartingFile* listed = S_ISREG(before.st_mode) ? tree_.listing().file(file.path) : nullptr;
        file.old_size = before.st_size;
        file.old_permissions = listed && listed->permissions ? *listed->permissions : before.st_mode & ACCESSPERMS;
    }

    Ruling rule_on_file(const FileDifference& file, Within within) {
        Ruling ruling = judge_.rule_on_file(file);
        if (ruling.fate == Fate::dropped) return ruling;
        if (within.masked) return Ruling::hidden();
        if (file.adds() && is_ignored(file.path, false, false)) return Ruling::ignored();
        if (std::max(file.old_size, file.new_size) <= limits::file_bytes) return ruling;
        return {Fate::dropped, "larger than the limit of " + human_bytes(limits::file_bytes), Ground::too_large};
    }

    // An oversized file is left out either way, so its modification time is compared instead of its bytes.
    [[nodiscard]] bool same_bytes(const FileDifference& file, const struct stat& before,
                                  const struct stat& after) const {
        const std::string& path = file.path;
        if (file.old_content)
            return std::cmp_equal(after.st_size, file.old_content->size()) &&
                   file.old_content == read_content(request_.after, path, after);
        if (before.st_size != after.st_size) return false;
        if (static_cast<std::size_t>(before.st_size) > limits::file_bytes) {
            return before.st_mtim.tv_sec == after.st_mtim.tv_sec && before.st_mtim.tv_nsec == after.st_mtim.tv_nsec;
        }
        return read_content(tree_.fd(), path, before) == read_content(request_.after, path, after);
    }

    // A new ignored file may be a moved tracked file if its size and ending match. The judge then compares contents.
    void reconsider_moved_files() {
        std::set<std::pair<std::size_t, std::string_view>> gone;
        for (const FileDifference& file : found_.files) {
            if (file.is_accepted() && file.deletes() && tree_.ignores(file.path)) {
                gone.emplace(file.old_size, ending_of(file.path));
            }
        }
        for (FileDifference& file : found_.files) {
            if (file.adds() && file.ruling.ground == Ground::ignored &&
                gone.contains({file.new_size, ending_of(file.path)})) {
                file.ruling = judge_.rule_on_file(file);
            }
        }
    }

    void leave_out(std::string path, std::string kind, std::string reason) {
        found_.left_out.push_back({std::move(path), std::move(kind), "dropped", std::move(reason)});
    }

    const Collection& collection_;
    const CollectRequest& request_;
    StartingTree& tree_;
    Judge& judge_;
    Histories& histories_;
    IgnoreRules agents_rules_;
    std::set<std::string> new_worktrees_;
    Node top_;
    Differences found_;
};

}  // namespace

Proposals Differences::proposals() {
    Proposals all;
    for (FileDifference& file : files) all.files.push_back(&file);
    for (FolderDifference& folder : folders) {
        if (folder.new_permissions) all.folders.push_back(&folder);
    }
    return all;
}

Differences find_differences(const Collection& collection) {
    return Comparison(collection).run();
}

}  // namespace cordon::workspace
