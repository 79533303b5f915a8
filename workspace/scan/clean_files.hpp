#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "base/screen.hpp"

namespace cordon::workspace {

// Remembers between runs which files held no secret. Each file is stored as a hash of its identity, its times and the
// secrets that were searched for, so a stale, damaged or foreign list can only cause a file to be read again.
class CleanFiles {
public:
    // `file` is open for reading and writing, or -1.
    CleanFiles(int file, const Screen& secrets);

    using Stamp = std::uint64_t;
    // Returns nothing for a file so new that it could change again without its times changing.
    [[nodiscard]] std::optional<Stamp> stamp(const struct stat& status, bool judged_by_kind) const;
    [[nodiscard]] bool is_empty() const { return known_.empty(); }
    [[nodiscard]] bool has(Stamp stamp) const;
    // Replaces the stored list with these stamps.
    void save(const std::vector<Stamp>& stamps) const;

private:
    int file_;
    std::uint64_t secrets_key_ = 0;
    timespec now_{};
    std::vector<Stamp> known_;  // a hash table, with 0 in its free places
};

}  // namespace cordon::workspace
