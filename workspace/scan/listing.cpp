#include "workspace/scan/listing.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/wire.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/digests.hpp"

namespace cordon::workspace {

bool StartingFile::had_content(std::string_view content) const {
    return id.empty() ? as_in_index && is_stored_as(content, hexadecimal(raw_index_id)) : blob_id(content) == id;
}

void ListingWriter::add_folder(int folder, const std::string& path, const std::vector<FolderEntry>& entries,
                               const GitScope& scope) {
    if (detail_ == ListingDetail::nothing) return;
    std::vector<StartingFile> files;
    files.reserve(entries.size());
    for (const FolderEntry& entry : entries) {
        StartingFile& file = files.emplace_back(StartingFile{entry.name});
        if (entry.type == DT_LNK) data_.symlinks.push_back(child_of(path, entry.name));
        const bool has_content = entry.type == DT_REG || entry.type == DT_LNK;
        if (has_content && detail_ == ListingDetail::contents) add_content(file, folder, scope);
    }
    struct stat status{};
    check(::fstat(folder, &status), "cannot look at {}", printable(path));
    data_.folders.push_back({path, status.st_ino, status.st_mode & ACCESSPERMS, wire::encode(files)});
}

// Git's index already knows the content of most files, so this reads only what `git status` would show or read.
void ListingWriter::add_content(StartingFile& file, int folder, const GitScope& scope) {
    const IndexEntry* tracked = scope.index_entry(file.name);
    struct stat status{};
    if (tracked == nullptr && scope.matches_rules(file.name, false)) return;
    if (::fstatat(folder, file.name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return;
    if (S_ISREG(status.st_mode)) file.permissions = status.st_mode & ACCESSPERMS;
    if (tracked != nullptr) {
        file.raw_index_id = tracked->raw_id();
        file.as_in_index = scope.checkout()->is_unchanged(*tracked, status);
    }
    const auto size = static_cast<std::size_t>(status.st_size);
    if (file.as_in_index || size > limits::hashed_file_bytes || bytes_read_ + size > limits::hashed_bytes) return;
    bytes_read_ += size;
    try {
        const std::string content = read_content(folder, file.name, status);
        file.id = blob_id(content);
        file.as_in_index = is_stored_as(content, hexadecimal(file.raw_index_id));
        const bool fits = size <= limits::merged_file_bytes && bytes_kept_ + size <= limits::merge_base_bytes;
        if (file.as_in_index || !fits || content.find('\0') != std::string::npos) return;
        bytes_kept_ += size;
        file.text = content;
    } catch (const Error&) {
        // A file that cannot be read stays unknown, so any outside change to it counts as a conflict.
    }
}

Listing::Listing(const ListingData& data) : data_(data) {
    for (const ListedFolder& folder : data.folders) folders_[folder.path] = &folder;
}

const ListedFolder* Listing::folder(std::string_view path) const {
    const auto found = folders_.find(path);
    return found == folders_.end() ? nullptr : found->second;
}

std::optional<bool> Listing::had(std::string_view path) {
    if (path.empty()) return true;
    if (folder(parent_of(path)) != nullptr) return file(path) != nullptr;
    return had(parent_of(path)) == false ? std::optional(false) : std::nullopt;
}

const StartingFile* Listing::file(std::string_view path) {
    const auto& files = files_in(parent_of(path));
    const auto found = std::ranges::lower_bound(files, name_of(path), {}, &StartingFile::name);
    return found != files.end() && found->name == name_of(path) ? &*found : nullptr;
}

const std::vector<StartingFile>& Listing::files_in(std::string_view path) {
    if (const auto known = files_.find(path); known != files_.end()) return known->second;
    std::vector<StartingFile>& files = files_[std::string(path)];
    if (const ListedFolder* listed = folder(path)) files = wire::decode<std::vector<StartingFile>>(listed->files);
    std::ranges::sort(files, {}, &StartingFile::name);
    return files;
}

}  // namespace cordon::workspace
