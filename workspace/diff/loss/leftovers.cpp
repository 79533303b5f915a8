#include "workspace/diff/loss/leftovers.hpp"

#include <dirent.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "workspace/diff/by_products.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

class LeftoverSearch {
public:
    explicit LeftoverSearch(const Collection& collection)
        : request_(collection.request),
          histories_(collection.histories),
          layers_(request_.layers),
          workspace_(request_.settings.workspace) {}

    Leftovers run(const Differences& differences) {
        const std::string upper_layer = layers_.stored_path(workspace_).value_or("");
        for (const FileDifference& file : differences.files) {
            if (file.is_accepted() || file.deletes()) continue;
            add_file({.path = file.path,
                      .stored = child_of(upper_layer, file.path),
                      .group = std::string(parent_of(file.path)),
                      .in_build_folder = file.is_build_output});
        }
        for (const std::string& folder : differences.skipped_folders) {
            add_folder({.path = folder, .stored = child_of(upper_layer, folder), .group = folder});
        }
        for (const Layer& layer : layers_.list) {
            if (layer.is_cache || layer.path == workspace_ || is_checkouts_own(layer.path)) continue;
            add_folder({layer.path, layer.name});
        }
        for (History& history : histories_.all()) add_parked(history);
        return std::move(found_);
    }

private:
    void add_parked(History& history) {
        std::vector<std::string> ids;
        std::vector<Leftover> files;
        for (const auto& [path, parked] : history.new_commits().parked) {
            if (parked.version.mode == FileMode::absent || is_below_build_folder(path)) continue;
            ids.push_back(parked.version.id);
            const std::string name = fmt::format("{} in {}", path, parked.place);
            files.push_back({.path = name, .group = name, .modified = {std::time(nullptr) + 1}});
        }
        auto contents = history.contents(ids);
        for (std::size_t at = 0; at < files.size(); ++at) {
            if (!contents[at] || contents[at]->empty()) continue;
            files[at].size = contents[at]->size();
            files[at].content = std::move(contents[at]);
            found_.files.push_back(std::move(files[at]));
        }
    }

    [[nodiscard]] bool is_checkouts_own(const std::string& git_folder) const {
        return std::ranges::any_of(request_.start.listing.checkouts, [&](const CheckoutPlace& place) {
            return place.common_folder == git_folder || place.common_folder == child_of(workspace_, git_folder);
        });
    }

    // At the top of a scratch space `folder` has no group, and each folder in it starts a group of its own.
    void add_folder(Leftover folder) {
        const Fd opened = limits::too_deep(folder.stored) ? Fd() : open_folder(layers_.storage, folder.stored);
        if (!opened || found_.files.size() + ++folders_ > 2 * limits::changed_paths) return;
        if (name_of(folder.path) == ".git" && !is_checkouts_own(folder.path))
            found_.repositories.push_back(folder.stored);
        const bool is_cache = is_cache_folder(layers_.storage, folder.stored);
        folder.in_build_folder |= is_cache || is_build_folder(folder.path);
        for (const FolderEntry& entry : list_folder(opened.get())) {
            Leftover inner = folder;
            inner.path = child_of(folder.path, entry.name);
            inner.stored = child_of(folder.stored, entry.name);
            if (inner.group.empty()) inner.group = entry.type == DT_DIR ? inner.path : folder.path;
            if (entry.type == DT_DIR && !is_cache)
                add_folder(std::move(inner));
            else if (entry.type == DT_DIR && name_of(folder.path).starts_with("claude-"))
                add_scratchpads(std::move(inner), 2);
            else if (entry.type == DT_REG)
                add_file(std::move(inner));
        }
    }

    // Claude Code keeps the model's own notes among its records, in PROJECT/SESSION/scratchpad.
    void add_scratchpads(Leftover folder, int depth) {
        folder.in_build_folder = false;
        if (name_of(folder.path) == "scratchpad") return add_folder(std::move(folder));
        const Fd opened = depth > 0 ? open_folder(layers_.storage, folder.stored) : Fd();
        for (const FolderEntry& entry : opened ? list_folder(opened.get()) : std::vector<FolderEntry>()) {
            Leftover inner = folder;
            inner.path = child_of(folder.path, entry.name);
            inner.stored = child_of(folder.stored, entry.name);
            if (entry.type == DT_DIR) add_scratchpads(std::move(inner), depth - 1);
        }
    }

    void add_file(Leftover file) {
        const auto status = status_of(layers_.storage, file.stored);
        if (!status || !S_ISREG(status->st_mode) || status->st_size == 0) return;
        file.size = status->st_size;
        file.modified = status->st_mtim;
        found_.files.push_back(std::move(file));
    }

    const CollectRequest& request_;
    Histories& histories_;
    const Layers& layers_;
    const std::string& workspace_;
    Leftovers found_;
    std::size_t folders_ = 0;
};

}  // namespace

Leftovers find_leftovers(const Collection& collection, const Differences& differences) {
    return LeftoverSearch(collection).run(differences);
}

}  // namespace cordon::workspace
