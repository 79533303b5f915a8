#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "workspace/git/run_git.hpp"

namespace cordon::workspace {

// A patch holds a rename as a deletion and an addition. This has git pair them up again by their contents, so that a
// private file stays private even if the patch has no note on its permissions.
class RenameFinder {
public:
    struct Rename {
        std::string from;
        std::string to;
    };

    explicit RenameFinder(ScratchGit git) : git_(std::move(git)) {}

    void add_deleted(const std::string& path, std::string_view content) { add("old", path, content); }
    void add_new(const std::string& path, std::string_view content) { add("new", path, content); }
    [[nodiscard]] std::vector<Rename> find() const;

private:
    void add(const char* side, const std::string& path, std::string_view content);

    ScratchGit git_;
    std::vector<std::string> paths_;
};

}  // namespace cordon::workspace
