#include "sandbox/plan/packages.hpp"

#include <algorithm>
#include <array>

#include "base/paths.hpp"
#include "base/text.hpp"
#include "sandbox/linux/proc_files.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::sandbox {
namespace {

constexpr std::string_view program_folders = " bin sbin libexec shims condabin exe ";
// What an installation has beside its programs, in a folder that may also hold someone's own files.
constexpr std::string_view parts_of_an_installation =
    " bin sbin lib lib32 lib64 libexec share include man node_modules jre jmods conda-meta condabin pyvenv.cfg "
    "release ";
// What a package that is run from its source has too.
constexpr std::string_view parts_of_a_source = " package.json dist build src ";
// What a folder with the program's own name has too, as Go's or Maven's does. It may still hold the tool's data.
constexpr std::string_view parts_of_a_distribution = " api boot conf go.env modules pkg plugins resources src VERSION ";
constexpr std::string_view private_in_home =
    " .config .local .local/share .local/state .cache .ssh .gnupg .aws .kube .docker Desktop Documents Downloads ";
constexpr std::string_view shared_folders =
    " /tmp /var /var/tmp /var/lib /run /home /root /opt /srv /mnt /media /etc /usr ";
// Nothing in these is secret, and their programs name each other's files by whole paths.
constexpr std::array stores{"/nix/store", "/gnu/store"};

// As in "jdk-21.0.2" or "v22.3.0".
bool has_version(std::string_view name) {
    const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
    for (std::size_t at = 1; at + 1 < name.size(); ++at) {
        if (name[at] == '.' && is_digit(name[at - 1]) && is_digit(name[at + 1])) return true;
    }
    return false;
}

std::optional<std::string> store_or_packages_around(const std::string& path) {
    for (const char* store : stores) {
        if (within(path, store)) return store;
    }
    // pnpm keeps a package's dependencies beside it, and not below it.
    const std::size_t at = std::min(path.find("/node_modules/"), path.find("/.pnpm/"));
    return at == std::string::npos ? std::nullopt : std::optional(path.substr(0, path.find('/', at + 1)));
}

}  // namespace

bool PackageFinder::is_private(const std::string& folder) const {
    const auto in_home = path_below(home_, folder);
    return within(home_, folder) || within(workspace_, folder) || is_word_in(shared_folders, folder) ||
           parent_of(folder) == "/home" || (in_home && is_word_in(private_in_home, *in_home));
}

// A folder is taken whole only if its name or its place says that it is one tool's. Otherwise only the usual parts of
// an installation are, and `needed`, which is a name in it.
Package PackageFinder::installed_in(const std::string& prefix, const std::string& needed,
                                    std::string_view program) const {
    const std::string name = lower(workspace::name_of(prefix));
    const std::string stem = name.substr(0, name.find_first_of("-_.0123456789"));
    const auto has = [&](const std::string& path) { return !expand_below(prefix, path).empty(); };
    const bool is_named_for_program = !stem.empty() && (stem == workspace::stem_of(program) || has("bin/" + stem));
    const bool is_one_tools = has("conda-meta") || has("pyvenv.cfg") || parent_of(prefix) == "/opt" ||
                              (has_version(name) && !has(".git") && !within(prefix, home_ + "/.config"));
    const bool is_source = has("package.json");
    Package package{prefix};
    for (std::string& part : names_in(AT_FDCWD, prefix)) {
        const bool belongs = part == needed ||
                             (is_one_tools ? part != ".git" : is_word_in(parts_of_an_installation, part)) ||
                             (is_source && is_word_in(parts_of_a_source, part)) ||
                             (is_named_for_program && is_word_in(parts_of_a_distribution, part));
        if (!belongs) package.left_out.push_back(std::move(part));
    }
    return package;
}

Package PackageFinder::of_folder(const std::string& folder) const {
    if (const auto around = store_or_packages_around(folder + "/")) return {*around};
    const std::string name(workspace::name_of(folder));
    const std::string prefix = parent_of(folder);
    if (is_word_in(program_folders, name) && !is_private(prefix)) return installed_in(prefix, name, "");
    return {folder,
            expand_below(folder, ".git").empty() ? std::vector<std::string>() : std::vector<std::string>{".git"}};
}

Package PackageFinder::of_program(const std::string& file, bool whole) const {
    if (const auto around = store_or_packages_around(file))
        return {whole || !contains(file, "/node_modules/") ? *around : file};
    const std::string name(workspace::name_of(file));
    const std::string folder = parent_of(file);
    const std::string prefix = parent_of(folder);
    if (is_private(folder)) return {file};
    if (!is_word_in(program_folders, workspace::name_of(folder))) {
        const bool is_in_opt = within(folder, "/opt") && !within(workspace_, "/opt") && !within(home_, "/opt");
        if (is_in_opt) return {folder};
        // A script in a package's dist/ or src/ needs the package.
        const bool is_in_source = !is_private(prefix) && !expand_below(prefix, "package.json").empty();
        return is_in_source ? installed_in(prefix, std::string(workspace::name_of(folder)), name)
                            : installed_in(folder, name, name);
    }
    if (is_private(prefix)) return {file};
    return installed_in(prefix, std::string(workspace::name_of(folder)), name);
}

}  // namespace cordon::sandbox
