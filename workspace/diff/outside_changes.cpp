#include "workspace/diff/outside_changes.hpp"

#include "base/text.hpp"
#include "workspace/tree/digests.hpp"

namespace cordon::workspace {
namespace {

std::optional<std::string> starting_text(const Collection& collection, const std::string& path,
                                         const StartingFile& start, std::string_view agents) {
    if (start.text || !start.as_in_index) return start.text;
    const auto stored = collection.merger.content(path, hexadecimal(start.raw_index_id));
    if (!stored || stored->starts_with(lfs_pointer_start)) return std::nullopt;
    std::string text = with_line_ends_of(agents, *stored);
    return start.had_content(text) ? text : stored;
}

void start_from(FileDifference& file, std::string base) {
    file.old_id = blob_id(base);
    file.old_size = base.size();
    file.old_content = std::move(base);
    file.has_own_base = true;
    if (file.old_id == file.new_id && file.old_permissions == file.new_permissions)
        file.ruling = {Fate::dropped, "", Ground::no_change};
}

}  // namespace

void account_for_outside_change(const Collection& collection, FileDifference& file, const std::string& on_disk,
                                const std::string& agents) {
    const CollectRequest& request = collection.request;
    if (collection.is_masked(file.path) || !collection.tree.touched_since(file.path, request.settings.started)) return;
    const StartingFile* start = collection.tree.listing().file(file.path);
    const auto followed = request.copied_from.find(file.path);
    const bool was_followed = followed != request.copied_from.end();
    const bool copied_an_edit = was_followed && followed->second;
    if (start != nullptr && !file.adds() && start->had_content(on_disk) && !copied_an_edit) return;

    file.changed_outside = true;
    if (start == nullptr || file.deletes()) return;
    if (start->permissions == file.new_permissions && start->had_content(agents) && !copied_an_edit) {
        file.ruling = {Fate::dropped, "", Ground::no_change};
        file.saved = false;
        return;
    }
    const bool is_text_edit = !file.adds() && file.old_mode != FileMode::symlink && file.new_mode != FileMode::symlink;
    const auto first = is_text_edit ? starting_text(collection, file.path, *start, agents) : std::nullopt;
    if (!first) return;

    std::string base = !was_followed ? on_disk : followed->second.value_or(*first);
    // The agent may have read the file before the outside edit, and written its copy after it.
    if (collection.merger.merge(*first, base, agents) != agents) {
        base = *first;
        file.hold = file.path +
                    " was also edited outside the sandbox, and the agent's version lacks that edit, "
                    "perhaps on purpose. Applying it would keep both";
    }
    file.changed_outside = !collection.merger.merge(base, on_disk, agents);
    start_from(file, std::move(base));
}

}  // namespace cordon::workspace
