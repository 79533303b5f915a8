#pragma once

#include <optional>
#include <string>
#include <vector>

#include "workspace/git/run_git.hpp"
#include "workspace/scan/listing.hpp"
#include "workspace/tree/layers.hpp"

namespace cordon::workspace {

// A repository of cordon's own that stands in for a checkout's, so that git can be asked what a run did there. It
// borrows the real objects. Of what the agent wrote, only plain files of refs, logs and objects are copied in: never
// configuration, hooks, alternates or a symlink.
class Quarantine {
public:
    // The new repository has the real objects, but no refs yet.
    Quarantine(const CheckoutPlace& place, const ScratchGit& git, std::string folder);

    // Whether the run wrote to HEAD or to any ref.
    static bool has_new_refs(const CheckoutPlace& place, const Layers& layers);
    // Copies in the refs of the real repository.
    void add_real_refs();
    // Copies in the refs, logs and objects that the run wrote, replacing those of the same name.
    void add_written(const Layers& layers);

    [[nodiscard]] std::optional<std::string> ask(std::vector<std::string> arguments, std::string_view input = {}) const;
    [[nodiscard]] ScratchGit::Result run(std::vector<std::string> arguments, int input = -1) const;

    // Swaps the copies for links to the real objects and refs. Git then writes there, with none of the real
    // repository's hooks or settings.
    void reach_through() const;

private:
    void copy(int root, const std::string& from, const std::string& to);

    const CheckoutPlace& place_;
    const ScratchGit& git_;
    std::string common_folder_;
    std::string git_folder_;
    std::size_t bytes_ = 0;
};

}  // namespace cordon::workspace
