#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "workspace/files.hpp"

// What the survey saw, outside ignored folders. The starting tree stays live during a run, so afterwards only this
// tells a file that the agent added from one that someone else deleted.
namespace cordon::workspace {

class ListingWriter {
public:
    void add_folder(std::string_view path, ino_t inode, const std::vector<FolderEntry>& entries);
    // A path that git runs or obeys, such as a hook, whatever its name.
    void add_obeyed(std::string_view path);
    std::string take() { return std::move(bytes_); }

private:
    void add(char tag, std::string_view text);

    std::string bytes_;
};

class Listing {
public:
    // `bytes` must outlive this.
    explicit Listing(std::string_view bytes);

    [[nodiscard]] std::optional<ino_t> inode_of(std::string_view folder) const;
    // Whether the path was there. Nothing if it lies in a folder that was not listed.
    std::optional<bool> had(std::string_view path);
    [[nodiscard]] const std::vector<std::string>& symlinks() const { return symlinks_; }
    [[nodiscard]] const std::vector<std::string>& obeyed() const { return obeyed_; }

private:
    struct Folder {
        ino_t inode = 0;
        std::string_view records;
        std::unordered_set<std::string_view> names;  // filled on first use
    };

    std::unordered_map<std::string_view, Folder> folders_;
    std::vector<std::string> symlinks_;
    std::vector<std::string> obeyed_;
};

}  // namespace cordon::workspace
