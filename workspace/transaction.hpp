#pragma once

#include <sys/stat.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "workspace/journal.hpp"
#include "workspace/starting_tree.hpp"

namespace cordon::workspace {

// A checked change to one path.
struct Replacement {
    std::string path;
    std::optional<struct stat> old_status;  // of the file or symlink that was checked
    FileMode new_mode = FileMode::absent;
    std::string new_id;
    std::function<std::string()> new_content;
    std::string takes_after;  // the path whose owner and permissions it keeps; empty for a new file
};

// Carries out all of them, or throws. Either way the caller then settles the journal, which undoes what was begun.
void replace_all(const StartingTree& tree, const std::vector<Replacement>& replacements, Journal& journal);

[[noreturn]] void refuse_outside_change(std::string_view path);

}  // namespace cordon::workspace
