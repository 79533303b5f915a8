#include "workspace/scan/listing.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <deque>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/wire.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/digests.hpp"

namespace cordon::workspace {

bool StartingFile::had_content(std::string_view content) const {
    return id.empty() ? as_in_index && is_stored_as(content, hexadecimal(raw_index_id)) : blob_id(content) == id;
}

// What the threads that look at files have in common.
struct ListingWriter::Shared {
    struct Bytes {
        std::atomic<std::size_t> read = 0;
        std::atomic<std::size_t> kept = 0;
    };
    // These are counted apart, so that a heap of untracked data cannot crowd out the edits to tracked files.
    Bytes of_tracked;
    Bytes of_untracked;
    std::deque<std::string> files;  // of each folder; they do not move when more are added

    static bool take(std::atomic<std::size_t>& taken, std::size_t size, std::size_t most) {
        if ((taken += size) <= most) return true;
        taken -= size;
        return false;
    }

    // Git's index already knows the content of most files, so this reads only what `git status` would show or read.
    // Returns whether the status is as in the index.
    bool look_at(StartingFile& file, int folder, const GitScope& scope) {
        const IndexEntry* tracked = scope.index_entry(file.name);
        struct stat status{};
        if (tracked == nullptr && scope.matches_rules(file.name, false)) return false;
        if (::fstatat(folder, file.name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return false;
        if (S_ISREG(status.st_mode)) file.permissions = status.st_mode & ACCESSPERMS;
        if (tracked != nullptr) {
            file.raw_index_id = tracked->raw_id();
            file.as_in_index = scope.checkout()->is_unchanged(*tracked, status);
        }
        if (file.as_in_index) return true;
        read(file, folder, status, tracked != nullptr ? of_tracked : of_untracked);
        return false;
    }

    static void read(StartingFile& file, int folder, const struct stat& status, Bytes& bytes) try {
        const auto size = static_cast<std::size_t>(status.st_size);
        if (size > limits::hashed_file_bytes || !take(bytes.read, size, limits::hashed_bytes)) return;
        std::string content = read_content(folder, file.name, status);
        file.id = blob_id(content);
        file.as_in_index = is_stored_as(content, hexadecimal(file.raw_index_id));
        if (file.as_in_index || size > limits::merged_file_bytes || content.find('\0') != std::string::npos) return;
        if (take(bytes.kept, size, limits::merge_base_bytes)) file.text = std::move(content);
    } catch (const Error&) {
        // A file that cannot be read stays unknown, so any outside change to it counts as a conflict.
    }
};

ListingWriter::ListingWriter(std::string top, ListingDetail detail)
    : top_(std::move(top)), detail_(detail), shared_(std::make_shared<Shared>()) {}

ListingWriter::LookAtFiles ListingWriter::add_folder(int folder, const std::string& path,
                                                     const std::vector<FolderEntry>& entries, const GitScope& scope) {
    if (detail_ == ListingDetail::nothing) return nullptr;
    struct stat status{};
    check(::fstat(folder, &status), "cannot look at {}", printable(path));
    data_.folders.push_back({path, status.st_ino, status.st_mode & ACCESSPERMS});
    for (const FolderEntry& entry : entries) {
        if (entry.type == DT_LNK) data_.symlinks.push_back(child_of(path, entry.name));
    }
    // The index is read here, because two threads must not do that at once.
    if (scope.checkout()) scope.checkout()->tracked();
    const bool with_contents = detail_ == ListingDetail::contents;
    return [shared = shared_, &encoded = shared_->files.emplace_back(), place = child_of(top_, path), entries, scope,
            with_contents] {
        const Fd opened(with_contents ? ::open(place.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC) : -1);
        if (with_contents && !opened && errno != ENOENT) check(-1, "cannot look at {}", printable(place));
        std::vector<StartingFile> files;
        std::vector<std::string> unchanged;
        files.reserve(entries.size());
        for (const FolderEntry& entry : entries) {
            StartingFile& file = files.emplace_back(StartingFile{entry.name});
            const bool has_content = entry.type == DT_REG || entry.type == DT_LNK;
            if (has_content && opened && shared->look_at(file, opened.get(), scope)) unchanged.push_back(entry.name);
        }
        encoded = wire::encode(files);
        std::ranges::sort(unchanged);
        return unchanged;
    };
}

ListingData ListingWriter::finish() {
    for (std::size_t at = 0; at < data_.folders.size(); ++at) data_.folders[at].files = std::move(shared_->files[at]);
    return std::move(data_);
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
