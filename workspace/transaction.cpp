#include "workspace/transaction.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workspace/conflict.hpp"
#include "workspace/files.hpp"

namespace cordon::workspace {
namespace {

// A patch holds only the executable bit. The rest stays, but for setuid and setgid, which any write clears.
mode_t kept_permissions(const struct stat& old, FileMode new_mode) {
    const mode_t kept = old.st_mode & 0777;
    if (mode_of(old) == new_mode) return kept;
    return new_mode == FileMode::executable ? kept | S_IXUSR | (kept & 0044) >> 2 : kept & ~0111U;
}

void keep_attributes(int old_file, int new_file, FileMode new_mode) {
    struct stat old{};
    check(::fstat(old_file, &old), "cannot look at a file");
    // Only root can give a file away, and anyone else only to a group of their own.
    [[maybe_unused]] const bool kept =
        ::fchown(new_file, old.st_uid, old.st_gid) == 0 || ::fchown(new_file, -1, old.st_gid) == 0;
    constexpr const char* access_list = "system.posix_acl_access";
    if (const ssize_t size = ::fgetxattr(old_file, access_list, nullptr, 0); size > 0) {
        std::string list(size, '\0');
        check(::fgetxattr(old_file, access_list, list.data(), list.size()), "cannot read a file's access list");
        check(::fsetxattr(new_file, access_list, list.data(), list.size(), 0), "cannot keep a file's access list");
    } else if (::fremovexattr(new_file, access_list) != 0 && errno != ENODATA && errno != ENOTSUP) {
        // The new file was given the workspace's default list, which would open it to others.
        check(-1, "cannot keep a file's permissions");
    }
    check(::fchmod(new_file, kept_permissions(old, new_mode)), "cannot keep a file's permissions");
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
    Transaction(const StartingTree& tree, const std::vector<Replacement>& replacements) : tree_(tree) {
        const auto now = std::chrono::system_clock::now().time_since_epoch().count();
        plan_ = {tree.path(), fmt::format(".cordon-apply-{:x}-{:x}", now, ::getpid())};
        // Deletions come first, to make way for a folder in a file's place and the reverse.
        for (const Replacement& replacement : replacements) {
            if (replacement.new_mode == FileMode::absent)
                add_step(Step::Kind::move_out, replacement.path, &replacement);
        }
        for (const Replacement& replacement : replacements) {
            if (replacement.new_mode == FileMode::absent) continue;
            add_folder(std::string(parent_of(replacement.path)));
            if (replacement.old_status || tree.is_folder(replacement.path)) {
                add_step(Step::Kind::move_out, replacement.path, &replacement);
            }
            add_step(Step::Kind::move_in, replacement.path, &replacement);
        }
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
        for (std::size_t position = 0; position < plan_.steps.size(); ++position) take_step(position);
        journal.advance(Journal::Phase::moving, Journal::Phase::done);
    }

private:
    void add_step(Step::Kind kind, const std::string& path, const Replacement* source) {
        plan_.steps.push_back({kind, path, kind == Step::Kind::move_in ? source->new_id : ""});
        sources_.push_back(source);
    }

    void add_folder(const std::string& folder) {
        if (folder.empty() || !folders_.insert(folder).second || tree_.is_folder(folder)) return;
        add_folder(std::string(parent_of(folder)));
        add_step(Step::Kind::make_folder, folder, nullptr);
    }

    void stage(const Replacement& replacement, const std::string& slot) const {
        const std::string content = replacement.new_content();
        const std::string name = printable(replacement.path);
        if (replacement.new_mode == FileMode::symlink) {
            check(::symlinkat(content.c_str(), stage_.get(), slot.c_str()), "cannot write {}", name);
            return;
        }
        const mode_t mode = replacement.new_mode == FileMode::executable ? 0777 : 0666;
        Fd file = open_beneath(stage_.get(), slot, O_WRONLY | O_CREAT | O_EXCL, mode);
        write_all(check(file.get(), "cannot write {}", name), content, name);
        if (!replacement.takes_after.empty()) {
            const Fd old = open_beneath(tree_.fd(), replacement.takes_after, O_RDONLY | O_NONBLOCK);
            if (!old && means_outside_change(errno)) refuse_outside_change(replacement.takes_after);
            keep_attributes(check(old.get(), "cannot read the permissions for {}", name), file.get(),
                            replacement.new_mode);
        }
        check(::close(file.release()), "cannot write {}", name);
    }

    void take_step(std::size_t position) const {
        const Step& step = plan_.steps[position];
        const std::string slot = std::to_string(position);
        bool done = false;
        if (step.kind == Step::Kind::make_folder) {
            const Fd parent = open_parent(tree_.fd(), step.path);
            done = parent && ::mkdirat(parent.get(), std::string(name_of(step.path)).c_str(), 0777) == 0;
        } else if (step.kind == Step::Kind::move_in) {
            done = move_between(stage_.get(), slot, tree_.fd(), step.path);
        } else {
            done = move_between(tree_.fd(), step.path, stage_.get(), slot);
            // Looked at after the move, so that an edit since the check cannot slip through.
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
    Fd stage_;
};

}  // namespace

void replace_all(const StartingTree& tree, const std::vector<Replacement>& replacements, Journal& journal) {
    Transaction(tree, replacements).run(journal);
}

void refuse_outside_change(std::string_view path) {
    throw Conflict(fmt::format(
        "{} changed outside since the run began; nothing was overwritten. The agent's work is saved in the patch",
        printable(path)));
}

}  // namespace cordon::workspace
