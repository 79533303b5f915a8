#include "workspace/layers/clean_layer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workspace/layers/move_tree.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/scan/survey.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

constexpr std::string_view made_anew =
#include "workspace/layers/made_anew.txt.inc"
    ;
constexpr std::ptrdiff_t deepest_setting = 4;

// Their files are public, and many have the name or the look of a credential.
bool is_in_packages(std::string_view path) {
    return contains(path, "node_modules/") || contains(path, "site-packages/") || contains(path, "/pkg/mod/");
}

class LayerCleaner {
public:
    LayerCleaner(const SealRequest& request, const Layer& source, const OverlayMarks& marks, LowerLayer& layer,
                 Sealed& sealed)
        : request_(request),
          source_(source),
          borrowed_(marks.borrowed.begin(), marks.borrowed.end()),
          layer_(layer),
          sealed_(sealed),
          hidden_(policy::PathPatterns::hidden(source.path == request.workspace ? request.hide
                                                                                : std::vector<std::string>())) {
        if (source.path == request.home || source.path == request.workspace)
            settings_ = policy::parse_patterns(made_anew);
    }

    void clean(int folder, const std::string& folder_path) {
        for (const FolderEntry& entry : list_folder(folder)) {
            const std::string path = child_of(folder_path, entry.name);
            const auto status = status_of(folder, entry.name);
            if (!status) continue;
            if (S_ISCHR(status->st_mode) && !is_setting(path, entry)) layer_.covered.push_back(path);
            if (must_go(path, entry)) {
                set_aside(folder, entry.name);
                continue;
            }
            // Copying a sparse file would fill its holes.
            result.bytes += std::max<std::uint64_t>(status->st_size, 4096);
            if (!leads_to_skeleton(path)) ++result.entries;
            if (entry.type != DT_DIR) continue;
            unlock_folder(folder, entry.name);
            clean(open_folder(folder, entry.name).get(), path);
        }
    }

    CleanedLayer result;

private:
    [[nodiscard]] bool leads_to_skeleton(const std::string& path) const {
        const std::string folder = child_of(source_.path, path) + '/';
        const auto next = request_.skeleton.lower_bound(folder);
        return next != request_.skeleton.end() && next->starts_with(folder);
    }

    [[nodiscard]] bool is_setting(const std::string& path, const FolderEntry& entry) const {
        if (settings_.empty() || std::ranges::count(path, '/') >= deepest_setting) return false;
        // A symlink in place of a folder would bring settings in from another path.
        if (entry.type == DT_LNK && std::ranges::any_of(settings_, [&](const policy::PathPattern& pattern) {
                return pattern.matches(path, true) || pattern.may_match_below(path);
            }))
            return true;
        for (const policy::PathPattern& pattern : settings_ | std::views::reverse) {
            // A set-up has no conversation to keep, so it could only be planting one.
            if (pattern.matches(path, entry.type == DT_DIR))
                return !pattern.is_exception() || request_.keeping != Keeping::ignored;
        }
        return false;
    }

    bool is_hidden(const std::string& path, const FolderEntry& entry) {
        if (request_.keeping == Keeping::ignored || (request_.hide.empty() && !request_.hides_credentials))
            return false;
        const policy::Cover cover = hidden_.cover(path, entry.type == DT_DIR, policy::Cover::none);
        const bool by_name = cover == policy::Cover::by_default && request_.hides_credentials && !is_in_packages(path);
        if (cover != policy::Cover::by_policy && !by_name) return false;
        sealed_.hidden.push_back({source_.path == request_.workspace ? path : child_of(source_.path, path), "hidden",
                                  by_name ? "a set-up with a secret made it" : "the policy hides it"});
        return true;
    }

    bool must_go(const std::string& path, const FolderEntry& entry) {
        const bool is_plain = entry.type == DT_REG || entry.type == DT_DIR || entry.type == DT_LNK;
        const bool names_secret = request_.to_blank != nullptr && !request_.to_blank->find(entry.name).empty();
        return !is_plain || names_secret || limits::too_deep(path) || borrowed_.contains(path) ||
               request_.skeleton.contains(child_of(source_.path, path)) || is_setting(path, entry) ||
               is_hidden(path, entry);
    }

    // A folder is moved to the top of the storage, and is removed with that.
    void set_aside(int folder, const std::string& name) {
        if (::unlinkat(folder, name.c_str(), 0) == 0) return;
        unlock_folder(folder, name);
        const std::string aside = fmt::format("{}.dropped-{}", source_.name, ++dropped_);
        check(::renameat(folder, name.c_str(), request_.layers.storage, aside.c_str()), "cannot drop {}",
              printable(name));
    }

    const SealRequest& request_;
    const Layer& source_;
    std::set<std::string> borrowed_;
    LowerLayer& layer_;
    Sealed& sealed_;
    policy::PathPatterns hidden_;
    std::vector<policy::PathPattern> settings_;
    std::size_t dropped_ = 0;
};

void queue_folder(const std::string& path, bool by_kind, Search& search) {
    FolderToSearch files{path};
    by_kind = by_kind && !is_in_packages(path + '/');
    for (FolderEntry& entry : list_folder(open_file(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW).get())) {
        entry.type == DT_DIR ? queue_folder(child_of(path, entry.name), by_kind, search)
                             : files.files.push_back({std::move(entry.name), by_kind});
    }
    search.add(std::move(files));
}

std::vector<FoundSecret> search_layer(const std::string& folder, const Screen* secrets, bool by_kind) {
    if (secrets == nullptr || (secrets->empty() && !by_kind)) return {};
    Search search(*secrets, -1);
    queue_folder(folder, by_kind, search);
    return search.finish();
}

}  // namespace

CleanedLayer clean_layer(const SealRequest& request, const Layer& source, int upper, const OverlayMarks& marks,
                         LowerLayer& layer, Sealed& sealed) {
    LayerCleaner cleaner(request, source, marks, layer, sealed);
    cleaner.clean(open_folder(upper, "").get(), "");
    return cleaner.result;
}

void take_out_secrets(const SealRequest& request, Sealed& sealed) {
    for (const LowerLayer& layer : sealed.layers) {
        const std::string folder = child_of(request.destination, layer.folder);
        for (const FoundSecret& found : search_layer(folder, request.to_blank, request.hides_credentials)) {
            struct stat status{};
            ::lstat(found.path.c_str(), &status);
            check(::unlink(found.path.c_str()), "cannot remove a file with a secret");
            if (found.blanked) write_file(found.path, *found.blanked, status.st_mode & ACCESSPERMS);
            const std::string_view inside = *path_below(folder, found.path);
            audit::Hidden record =
                record_of(found, layer.path == request.workspace ? std::string(inside) : child_of(layer.path, inside));
            sealed.hidden.push_back({request.to_blank->masked(record.path), record.how, record.reason});
        }
        for (const FoundSecret& found : search_layer(folder, request.to_report, false)) {
            if (!found.secrets.empty()) sealed.reported = *found.secrets.begin();
        }
    }
}

}  // namespace cordon::workspace
