#pragma once

#include <optional>
#include <string>

#include "supervisor/layers/store.hpp"
#include "supervisor/phases/step.hpp"
#include "workspace/layers/setup_inputs.hpp"

namespace cordon::supervisor {

inline constexpr LayerStore::Bounds setup_cache_bounds{20, std::uint64_t{10} << 30, std::chrono::days(30)};

// One run's use of the cache of set-ups. A result serves only the branch or detached commit that it was made on, unless
// it was made from the default branch's own tree.
class SetupCache {
public:
    explicit SetupCache(const RunContext& run);

    struct Hit {
        std::string folder;
        workspace::Sealed sealed;
    };
    std::optional<Hit> find();

    // After a miss, returns the folder to seal a result into, or empty if it cannot be cached.
    std::string begin();
    // Returns whom the result will serve: "branch", "all", or empty for nobody.
    std::string publish(const workspace::Sealed& sealed);
    // Waits until it is published, and removes what has expired.
    void finish();

private:
    struct Situation {
        std::string key;
        std::string line_of_work;
        std::string head;
        std::vector<std::string> unmatched;
    };
    [[nodiscard]] Situation read_situation(bool with_head) const;
    [[nodiscard]] std::string label(bool for_all) const;
    bool is_default_tree();
    std::optional<Hit> find_labelled(const std::string& wanted);

    const RunContext& run_;
    const SetupOrder& order_;
    LayerStore store_;
    Situation situation_;
    std::optional<bool> is_default_tree_;
    std::optional<sandbox::LockedFolder> entry_;
    std::optional<sandbox::Child> publisher_;
};

}  // namespace cordon::supervisor
