#pragma once

#include <string>

#include "workspace/git/settings.hpp"

// A set-up runs the checkout's code, so its result is only as trustworthy as the tree that it ran on.
namespace cordon::workspace {

struct ProvenanceRequest {
    std::string workspace;
    GitEnvironment git;
    std::string search_path;
    std::string default_tip;  // the default branch's commit or ref if the caller knows it, "none", or empty to look
};

// Names the branch with its remote, since two forks can use the same name, or else the detached commit.
std::string line_of_work(const ProvenanceRequest& request);

// Whether the workspace holds exactly the default branch's tree, apart from what git ignores.
bool is_default_branchs_tree(const ProvenanceRequest& request);

}  // namespace cordon::workspace
