#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/screen.hpp"
#include "workspace/git/checkout.hpp"
#include "workspace/git/look_up.hpp"
#include "workspace/scan/clean_files.hpp"
#include "workspace/scan/listing.hpp"
#include "workspace/tree/blanks.hpp"

// Searches the files that earlier steps of a job may have written, for known secrets and for credential files.
namespace cordon::workspace {

struct FileToSearch {
    std::string name;
    bool may_be_hidden = true;  // false if the operator asked to show it even if it is a credential file
};

struct FolderToSearch {
    std::string path;                    // absolute
    std::shared_ptr<Checkout> checkout;  // with its index read; null if git tracks nothing here
    std::vector<FileToSearch> files;
    std::shared_future<StagedChanges> staged;  // of that checkout
    ListingWriter::LookAtFiles look_at_files;  // if set, it is called first, and saves a second look at most files
};

struct FoundSecret {
    std::string path;
    std::optional<std::string> blanked;  // nothing if the file must be hidden
    std::vector<Blank> blanks;
    SecretNames secrets;
    std::string why_hidden;
};

class Search {
public:
    // `clean_files` is the open file in which CleanFiles keeps its list, or -1.
    Search(const Screen& secrets, int clean_files) : secrets_(secrets), clean_(clean_files, secrets) {}
    ~Search() { close_queue(); }

    [[nodiscard]] const Screen& secrets() const { return secrets_; }
    // Queues the folder. Once enough files are queued, other threads start on them while the caller adds more.
    void add(FolderToSearch folder);
    // Waits for the folders that were added since the last call, and returns what was found in them.
    std::vector<FoundSecret> finish();
    // Saves the list of clean files for the next run. Call it after the last finish().
    void remember() const { clean_.save(clean_now_); }

    struct ThreadResult {
        std::vector<FoundSecret> found;
        std::vector<CleanFiles::Stamp> clean;
    };

private:
    ThreadResult work();
    void close_queue();

    const Screen& secrets_;
    CleanFiles clean_;
    std::vector<CleanFiles::Stamp> clean_now_;
    std::atomic<std::size_t> blanked_bytes_ = 0;

    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<FolderToSearch> queue_;
    std::size_t files_added_ = 0;
    bool is_closed_ = false;
    std::vector<std::future<ThreadResult>> helpers_;
};

}  // namespace cordon::workspace
