#include "workspace/diff/set_aside.hpp"

#include "workspace/diff/by_products.hpp"
#include "workspace/diff/large_files.hpp"
#include "workspace/rules/limits.hpp"

namespace cordon::workspace {
namespace {

bool looks_written_by_hand(const Collection& collection, const FileDifference& file) {
    constexpr std::size_t largest = 1 << 20;
    if (file.is_build_output || is_by_product(file.path) || std::max(file.old_size, file.new_size) > largest)
        return false;
    return !is_binary(collection.new_content(file));
}

}  // namespace

void set_aside_dropped_files(const Collection& collection, Differences& differences) {
    for (FileDifference& file : differences.files) {
        if (file.ruling.fate != Fate::dropped || file.deletes()) continue;
        const bool fits = std::max(file.old_size, file.new_size) <= limits::file_bytes;
        if (file.ruling.ground == Ground::stray_symlink) {
            file.saved = true;
        } else if (file.ruling.ground == Ground::hidden) {
            // Only a new file is saved, because a change to an existing one would put its secrets in the run folder.
            if (fits && file.adds() && !file.is_build_output) file.ruling.fate = Fate::withheld;
        } else if (file.ruling.ground == Ground::ignored && fits) {
            if (collection.histories.entry_at_end(file.path) != nullptr && !collection.tree.tracks(file.path)) {
                file.ruling = {Fate::withheld, "ignored by git, and added by force"};
            } else {
                file.saved = looks_written_by_hand(collection, file);
            }
        }
    }
}

}  // namespace cordon::workspace
