#include <fcntl.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "policy/rules/bundles.hpp"
#include "policy/rules/hosts.hpp"
#include "policy/rules/wildcards.hpp"
#include "workspace/diff/by_products.hpp"
#include "workspace/git/ignore.hpp"
#include "workspace/project/project.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

constexpr int deepest_project = 3;
constexpr int deepest_search = 6;
constexpr std::size_t most_projects = 200;
constexpr std::size_t most_hosts = 8;
// What lies in these is not the project itself.
constexpr std::string_view side_folders =
    " bench benches benchmark benchmarks contrib demo demos deps doc docs example examples external fixtures fuzz "
    "playground samples spec support templates test testdata tests third_party thirdparty website ";
// In a lockfile or a package manager's settings, a line with one of these says where a package comes from.
constexpr std::array source_markers{"resolved", "tarball:",  "registry", "Registry",
                                    "remote:",  "index-url", "source = "};

// Adds the hosts that a file names and that no bundle has.
void add_hosts(std::string_view text, std::vector<std::string>& hosts) {
    for (const std::string_view line : split(text, '\n')) {
        const std::size_t start = line.find("https://");
        const auto marks_it = [&](const char* marker) { return contains(line.substr(0, start), marker); };
        if (start == std::string_view::npos || trim(line).starts_with('#') ||
            std::ranges::none_of(source_markers, marks_it))
            continue;
        std::string_view address = line.substr(start, line.find_first_of("\"' ,}#\r", start) - start);
        // Cargo names crates.io by the address of its old index.
        const auto url = address.ends_with("/crates.io-index") ? std::nullopt : policy::parse_url(address);
        if (!url || policy::is_private(url->origin.host) || policy::bundle_allowing({"GET", url->origin, url->target}))
            continue;
        const std::string host = url->origin.authority();
        if (hosts.size() < most_hosts && std::ranges::count(hosts, host) == 0) hosts.push_back(host);
    }
}

class ProjectSearch {
public:
    explicit ProjectSearch(const std::string& workspace)
        : top_(open_file(workspace, O_RDONLY | O_DIRECTORY)), rules_(workspace, top_.get(), {}) {}

    void search(const std::string& path, std::set<const Ecosystem*> above, bool has_tests, int depth, bool is_aside) {
        const ProjectFolder folder(top_.get(), path);
        for (const Ecosystem& ecosystem : ecosystems()) {
            if (folder.present(ecosystem.manifests).empty() || (ecosystem.is_last_resort && has_tests)) continue;
            if (above.contains(&ecosystem) && folder.present(ecosystem.lockfiles).empty()) continue;
            Project project = ecosystem.describe(folder);
            if (project.tool.empty() || found.size() == most_projects) continue;
            above.insert(&ecosystem);
            project.folder = path;
            project.is_left_out = is_aside || depth > deepest_project;
            has_tests |= !project.check.empty();
            for (const std::string& name : project.key) add_hosts(folder.read(name), project.hosts);
            for (const std::string& name : folder.present(".npmrc .yarnrc.yml"))
                add_hosts(folder.read(name), project.hosts);
            found.push_back(std::move(project));
        }
        const Fd opened = depth < deepest_search ? open_folder(top_.get(), path) : Fd();
        auto entries = opened ? list_folder(opened.get()) : std::vector<FolderEntry>();
        std::ranges::sort(entries, {}, &FolderEntry::name);
        for (const FolderEntry& entry : entries) {
            const std::string inner = child_of(path, entry.name);
            if (entry.type != DT_DIR || !may_hold_project(inner)) continue;
            const bool is_side = is_word_in(side_folders, lower(entry.name)) || is_build_folder(inner);
            search(inner, above, has_tests, depth + 1, is_aside || is_side);
        }
    }

    std::vector<Project> found;

private:
    // A name goes into a command and a pattern, so it has to be plain.
    bool may_hold_project(const std::string& path) {
        const std::string name(name_of(path));
        return printable(name) == name && name.find_first_of("*?[\\") == std::string::npos &&
               !contains(".-~!#", name.substr(0, 1)) && name != "node_modules" && !is_cache_folder(top_.get(), path) &&
               !status_of(top_.get(), path + "/.git") && !rules_.leaves_out(path, true);
    }

    Fd top_;
    IgnoreRules rules_;
};

}  // namespace

bool ProjectFolder::has(std::string_view name) const {
    return status_of(top_, child_of(path_, name)).has_value();
}

std::string ProjectFolder::read(std::string_view name) const {
    return std::string(without_bom(read_plain(top_, child_of(path_, name), limits::file_bytes).value_or("")));
}

std::vector<std::string> ProjectFolder::present(std::string_view names) const {
    std::vector<std::string> found;
    for (const std::string_view name : split(names, ' ')) {
        if (!name.empty() && has(name)) found.emplace_back(name);
        const Fd folder = name.starts_with('*') ? open_folder(top_, path_) : Fd();
        for (const FolderEntry& entry : folder ? list_folder(folder.get()) : std::vector<FolderEntry>()) {
            if (entry.type == DT_REG && policy::wildcard_matches(name, entry.name)) found.push_back(entry.name);
        }
    }
    return found;
}

std::vector<Project> find_projects(const std::string& workspace) {
    ProjectSearch search(workspace);
    search.search("", {}, false, 0, false);
    return std::move(search.found);
}

}  // namespace cordon::workspace
