#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "workspace/diff/differences.hpp"

// What to_git.cpp and to_files.cpp share in their searches for lost content.
namespace cordon::workspace {

// An accepted change after which a file's starting content is nowhere in the checkout.
struct Removal {
    FileDifference* file = nullptr;
    // The accepted file that it became, under its own name or another. Null if it is simply gone.
    const FileDifference* successor = nullptr;
    std::vector<std::string> later_names;  // relative if they are in the workspace, else absolute
    std::string moved_to;                  // the last later name that does not come back, if any
    bool is_only_copy = true;              // git's index does not have the content
    std::string index_id;
};

// Whether `now` keeps at most half of the words on the lines that `old` has and `base` lacks.
bool replaces_most(std::string_view old, std::string_view base, std::string_view now);

class LossVerdicts {
public:
    explicit LossVerdicts(Differences& differences);

    // `keep` takes the change out of the patch, and `hold` holds the whole patch.
    // `place` is where the content went: a path, or words such as "a stash".
    void keep(FileDifference& file, const std::string& place);
    void hold(const FileDifference& file, const std::string& place);
    [[nodiscard]] bool is_open(const FileDifference& file) const {
        return file.is_accepted() && !holds_.contains(file.path);
    }
    [[nodiscard]] std::vector<std::string> holds() const;

private:
    [[nodiscard]] std::string why_not_back(const std::string& place) const;

    std::map<std::string_view, const FileDifference*> not_accepted_;
    std::map<std::string, std::string> holds_;  // by path
};

void guard_against_loss_to_git(const Collection& collection, Differences& differences,
                               const std::vector<Removal>& removals, LossVerdicts& verdicts);
void guard_against_loss_to_files(const Collection& collection, const Differences& differences,
                                 const std::vector<Removal>& removals, LossVerdicts& verdicts);

}  // namespace cordon::workspace
