#include "workspace/diff/small_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workspace/patch/syntax.hpp"

namespace cordon::workspace {

GitComparison::GitComparison(const ScratchGit& git)
    : git_(git),
      repository_(git.scratch() + "/comparison"),
      stream_(open_file(git.scratch() + "/stream", O_RDWR | O_CREAT | O_EXCL, 0600)) {}

void GitComparison::add(std::string_view old_content, std::string_view new_content) {
    std::string blobs;
    for (const std::size_t side : {0, 1}) {
        const std::string_view content = side == 0 ? old_content : new_content;
        const std::size_t mark = 2 * count_ + side + 1;
        blobs.append(fmt::format("blob\nmark :{}\ndata {}\n", mark, content.size())).append(content);
        // The folders are kept small, because git searches a folder from its start for each name that it adds. The
        // numbers are padded so that git lists the files in the order in which they were added.
        trees_.at(side) += fmt::format("M 100644 :{} {:05}/{:07}\n", mark, count_ / 100, count_);
    }
    write_all(stream_.get(), blobs, git_.scratch());
    ++count_;
}

void GitComparison::run() {
    if (count_ == 0) return;
    for (const char* folder : {"", "/objects", "/refs"}) {
        check(::mkdir((repository_ + folder).c_str(), 0700), "cannot write in {}", git_.scratch());
    }
    write_file(repository_ + "/HEAD", "ref: refs/heads/none\n");
    write_file(repository_ + "/config",
               "[core]\nbare\nfsync=none\n[pack]\ncompression=0\n[fastimport]\nunpackLimit=0\n");
    for (const std::size_t side : {0, 1}) {
        write_all(stream_.get(),
                  fmt::format("commit refs/side{}\ncommitter <> 0 +0000\ndata 0\n{}\n", side, trees_.at(side)),
                  git_.scratch());
    }
    const auto must_run = [&](std::vector<std::string> arguments, int input) {
        arguments.insert(arguments.begin(), "--git-dir=" + repository_);
        ScratchGit::Result result = git_.run(std::move(arguments), input);
        if (result.status != 0) fail("git failed with status {}: {}", result.status, result.complaint);
        return std::move(result.output);
    };
    must_run({"fast-import", "--quiet", "--depth=0"}, stream_.get());
    output_ = must_run({"diff-tree", "-r", "--binary", "refs/side0", "refs/side1", "--"}, -1);
}

std::string_view GitComparison::next_body() {
    constexpr std::size_t chunk_bytes = 1 << 20;
    // No line of a body starts like a header.
    constexpr std::string_view next_header = "\ndiff --git a/";
    std::size_t end = 0;
    while ((end = buffer_.find(next_header, buffer_used_)) == std::string::npos) {
        const std::string chunk = read_part(output_.get(), output_read_, chunk_bytes, "git's output");
        if (chunk.empty()) break;
        output_read_ += chunk.size();
        buffer_.erase(0, std::exchange(buffer_used_, 0)).append(chunk);
    }
    end = end == std::string::npos ? buffer_.size() : end + 1;
    std::string_view entry = std::string_view(buffer_).substr(buffer_used_, end - buffer_used_);
    buffer_used_ = end;
    while (!entry.starts_with("@@ ") && !entry.starts_with(binary_mark)) {
        if (!contains(entry, "\n")) fail("git diff gave no hunks for a changed file");
        entry.remove_prefix(entry.find('\n') + 1);
    }
    return entry;
}

}  // namespace cordon::workspace
