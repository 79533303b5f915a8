#include "workspace/hunks.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <charconv>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "workspace/conflict.hpp"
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

// Runs git on a file of input. `err` holds all that it said.
Finished feed_git(const Command& command, int input, std::optional<rlim_t> largest_file = std::nullopt) {
    // Through a pipe, so that git has nothing to work on before its limits are set.
    Pipe feed = make_pipe();
    Pipe messages = make_pipe();
    const pid_t git = spawn(command, {feed.read.get(), messages.write.get(), messages.write.get()});
    if (largest_file) {
        // A few bytes of binary delta can ask for any amount of memory and disk.
        constexpr rlimit memory{8 * limits::changed_bytes, 8 * limits::changed_bytes};
        const rlimit file_size{*largest_file, *largest_file};
        ::prlimit(git, RLIMIT_AS, &memory, nullptr);
        ::prlimit(git, RLIMIT_FSIZE, &file_size, nullptr);
    }
    feed.read.reset();
    messages.write.reset();
    // If git stops reading, its status says why.
    for (off_t sent = 0; TEMP_FAILURE_RETRY(::sendfile(feed.write.get(), input, &sent, limits::file_bytes)) > 0;) {
    }
    feed.write.reset();
    std::string said = read_all(messages.read.get(), limits::patch_bytes, "git's messages");
    return {.status = wait_for(git), .err = std::move(said)};
}

}  // namespace

// The pairs become two commits in a repository of cordon's own: one file on disk, however many changed.
HunkMaker::HunkMaker(std::string scratch, std::string search_path)
    : scratch_(std::move(scratch)),
      search_path_(std::move(search_path)),
      stream_(open_file(scratch_ + "/stream", O_RDWR | O_CREAT | O_EXCL, 0600)) {}

std::size_t HunkMaker::add(std::string_view old_content, std::string_view new_content) {
    if (old_content == new_content) return count_++;
    for (const std::size_t side : {0, 1}) {
        const std::string_view content = side == 0 ? old_content : new_content;
        const std::size_t mark = 2 * count_ + side + 1;
        write_all(stream_.get(), fmt::format("blob\nmark :{}\ndata {}\n", mark, content.size()), scratch_);
        write_all(stream_.get(), content, scratch_);
        // In folders of a thousand, because git searches a folder from its start for each name that it adds.
        trees_.at(side) += fmt::format("M 100644 :{} {:04}/{}\n", mark, count_ / 1000, numbered(count_));
    }
    return count_++;
}

std::string HunkMaker::compare_trees() {
    for (const char* folder : {"/objects", "/refs"}) {
        check(::mkdir((scratch_ + folder).c_str(), 0700), "cannot write in {}", scratch_);
    }
    write_file(scratch_ + "/HEAD", "ref: refs/heads/none\n");
    write_file(scratch_ + "/config", "[core]\nbare\nfsync=none\n[pack]\ncompression=0\n[fastimport]\nunpackLimit=0\n");
    for (const std::size_t side : {0, 1}) {
        write_all(stream_.get(),
                  fmt::format("commit refs/side{}\ncommitter <> 0 +0000\ndata 0\n{}\n", side, trees_.at(side)),
                  scratch_);
    }
    const Command import = plain_git({"--git-dir=.", "fast-import", "--quiet", "--depth=0"}, scratch_, search_path_);
    if (const Finished git = feed_git(import, stream_.get()); git.status != 0) {
        fail("cannot make the patch: {}", printable(trim(git.err)));
    }
    Finished git = run_command(plain_git(
        {"--git-dir=.", "diff-tree", "-r", "--binary", "refs/side0", "refs/side1", "--"}, scratch_, search_path_));
    if (git.status != 0) fail("cannot make the patch: {}", printable(trim(git.err)));
    return std::move(git.out);
}

std::vector<std::string_view> HunkMaker::make() {
    std::vector<std::string_view> bodies(count_);
    if (trees_.front().empty()) return bodies;
    output_ = compare_trees();

    // No line of a body starts like a header.
    constexpr std::string_view header = "\ndiff --git a/";
    for (std::string_view rest = output_; !rest.empty();) {
        const auto next = rest.find(header);
        std::string_view piece = rest.substr(0, next == std::string_view::npos ? next : next + 1);
        rest.remove_prefix(piece.size());
        const std::string_view digits = piece.substr(piece.find('\n') - number_digits, number_digits);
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
    const bool git_makes_it = entry.old_mode == FileMode::absent && !entry.body.empty();
    if (!git_makes_it) create_file(folder_.get(), name, old_content, 0600);
    if (!entry.body.empty()) {
        PatchEntry flat{name, git_makes_it ? FileMode::absent : FileMode::plain, FileMode::plain};
        flat.body = entry.body;
        if (!entry.body.starts_with("@@")) {
            flat.old_id = git_makes_it ? "" : blob_id(old_content);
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
    const auto [status, nothing, said] =
        feed_git(plain_git({"apply", "--whitespace=nowarn"}, scratch_, search_path_), patch_.get(), limits::file_bytes);
    if (status == 0) return;

    if (const auto end = said.find(": patch does not apply"); end != std::string::npos && end >= number_digits) {
        std::size_t number = paths_.size();
        std::from_chars(&said[end - number_digits], &said[end], number);
        if (number < paths_.size()) {
            throw Conflict(fmt::format("the patch does not fit {}; nothing was changed", printable(paths_[number])));
        }
    }
    fail("git apply failed with status {}, and nothing was changed: {}", status, printable(trim(said).substr(0, 300)));
}

std::string HunkApplier::result(std::size_t number) const {
    auto content = read_plain(folder_.get(), numbered(number), limits::file_bytes);
    if (!content) fail("git apply left no result for {}", printable(paths_.at(number)));
    return std::move(*content);
}

RenameFinder::RenameFinder(std::string scratch, std::string search_path)
    : scratch_(std::move(scratch)), search_path_(std::move(search_path)) {}

void RenameFinder::add(const char* side, const std::string& path, std::string_view content) {
    if (paths_.empty()) {
        for (const char* folder : {"/old", "/new"}) {
            check(::mkdir((scratch_ + folder).c_str(), 0700), "cannot write in {}", scratch_);
        }
    }
    write_file(fmt::format("{}/{}/{}", scratch_, side, numbered(paths_.size())), content, 0600);
    paths_.push_back(path);
}

void RenameFinder::add_deleted(const std::string& path, std::string_view content) {
    add("old", path, content);
}

void RenameFinder::add_new(const std::string& path, std::string_view content) {
    if (!paths_.empty()) add("new", path, content);
}

std::vector<RenameFinder::Rename> RenameFinder::find() const {
    if (paths_.empty()) return {};
    const Finished git = run_command(plain_git({"diff", "--no-index", "--name-status", "--find-renames",
                                                fmt::format("-l{}", limits::renames_compared), "old", "new"},
                                               scratch_, search_path_));
    if (git.status > 1) fail("cannot look for renamed files, so nothing was changed: {}", printable(trim(git.err)));
    const auto path_of = [&](std::string_view file) { return paths_.at(std::stoul(std::string(name_of(file)))); };
    std::vector<Rename> renames;
    for (const std::string_view line : split(git.out, '\n')) {
        const auto fields = split(line, '\t');
        if (line.starts_with('R')) renames.push_back({path_of(fields.at(1)), path_of(fields.at(2))});
    }
    return renames;
}

}  // namespace cordon::workspace
