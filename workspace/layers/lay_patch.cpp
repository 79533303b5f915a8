#include "workspace/layers/lay_patch.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workspace/apply/application.hpp"
#include "workspace/layers/move_tree.hpp"
#include "workspace/layers/test_files.hpp"
#include "workspace/rules/conflict.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/rules/permissions.hpp"
#include "workspace/scan/credentials.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

void add_withheld_edits(Patch& patch, const Patch& withheld, const std::vector<std::string>& paths) {
    const std::set<std::string_view> wanted(paths.begin(), paths.end());
    for (const PatchEntry& entry : withheld.entries) {
        if (wanted.contains(entry.path)) patch.entries.push_back(entry);
    }
}

std::set<std::string> take_out_refused(Patch& patch, LockedTree& locked) {
    std::set<std::string> refused = patch.kept_private;
    for (const PatchEntry& entry : patch.entries) {
        if (locked.judge().rule_on_file({entry.path, entry.old_mode, entry.new_mode}).fate != Fate::accepted)
            refused.insert(entry.path);
    }
    std::erase_if(patch.entries, [&](const PatchEntry& entry) { return refused.contains(entry.path); });
    const auto is_refused = [&](const std::string& path) {
        return locked.judge().rule_on_folder(path).fate != Fate::accepted ||
               (locked.tree().is_folder(path) && locked.tree().leaves_out(path, true));
    };
    std::erase_if(patch.permissions, [&](const auto& note) {
        const std::string& path = note.first;
        if (patch.folders.contains(path)) return is_refused(path);
        return refused.contains(path) ||
               locked.judge().rule_on_file({path, FileMode::plain, FileMode::plain}).fate != Fate::accepted;
    });
    for (auto* folders : {&patch.folders, &patch.removed_folders}) std::erase_if(*folders, is_refused);
    return refused;
}

class LayerWriter {
public:
    LayerWriter(const LayRequest& request, const StartingTree& tree, LaidPatch& laid)
        : request_(request), tree_(tree), laid_(laid), top_(open_file(request.layer, O_RDONLY | O_DIRECTORY)) {}

    void write(const TreeChanges& changes) {
        for (const WantedFolder& folder : changes.folders) make_folder(folder.path, folder.permissions);
        for (const Replacement& file : changes.files) write_file(file);
        for (const std::string& folder : changes.spare_folders) {
            if (ends_up_empty(folder)) gone_.insert(folder);
        }
        laid_.layer.covered.assign(gone_.begin(), gone_.end());
    }

private:
    void make_folder(const std::string& path, std::optional<mode_t> permissions = {}) {
        if (path.empty() || !folders_.insert(path).second) return;
        make_folder(std::string(parent_of(path)));
        const auto real = tree_.status(path);
        const mode_t mode = permissions.value_or(is_folder(real) ? real->st_mode & ACCESSPERMS : 0777 & ~umask_);
        const Fd parent = open_parent(top_.get(), path);
        const std::string name(name_of(path));
        check(::mkdirat(parent.get(), name.c_str(), 0700), "cannot lay out {}", printable(path));
        set_permissions(parent.get(), name, mode | S_IRWXU);
    }

    void write_file(const Replacement& file) {
        laid_.paths.push_back(file.path);
        const std::string old = file.old_status ? file.old_content() : "";
        std::string content = file.new_mode == FileMode::absent ? "" : file.new_content();
        if (changes_tests(file.path, old, content)) laid_.changed_tests.push_back(file.path);
        if (changes_how_tests_run(file.path, old, content)) laid_.changed_test_settings.push_back(file.path);
        if (file.new_mode == FileMode::absent) return void(gone_.insert(file.path));

        // The layer lies over the masks, and the real file's secrets are in this content.
        if (name_of(file.path) == ".npmrc") content = clean_npmrc(content).value_or(content);
        blank_out(content, blanks_for(request_.secrets.find_all(content)));
        make_folder(std::string(parent_of(file.path)));
        const Fd parent = open_parent(top_.get(), file.path);
        const std::string name(name_of(file.path));
        if (file.new_mode == FileMode::symlink) {
            check(::symlinkat(content.c_str(), parent.get(), name.c_str()), "cannot lay out {}", printable(file.path));
        } else {
            create_file(parent.get(), name, content, 0600);
            set_permissions(parent.get(), name, file.permissions.value_or(usual_permissions(file.new_mode, umask_)));
        }
    }

    [[nodiscard]] bool ends_up_empty(const std::string& path) const {
        const Fd folder = folders_.contains(path) ? Fd() : open_folder(tree_.fd(), path);
        return folder && std::ranges::all_of(list_folder(folder.get()), [&](const FolderEntry& entry) {
                   return gone_.contains(child_of(path, entry.name));
               });
    }

    const LayRequest& request_;
    const StartingTree& tree_;
    LaidPatch& laid_;
    Fd top_;
    mode_t umask_ = current_umask();
    std::set<std::string> folders_;
    std::set<std::string> gone_;
};

}  // namespace

LaidPatch lay_patch(const LayRequest& request) {
    const auto text_of = [](int file) { return file < 0 ? "" : read_whole(file, limits::patch_bytes, "the patch"); };
    const std::string text = text_of(request.patch);
    const std::string withheld = text_of(request.withheld_patch);
    Patch patch = read_patch(text);
    LockedTree locked(request.target, request.listing);
    LaidPatch laid{.layer = {request.target.workspace, request.layer}};
    if (request.leaves_out_refused) {
        add_withheld_edits(patch, read_patch(withheld), request.withheld_paths);
        std::ranges::copy(take_out_refused(patch, locked), std::back_inserter(laid.left_out));
    }
    try {
        const Prepared prepared = prepare_changes(
            patch, locked, {{request.scratch, request.search_path}, false, request.bases, request.leaves_out_refused});
        LayerWriter(request, locked.tree(), laid).write(prepared.changes);
        laid.merged = prepared.merged;
        std::ranges::copy(prepared.left_out, std::back_inserter(laid.left_out));
    } catch (const Conflict& conflict) {
        laid.conflict = conflict.what();
    }
    return laid;
}

}  // namespace cordon::workspace
