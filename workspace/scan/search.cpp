#include "workspace/scan/search.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/scan/file_kinds.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

constexpr std::size_t files_in_a_batch = 256;
constexpr std::size_t most_search_threads = 8;
constexpr off_t quick_to_read = 256 << 10;

Fd open_to_search(int folder, const std::string& name) {
    return Fd(::openat(folder, name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
}

// A file that is as it was committed need not be searched. In a small checkout, searching is quicker than asking git.
void leave_out_committed(FolderToSearch& place, const std::vector<std::string>& unchanged) {
    if (unchanged.empty() || place.checkout->tracked().are_few()) return;
    const std::string_view in_checkout = relative_to(place.checkout->top(), place.path).value_or("");
    std::erase_if(place.files, [&](const FileToSearch& file) {
        return std::ranges::binary_search(unchanged, file.name) &&
               place.staged.get().is_as_committed(child_of(in_checkout, file.name));
    });
}

// One thread's share of a search.
class Searcher {
public:
    Searcher(const Screen& secrets, const CleanFiles& known, std::atomic<std::size_t>& blanked_bytes)
        : secrets_(secrets), clean_(known), blanked_bytes_(blanked_bytes) {}

    void search(const FolderToSearch& place) {
        const Fd folder(::open(place.path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
        if (!folder && errno == ENOENT) return;
        check(folder.get(), "cannot search {}", printable(place.path));
        const std::string in_checkout(place.checkout ? relative_to(place.checkout->top(), place.path).value_or("")
                                                     : "");
        const auto tracked = place.checkout ? place.checkout->tracked().below(in_checkout) : TrackedPaths::Part();
        for (const FileToSearch& file : place.files) {
            const IndexEntry* entry = tracked.find(file.name);
            struct stat status{};
            // A file that must be read anyway is opened first, so that its name is looked up only once.
            Fd opened = entry == nullptr && clean_.is_empty() ? open_to_search(folder.get(), file.name) : Fd();
            if ((opened ? ::fstat(opened.get(), &status)
                        : ::fstatat(folder.get(), file.name.c_str(), &status, AT_SYMLINK_NOFOLLOW)) != 0)
                continue;
            // A file with nothing to hide is fine whether or not it is committed.
            const bool is_quick =
                entry != nullptr && place.checkout->tracked().are_few() && status.st_size <= quick_to_read;
            if (is_quick && !examine(folder.get(), file.name, Fd(), status, file.may_be_hidden)) continue;
            const StagedChanges* staged = entry != nullptr ? &place.staged.get() : nullptr;
            if (staged != nullptr && staged->is_as_committed(entry->path) &&
                place.checkout->is_unchanged(*entry, status))
                continue;
            // A committed file, such as a key for tests, is not hidden just for looking like a credential file.
            const bool by_kind = file.may_be_hidden && (staged == nullptr || staged->is_new(entry->path));
            if (status.st_size == 0 || (secrets_.empty() && !by_kind)) continue;
            const auto stamp = clean_.stamp(status, by_kind);
            auto secret = stamp && clean_.has(*stamp)
                              ? std::nullopt
                              : examine(folder.get(), file.name, std::move(opened), status, by_kind);
            if (secret) {
                secret->path = child_of(place.path, file.name);
                result.found.push_back(std::move(*secret));
            } else if (stamp) {
                result.clean.push_back(*stamp);
            }
        }
    }

    Search::ThreadResult result;

private:
    static FoundSecret hidden(std::string why) { return {.why_hidden = std::move(why)}; }
    static FoundSecret hidden_for(const std::string& secret, std::string_view why) {
        return {.secrets = {secret}, .why_hidden = fmt::format("it holds {}{}", secret, why)};
    }

    std::optional<FoundSecret> examine(int folder, const std::string& name, Fd file, const struct stat& status,
                                       bool by_kind) {
        if (S_ISLNK(status.st_mode)) {
            const std::string secret = secrets_.find(read_link(folder, name));
            return secret.empty() ? std::nullopt : std::optional(hidden_for(secret, ""));
        }
        if (!file) file = open_to_search(folder, name);
        // Another user's unreadable file is safe to leave, but the agent could chmod one of its own.
        if (!file && (errno == ENOENT || (errno == EACCES && status.st_uid != ::geteuid()))) return std::nullopt;
        if (!file) return hidden("it cannot be read");
        const auto size = static_cast<std::size_t>(status.st_size);
        constexpr std::size_t first_bytes = 16 << 10;
        std::string_view text = read_at(file.get(), 0, std::min(size, first_bytes));
        if (is_compiled_or_packed(text)) return std::nullopt;
        if (is_gzip(text)) return examine_gzip(file.get());
        if (size > first_bytes) text = read_at(file.get(), 0, std::min(size, buffer_size()));
        if (const auto kind = by_kind && size <= largest_credential_file ? kind_of_credential(text) : "";
            !kind.empty()) {
            return hidden(std::string(kind));
        }
        std::string secret = secrets_.find(text);
        if (secret.empty() && size > text.size() && !secrets_.empty())
            secret = search_rest(file.get(), text.size(), size);
        return secret.empty() ? std::nullopt : std::optional(blanked(file.get(), size, secret));
    }

    // Each part overlaps the one before it, so that no secret is cut in two. The holes of a sparse file are skipped.
    std::string search_rest(int file, std::size_t done, std::size_t size) {
        while (done < size) {
            const off_t data = ::lseek(file, static_cast<off_t>(done), SEEK_DATA);
            if (data < 0 && errno == ENXIO) break;
            const std::size_t start =
                std::max(done, static_cast<std::size_t>(std::max<off_t>(data, 0))) - secrets_.longest_match();
            const std::string_view text = read_at(file, start, buffer_size());
            if (std::string secret = secrets_.find(text); !secret.empty() || text.size() < buffer_size()) return secret;
            done = start + text.size();
        }
        return "";
    }

    std::optional<FoundSecret> examine_gzip(int file) {
        if (secrets_.empty()) return std::nullopt;
        const std::unique_ptr<gzFile_s, decltype(&gzclose)> packed(::gzdopen(::dup(file), "rb"), gzclose);
        buffer_.resize(buffer_size());
        for (std::size_t kept = 0, total = 0; total < limits::blanked_file_bytes;) {
            const int count = ::gzread(packed.get(), &buffer_[kept], static_cast<unsigned>(buffer_.size() - kept));
            if (count <= 0) break;
            const std::string_view text(buffer_.data(), kept + count);
            if (const std::string secret = secrets_.find(text); !secret.empty())
                return hidden_for(secret, ", compressed");
            total += count;
            kept = std::min(text.size(), secrets_.longest_match());
            std::memmove(buffer_.data(), text.data() + text.size() - kept, kept);
        }
        return std::nullopt;
    }

    FoundSecret blanked(int file, std::size_t size, const std::string& first_secret) {
        if (size > limits::blanked_file_bytes || (blanked_bytes_ += size) > limits::blanked_bytes) {
            return hidden_for(first_secret, ", and is too large to blank");
        }
        FoundSecret secret{.blanked = read_part(file, 0, size, "a file with a secret")};
        const auto hits = secrets_.find_all(*secret.blanked);
        for (const Screen::Hit& hit : hits) secret.secrets.insert(*hit.name);
        secret.blanks = blanks_for(hits);
        blank_out(*secret.blanked, secret.blanks);
        return secret;
    }

    [[nodiscard]] std::size_t buffer_size() const {
        return std::max(largest_credential_file, 4 * secrets_.longest_match());
    }

    std::string_view read_at(int file, std::size_t offset, std::size_t size) {
        if (buffer_.size() < size) buffer_.resize(size);
        std::size_t filled = 0;
        for (ssize_t count = 1; filled < size && count > 0; filled += count) {
            count = check(::pread(file, &buffer_[filled], size - filled, static_cast<off_t>(offset + filled)),
                          "cannot search a file");
        }
        return {buffer_.data(), filled};
    }

    const Screen& secrets_;
    const CleanFiles& clean_;
    std::atomic<std::size_t>& blanked_bytes_;
    std::string buffer_;
};

}  // namespace

void Search::add(FolderToSearch folder) {
    const std::scoped_lock lock(mutex_);
    files_added_ += folder.files.size();
    // A huge folder is split into batches, so that threads can share it.
    while (!folder.look_at_files && folder.files.size() > files_in_a_batch) {
        const auto part = folder.files.end() - files_in_a_batch;
        queue_.push_back({folder.path,
                          folder.checkout,
                          {std::move_iterator(part), std::move_iterator(folder.files.end())},
                          folder.staged});
        folder.files.erase(part, folder.files.end());
    }
    queue_.push_back(std::move(folder));
    // Waking a thread costs more than searching a few files, so the threads are woken only now and then.
    if (queue_.size() % 16 == 0) changed_.notify_all();
    if (files_added_ < 2 * files_in_a_batch || !helpers_.empty()) return;
    static const std::size_t threads = std::min<std::size_t>(most_search_threads, std::thread::hardware_concurrency());
    while (helpers_.size() + 1 < threads) helpers_.push_back(std::async(std::launch::async, &Search::work, this));
}

Search::ThreadResult Search::work() {
    Searcher searcher(secrets_, clean_, blanked_bytes_);
    for (;;) {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return is_closed_ || !queue_.empty(); });
        if (queue_.empty()) return std::move(searcher.result);
        FolderToSearch folder = std::move(queue_.front());
        queue_.pop_front();
        lock.unlock();
        if (!folder.look_at_files) {
            searcher.search(folder);
            continue;
        }
        leave_out_committed(folder, std::exchange(folder.look_at_files, nullptr)());
        if (!folder.files.empty()) add(std::move(folder));
    }
}

void Search::close_queue() {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
    changed_.notify_all();
}

std::vector<FoundSecret> Search::finish() {
    close_queue();
    std::vector<FoundSecret> found;
    const auto take = [&](ThreadResult result) {
        std::ranges::move(result.found, std::back_inserter(found));
        clean_now_.insert(clean_now_.end(), result.clean.begin(), result.clean.end());
    };
    take(work());
    for (auto& helper : helpers_) take(helper.get());
    helpers_.clear();
    is_closed_ = false;
    files_added_ = 0;
    return found;
}

}  // namespace cordon::workspace
