#pragma once

#include <sys/stat.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/ids.hpp"
#include "workspace/apply/journal.hpp"
#include "workspace/tree/starting_tree.hpp"

namespace cordon::workspace {

// Who may use a file, beyond its permissions.
struct Ownership {
    Ids owner;
    std::string access_list;  // in the kernel's format; empty if it has none

    static Ownership of(int root, const std::string& path);
};

// What programs have noted on a file: its extended attributes in the "user" namespace, by name.
using Attributes = std::map<std::string, std::string>;
Attributes attributes_of(int root, const std::string& path);

// Who may use a folder, and what it hands down.
struct FolderRights {
    Ownership ownership;
    mode_t special_bits = 0;
    std::string default_list;

    static FolderRights of(int root, const std::string& path);
};

// A checked change to one path.
struct Replacement {
    std::string path;
    std::optional<struct stat> old_status;  // of the file or symlink that was checked
    FileMode new_mode = FileMode::absent;
    std::string new_id;
    std::string old_id;
    std::function<std::string()> old_content;  // only for the undo record
    std::function<std::string()> new_content;
    // Without these two, a file gets what any new file would.
    std::optional<Ownership> ownership;
    std::optional<mode_t> permissions;
    Attributes attributes;
};

// A folder that must exist afterwards.
struct WantedFolder {
    std::string path;
    std::optional<mode_t> permissions;
    std::optional<FolderRights> rights;  // an undo gives these to a folder that it has to make again
};

struct TreeChanges {
    std::vector<Replacement> files;
    std::vector<WantedFolder> folders;       // parents first
    std::vector<std::string> spare_folders;  // children first; each is removed if it ends up empty
};

// Makes all the changes, or throws. Either way the caller must then settle the journal, which undoes a partial change.
void replace_all(const StartingTree& tree, const TreeChanges& changes, Journal& journal);

// Locks the journal and calls `change`, which may call replace_all. Afterwards the tree has all the changes or none.
void with_journal(const std::string& folder, const std::function<void(Journal&)>& change);

[[noreturn]] void refuse_outside_change(std::string_view path);

}  // namespace cordon::workspace
