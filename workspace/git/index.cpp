#include "workspace/git/index.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <climits>
#include <cstdint>
#include <cstring>
#include <map>

#include "base/text.hpp"
#include "workspace/tree/digests.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

constexpr std::size_t entry_uid_offset = 28;
constexpr std::size_t entry_gid_offset = 32;
constexpr std::size_t entry_id_offset = 40;
constexpr unsigned assume_valid_flag = 0x8000;
constexpr unsigned extended_flag = 0x4000;

struct DamagedIndex {};

class IndexCursor {
public:
    explicit IndexCursor(std::string_view bytes) : bytes_(bytes) {}

    [[nodiscard]] std::size_t offset() const { return offset_; }
    [[nodiscard]] std::size_t left() const { return bytes_.size() - offset_; }

    std::string_view take(std::size_t size) {
        if (size > left()) throw DamagedIndex{};
        offset_ += size;
        return bytes_.substr(offset_ - size, size);
    }

    std::string_view take_until_nul() { return take(bytes_.find('\0', offset_) - offset_); }

    std::uint64_t number(std::size_t size) {
        std::uint64_t value = 0;
        for (const unsigned char byte : take(size)) value = value << 8 | byte;
        return value;
    }

    std::uint64_t varying_number() {
        std::uint64_t byte = number(1);
        std::uint64_t value = byte & 127;
        while ((byte & 128) != 0) {
            byte = number(1);
            value = (value + 1) << 7 | (byte & 127);
        }
        return value;
    }

private:
    std::string_view bytes_;
    std::size_t offset_ = 0;
};

// Calls visit(offset, path) for each entry. Returns the "link" extension, which only a split index has.
template <typename Visit>
std::string_view read_index(std::string_view bytes, std::size_t id_bytes, Visit visit) {
    IndexCursor cursor(bytes);
    if (cursor.take(4) != "DIRC") throw DamagedIndex{};
    const std::uint64_t version = cursor.number(4);
    if (version < 2 || version > 4) throw DamagedIndex{};
    std::string path;
    for (std::uint64_t count = cursor.number(4); count > 0; --count) {
        const std::size_t start = cursor.offset();
        cursor.take(entry_id_offset + id_bytes);
        if ((cursor.number(2) & extended_flag) != 0) cursor.take(2);
        // Version 4 stores how many bytes to drop from the previous path. Older versions store each path whole.
        const std::uint64_t dropped = version == 4 ? cursor.varying_number() : path.size();
        if (dropped > path.size()) throw DamagedIndex{};
        path.resize(path.size() - dropped);
        path += cursor.take_until_nul();
        if (path.size() > PATH_MAX) throw DamagedIndex{};
        cursor.take(version == 4 ? 1 : 8 - (cursor.offset() - start) % 8);
        visit(start, path);
    }
    std::string_view link;
    while (cursor.left() > id_bytes) {
        const std::string_view name = cursor.take(4);
        const std::string_view data = cursor.take(cursor.number(4));
        if (name == "link") link = data;
    }
    if (cursor.left() != id_bytes) throw DamagedIndex{};
    return link;
}

// The first `size` bits of an EWAH bitmap: runs of equal words, each followed by some literal words.
std::vector<bool> read_bitmap(IndexCursor& cursor, std::size_t size) {
    std::vector<bool> bits;
    cursor.take(4);
    IndexCursor words(cursor.take(cursor.number(4) * 8));
    while (words.left() > 0 && bits.size() < size) {
        const std::uint64_t marker = words.number(8);
        const std::size_t run = (marker >> 1 & 0xffffffff) * 64;
        bits.resize(std::min(size, bits.size() + run), (marker & 1) != 0);
        for (std::uint64_t literals = marker >> 33; literals > 0; --literals) {
            const std::uint64_t word = words.number(8);
            for (int bit = 0; bit < 64; ++bit) bits.push_back((word >> bit & 1) != 0);
        }
    }
    cursor.take(4);
    bits.resize(size);
    return bits;
}

struct RawEntry {
    std::string path;
    std::string head;  // all that comes before the path
    unsigned stage = 0;
};

std::vector<RawEntry> raw_entries(std::string_view bytes, std::size_t id_bytes) {
    std::vector<RawEntry> entries;
    read_index(bytes, id_bytes, [&](std::size_t at, const std::string& path) {
        const std::size_t flags_offset = entry_id_offset + id_bytes;
        const auto flags = IndexCursor(bytes.substr(at + flags_offset)).number(2);
        const std::string_view head = bytes.substr(at, flags_offset + ((flags & extended_flag) != 0 ? 4 : 2));
        entries.push_back({path, std::string(head), static_cast<unsigned>(flags >> 12 & 3)});
    });
    return entries;
}

// The first of a split index's own entries replace shared ones, and have no path. The rest are new.
std::vector<RawEntry> joined_entries(std::vector<RawEntry> own, std::vector<RawEntry> shared, IndexCursor bitmaps) {
    const bool has_bitmaps = bitmaps.left() > 0;
    const auto deleted = has_bitmaps ? read_bitmap(bitmaps, shared.size()) : std::vector<bool>(shared.size());
    const auto replaced = has_bitmaps ? read_bitmap(bitmaps, shared.size()) : deleted;
    std::map<std::pair<std::string, unsigned>, RawEntry> sorted;
    auto next = own.begin();
    for (std::size_t at = 0; at < shared.size(); ++at) {
        if (replaced[at] && next == own.end()) throw DamagedIndex{};
        RawEntry entry = replaced[at] ? *next++ : shared[at];
        entry.path = shared[at].path;
        if (!deleted[at]) sorted[{entry.path, entry.stage}] = entry;
    }
    for (; next != own.end(); ++next) sorted[{next->path, next->stage}] = *next;
    std::vector<RawEntry> entries;
    for (auto& [key, entry] : sorted) entries.push_back(std::move(entry));
    return entries;
}

// Version 3, with a blank checksum and no extension.
std::string written_index(std::vector<RawEntry> entries, std::size_t id_bytes) {
    constexpr std::size_t longest_stated_path = 0xfff;
    std::string bytes("DIRC\0\0\0\3", 8);
    for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(entries.size() >> shift);
    for (auto& [path, head, stage] : entries) {
        const std::size_t flags = entry_id_offset + id_bytes;
        const std::size_t length = std::min(path.size(), longest_stated_path);
        head[flags] = static_cast<char>((head[flags] & 0xf0) | length >> 8);
        head[flags + 1] = static_cast<char>(length);
        bytes.append(head).append(path).append(8 - (head.size() + path.size()) % 8, '\0');
    }
    return bytes.append(id_bytes, '\0');
}

// Returns a whole index in place of a split one, whose "link" extension is given.
std::string joined_index(std::string_view index, std::string_view link, std::size_t id_bytes,
                         const TrackedPaths::ReadBeside& read_beside) {
    IndexCursor cursor(link);
    const auto shared = read_beside("sharedindex." + hexadecimal(cursor.take(id_bytes)));
    if (!shared && link.find_first_not_of('\0') < id_bytes) throw DamagedIndex{};
    return written_index(joined_entries(raw_entries(index, id_bytes),
                                        shared ? raw_entries(*shared, id_bytes) : std::vector<RawEntry>(), cursor),
                         id_bytes);
}

bool is_at_or_below_any(const std::vector<std::string>& sorted, std::string_view path) {
    for (; !sorted.empty() && !path.empty(); path = parent_of(path)) {
        if (std::binary_search(sorted.begin(), sorted.end(), path)) return true;
    }
    return false;
}

}  // namespace

std::string_view IndexEntry::raw_id() const {
    return fields.substr(entry_id_offset);
}

bool IndexEntry::is_submodule() const {
    constexpr std::size_t file_type_byte = 26;
    return fields.at(file_type_byte) == '\xe0';
}

bool IndexEntry::describes(const struct stat& status) const {
    // The index keeps only the low 32 bits of each number.
    const auto is = [&](std::size_t place, auto number) {
        const std::uint32_t stored = htonl(static_cast<std::uint32_t>(number));
        return std::memcmp(&fields[place * sizeof stored], &stored, sizeof stored) == 0;
    };
    return is(0, status.st_ctim.tv_sec) && is(1, status.st_ctim.tv_nsec) && is(2, status.st_mtim.tv_sec) &&
           is(3, status.st_mtim.tv_nsec) && is(5, status.st_ino) && is(9, status.st_size);
}

TrackedPaths::TrackedPaths(std::string index, std::size_t id_bytes, const ReadBeside& read_beside)
    : index_(std::move(index)) {
    try {
        const auto add = [&](std::size_t at, const std::string& path) {
            entries_.push_back({path, std::string_view(index_).substr(at, entry_id_offset + id_bytes)});
        };
        if (const std::string_view link = read_index(index_, id_bytes, add); !link.empty()) {
            entries_.clear();
            index_ = joined_index(index_, link, id_bytes, read_beside);
            read_index(index_, id_bytes, add);
        }
        if (!std::ranges::is_sorted(entries_, {}, &IndexEntry::path))
            std::ranges::sort(entries_, {}, &IndexEntry::path);
    } catch (const DamagedIndex&) {
        entries_.clear();
    }
}

const IndexEntry* TrackedPaths::Part::find(std::string_view path_below) const {
    const auto rest = [&](const IndexEntry& entry) { return std::string_view(entry.path).substr(prefix); };
    const auto found = std::ranges::lower_bound(entries, path_below, {}, rest);
    return found != entries.end() && rest(*found) == path_below ? &*found : nullptr;
}

TrackedPaths::Part TrackedPaths::below(std::string_view folder) const {
    if (folder.empty()) return {entries_};
    const auto first_from = [&](char next) {
        return std::ranges::lower_bound(entries_, std::string(folder) + next, {}, &IndexEntry::path);
    };
    return {{first_from('/'), first_from('/' + 1)}, folder.size() + 1};
}

std::optional<std::string> edited_index(std::string index, std::size_t id_bytes, const IndexEdits& edits) {
    bool edited = false;
    const auto set_byte = [&](std::size_t offset, unsigned byte) {
        edited = edited || index[offset] != static_cast<char>(byte);
        index[offset] = static_cast<char>(byte);
    };
    const auto edit_entry = [&](std::size_t entry, const std::string& path) {
        for (std::size_t byte = 0; edits.owner && byte < 4; ++byte) {
            set_byte(entry + entry_uid_offset + byte, edits.owner->uid >> (24 - 8 * byte));
            set_byte(entry + entry_gid_offset + byte, edits.owner->gid >> (24 - 8 * byte));
        }
        const std::size_t flags = entry + entry_id_offset + id_bytes;
        if (is_at_or_below_any(edits.masked, path)) set_byte(flags, index[flags] | assume_valid_flag >> 8);
    };
    try {
        if (!read_index(index, id_bytes, edit_entry).empty() || !edited) return std::nullopt;
    } catch (const DamagedIndex&) {
        return std::nullopt;
    }
    const std::size_t checksum = index.size() - id_bytes;
    index.replace(checksum, id_bytes, raw_digest(std::string_view(index).substr(0, checksum), id_bytes));
    return index;
}

}  // namespace cordon::workspace
