#pragma once

#include "supervisor/phases/setup_cache.hpp"

namespace cordon::supervisor {

// The run's set-up, from the cache or from its own sandbox.
class Setup {
public:
    explicit Setup(const RunContext& run);

    // Throws an Ending if it fails.
    void carry_out();
    void finish() { cache_.finish(); }

    [[nodiscard]] const audit::SetupResult& result() const { return result_; }
    [[nodiscard]] const std::vector<workspace::LowerLayer>& layers() const { return layers_; }
    [[nodiscard]] const workspace::SetUpChanges& changes() const { return changes_; }

private:
    workspace::Sealed run_and_seal(std::string& folder);

    const RunContext& run_;
    SetupCache cache_;
    audit::SetupResult result_;
    std::vector<workspace::LowerLayer> layers_;
    workspace::SetUpChanges changes_;
};

// Makes a folder in the run's work folder for layers that are not cached.
std::string make_folder_for_layers(const RunContext& run, const std::string& name);

}  // namespace cordon::supervisor
