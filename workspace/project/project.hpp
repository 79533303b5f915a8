#pragma once

#include <string>
#include <string_view>
#include <vector>

// How to install a checkout's dependencies and run its tests, going only by what its manifests and lockfiles say.
namespace cordon::workspace {

struct Project {
    std::string tool;   // such as "npm"
    std::string setup;  // these two run in `folder`, and are empty if there is none or it is not known
    std::string check;
    std::vector<std::string> key;  // relative to `folder`
    std::vector<std::string> hosts;
    std::string folder;
    bool is_left_out = false;  // it lies deep down, or in a folder such as examples
};

// One folder of the checkout. Its files are hostile.
class ProjectFolder {
public:
    ProjectFolder(int top, std::string path) : top_(top), path_(std::move(path)) {}

    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] bool has(std::string_view name) const;
    // Empty if it is missing.
    [[nodiscard]] std::string read(std::string_view name) const;
    // Those of the names, which are separated by blanks, that are here.
    [[nodiscard]] std::vector<std::string> present(std::string_view names) const;

private:
    int top_;
    std::string path_;
};

struct Ecosystem {
    std::string_view manifests;  // any of these marks a project
    std::string_view lockfiles;  // below another of its kind, only one of these makes a project its own
    Project (*describe)(const ProjectFolder& folder);
    bool is_last_resort = false;  // it counts only where nothing else has tests
};
const std::vector<Ecosystem>& ecosystems();

// Call it without privilege.
std::vector<Project> find_projects(const std::string& workspace);

// The members "setup" and "check" of a settings file for these projects, with comments and each with a closing comma.
std::string setup_and_check(const std::vector<Project>& projects);

}  // namespace cordon::workspace
