#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.hpp"

// Git's index, versions 2 to 4, as gitformat-index(5) describes it. `id_bytes` is the size of the repository's hash.
namespace cordon::workspace {

struct IndexEntry {
    std::string path;
    std::string_view fields;  // the file's times, size and so on, and then its id

    [[nodiscard]] std::string_view raw_id() const;
    [[nodiscard]] bool is_submodule() const;
    // Whether the file has the times, size and inode that it had when git last read it.
    [[nodiscard]] bool describes(const struct stat& status) const;
};

// The paths that an index lists. A damaged index lists none, so that more is hidden and less carried back.
class TrackedPaths {
public:
    // Reads a file of the git folder by its name. The other half of a split index lies there.
    using ReadBeside = std::function<std::optional<std::string>(const std::string& name)>;

    TrackedPaths(std::string index, std::size_t id_bytes, const ReadBeside& read_beside);
    TrackedPaths(const TrackedPaths&) = delete;
    TrackedPaths& operator=(const TrackedPaths&) = delete;

    // The entries below one folder.
    struct Part {
        std::span<const IndexEntry> entries;
        std::size_t prefix = 0;

        [[nodiscard]] const IndexEntry* find(std::string_view path_below) const;
    };
    [[nodiscard]] Part below(std::string_view folder) const;

    [[nodiscard]] const IndexEntry* find(std::string_view path) const { return Part{entries_}.find(path); }
    [[nodiscard]] bool has_below(std::string_view folder) const { return !below(folder).entries.empty(); }
    // Whether reading all of the files is likely to be quicker than starting git.
    [[nodiscard]] bool are_few() const { return entries_.size() <= 100; }
    // The index's bytes, joined into one file if it was split. Its checksum may be blank.
    [[nodiscard]] const std::string& bytes() const { return index_; }

private:
    std::string index_;
    std::vector<IndexEntry> entries_;  // sorted by path
};

struct IndexEdits {
    // The owner to record in each entry, because git rehashes every file whose owner differs from the index's.
    std::optional<Ids> owner;
    // The masked paths, sorted. Git is told to assume that they, and all files below them, are unchanged.
    std::vector<std::string> masked;
};

// Returns the index with the edits made, or nothing if it is damaged, is still split or needs no edit.
std::optional<std::string> edited_index(std::string index, std::size_t id_bytes, const IndexEdits& edits);

}  // namespace cordon::workspace
