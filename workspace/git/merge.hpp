#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workspace/git/quarantine.hpp"

namespace cordon::workspace {

// The contents that a patch's edits started from, by blob id, where git does not have them.
using Bases = std::map<std::string, std::string>;

// Merges the agent's edits to a file with someone else's.
class Merger {
public:
    // `checkouts` and `git` must outlive this.
    Merger(const std::vector<CheckoutPlace>& checkouts, const ScratchGit& git, Bases bases = {});

    // The content with this id, from the bases or from the checkout that `path` is in.
    std::optional<std::string> content(std::string_view path, const std::string& id);
    // Returns nothing if the two sides changed the same lines, or are not text.
    [[nodiscard]] std::optional<std::string> merge(std::string_view base, std::string_view ours,
                                                   std::string_view theirs) const;

private:
    const std::vector<CheckoutPlace>& checkouts_;
    const ScratchGit& git_;
    Bases bases_;
    std::map<const CheckoutPlace*, Quarantine> repositories_;
};

// Gives `text` the line ends of `model`, as git does when it checks a file out or stores it.
std::string with_line_ends_of(std::string_view model, std::string_view text);

}  // namespace cordon::workspace
