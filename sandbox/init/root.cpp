#include "sandbox/init/root.hpp"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/wire.hpp"
#include "sandbox/init/mask_layer.hpp"
#include "sandbox/init/overlay.hpp"
#include "sandbox/init/storage.hpp"
#include "sandbox/linux/idmap.hpp"
#include "sandbox/linux/loader.hpp"
#include "sandbox/linux/proc_files.hpp"
#include "workspace/tree/layers.hpp"

namespace cordon::sandbox {
namespace {

// The root is built in a tmpfs mounted over this folder, which no plan takes from the host. It is the current folder
// meanwhile, so overlay options hold only short relative names, never a host path that might contain a comma.
const char* staging_folder() {
    return is_folder("/sys/fs") ? "/sys/fs" : "/sys";
}

std::string staged(const std::string& path) {
    return "root" + path;
}

void make_folders(const std::string& path);

// Calls `make` on `path`. If a parent folder is missing, this makes the parents and tries again.
template <typename Make>
int with_parents(const std::string& path, Make make) {
    const int result = make(path.c_str());
    if (result >= 0 || errno != ENOENT || path == parent_of(path)) return result;
    make_folders(parent_of(path));
    return make(path.c_str());
}

// Makes an empty folder or file, unless it is there.
void make_mount_point(const std::string& path, bool folder) {
    const int result =
        with_parents(path, [&](const char* at) { return folder ? ::mkdir(at, 0755) : ::mknod(at, S_IFREG | 0444, 0); });
    if (result != 0 && errno != EEXIST) check(result, "cannot make the mount point {}", path);
}

void make_folders(const std::string& path) {
    make_mount_point(path, true);
}

Fd make_file(const std::string& path) {
    const auto create = [](const char* at) { return ::open(at, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644); };
    return Fd(check(with_parents(staged(path), create), "cannot make {} in the sandbox", path));
}

RootHandles begin_staging(const std::string& storage, const policy::Limits& limits) {
    make_mounts_private();
    mount_new("tmpfs", staging_folder(), MS_NODEV, "mode=755");
    check(::chdir(staging_folder()), "cannot enter {}", staging_folder());
    // These are opened before the root is its own mount, as a file open for writing would stop it becoming read-only.
    RootHandles handles{.ca_bundle = make_file(ca_bundle), .java_keystore = make_file(java_keystore)};
    bind_mount("root", "root");
    restrict_mount("root", {.write = true});

    if (storage.empty()) {
        make_folders("storage");
        mount_new("tmpfs", "storage", MS_NODEV, fmt::format("mode=700,size={}", memory_storage_size(limits)));
    } else {
        check(::symlink(storage.c_str(), "storage"), "cannot link to {}", storage);
    }
    handles.storage = open_file("storage", O_RDONLY | O_DIRECTORY);
    return handles;
}

void add_kernel_folders(const Fd& terminals) {
    for (const char* device : {"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}) {
        make_mount_point(staged(device), false);
        bind_mount(device, staged(device));
        make_mount_read_only(staged(device));
    }
    make_folders(staged("/dev/pts"));
    attach_mount(terminals, staged("/dev/pts"));
    make_folders(staged("/proc"));
    mount_new("proc", staged("/proc"), MS_NODEV | MS_NOEXEC, "hidepid=ptraceable");
    // These are hidden because they show the host's boot options and the names of the caller's keys.
    for (const char* file : {"/proc/cmdline", "/proc/keys"}) {
        if (::access(staged(file).c_str(), F_OK) == 0) bind_mount(staged("/dev/null"), staged(file));
    }
}

// The kernel lets root's uid change its settings, and read some of its secrets, without any capability.
void close_proc_to_its_owner() {
    for (const std::string& name : names_in(AT_FDCWD, staged("/proc"))) {
        const std::string path = staged("/proc/" + name);
        struct stat status{};
        if (::lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & S_IROTH) == 0)
            bind_mount(staged("/dev/null"), path);
    }
    make_mount_read_only(staged("/proc"));
}

dev_t device_of_root() {
    struct stat status{};
    check(::stat("/", &status), "cannot look at the root");
    return status.st_dev;
}

class RootBuilder {
public:
    RootBuilder(const SandboxPlan& plan, RootHandles& handles)
        : plan_(plan), mapper_(plan.agent, staged("/proc")), handles_(handles) {}

    void build() {
        for (const auto& [path, mount] : plan_.mounts) add(path, mount);
        for (const auto& [path, text] : plan_.files) add_file(path, text);
        // Links are made last, so that none of the steps above can follow one.
        for (const Link& link : plan_.links) {
            if (!plan_.shows(link.path)) refuse_symlinks_to(parent_of(link.path));
        }
        for (const Link& link : plan_.links) add_link(link);
        if (plan_.makes_patch()) describe_storage();
        make_mount_read_only("root");
        enter_root("root");
    }

private:
    void add(const std::string& path, const Mount& mount) {
        const std::string target = staged(path);
        const std::string name = path == plan_.workspace ? storage::workspace_layer : std::to_string(++count_);
        const bool folder = mount.kind == Mount::Kind::scratch ||
                            is_folder(mount.source.empty() ? path : mount.source) ||
                            (mount.kind == Mount::Kind::blank && within(path, "/sys"));
        refuse_symlinks_to(path);
        make_mount_point(target, folder);
        bool has_stubs = false;
        switch (mount.kind) {
            case Mount::Kind::system:
                bind_mount(mount.source.empty() ? path : mount.source, target);
                break;
            case Mount::Kind::tool:
                // An odd folder on the PATH must not stop every run. Without it, the tool is not found.
                try {
                    mount_overlay(plan_, path, target, name, mapper_);
                } catch (const Error& error) {
                    handles_.notes.push_back(
                        fmt::format("the tools in {} were not there; copy them to another file system. The cause: {}",
                                    path, error.what()));
                    mount_new("tmpfs", target, MS_NODEV, "mode=755,size=1m");
                    return restrict_mount(target, {.write = true});
                }
                break;
            case Mount::Kind::file:
                if (!needs_owner_mapping(plan_, path, mount) || !mapper_.bind(path, target, owner_of(path)))
                    bind_mount(path, target);
                break;
            case Mount::Kind::toolchain:
            case Mount::Kind::checkout:
                has_stubs = mount_overlay(plan_, path, target, name, mapper_);
                break;
            case Mount::Kind::scratch:
                if (mount.has_lower_layers()) {
                    has_stubs = mount_overlay(plan_, path, target, name, mapper_);
                    break;
                }
                make_folders("storage/" + name);
                bind_mount("storage/" + name, target);
                break;
            case Mount::Kind::blank:
                folder ? make_folders(name) : write_file(name, mount.text, mount.rights.run ? 0555 : 0444);
                bind_mount(name, target);
                break;
            case Mount::Kind::keystore:
                bind_mount(staged(java_keystore), target);
                break;
            case Mount::Kind::loader:
                copy_loader_disarmed(path, name);
                bind_mount(name, target);
                break;
            case Mount::Kind::program:
                bind_mount(target, target);
                let_mount_run(target);
                break;
        }
        restrict_mount(target, mount.rights);
        if (mount.rights.write)
            handles_.layers.push_back(
                {path, name, mount.kind == Mount::Kind::toolchain || mount.kind == Mount::Kind::tool, has_stubs});
        has_layers_ |= !mount.layers.empty();
    }

    // A layer is an earlier sandbox's work. Until the root is entered, a symlink in it would lead to the host.
    void refuse_symlinks_to(const std::string& path) const {
        if (has_layers_ && !open_beneath(AT_FDCWD, staged(path), O_PATH) && errno == ELOOP)
            fail("the set-up, the patch or the earlier run left a symlink on the way to {}, which cordon needs", path);
    }

    void add_file(const std::string& path, const std::string& text) const {
        refuse_symlinks_to(parent_of(path));
        if (has_layers_) ::unlink(staged(path).c_str());
        write_all(make_file(path).get(), text, path);
    }

    void describe_storage() {
        handles_.rename_log =
            open_file(fmt::format("storage/{}", storage::rename_log), O_WRONLY | O_CREAT | O_EXCL, 0600);
        write_file(fmt::format("storage/{}", storage::layer_list), wire::encode(handles_.layers), 0600);
    }

    void add_link(const Link& link) const {
        // A link inside a folder from the host is either there already or masked on purpose.
        if (plan_.shows(link.path)) return;
        const int result =
            with_parents(staged(link.path), [&](const char* at) { return ::symlink(link.target.c_str(), at); });
        if (result != 0 && errno != EEXIST) check(result, "cannot make the link {}", link.path);
    }

    const SandboxPlan& plan_;
    OwnerMapper mapper_;
    RootHandles& handles_;
    unsigned count_ = 0;
    bool has_layers_ = false;
};

}  // namespace

std::uint64_t memory_storage_size(const policy::Limits& limits) {
    return std::min(limits.disk, limits.memory / 2);
}

RootHandles build_root(const SandboxPlan& plan, const std::string& storage, const Fd& terminals) {
    const CreateFilesAs owner(plan.agent);
    const mode_t callers_umask = ::umask(0);
    const dev_t hosts_root = device_of_root();
    RootHandles handles = begin_staging(storage, plan.limits);
    add_kernel_folders(terminals);
    if (plan.agent_owns_kernels_files) close_proc_to_its_owner();
    RootBuilder(plan, handles).build();
    ::umask(callers_umask);
    if (device_of_root() == hosts_root) fail("the kernel did not move init into the sandbox's root");
    return handles;
}

}  // namespace cordon::sandbox
