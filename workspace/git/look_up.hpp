#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "workspace/git/checkout.hpp"

// Questions that only git can answer from a checkout's objects. Call them without privilege.
namespace cordon::workspace {

// The checkout that `folder` is in, or null.
std::shared_ptr<Checkout> checkout_around(const std::string& folder);

// Whether a file of HEAD holds this line of text. False also if git cannot say.
bool is_in_head(const Checkout& checkout, std::string_view text, const std::string& search_path);

// The id that a name such as "HEAD^{tree}" stands for, or empty.
std::string resolve_name(const Checkout& checkout, const std::string& name, const std::string& search_path);
// The same for a ref's whole name. For a missing ref, git would otherwise take a branch or tag that is called so.
std::string resolve_ref(const Checkout& checkout, const std::string& ref, const std::string& search_path);

// "the branch NAME" or "the commit ID", or empty outside a checkout.
std::string what_is_checked_out(const std::string& folder, const std::string& search_path);

// How a checkout's index differs from HEAD. If git cannot say, as before the first commit, every path counts as new.
class StagedChanges {
public:
    StagedChanges(const Checkout& checkout, const std::string& search_path);
    // Counts each file that passes through a filter as new, since git may hold only its ciphertext, or a part of it.
    void add_filtered(const Checkout& checkout, const std::string& callers_attributes, const std::string& search_path);

    // These take a path that the index lists.
    [[nodiscard]] bool is_new(std::string_view path) const;
    [[nodiscard]] bool is_as_committed(std::string_view path) const { return known_ && !statuses_.contains(path); }

    [[nodiscard]] bool is_empty() const { return known_ && statuses_.empty(); }

private:
    bool known_ = false;
    std::map<std::string, char, std::less<>> statuses_;  // git's letter for each change
};

// The files that the user's stashes add, relative to the checkout.
std::vector<std::string> files_added_by_stashes(const Checkout& checkout, const std::string& search_path);

}  // namespace cordon::workspace
