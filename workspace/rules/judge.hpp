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

// A folder that must exist after the patch, even if it is empty.
struct FolderProposal {
    std::string path;
    Ruling ruling;
};

struct Proposals {
    std::vector<Proposal*> files;
    std::vector<FolderProposal*> folders;
    // If set, a new file is accepted even though the patch's own .gitignore changes make git ignore it.
    bool forced = false;
};

// Decides what may reach the starting tree. Making a patch, applying one and undoing one all ask it, so they cannot
// disagree.
class Judge {
public:
    Judge(StartingTree& tree, const PathRules& rules);

    // Returns a ruling if the folder's path alone means that nothing below it may be carried back.
    std::optional<Ruling> rule_out_folder(const std::string& path);
    // Rules on making or removing a folder, or on changing its permissions.
    Ruling rule_on_folder(const std::string& path);
    // Rules by the path alone, without regard to git's ignore rules.
    Ruling rule_without_ignore_rules(const Proposal& proposal);
    // Like rule_without_ignore_rules, but also drops a change to an existing file that git ignores and does not track.
    Ruling rule_on_file(const Proposal& proposal);
    // Checks the tree that the accepted proposals would make together, and rejects each proposal that is unsafe there
    // or that git would ignore. Returns whether it rejected any.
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
