#include "sandbox/plan/callers_tools.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "sandbox/linux/proc_files.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::sandbox {
namespace {

bool is_kernels_or_settings(const std::string& path) {
    return std::ranges::any_of(std::array{"/proc", "/sys", "/etc", "/run/cordon"},
                               [&](const char* folder) { return within(path, folder); }) ||
           (within(path, "/dev") && !path.starts_with("/dev/shm/"));
}

auto find_mask_over(Mount& mount, std::string_view inside) {
    return std::ranges::find_if(mount.masks, [&](const workspace::Mask& mask) { return within(inside, mask.path); });
}

bool leads_out_of_usr(int folder, const std::string& link) {
    std::array<char, 256> start{};
    const auto read = [&](const std::string& path) {
        return std::string(start.data(),
                           std::max<ssize_t>(::readlinkat(folder, path.c_str(), start.data(), start.size()), 0));
    };
    std::string target = read(link);
    if (target.starts_with("/etc/alternatives/")) target = read(target);
    return target.starts_with('/') ? !within(target, "/usr") && !within(target, "/bin") : target.starts_with("../..");
}

}  // namespace

CallersTools::CallersTools(SandboxPlan& plan, const std::string& home, std::string search_path)
    : plan_(plan), finder_(home, plan.workspace), search_path_(std::move(search_path)) {}

void CallersTools::add_package(const Package& package) {
    if (is_kernels_or_settings(package.path)) return;
    if (plan_.shows(package.path)) {
        auto& [holder_path, holder] = *plan_.mounts.find(plan_.enclosing_mount(package.path));
        if (holder.kind != Mount::Kind::tool) return;
        if (holder_path == package.path) {
            // Two tools share the folder, so only what neither needs stays out.
            std::erase_if(holder.masks,
                          [&](const auto& mask) { return std::ranges::count(package.left_out, mask.path) == 0; });
            return;
        }
        const auto mask = find_mask_over(holder, *path_below(holder_path, package.path));
        if (mask == holder.masks.end()) return;
        // The way down to the package is opened, and all that is beside that way stays out.
        std::string way = holder_path + "/" + mask->path;
        holder.masks.erase(mask);
        for (; way != package.path; way = package.path.substr(0, package.path.find('/', way.size() + 1))) {
            for (const std::string& name : names_in(AT_FDCWD, way)) {
                if (!within(package.path, way + "/" + name))
                    holder.masks.push_back({std::string(*path_below(holder_path, way + "/" + name))});
            }
        }
        for (const std::string& name : package.left_out)
            holder.masks.push_back({std::string(*path_below(holder_path, package.path + "/" + name))});
        return;
    }
    Mount mount = tool_mount(plan_, package.path);
    for (const std::string& name : package.left_out) {
        // The way to something that is mounted already has to stay open.
        const std::string path = package.path + "/" + name;
        const auto next = plan_.mounts.lower_bound(path);
        if (next != plan_.mounts.end() && within(next->first, path)) {
            plan_.mounts.try_emplace(path, Mount{Mount::Kind::scratch, {.write = true}});
        } else {
            mount.masks.push_back({name});
        }
    }
    plan_.mounts[package.path] = std::move(mount);
}

void CallersTools::add_program(const Program& program) {
    if (program.chosen_by_workspace) return;
    const TracedPath& route = program.route;
    for (const Link& link : route.links) {
        // A virtual environment's python is only a link, and finds its packages beside that link.
        const std::string prefix = parent_of(parent_of(link.path));
        if (!finder_.is_private(prefix) && !expand_below(prefix, "pyvenv.cfg").empty()) add_package({prefix});
    }
    plan_.links.insert(plan_.links.end(), route.links.begin(), route.links.end());
    if (within(route.real, "/usr")) return;
    add_package(is_folder(route.real) || program.is_loader
                    ? Package{route.real}
                    : finder_.of_program(route.real, program.is_script || plan_.programs.own_code));
}

void CallersTools::add_entry(const std::string& path) {
    const TracedPath route = trace(path);
    struct stat status{};
    const bool is_program =
        ::stat(route.real.c_str(), &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & 0111) != 0;
    if (!is_program) return;
    for (const Program& program : find_with_interpreters(path, plan_, search_path_)) {
        if (seen_.insert(program.route.links.empty() ? program.route.real : program.route.links.front().path).second)
            add_program(program);
    }
}

void CallersTools::add_folder(const std::string& folder) {
    const Fd opened(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!opened) return;
    const bool is_system = within(folder, "/usr") && !within(folder, "/usr/local");
    if (!finder_.is_private(folder) && !within(folder, "/usr")) {
        add_package(finder_.of_folder(folder));
        plan_.path_folders.push_back(folder);
    }
    for (const workspace::FolderEntry& entry : workspace::list_folder(opened.get())) {
        // The system's own programs matter only if they lead elsewhere, as Debian's alternatives can.
        if (is_system && (entry.type != DT_LNK || !leads_out_of_usr(opened.get(), entry.name))) continue;
        try {
            if (entry.type == DT_LNK || entry.type == DT_REG) add_entry(folder + "/" + entry.name);
        } catch (const Error&) {
            // A loop of symlinks is no program outside either.
        }
    }
}

void CallersTools::add_path() {
    for (const std::string_view named : split(search_path_, ':')) {
        const TracedPath route = trace(std::string(named));
        const bool is_workspaces = within(route.real, plan_.workspace) || route.has_link_in(plan_.workspace);
        if (!route.exists || is_workspaces || is_kernels_or_settings(route.real)) continue;
        plan_.links.insert(plan_.links.end(), route.links.begin(), route.links.end());
        // Anyone can leave a link in a folder such as /tmp.
        struct stat status{};
        const bool is_everyones = ::stat(route.real.c_str(), &status) == 0 && (status.st_mode & S_ISVTX) != 0;
        if (!is_everyones && seen_.insert(route.real).second) add_folder(route.real);
    }
}

Mount tool_mount(const SandboxPlan& plan, const std::string& path) {
    // What a run installs beside a tool is dropped with its other scratch space.
    if (is_folder(path)) return {Mount::Kind::tool, {.write = plan.programs.own_code, .run = true}};
    return {Mount::Kind::file, {.run = true}};
}

}  // namespace cordon::sandbox
