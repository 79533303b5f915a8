#include "workspace/scan/clean_files.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/fd.hpp"
#include "base/sha256.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

constexpr std::size_t most_places = 4 << 20;

// Finds where the stamp is, or would go. The search is bounded so that a damaged table cannot make it loop.
std::size_t place_in(const std::vector<CleanFiles::Stamp>& table, CleanFiles::Stamp stamp) {
    std::size_t place = stamp % table.size();
    for (int tries = 0; tries < 64 && table[place] != stamp && table[place] != 0; ++tries)
        place = (place + 1) % table.size();
    return place;
}

}  // namespace

CleanFiles::CleanFiles(int file, const Screen& secrets) : file_(file) {
    std::vector<std::string> digests{CORDON_VERSION};
    secrets.for_each([&](const std::string&, std::string_view value) { digests.push_back(sha256(value)); });
    // The hashes are summed so that the order of the environment's variables does not matter.
    for (const std::string& digest : digests) secrets_key_ += std::hash<std::string>()(digest);
    ::clock_gettime(CLOCK_REALTIME_COARSE, &now_);
    if (file < 0) return;
    const std::string bytes =
        read_part(file, 0, std::min(size_of(file), most_places * sizeof(Stamp)), "the list of searched files");
    known_.resize(bytes.size() / sizeof(Stamp));
    if (!known_.empty()) std::memcpy(known_.data(), bytes.data(), known_.size() * sizeof(Stamp));
}

std::optional<CleanFiles::Stamp> CleanFiles::stamp(const struct stat& status, bool judged_by_kind) const {
    // Some file systems store times in steps of two seconds.
    const timespec changed{status.st_ctim.tv_sec + (status.st_ctim.tv_nsec == 0 ? 2 : 0), status.st_ctim.tv_nsec};
    if (!is_earlier(changed, now_)) return std::nullopt;
    const auto number = [](auto value) { return static_cast<std::uint64_t>(value); };
    const std::array facts{
        secrets_key_,           number(judged_by_kind),        number(status.st_dev),          number(status.st_ino),
        number(status.st_size), number(status.st_mtim.tv_sec), number(status.st_mtim.tv_nsec), number(changed.tv_sec),
        number(changed.tv_nsec)};
    return std::hash<std::string_view>()({reinterpret_cast<const char*>(facts.data()), sizeof facts});
}

bool CleanFiles::has(Stamp stamp) const {
    return stamp != 0 && !known_.empty() && known_[place_in(known_, stamp)] == stamp;
}

// A failure here costs only time in the next run.
void CleanFiles::save(const std::vector<Stamp>& stamps) const {
    if (file_ < 0 || std::ranges::all_of(stamps, [&](Stamp stamp) { return has(stamp); })) return;
    std::vector<Stamp> table(std::min(2 * stamps.size(), most_places));
    for (const Stamp stamp : stamps) table[place_in(table, stamp)] = stamp;
    const ssize_t written = ::pwrite(file_, table.data(), table.size() * sizeof(Stamp), 0);
    std::ignore = ::ftruncate(file_, std::max<ssize_t>(written, 0));
}

}  // namespace cordon::workspace
