#include "workspace/apply/transaction.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workspace/rules/conflict.hpp"
#include "workspace/rules/permissions.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

void write_list(int file, const char* name, const std::string& list) {
    if (!list.empty()) {
        check(::fsetxattr(file, name, list.data(), list.size(), 0), "cannot keep a file's access list");
    } else if (::fremovexattr(file, name) != 0 && errno != ENODATA && errno != ENOTSUP) {
        // The new file may have inherited a default access list, which could open it to others.
        check(-1, "cannot keep a file's permissions");
    }
}

// What the kernel gives to a file that is made in this folder.
Ownership handed_down_by(int root, const std::string& path) {
    const Fd folder = open_folder(root, path);
    struct stat status{};
    const bool gives_group = folder && ::fstat(folder.get(), &status) == 0 && (status.st_mode & S_ISGID) != 0;
    return {{::geteuid(), gives_group ? status.st_gid : ::getegid()},
            read_attribute(folder.get(), default_list_name, path)};
}

void give_ownership(int file, const Ownership& ownership) {
    // Only root can change a file's owner, so others try to keep just the group. Failure is not an error.
    const auto [uid, gid] = ownership.owner;
    [[maybe_unused]] const bool given = ::fchown(file, uid, gid) == 0 || ::fchown(file, -1, gid) == 0;
    write_list(file, access_list_name, ownership.access_list);
}

bool holds_only_folders(int root, const std::string& path) {
    const Fd folder = open_folder(root, path);
    return folder && std::ranges::all_of(list_folder(folder.get()), [&](const FolderEntry& entry) {
               return entry.type == DT_DIR && holds_only_folders(folder.get(), entry.name);
           });
}

bool is_same_file(const struct stat& left, const struct stat& right) {
    return left.st_ino == right.st_ino && left.st_size == right.st_size && left.st_mode == right.st_mode &&
           left.st_mtim.tv_sec == right.st_mtim.tv_sec && left.st_mtim.tv_nsec == right.st_mtim.tv_nsec;
}

class Transaction {
public:
    Transaction(const StartingTree& tree, const TreeChanges& changes) : tree_(tree) {
        const auto now = std::chrono::system_clock::now().time_since_epoch().count();
        plan_ = {tree.path(), fmt::format(".cordon-apply-{:x}-{:x}", now, ::getpid())};
        // The owner gets full access to each folder before anything moves. The final permissions are set last.
        for (const WantedFolder& folder : changes.folders) {
            if (folder.permissions && tree.is_folder(folder.path)) set_mode(folder.path, *folder.permissions | S_IRWXU);
        }
        // Deletions come first, to make way for a folder in a file's place and the reverse.
        for (const Replacement& replacement : changes.files) {
            if (replacement.new_mode == FileMode::absent)
                add_step(Step::Kind::move_out, replacement.path, &replacement);
        }
        for (const WantedFolder& folder : changes.folders) {
            add_folder(folder.path);
            if (folder.rights) restored_[folder.path] = &folder;
            if (folder.permissions) set_mode(folder.path, *folder.permissions | S_IRWXU);
        }
        for (const Replacement& replacement : changes.files) {
            if (replacement.new_mode == FileMode::absent) continue;
            add_folder(std::string(parent_of(replacement.path)));
            if (replacement.old_status || tree.is_folder(replacement.path)) {
                add_step(Step::Kind::move_out, replacement.path, &replacement);
            }
            add_step(Step::Kind::move_in, replacement.path, &replacement);
        }
        for (const WantedFolder& folder : changes.folders) {
            if (folder.permissions) set_mode(folder.path, *folder.permissions);
        }
        for (const std::string& folder : changes.spare_folders) add_step(Step::Kind::remove_folder, folder, nullptr);
    }

    void run(Journal& journal) {
        journal.begin(plan_);
        check(::mkdirat(tree_.fd(), plan_.stage.c_str(), 0700), "cannot write in {}", tree_.path());
        stage_ = open_folder(tree_.fd(), plan_.stage);
        check(stage_.get(), "cannot write in {}", tree_.path());
        for (std::size_t position = 0; position < plan_.steps.size(); ++position) {
            if (plan_.steps[position].kind == Step::Kind::move_in) stage(*sources_[position], std::to_string(position));
        }
        journal.advance(Journal::Phase::staging, Journal::Phase::moving);
        for (std::size_t position = 0; position < plan_.steps.size(); ++position) {
            if (try_swap(position)) {
                ++position;
            } else {
                take_step(position);
            }
        }
        journal.advance(Journal::Phase::moving, Journal::Phase::done);
    }

private:
    void add_step(Step::Kind kind, const std::string& path, const Replacement* source) {
        plan_.steps.push_back({kind, path, kind == Step::Kind::move_in ? source->new_id : ""});
        sources_.push_back(source);
    }

    void set_mode(const std::string& folder, mode_t permissions) {
        const auto status = tree_.status(folder);
        // A new folder starts from an impossible mode, so that its step is never skipped. An undo just removes it.
        const mode_t at_first = is_folder(status) ? status->st_mode & ACCESSPERMS : ALLPERMS;
        const mode_t before = std::exchange(modes_.try_emplace(folder, at_first).first->second, permissions);
        if (before == permissions) return;
        add_step(Step::Kind::set_mode, folder, nullptr);
        plan_.steps.back().id = Step::modes(is_folder(status) ? before : S_IRWXU, permissions);
    }

    void add_folder(const std::string& folder) {
        if (folder.empty() || !folders_.insert(folder).second || tree_.is_folder(folder)) return;
        add_folder(std::string(parent_of(folder)));
        add_step(Step::Kind::make_folder, folder, nullptr);
    }

    void stage(const Replacement& replacement, const std::string& slot) {
        const std::string content = replacement.new_content();
        const std::string name = printable(replacement.path);
        if (replacement.new_mode == FileMode::symlink) {
            check(::symlinkat(content.c_str(), stage_.get(), slot.c_str()), "cannot write {}", name);
            return;
        }
        const mode_t mode = replacement.new_mode == FileMode::executable ? 0777 : 0666;
        Fd file = open_beneath(stage_.get(), slot, O_WRONLY | O_CREAT | O_EXCL, mode);
        write_all(check(file.get(), "cannot write {}", name), content, name);
        for (const auto& [key, value] : replacement.attributes)
            check(::fsetxattr(file.get(), key.c_str(), value.data(), value.size(), 0),
                  "cannot keep the attributes of {}", name);
        if (replacement.ownership) {
            give_ownership(file.get(), *replacement.ownership);
        } else {
            inherit(file.get(), mode, std::string(parent_of(replacement.path)));
        }
        if (replacement.permissions) check(::fchmod(file.get(), *replacement.permissions), "cannot write {}", name);
        check(::close(file.release()), "cannot write {}", name);
    }

    // A new folder hands down what its parent does.
    const Ownership& heritage_of(const std::string& folder) {
        if (const auto known = heritages_.find(folder); known != heritages_.end()) return known->second;
        Ownership heritage = folder.empty() || tree_.is_folder(folder) ? handed_down_by(tree_.fd(), folder)
                                                                       : heritage_of(std::string(parent_of(folder)));
        return heritages_[folder] = std::move(heritage);
    }

    // The stage is at the top, so a file that was made there has inherited from the wrong folder.
    void inherit(int file, mode_t mode, const std::string& folder) {
        const Ownership& wanted = heritage_of(folder);
        const Ownership& given = heritage_of("");
        if (wanted.owner.gid == given.owner.gid && wanted.access_list == given.access_list) return;
        give_ownership(file, wanted);
        struct stat status{};
        check(::fstat(file, &status), "cannot write in {}", printable(folder));
        check(::fchmod(file, mode & (wanted.access_list.empty() ? ~current_umask() : status.st_mode)),
              "cannot write in {}", printable(folder));
    }

    // Where the file system allows it, swaps the old file with the new, which is four times as fast as two moves.
    // The old file then lies in the new one's slot, where the journal recognises it by its content.
    [[nodiscard]] bool try_swap(std::size_t position) const {
        const Replacement* source = sources_[position];
        if (plan_.steps[position].kind != Step::Kind::move_out || source->new_mode == FileMode::absent ||
            !source->old_status || source->old_id == source->new_id) {
            return false;
        }
        const std::string slot = std::to_string(position + 1);
        const Fd parent = open_parent(tree_.fd(), source->path);
        const std::string name(name_of(source->path));
        if (::renameat2(stage_.get(), slot.c_str(), parent.get(), name.c_str(), RENAME_EXCHANGE) != 0) return false;
        if (!is_as_checked(slot, *source)) refuse_outside_change(source->path);
        return true;
    }

    void restore(const WantedFolder& folder) const {
        const Fd opened = open_folder(tree_.fd(), folder.path);
        const auto& [ownership, special_bits, list] = *folder.rights;
        give_ownership(check(opened.get(), "cannot open {}", printable(folder.path)), ownership);
        write_list(opened.get(), default_list_name, list);
        check(::fchmod(opened.get(), (special_bits & (S_ISGID | S_ISVTX)) | S_IRWXU), "cannot write {}",
              printable(folder.path));
    }

    void take_step(std::size_t position) const {
        const Step& step = plan_.steps[position];
        const std::string slot = std::to_string(position);
        bool done = false;
        if (step.kind == Step::Kind::remove_folder) return;
        if (step.kind == Step::Kind::set_mode) {
            done = set_folder_mode(tree_.fd(), step.path, step.mode_after());
        } else if (step.kind == Step::Kind::make_folder) {
            const Fd parent = open_parent(tree_.fd(), step.path);
            done = parent && ::mkdirat(parent.get(), std::string(name_of(step.path)).c_str(), 0777) == 0;
            if (done && restored_.contains(step.path)) restore(*restored_.at(step.path));
        } else if (step.kind == Step::Kind::move_in) {
            done = move_between(stage_.get(), slot, tree_.fd(), step.path);
        } else {
            done = move_between(tree_.fd(), step.path, stage_.get(), slot);
            // The file is checked after the move, so that an edit made since the first check cannot slip through.
            if (done && !is_as_checked(slot, *sources_[position])) refuse_outside_change(step.path);
        }
        if (done) return;
        if (means_outside_change(errno)) refuse_outside_change(step.path);
        check(-1, "cannot change {}, so nothing was changed", printable(step.path));
    }

    [[nodiscard]] bool is_as_checked(const std::string& slot, const Replacement& replacement) const {
        if (!replacement.old_status) return holds_only_folders(stage_.get(), slot);
        const auto moved = status_of(stage_.get(), slot);
        return moved && is_same_file(*moved, *replacement.old_status);
    }

    const StartingTree& tree_;
    Plan plan_;
    std::vector<const Replacement*> sources_;  // one for each step
    std::set<std::string> folders_;
    std::map<std::string, mode_t> modes_;  // each folder's permissions after the steps planned so far
    std::map<std::string, Ownership> heritages_;
    std::map<std::string, const WantedFolder*> restored_;
    Fd stage_;
};

}  // namespace

Ownership Ownership::of(int root, const std::string& path) {
    const Fd file = open_beneath(root, path, O_RDONLY | O_NONBLOCK);
    if (!file && means_outside_change(errno)) refuse_outside_change(path);
    struct stat status{};
    check(file ? ::fstat(file.get(), &status) : -1, "cannot read the permissions of {}", printable(path));
    return {{status.st_uid, status.st_gid}, read_attribute(file.get(), access_list_name, path)};
}

Attributes attributes_of(int root, const std::string& path) {
    const Fd file = open_beneath(root, path, O_RDONLY | O_NONBLOCK);
    std::string names(std::max<ssize_t>(0, ::flistxattr(file.get(), nullptr, 0)), '\0');
    Attributes attributes;
    if (names.empty()) return attributes;
    check(::flistxattr(file.get(), names.data(), names.size()), "cannot read the attributes of {}", printable(path));
    for (const std::string_view name : split(names, '\0')) {
        if (name.starts_with("user."))
            attributes[std::string(name)] = read_attribute(file.get(), std::string(name).c_str(), path);
    }
    return attributes;
}

FolderRights FolderRights::of(int root, const std::string& path) {
    const auto status = status_of(root, path);
    return {Ownership::of(root, path), status ? status->st_mode & ALLPERMS & ~ACCESSPERMS : 0,
            read_attribute(open_folder(root, path).get(), default_list_name, path)};
}

void replace_all(const StartingTree& tree, const TreeChanges& changes, Journal& journal) {
    Transaction(tree, changes).run(journal);
}

void with_journal(const std::string& folder, const std::function<void(Journal&)>& change) {
    auto journal = Journal::lock(folder);
    if (!journal) fail("cannot use {} as a journal: it is missing or in use", folder);
    try {
        change(*journal);
    } catch (...) {
        journal->settle();
        throw;
    }
    try {
        journal->settle();
    } catch (const Error&) {
        // The change has been made. Only tidying is left, and it stays in the journal for recover_apply.
    }
}

void refuse_outside_change(std::string_view path) {
    throw Conflict(fmt::format(
        "{} changed outside since the run began, in a way that cannot be merged; nothing was overwritten. The agent's "
        "work is saved in the patch: put your own edit aside and apply it, or try cordon apply --branch NAME",
        printable(path)));
}

}  // namespace cordon::workspace
