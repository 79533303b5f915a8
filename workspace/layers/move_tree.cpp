#include "workspace/layers/move_tree.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

void copy_entry(int from, const std::string& name, int to) {
    const auto status = status_of(from, name);
    if (!status) return;
    if (S_ISLNK(status->st_mode)) {
        check(::symlinkat(read_link(from, name).c_str(), to, name.c_str()), "cannot copy {}", printable(name));
    } else if (S_ISDIR(status->st_mode)) {
        check(::mkdirat(to, name.c_str(), 0700), "cannot copy {}", printable(name));
        const Fd source = open_folder(from, name);
        const Fd copy = open_folder(to, name);
        for (const FolderEntry& entry : list_folder(source.get())) copy_entry(source.get(), entry.name, copy.get());
        ::fchmod(copy.get(), status->st_mode & ACCESSPERMS);
    } else if (const Fd source = S_ISREG(status->st_mode) ? open_beneath(from, name, O_RDONLY) : Fd()) {
        const Fd copy = open_beneath(to, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
        copy_content(source.get(), check(copy.get(), "cannot copy {}", printable(name)), printable(name));
        ::fchmod(copy.get(), status->st_mode & ACCESSPERMS);
    }
    const std::array times{status->st_atim, status->st_mtim};
    ::utimensat(to, name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

}  // namespace

void move_or_copy(int from, const std::string& name, int to) {
    if (::renameat(from, name.c_str(), to, name.c_str()) == 0) return;
    if (errno != EXDEV) check(-1, "cannot keep {}", printable(name));
    copy_entry(from, name, to);
}

void set_permissions(int parent, const std::string& name, mode_t permissions) {
    check(::fchmodat(parent, name.c_str(), permissions, 0), "cannot set the permissions of {}", printable(name));
}

void unlock_folder(int parent, const std::string& name) {
    const auto status = status_of(parent, name);
    if (is_folder(status) && (status->st_mode & S_IRWXU) != S_IRWXU)
        set_permissions(parent, name, (status->st_mode & ACCESSPERMS) | S_IRWXU);
}

}  // namespace cordon::workspace
