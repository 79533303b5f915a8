#include "workspace/scan/outside_edits.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <set>

#include "base/error.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

// The user's editor draws on the same allowance of watches.
constexpr std::size_t most_watched_folders = 16'000;
constexpr std::size_t folders_in_a_batch = 256;

class EditFollower {
public:
    explicit EditFollower(const OutsideWatch& watch)
        : watch_(watch), listing_(watch.listing), top_(open_file(watch.workspace, O_PATH | O_DIRECTORY)) {}

    CopiedFrom run() {
        const auto& folders = watch_.listing.folders;
        for (std::size_t at = 0; at < std::min(folders.size(), most_watched_folders); ++at) {
            if (at == folders_in_a_batch) watch_.on_ready();
            if (at % folders_in_a_batch == 0 && is_readable(watch_.stop)) break;
            const std::string path = child_of(watch_.workspace, folders[at].path);
            folders_[::inotify_add_watch(events_, path.c_str(), IN_CLOSE_WRITE | IN_MOVED_TO | IN_DONT_FOLLOW)] =
                &folders[at].path;
        }
        watch_.on_ready();
        for (std::array<pollfd, 2> waiting{{{events_, POLLIN}, {watch_.stop, POLLIN}}}; waiting[1].revents == 0;) {
            ::poll(waiting.data(), waiting.size(), -1);
            if (!read_events()) return {};
        }
        // Closing the descriptor often takes the kernel 15 ms, unless its watches are few and were removed earlier.
        if (folders_.size() <= folders_in_a_batch) {
            for (const auto& watched : folders_) ::inotify_rm_watch(events_, watched.first);
        }
        for (const std::string& path : lost_) found_.erase(path);
        return std::move(found_);
    }

private:
    // Returns false if some events were missed.
    bool read_events() {
        alignas(inotify_event) std::array<char, 16384> buffer;
        for (ssize_t size = 0; (size = ::read(events_, buffer.data(), buffer.size())) > 0;) {
            for (ssize_t at = 0; at < size;) {
                const auto* event = reinterpret_cast<const inotify_event*>(buffer.data() + at);
                at += static_cast<ssize_t>(sizeof *event + event->len);
                if ((event->mask & IN_Q_OVERFLOW) != 0) return false;
                if (event->len > 0) note_edit(child_of(*folders_.at(event->wd), event->name));
            }
        }
        return true;
    }

    [[nodiscard]] bool was_copied_before(const std::string& path, const struct stat& edited) const {
        struct statx copy{};
        if (::statx(AT_FDCWD, child_of(watch_.upper_layer, path).c_str(), AT_SYMLINK_NOFOLLOW, STATX_BTIME, &copy) != 0)
            return false;
        return !is_earlier(edited.st_ctim, {copy.stx_btime.tv_sec, copy.stx_btime.tv_nsec});
    }

    void note_edit(const std::string& path) {
        const StartingFile* start = listing_.file(path);
        const auto status = start != nullptr && start->permissions ? status_of(top_.get(), path) : std::nullopt;
        if (!status) return;
        std::optional<std::string>& base = found_[path];
        if (was_copied_before(path, *status)) return;
        bytes_ -= base ? base->size() : 0;
        const auto size = static_cast<std::size_t>(status->st_size);
        const bool fits = size <= limits::merged_file_bytes && bytes_ + size <= limits::merge_base_bytes;
        base = fits ? read_plain(top_.get(), path, limits::file_bytes) : std::nullopt;
        if (!base) lost_.insert(path);
        if (base && start->had_content(*base)) base.reset();
        bytes_ += base ? base->size() : 0;
    }

    const OutsideWatch& watch_;
    Listing listing_;
    Fd top_;
    // Closing it is left to the process's exit, so that the result does not wait for that.
    int events_ = ::inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    std::map<int, const std::string*> folders_;
    CopiedFrom found_;
    std::set<std::string> lost_;
    std::size_t bytes_ = 0;
};

}  // namespace

std::vector<std::string> changed_since(const std::string& workspace, const ListingData& data, timespec then) {
    const Fd top = open_file(workspace, O_PATH | O_DIRECTORY);
    Listing listing(data);
    std::vector<std::string> paths;
    for (const ListedFolder& folder : data.folders) {
        for (const StartingFile& file : listing.files_in(folder.path)) {
            if (!file.permissions || file.name == ".git") continue;
            const std::string path = child_of(folder.path, file.name);
            // A file that is gone has no time, so the nearest folder's stands in.
            struct stat status{};
            std::string nearest = path;
            while (::fstatat(top.get(), nearest.c_str(), &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) != 0 &&
                   !nearest.empty())
                nearest.resize(parent_of(nearest).size());
            if (!is_earlier(status.st_ctim, then)) paths.push_back(path);
        }
    }
    std::ranges::sort(paths);
    return paths;
}

CopiedFrom watch_outside_edits(const OutsideWatch& watch) {
    try {
        return EditFollower(watch).run();
    } catch (const Error&) {
        return {};
    }
}

}  // namespace cordon::workspace
