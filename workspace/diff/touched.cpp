#include "workspace/diff/touched.hpp"

#include <dirent.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

// Any of these means that the folder no longer shows the lower one of the same name.
constexpr std::array replaced_folder_marks{"trusted.overlay.opaque", "trusted.overlay.redirect", "user.overlay.opaque",
                                           "user.overlay.redirect"};

bool is_replaced_folder(int folder) {
    return std::ranges::any_of(replaced_folder_marks, [&](const char* mark) {
        return ::fgetxattr(folder, mark, nullptr, 0) >= 0 || (errno != ENODATA && errno != ENOTSUP);
    });
}

bool has_lower_content(int folder, const std::string& name) {
    const std::string path = fmt::format("/proc/self/fd/{}/{}", folder, name);
    return ::lgetxattr(path.c_str(), "trusted.overlay.metacopy", nullptr, 0) >= 0 &&
           ::lgetxattr(path.c_str(), "trusted.overlay.redirect", nullptr, 0) < 0;
}

void add_touched(int folder, const std::string& folder_path, std::vector<Touched>& touched) {
    for (const FolderEntry& entry : list_folder(folder)) {
        std::string path = child_of(folder_path, entry.name);
        if (entry.type != DT_DIR) {
            const bool same_content = entry.type == DT_REG && has_lower_content(folder, entry.name);
            touched.push_back({.path = std::move(path), .same_content = same_content});
            continue;
        }
        const Fd inner = open_folder(folder, entry.name);
        if (!inner || limits::too_deep(path) || is_replaced_folder(inner.get())) {
            touched.push_back({.path = std::move(path), .whole_tree = true, .is_folder = true});
        } else {
            touched.push_back({.path = path, .same_content = true, .is_folder = true});
            add_touched(inner.get(), path, touched);
        }
    }
}

void add_marks(int folder, const std::string& folder_path, bool has_stubs, OverlayMarks& marks) {
    const auto has = [&](const std::string& name, const char* mark) {
        return has_stubs &&
               ::lgetxattr(fmt::format("/proc/self/fd/{}/{}", folder, name).c_str(), mark, nullptr, 0) >= 0;
    };
    for (const FolderEntry& entry : list_folder(folder)) {
        if (has(entry.name, entry.type == DT_DIR ? "trusted.overlay.redirect" : "trusted.overlay.metacopy")) {
            marks.borrowed.push_back(child_of(folder_path, entry.name));
        } else if (const Fd inner = entry.type == DT_DIR ? open_folder(folder, entry.name) : Fd()) {
            const std::string path = child_of(folder_path, entry.name);
            if (is_replaced_folder(inner.get())) marks.opaque.push_back(path);
            if (!limits::too_deep(path)) add_marks(inner.get(), path, has_stubs, marks);
        }
    }
}

}  // namespace

OverlayMarks list_marks(int upper_layer, bool has_stubs) {
    OverlayMarks marks;
    if (const Fd top = open_folder(upper_layer, "")) add_marks(top.get(), "", has_stubs, marks);
    return marks;
}

std::vector<Touched> list_touched(int upper_layer) {
    const Fd top = open_folder(upper_layer, "");
    check(top.get(), "cannot open the overlay's upper layer");
    std::vector<Touched> touched;
    add_touched(top.get(), "", touched);
    return touched;
}

}  // namespace cordon::workspace
