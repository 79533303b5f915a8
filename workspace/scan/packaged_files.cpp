#include "workspace/scan/packaged_files.hpp"

#include <sys/stat.h>

#include <filesystem>
#include <map>
#include <set>

#include "base/paths.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "workspace/patch/patch.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

namespace fs = std::filesystem;

// A login shell would reset the PATH from the first few, and the rest are for booting or for root. ucf also records
// files that were made from someone's answers, as in dbconfig-common.
constexpr std::string_view not_copied =
    " profile profile.d bash.bashrc zsh apparmor.d apt cron.d cron.daily dbconfig-common default dhcp init.d kernel "
    "logrotate.d network pam.d security skel ssh ssl sudoers.d systemd udev ";

// By path below /etc.
std::map<std::string, std::string> recorded_digests(const std::string& root) {
    std::map<std::string, std::string> digests;
    const auto add = [&](std::string_view path, std::string_view digest) {
        const auto inside = path_below("/etc", path);
        if (inside && is_clean_path(*inside) && !is_word_in(not_copied, inside->substr(0, inside->find('/'))))
            digests.emplace(*inside, digest);
    };
    // Each has lines of a path and a digest, in its own order.
    const std::string status = read_following(root + package_list, limits::index_bytes).value_or("");
    for (const std::string_view line : split(status, '\n')) {
        const auto words = line.starts_with(" /etc/") ? split(line.substr(1), ' ') : std::vector<std::string_view>();
        if (words.size() == 2) add(words[0], words[1]);
    }
    const std::string hashes = read_following(root + "/var/lib/ucf/hashfile", limits::settings_bytes).value_or("");
    for (const std::string_view line : split(hashes, '\n'))
        add(trim(line.substr(std::min(line.find(' '), line.size()))), line.substr(0, line.find(' ')));
    return digests;
}

}  // namespace

void copy_packaged_settings(const std::string& root, const std::string& copy) {
    ::umask(022);
    fs::create_directory(copy);
    std::set<std::string> folders;
    for (const auto& [path, digest] : recorded_digests(root)) {
        const std::string real = root + "/etc/" + path;
        struct stat status{};
        if (::stat(real.c_str(), &status) != 0 || (status.st_mode & S_IROTH) == 0 ||
            std::cmp_greater(status.st_size, limits::settings_bytes))
            continue;
        const auto text = read_following(real, limits::settings_bytes);
        if (!text || hexadecimal(Hasher(Hash::md5).add(*text).finish()) != digest) continue;
        fs::create_directories(fs::path(copy + "/" + path).parent_path());
        write_file(copy + "/" + path, *text, status.st_mode & 0755);
        if (contains(path, "/")) folders.insert(path.substr(0, path.find('/')));
    }
    std::error_code ignored;
    for (const std::string& folder : folders) {
        for (const auto& entry : fs::recursive_directory_iterator(
                 root + "/etc/" + folder, fs::directory_options::skip_permission_denied, ignored)) {
            const std::string place = copy + entry.path().native().substr(root.size() + 4);
            if (entry.is_symlink(ignored)) {
                fs::copy_symlink(entry.path(), place, ignored);
            } else if (entry.is_directory(ignored)) {
                fs::create_directory(place, ignored);
            }
        }
    }
}

}  // namespace cordon::workspace
