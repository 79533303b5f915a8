#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"
#include "workspace/patch.hpp"

// Git makes and applies the hunks, on numbered plain files in a scratch folder. It never meets a hostile name, a
// symlink, or a checkout's configuration or attributes, so it cannot be steered and converts nothing.
namespace cordon::workspace {

class HunkMaker {
public:
    HunkMaker(std::string scratch, std::string search_path);

    // Returns the pair's number.
    std::size_t add(std::string_view old_content, std::string_view new_content);
    // A body for each pair, as in PatchEntry; empty if the two are the same. They last as long as this does.
    std::vector<std::string_view> make();

private:
    std::string compare_trees();

    std::string scratch_;
    std::string search_path_;
    Fd stream_;                         // for git fast-import
    std::array<std::string, 2> trees_;  // the old and the new, as that stream lists them
    std::size_t count_ = 0;
    std::string output_;
};

class HunkApplier {
public:
    HunkApplier(std::string scratch, std::string search_path);

    // Returns the number to ask `result` for.
    std::size_t add(std::string_view old_content, const PatchEntry& entry);
    void apply();
    [[nodiscard]] std::string result(std::size_t number) const;

private:
    std::string scratch_;
    std::string search_path_;
    Fd folder_;
    Fd patch_;
    std::vector<std::string> paths_;
    bool has_hunks_ = false;
};

// A patch holds a rename as a deletion and an addition. This pairs them up again by their contents, as git does.
class RenameFinder {
public:
    struct Rename {
        std::string from;
        std::string to;
    };

    RenameFinder(std::string scratch, std::string search_path);

    // The deleted files come first. If there is none, the rest costs nothing.
    void add_deleted(const std::string& path, std::string_view content);
    void add_new(const std::string& path, std::string_view content);
    [[nodiscard]] std::vector<Rename> find() const;

private:
    void add(const char* side, const std::string& path, std::string_view content);

    std::string scratch_;
    std::string search_path_;
    std::vector<std::string> paths_;
};

}  // namespace cordon::workspace
