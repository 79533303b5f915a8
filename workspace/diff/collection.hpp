#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "workspace/diff/collect.hpp"
#include "workspace/git/history.hpp"
#include "workspace/git/merge.hpp"
#include "workspace/rules/judge.hpp"

namespace cordon::workspace {

struct FileDifference : Proposal {
    std::size_t old_size = 0;
    std::size_t new_size = 0;
    mode_t old_permissions = 0;
    mode_t new_permissions = 0;
    // Set if that side is small and has been read, or if it differs from the file on disk, as a blanked file does.
    std::optional<std::string> old_content;
    std::optional<std::string> new_content;
    bool is_build_output = false;
    bool changed_outside = false;  // during the run, in a way that cannot be merged
    bool has_own_base = false;     // the old side is what the agent started from, and no longer what is on disk
    bool saved = false;            // in withheld.patch, although it is dropped
    bool holds_secret = false;     // in its name or content, so no patch in the run folder may show it
    std::vector<Blank> blanks;     // of the old side
    std::string hold;              // why the patch must be held if this change is accepted
    std::string flag;
};

// The inputs that all the steps of making a patch share.
class Collection {
public:
    Collection(const CollectRequest& the_request, StartingTree& the_tree, Judge& the_judge, Histories& the_histories,
               Merger& the_merger);

    [[nodiscard]] std::string old_content(const FileDifference& file) const;
    [[nodiscard]] std::string new_content(const FileDifference& file) const;
    // Whether the set-up added, changed or removed this path.
    [[nodiscard]] bool is_set_ups(const std::string& path) const;
    // Whether the agent left such a path as the set-up did.
    [[nodiscard]] bool is_as_set_up(const std::string& path) const;

    // The mask on exactly this path, or null.
    [[nodiscard]] const Mask* mask_at(std::string_view path) const;
    // The name of a known secret in the text, or empty.
    [[nodiscard]] std::string secret_in(std::string_view text) const {
        return request.secrets != nullptr ? request.secrets->find(text) : "";
    }
    [[nodiscard]] std::string without_secrets(const std::string& text) const {
        return request.secrets != nullptr ? request.secrets->masked(text) : text;
    }
    [[nodiscard]] bool has_blanks() const { return has_blanks_; }
    // Whether a mask on this path, or on a folder above it, kept the agent from seeing what is really there.
    [[nodiscard]] bool is_masked(std::string_view path) const;

    const CollectRequest& request;
    StartingTree& tree;
    Judge& judge;
    Histories& histories;
    Merger& merger;
    mutable std::size_t unpacked_bytes = 0;  // in search of secrets, so far

private:
    std::map<std::string_view, const Mask*> masks_;
    bool has_blanks_ = false;
    Fd set_up_layer_;
};

}  // namespace cordon::workspace
