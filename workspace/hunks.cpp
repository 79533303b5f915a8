#include "workspace/hunks.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <charconv>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "workspace/digests.hpp"
#include "workspace/files.hpp"
#include "workspace/limits.hpp"

namespace cordon::workspace {
namespace {

// Padded, because git keeps names in a sorted array, which is slow to fill in any other order.
constexpr std::size_t number_digits = 7;
std::string numbered(std::size_t number) {
    return fmt::format("{:0{}}", number, number_digits);
}

Command plain_git(std::vector<std::string> arguments, const std::string& folder, const std::string& search_path) {
    arguments.insert(arguments.begin(), "git");
    return {std::move(arguments),
            {{"PATH", search_path},
             {"LC_ALL", "C"},
             {"GIT_DIR", "/nonexistent"},
             {"GIT_CONFIG_NOSYSTEM", "1"},
             {"GIT_ATTR_NOSYSTEM", "1"}},
            folder};
}

// A few bytes of binary delta can ask for any amount of memory and disk.
void restrain(pid_t git) {
    constexpr rlimit memory{8 * limits::changed_bytes, 8 * limits::changed_bytes};
    constexpr rlimit file_size{limits::file_bytes, limits::file_bytes};
    ::prlimit(git, RLIMIT_AS, &memory, nullptr);
    ::prlimit(git, RLIMIT_FSIZE, &file_size, nullptr);
}

}  // namespace

HunkMaker::HunkMaker(std::string scratch, std::string search_path)
    : scratch_(std::move(scratch)),
      search_path_(std::move(search_path)),
      folder_(open_file(scratch_, O_PATH | O_DIRECTORY)) {
    for (const char* side : {"a", "b"}) check(::mkdirat(folder_.get(), side, 0700), "cannot write in {}", scratch_);
}

std::size_t HunkMaker::add(std::string_view old_content, std::string_view new_content) {
    if (old_content != new_content) {
        create_file(folder_.get(), "a/" + numbered(count_), old_content, 0600);
        create_file(folder_.get(), "b/" + numbered(count_), new_content, 0600);
    }
    return count_++;
}

std::vector<std::string_view> HunkMaker::make() {
    std::vector<std::string_view> bodies(count_);
    if (count_ == 0) return bodies;
    Finished git = run_command(
        plain_git({"diff", "--no-index", "--binary", "--no-renames", "--no-prefix", "a", "b"}, scratch_, search_path_));
    if (git.status > 1 || (git.status == 1 && git.out.empty())) fail("git diff failed: {}", printable(trim(git.err)));
    output_ = std::move(git.out);

    // No line of a body starts like a header.
    constexpr std::string_view header = "\ndiff --git a/";
    for (std::string_view rest = output_; !rest.empty();) {
        const auto next = rest.find(header);
        std::string_view piece = rest.substr(0, next == std::string_view::npos ? next : next + 1);
        rest.remove_prefix(piece.size());
        const std::string_view digits = piece.substr(header.size() - 1, number_digits);
        std::size_t number = count_;
        std::from_chars(digits.data(), digits.data() + digits.size(), number);
        while (!piece.starts_with("@@ ") && !piece.starts_with("GIT binary patch\n")) {
            if (!contains(piece, "\n")) fail("git diff gave no hunks for a changed file");
            piece.remove_prefix(piece.find('\n') + 1);
        }
        bodies.at(number) = piece;
    }
    return bodies;
}

HunkApplier::HunkApplier(std::string scratch, std::string search_path)
    : scratch_(std::move(scratch)),
      search_path_(std::move(search_path)),
      folder_(open_file(scratch_, O_PATH | O_DIRECTORY)),
      patch_(open_file(scratch_ + "/patch", O_RDWR | O_CREAT | O_EXCL, 0600)) {}

std::size_t HunkApplier::add(std::string_view old_content, const PatchEntry& entry) {
    const std::string name = numbered(paths_.size());
    create_file(folder_.get(), name, old_content, 0600);
    if (!entry.body.empty()) {
        PatchEntry flat{.path = name, .old_mode = FileMode::plain, .new_mode = FileMode::plain, .body = entry.body};
        if (!entry.body.starts_with("@@")) {
            flat.old_id = blob_id(old_content);
            flat.new_id = entry.new_mode == FileMode::absent ? blob_id("") : entry.new_id;
        }
        write_all(patch_.get(), format_entry(flat), scratch_);
        has_hunks_ = true;
    }
    paths_.push_back(entry.path);
    return paths_.size() - 1;
}

void HunkApplier::apply() {
    if (!has_hunks_) return;
    ::lseek(patch_.get(), 0, SEEK_SET);
    Pipe messages = make_pipe();
    const pid_t git = spawn(plain_git({"apply", "--whitespace=nowarn"}, scratch_, search_path_),
                            {patch_.get(), messages.write.get(), messages.write.get()});
    restrain(git);
    messages.write.reset();
    const std::string said = read_all(messages.read.get(), limits::patch_bytes, "git's messages");
    const int status = wait_for(git);
    if (status == 0) return;

    if (const auto end = said.find(": patch does not apply"); end != std::string::npos && end >= number_digits) {
        std::size_t number = paths_.size();
        std::from_chars(&said[end - number_digits], &said[end], number);
        if (number < paths_.size()) fail("the patch does not fit {}; nothing was changed", printable(paths_[number]));
    }
    fail("git apply failed with status {}, and nothing was changed: {}", status, printable(trim(said).substr(0, 300)));
}

std::string HunkApplier::result(std::size_t number) const {
    auto content = read_plain(folder_.get(), numbered(number), limits::file_bytes);
    if (!content) fail("git apply left no result for {}", printable(paths_.at(number)));
    return std::move(*content);
}

}  // namespace cordon::workspace
