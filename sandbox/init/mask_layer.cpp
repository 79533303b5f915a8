#include "sandbox/init/mask_layer.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include <set>
#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"

namespace cordon::sandbox {
namespace {

// Returns false if a parent is hidden already.
bool make_parents(const std::string& layer, const std::string& original, const std::string& path) {
    for (auto end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
        const std::string parent = "/" + path.substr(0, end);
        struct stat status{};
        if (::lstat((layer + parent).c_str(), &status) != 0) {
            make_folder_like(layer + parent, original + parent);
        } else if (!S_ISDIR(status.st_mode)) {
            return false;
        }
    }
    return true;
}

// A replacement keeps the original's times, because git compares the index's time with those of the files.
void write_replacement(const std::string& path, const std::string& original, std::string_view text) {
    struct stat status{};
    const bool existed = ::stat(original.c_str(), &status) == 0;
    const Fd file = open_file(path, O_WRONLY | O_CREAT | O_EXCL, existed ? (status.st_mode & 0777) : 0644);
    write_all(file.get(), text, "a masking file");
    const std::array times{status.st_atim, status.st_mtim};
    if (existed) check(::futimens(file.get(), times.data()), "cannot mask {}", original);
}

void require_no_way_up(const std::string& path) {
    // The paths come from a worker, which has read hostile files.
    if (contains("/" + path + "/", "/../")) fail("a worker gave a bad path: {}", path);
}

// Device 0:0 is a whiteout, which makes overlayfs treat the path as absent.
int make_whiteout(const std::string& path) {
    return ::mknod(path.c_str(), S_IFCHR, makedev(0, 0));
}

}  // namespace

void write_whiteouts(const std::string& layer, const std::string& original, const std::vector<std::string>& paths) {
    ::mkdir(layer.c_str(), 0755);
    for (const std::string& path : std::set(paths.begin(), paths.end())) {
        require_no_way_up(path);
        if (make_parents(layer, original, path) && make_whiteout(layer + "/" + path) != 0 && errno != EEXIST)
            check(-1, "cannot hide {}/{}", original, path);
    }
}

void make_folder_like(const std::string& path, const std::string& original) {
    struct stat status{};
    const mode_t mode = ::stat(original.c_str(), &status) == 0 ? (status.st_mode & 0777) : 0755;
    check(::mkdir(path.c_str(), mode), "cannot make a layer over {}", original);
}

void write_mask_layer(const std::string& layer, const std::string& original, const Mount& mount) {
    make_folder_like(layer, original);
    std::vector<const workspace::Mask*> masks;
    for (const workspace::Mask& mask : mount.masks) {
        require_no_way_up(mask.path);
        masks.push_back(&mask);
    }
    // A folder sorts before its contents. Where two masks share a path, the one that hides sorts first and wins.
    std::ranges::sort(masks, {}, [](const auto* mask) {
        return std::pair(std::string_view(mask->path), mask->replacement.has_value());
    });
    const workspace::Mask* previous = nullptr;
    for (const workspace::Mask* mask : masks) {
        if ((previous != nullptr && previous->path == mask->path) || !make_parents(layer, original, mask->path))
            continue;
        previous = mask;
        const std::string path = layer + "/" + mask->path;
        if (mask->replacement) {
            write_replacement(path, original + "/" + mask->path, *mask->replacement);
        } else {
            check(make_whiteout(path), "cannot hide {}/{}", original, mask->path);
        }
    }
    for (const std::string& folder : mount.new_folders) make_parents(layer, original, folder + "/");
}

}  // namespace cordon::sandbox
