#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "workspace/rules/path_rules.hpp"
#include "workspace/tree/starting_tree.hpp"

namespace cordon::workspace {

// A change to one file or symlink.
struct Proposal {
    std::string path;
    FileMode old_mode = FileMode::absent;
    FileMode new_mode = FileMode::absent;
    Ruling ruling;
    // Only rule_on_whole needs these three.
    std::string old_id;
    std::string new_id;
    std::string new_text;  // a symlink's target, or the content of a .gitignore

    [[nodiscard]] bool is_accepted() const { return ruling.fate == Fate::accepted; }
    [[nodiscard]] bool adds() const { return old_mode == FileMode::absent; }
    [[nodiscard]] bool deletes() const { return new_mode == FileMode::absent; }
    [[nodiscard]] bool needs_text() const;
};

// A folder that is to be there, whether or not it holds anything.
struct FolderProposal {
    std::string path;
    Ruling ruling;
};

struct Proposals {
    std::vector<Proposal*> files;
    std::vector<FolderProposal*> folders;
    // Takes a new file that git would show without the patch, although the patch makes git ignore it.
    bool forced = false;
};

// Decides what may reach the starting tree. Making a patch, applying one and undoing one all ask it, so they cannot
// disagree.
class Judge {
public:
    Judge(StartingTree& tree, const PathRules& rules);

    // A ruling if the folder's name alone keeps all below it from being carried back.
    std::optional<Ruling> rule_out_folder(const std::string& path);
    // For making or removing a folder, or changing its permissions.
    Ruling rule_on_folder(const std::string& path);
    // By the path alone, whatever git's ignore rules say.
    Ruling rule_on_name(const Proposal& proposal);
    // The same, but a file that git ignores and does not track never changes.
    Ruling rule_on_path(const Proposal& proposal);
    // Takes back those that are unsafe, or that git would ignore, in the tree that all the accepted ones would make
    // together. Returns whether it took any back.
    bool rule_on_whole(const Proposals& proposals);

private:
    void find_indirectly_protected();
    [[nodiscard]] bool protects_indirectly(const std::string& path, bool is_link) const;

    StartingTree& tree_;
    const PathRules& rules_;
    std::set<std::string, std::less<>> indirectly_protected_;
    std::vector<policy::PathPattern> pointed_at_;
};

}  // namespace cordon::workspace
