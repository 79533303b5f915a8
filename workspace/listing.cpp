#include "workspace/listing.hpp"

#include <dirent.h>

#include <charconv>

#include "base/text.hpp"

namespace cordon::workspace {
namespace {

// A record is a tag, some text and a NUL.
constexpr char folder_tag = 'F';   // "INODE PATH"
constexpr char names_tag = 'N';    // the names in that folder, each followed by a slash
constexpr char symlink_tag = 'L';  // a path
constexpr char obeyed_tag = 'O';   // a path

}  // namespace

void ListingWriter::add(char tag, std::string_view text) {
    bytes_.append(1, tag).append(text).append(1, '\0');
}

void ListingWriter::add_folder(std::string_view path, ino_t inode, const std::vector<FolderEntry>& entries) {
    add(folder_tag, std::to_string(inode).append(" ").append(path));
    std::string names;
    for (const FolderEntry& entry : entries) {
        names.append(entry.name).push_back('/');
        if (entry.type == DT_LNK) add(symlink_tag, child_of(path, entry.name));
    }
    add(names_tag, names);
}

void ListingWriter::add_obeyed(std::string_view path) {
    add(obeyed_tag, path);
}

Listing::Listing(std::string_view bytes) {
    Folder* folder = nullptr;
    for (const std::string_view record : split(bytes, '\0')) {
        if (record.empty()) continue;
        const std::string_view text = record.substr(1);
        if (record.front() == symlink_tag) symlinks_.emplace_back(text);
        if (record.front() == obeyed_tag) obeyed_.emplace_back(text);
        if (record.front() == names_tag && folder != nullptr) folder->records = text;
        if (record.front() == folder_tag) {
            folder = &folders_[text.substr(text.find(' ') + 1)];
            std::from_chars(text.data(), text.data() + text.size(), folder->inode);
        }
    }
}

std::optional<ino_t> Listing::inode_of(std::string_view folder) const {
    const auto found = folders_.find(folder);
    if (found == folders_.end()) return std::nullopt;
    return found->second.inode;
}

std::optional<bool> Listing::had(std::string_view path) {
    if (path.empty()) return true;
    const auto found = folders_.find(parent_of(path));
    if (found == folders_.end()) return had(parent_of(path)) == false ? std::optional(false) : std::nullopt;
    Folder& folder = found->second;
    if (folder.names.empty()) {
        for (const std::string_view name : split(folder.records, '/')) folder.names.insert(name);
    }
    return folder.names.contains(name_of(path));
}

}  // namespace cordon::workspace
