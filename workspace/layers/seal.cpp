#include "workspace/layers/seal.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "workspace/git/ignore.hpp"
#include "workspace/layers/clean_layer.hpp"
#include "workspace/layers/move_tree.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

// A run's end should not wait for more than this to be copied for the sake of a --continue that may never come.
constexpr std::uint64_t most_copied_bytes = 1 << 30;

// The rules as they are in a sandbox's view of the workspace.
IgnoreRules rules_in_view(const std::string& workspace, int real, int view, const GitEnvironment& git) {
    const auto gitignore = [=](const std::string& folder) -> std::optional<std::string> {
        const auto inside = path_below(workspace, folder);
        if (!inside) return gitignore_on_disk(folder);
        const std::string path = child_of(*inside, ".gitignore");
        const auto status = status_of(view, path);
        const bool fits = status && std::cmp_less_equal(status->st_size, limits::settings_bytes);
        return fits ? read_plain(view, path, limits::settings_bytes) : std::nullopt;
    };
    return {workspace, real, {git, gitignore}};
}

// Sorts the workspace's upper layer into what git ignores and what it shows. The folders on the way to a kept entry are
// made anew, so none of the overlay's marks on them can hide the checkout's files later.
class WorkspaceSorter {
public:
    WorkspaceSorter(const SealRequest& request, const OverlayMarks& marks, int to, LowerLayer& layer, Sealed& sealed)
        : request_(request),
          opaque_(marks.opaque.begin(), marks.opaque.end()),
          to_(to),
          layer_(layer),
          sealed_(sealed),
          real_(open_file(request.workspace, O_RDONLY | O_DIRECTORY)),
          real_rules_(request.workspace, real_.get(), {request.git}),
          own_rules_(rules_in_view(request.workspace, real_.get(), request.view, request.git)),
          deleted_(std::exchange(layer.covered, {})) {}

    void run(int upper) {
        sort_folder(upper, "", false);
        for (const std::string& path : deleted_) {
            if (is_in_kept_folder(path) || is_ignored(path, is_folder(status_of(real_.get(), path)))) {
                layer_.covered.push_back(path);
            } else if (!opaque_.contains(path)) {
                note_removal(path);
            }
        }
        std::ranges::sort(sealed_.shown, {}, &ShownChange::path);
    }

private:
    [[nodiscard]] bool keeps_shown() const { return request_.keeping != Keeping::ignored; }

    bool is_ignored(const std::string& path, bool folder) {
        if (contains("/" + path + "/", "/.git/")) return false;
        const auto ignores = [&](IgnoreRules& rules) {
            return rules.leaves_out(path, folder) || (folder && rules.scope(path).ignores_itself() &&
                                                      !rules.scope(parent_of(path)).tracks_below(name_of(path)));
        };
        const bool exists = status_of(real_.get(), path).has_value();
        return exists ? ignores(real_rules_) && (!folder || ignores(own_rules_)) : ignores(own_rules_);
    }

    [[nodiscard]] bool is_in_kept_folder(std::string_view path) const {
        while (!path.empty() && !kept_whole_.contains(path)) path = parent_of(path);
        return !path.empty();
    }

    void sort_folder(int folder, const std::string& folder_path, bool is_opaque) {
        const auto entries = list_folder(folder);
        if (is_opaque && keeps_shown()) note_missing(folder, folder_path);
        for (const FolderEntry& entry : entries) {
            const std::string path = child_of(folder_path, entry.name);
            const bool is_folder_here = entry.type == DT_DIR;
            const auto real = status_of(real_.get(), path);
            if (entry.name == ".git" && (real || !keeps_shown())) {
                keep_submodules(folder, path);
            } else if (is_ignored(path, is_folder_here)) {
                keep(folder, path);
                sealed_.ignored.push_back(path);
                // What a set-up installed must not mix with what the user installs there later.
                if (is_folder_here && (is_opaque || (keeps_shown() && !real))) layer_.covered.push_back(path);
            } else if (is_folder_here && (is_folder(real) || request_.keeping != Keeping::changed)) {
                sort_folder(open_folder(folder, entry.name).get(), path, is_opaque || opaque_.contains(path));
            } else if (keeps_shown() && fingerprint(folder, entry.name) != fingerprint(real_.get(), path)) {
                keep(folder, path);
                sealed_.shown.push_back({path, fingerprint(real_.get(), path)});
            }
        }
    }

    // The checked-out files of a submodule are of no use without its repository.
    void keep_submodules(int folder, const std::string& dot_git) {
        const Fd inside = keeps_shown() ? open_folder(folder, ".git") : Fd();
        if (inside && status_of(inside.get(), "modules")) keep(inside.get(), child_of(dot_git, "modules"));
    }

    void note_missing(int folder, const std::string& folder_path) {
        const Fd real = open_folder(real_.get(), folder_path);
        for (const FolderEntry& entry : real ? list_folder(real.get()) : std::vector<FolderEntry>()) {
            if (!status_of(folder, entry.name)) deleted_.push_back(child_of(folder_path, entry.name));
        }
    }

    void note_removal(const std::string& path) {
        if (!keeps_shown() || contains("/" + path + "/", "/.git/") || !status_of(real_.get(), path)) return;
        layer_.covered.push_back(path);
        sealed_.shown.push_back({path, fingerprint(real_.get(), path)});
    }

    Fd make_folders(const std::string& path) {
        if (Fd folder = open_folder(to_, path)) return folder;
        const Fd parent = make_folders(std::string(parent_of(path)));
        const std::string name(name_of(path));
        const auto model = status_of(request_.view, path);
        check(::mkdirat(parent.get(), name.c_str(), 0700), "cannot keep {}", printable(path));
        set_permissions(parent.get(), name, (model ? model->st_mode & ACCESSPERMS : 0755) | S_IRWXU);
        return open_folder(parent.get(), name);
    }

    void keep(int folder, const std::string& path) {
        if (request_.keeping != Keeping::everything)
            move_or_copy(folder, std::string(name_of(path)), make_folders(std::string(parent_of(path))).get());
        kept_whole_.insert(path);
    }

    const SealRequest& request_;
    std::set<std::string> opaque_;
    int to_;
    LowerLayer& layer_;
    Sealed& sealed_;
    Fd real_;
    IgnoreRules real_rules_;
    IgnoreRules own_rules_;
    std::vector<std::string> deleted_;
    std::set<std::string, std::less<>> kept_whole_;
};

bool can_move(int from, int to) {
    // The kernel refuses a move to another mount before it looks for the file.
    return ::renameat(from, "..nothing", to, "..nothing") == 0 || errno != EXDEV;
}

void seal_layer(const SealRequest& request, const Layer& source, int destination, Sealed& sealed) {
    unlock_folder(request.layers.storage, source.name);
    const Fd upper = open_folder(request.layers.storage, source.name);
    const auto known = request.marks.find(source.name);
    const OverlayMarks marks = known != request.marks.end() ? known->second : list_marks(upper.get(), false);
    LowerLayer layer{source.path, std::to_string(sealed.layers.size()), marks.opaque};
    const CleanedLayer cleaned = clean_layer(request, source, upper.get(), marks, layer, sealed);
    if (cleaned.entries == 0 && layer.covered.empty()) return;
    if (request.keeping == Keeping::ignored && cleaned.bytes > most_copied_bytes &&
        !can_move(upper.get(), destination)) {
        sealed.notes.push_back(fmt::format(
            "the {} that the run wrote in {} are not kept for --continue, since they would have to be copied; to keep "
            "them, set CORDON_WORK_DIR to a folder on the file system of {}",
            human_bytes(cleaned.bytes), source.path, request.destination));
        return;
    }
    check(::mkdirat(destination, layer.folder.c_str(), 0755), "cannot write in {}", request.destination);
    const Fd to = open_folder(destination, layer.folder);
    if (source.path == request.workspace && request.keeping != Keeping::everything) {
        WorkspaceSorter(request, marks, to.get(), layer, sealed).run(upper.get());
    } else {
        // Here the sorter moves nothing, and only names the changes to files that git shows.
        if (LowerLayer copy = layer; source.path == request.workspace)
            WorkspaceSorter(request, marks, to.get(), copy, sealed).run(upper.get());
        for (const FolderEntry& entry : list_folder(open_folder(upper.get(), "").get())) {
            if (source.path != request.workspace || entry.name != ".git")
                move_or_copy(upper.get(), entry.name, to.get());
        }
        std::erase_if(layer.covered, [](const std::string& path) { return within(path, ".git"); });
    }
    if (layer.covered.empty() && ::unlinkat(destination, layer.folder.c_str(), AT_REMOVEDIR) == 0) return;
    sealed.bytes += cleaned.bytes;
    sealed.layers.push_back(std::move(layer));
}

}  // namespace

Sealed seal_layers(const SealRequest& request) {
    Sealed sealed;
    const Fd destination = open_file(request.destination, O_RDONLY | O_DIRECTORY);
    for (const Layer& layer : request.layers.list) seal_layer(request, layer, destination.get(), sealed);
    take_out_secrets(request, sealed);
    return sealed;
}

void add_no_longer_ignored(std::vector<Touched>& touched, const std::vector<std::string>& paths,
                           const std::string& workspace, int view, const GitEnvironment& git) {
    if (paths.empty()) return;
    const Fd real = open_file(workspace, O_RDONLY | O_DIRECTORY);
    IgnoreRules rules = rules_in_view(workspace, real.get(), view, git);
    for (const std::string& path : paths) {
        const auto status = status_of(view, path);
        if (!status || rules.leaves_out(path, is_folder(status)) ||
            (is_folder(status) && rules.scope(path).ignores_itself()))
            continue;
        touched.push_back({.path = path, .whole_tree = is_folder(status), .is_folder = is_folder(status)});
    }
}

std::string fingerprint(int root, const std::string& path) {
    const auto status = status_of(root, path);
    if (!status) return "";
    if (S_ISLNK(status->st_mode)) return "link " + sha256(read_link(root, path));
    const Fd file = S_ISREG(status->st_mode) ? open_beneath(root, path, O_RDONLY | O_NONBLOCK) : Fd();
    return file ? fmt::format("file {:o} {}", status->st_mode & S_IXUSR, sha256_of_file(file.get())) : "other";
}

}  // namespace cordon::workspace
