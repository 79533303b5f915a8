#pragma once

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

// Whether a path that the index lists is also in HEAD, rather than only staged.
bool is_committed(Checkout& checkout, std::string_view path, const std::string& search_path);

// The files that the user's stashes add, relative to the checkout.
std::vector<std::string> files_added_by_stashes(const Checkout& checkout, const std::string& search_path);

}  // namespace cordon::workspace
