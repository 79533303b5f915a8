#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "workspace/rules/judge.hpp"

namespace cordon::workspace {

// A model of the starting tree with the accepted proposals applied. Each check returns whether it rejected a proposal.
// If it did, the model is out of date and must be built again.
class PatchedTree {
public:
    PatchedTree(StartingTree& tree, const Proposals& proposals);

    bool drop_ignored();
    bool drop_new_repositories();
    bool drop_stray_symlinks(const PathRules& rules);
    bool withhold_blocked();

private:
    [[nodiscard]] bool is_deleted(std::string_view path) const;
    [[nodiscard]] std::optional<std::string> what_blocks(const std::string& path, bool is_folder) const;
    [[nodiscard]] std::optional<std::string> survivor_below(const std::string& folder) const;
    [[nodiscard]] std::set<const Proposal*> moved_while_tracked() const;

    StartingTree& tree_;
    const Proposals& proposals_;
    std::map<std::string_view, Proposal*> accepted_;
    std::map<std::string_view, FolderProposal*> folders_;
    std::set<std::string_view> written_;  // the paths that the patch writes, and their parents
};

}  // namespace cordon::workspace
