#pragma once

#include "workspace/layers/seal.hpp"

// The parts of sealing that take out what must not reach a later sandbox.
namespace cordon::workspace {

struct CleanedLayer {
    std::size_t entries = 0;  // that the sandbox itself made
    std::uint64_t bytes = 0;
};

// Removes settings, hidden paths, special files and cordon's own scaffolding from an upper layer. The overlay's marks
// for deleted files become entries of `layer.covered`.
CleanedLayer clean_layer(const SealRequest& request, const Layer& source, int upper, const OverlayMarks& marks,
                         LowerLayer& layer, Sealed& sealed);

// Searches the sealed layers. A secret is overwritten where that is possible, and otherwise its file is removed.
void take_out_secrets(const SealRequest& request, Sealed& sealed);

}  // namespace cordon::workspace
