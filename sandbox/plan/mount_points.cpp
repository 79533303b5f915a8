#include "sandbox/plan/mount_points.hpp"

#include <algorithm>
#include <filesystem>
#include "base/fd.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "sandbox/linux/proc_files.hpp"
#include "sandbox/plan/callers_tools.hpp"

namespace cordon::sandbox {
namespace {

std::vector<std::string> hosts_mount_points() {
    std::vector<std::string> points;
    const std::string table = read_file("/proc/self/mounts", 64 << 20);
    for (const std::string_view line : split(table, '\n')) {
        const auto fields = split(line, ' ');
        if (fields.size() < 2) continue;
        std::string& path = points.emplace_back(fields[1]);
        // A blank is written in octal, as is a backslash.
        for (auto at = path.find('\\'); at != std::string::npos; at = path.find('\\', at + 1))
            path.replace(at, 4, 1, static_cast<char>(std::stoi(path.substr(at + 1, 3), nullptr, 8)));
    }
    return points;
}

void split_into_parts(SandboxPlan& plan, const std::string& folder) {
    const Mount whole = std::move(plan.mounts.extract(folder).mapped());
    for (const std::string& name : names_in(AT_FDCWD, folder)) {
        const std::filesystem::path path = folder + "/" + name;
        const auto status = std::filesystem::symlink_status(path);
        if (std::ranges::count(whole.masks, name, &workspace::Mask::path) > 0) continue;
        if (is_symlink(status)) plan.links.push_back({path, read_symlink(path)});
        if (!is_directory(status) && !is_regular_file(status)) continue;
        Mount part = tool_mount(plan, path);
        for (const workspace::Mask& mask : whole.masks) {
            if (const auto below = path_below(name, mask.path)) part.masks.push_back({std::string(*below)});
        }
        plan.mounts.try_emplace(path, std::move(part));
    }
}

}  // namespace

void split_tools_at_mount_points(SandboxPlan& plan) {
    if (std::ranges::none_of(plan.mounts, [](const auto& entry) { return entry.second.kind == Mount::Kind::tool; }))
        return;
    for (const std::string& point : hosts_mount_points()) {
        for (bool split = point != "/"; split;) {
            const auto holder = plan.mounts.find(plan.enclosing_mount(parent_of(point)));
            split = holder != plan.mounts.end() && holder->second.kind == Mount::Kind::tool;
            if (split) split_into_parts(plan, std::string(holder->first));
        }
    }
}

}  // namespace cordon::sandbox
