#include "workspace/differences.hpp"

#include <map>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workspace/files.hpp"
#include "workspace/limits.hpp"

namespace cordon::workspace {
namespace {

using Status = std::optional<struct stat>;

bool is_folder_status(const Status& status) {
    return status && S_ISDIR(status->st_mode);
}

bool is_special_status(const Status& status) {
    return status && !is_folder_status(status) && mode_of(status) == FileMode::absent;
}

class Comparison {
public:
    Comparison(const CollectRequest& request, StartingTree& tree, Judge& judge)
        : request_(request), tree_(tree), judge_(judge) {
        for (const Mask& mask : request.masks) masks_[mask.path] = &mask;
        for (const Touched& touched : request.touched) {
            Node* node = &top_;
            for (const std::string_view name : split(touched.path, '/')) {
                node = &node->children[name];
                node->same_content = node->same_content && touched.same_content;
            }
            node->whole_tree = touched.whole_tree;
        }
    }

    Differences run() {
        compare_children("", &top_);
        return std::move(found_);
    }

private:
    // The touched paths as a tree. Where a null one is passed, everything may differ.
    struct Node {
        std::map<std::string_view, Node> children;
        bool whole_tree = false;
        bool same_content = true;  // for a folder, true of all below it
    };

    void compare_children(const std::string& folder, const Node* node) {
        if (node != nullptr) {
            for (const auto& [name, child] : node->children) compare(child_of(folder, name), &child);
            return;
        }
        std::set<std::string> names;
        for (const int root : {tree_.fd(), request_.after}) {
            if (!is_folder_status(status_of(root, folder))) continue;
            const Fd opened = open_folder(root, folder);
            check(opened.get(), "cannot open {}", printable(folder));
            for (FolderEntry& entry : list_folder(opened.get())) names.insert(std::move(entry.name));
        }
        for (const std::string& name : names) compare(child_of(folder, name), nullptr);
    }

    void compare(const std::string& path, const Node* node) {
        if (found_.proposals.size() + found_.left_out.size() >= 5 * limits::changed_paths) found_.complete = false;
        if (!found_.complete) return;
        const bool same_content = node != nullptr && node->same_content;
        if (const auto mask = masks_.find(path); mask != masks_.end()) return compare_masked(*mask->second);
        const Status before = tree_.status(path);
        if (same_content && !before) return;
        const Status after = status_of(request_.after, path);

        if (!is_folder_status(before) || !is_folder_status(after)) {
            compare_files(path, before, after, same_content);
            node = nullptr;
        }
        if (node != nullptr && node->whole_tree) node = nullptr;
        if (is_folder_status(before) || is_folder_status(after)) compare_folders(path, before, after, node);
    }

    void compare_masked(const Mask& mask) {
        const Status after = status_of(request_.after, mask.path);
        if (!mask.replacement) {
            if (after) leave_out(mask.path + (is_folder_status(after) ? "/" : ""), "add", "hidden path");
        } else if (!after || !S_ISREG(after->st_mode) ||
                   static_cast<std::size_t>(after->st_size) != mask.replacement->size() ||
                   read_plain(request_.after, mask.path, mask.replacement->size()) != mask.replacement) {
            leave_out(mask.path, after ? "modify" : "delete", "it holds credentials, which the agent's copy lacked");
        }
    }

    void compare_folders(const std::string& path, const Status& before, const Status& after, const Node* node) {
        const char* kind = !is_folder_status(before) ? "add" : !is_folder_status(after) ? "delete" : "modify";
        auto ruling = judge_.rule_on_folder(path);
        const auto has = [&](std::string_view name) { return status_of(request_.after, child_of(path, name)); };
        if (!ruling && !is_folder_status(before) && looks_like_git_folder(has)) {
            ruling = {Fate::dropped, new_repository_reason};
        }
        if (!ruling) return compare_children(path, node);

        if (node != nullptr && name_of(path) == ".git") {
            // Ordinary use of git writes all over its folder. Only what git would obey is worth a word.
            for (const std::string_view name : {"config", "hooks", "info"}) {
                const auto child = node->children.find(name);
                if (child == node->children.end() || child->second.same_content) continue;
                leave_out(child_of(path, name) + (name == "config" ? "" : "/"), kind, ruling->reason);
            }
        } else if (node == nullptr || !node->same_content) {
            leave_out(path + '/', kind, ruling->reason);
        }
    }

    void compare_files(const std::string& path, const Status& before, const Status& after, bool same_content) {
        if (is_special_status(after)) {
            if (!is_special_status(before)) leave_out(path, before ? "modify" : "add", "special file");
            return;
        }
        Proposal proposal{.path = path, .old_mode = mode_of(before), .new_mode = mode_of(after)};
        const bool was_file = proposal.old_mode != FileMode::absent;
        const bool is_file = proposal.new_mode != FileMode::absent;
        // Made outside during the run, in a folder that the agent had removed: not the agent's deletion.
        if (!is_file && (!was_file || tree_.listing().had(path) == false)) return;

        const std::size_t old_size = was_file ? before->st_size : 0;
        const std::size_t new_size = is_file ? after->st_size : 0;
        const bool too_large = std::max(old_size, new_size) > limits::file_bytes;
        const bool gained_setuid =
            is_file && (after->st_mode & ~(was_file ? before->st_mode : 0) & (S_ISUID | S_ISGID)) != 0;
        if (gained_setuid) leave_out(path, "modify", "its setuid or setgid bit");
        if (proposal.old_mode == proposal.new_mode &&
            (same_content || (old_size == new_size && same_bytes(path, *before, *after)))) {
            return;
        }
        if (proposal.new_mode == FileMode::symlink) proposal.link_target = read_link(request_.after, path);
        proposal.bytes = old_size + new_size;
        proposal.ruling = judge_.rule_on_path(proposal);
        if (too_large && proposal.ruling.fate != Fate::dropped) {
            proposal.ruling = {Fate::dropped, "larger than the limit of " + human_bytes(limits::file_bytes)};
        }
        found_.proposals.push_back(std::move(proposal));
    }

    // One that is too large is left out either way, so its time is enough to say whether to mention it.
    [[nodiscard]] bool same_bytes(const std::string& path, const struct stat& before, const struct stat& after) const {
        if (static_cast<std::size_t>(before.st_size) > limits::file_bytes) {
            return before.st_mtim.tv_sec == after.st_mtim.tv_sec && before.st_mtim.tv_nsec == after.st_mtim.tv_nsec;
        }
        return read_content(tree_.fd(), path, before) == read_content(request_.after, path, after);
    }

    void leave_out(std::string path, std::string kind, std::string reason) {
        found_.left_out.push_back({std::move(path), std::move(kind), "dropped", std::move(reason)});
    }

    const CollectRequest& request_;
    StartingTree& tree_;
    Judge& judge_;
    std::map<std::string_view, const Mask*> masks_;
    Node top_;
    Differences found_;
};

}  // namespace

Differences find_differences(const CollectRequest& request, StartingTree& tree, Judge& judge) {
    return Comparison(request, tree, judge).run();
}

}  // namespace cordon::workspace
