#include "workspace/apply/renames.hpp"

#include <sys/stat.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {

// The files are named by number. The numbers are padded because git is slow to sort names that are out of order.
void RenameFinder::add(const char* side, const std::string& path, std::string_view content) {
    if (paths_.empty()) {
        for (const char* folder : {"/old", "/new"}) {
            check(::mkdir((git_.scratch() + folder).c_str(), 0700), "cannot write in {}", git_.scratch());
        }
    }
    write_file(fmt::format("{}/{}/{:07}", git_.scratch(), side, paths_.size()), content, 0600);
    paths_.push_back(path);
}

std::vector<RenameFinder::Rename> RenameFinder::find() const {
    const ScratchGit::Result git = git_.run({"diff", "--no-index", "--name-status", "--find-renames",
                                             fmt::format("-l{}", limits::renames_compared), "old", "new"});
    if (git.status > 1) fail("cannot look for renamed files, so nothing was changed: {}", git.complaint);
    const auto path_of = [&](std::string_view file) { return paths_.at(std::stoul(std::string(name_of(file)))); };
    const std::string output = read_whole(git.output.get(), limits::patch_bytes, "git's output");
    std::vector<Rename> renames;
    for (const std::string_view line : split(output, '\n')) {
        const auto fields = split(line, '\t');
        if (line.starts_with('R')) renames.push_back({path_of(fields.at(1)), path_of(fields.at(2))});
    }
    return renames;
}

}  // namespace cordon::workspace
