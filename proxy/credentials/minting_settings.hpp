#pragma once

#include <memory>
#include "proxy/credentials/settings.hpp"

namespace cordon::proxy {

struct MintingSources {
    const Environment& environment;
    const std::string& workspace;
    std::vector<ManagedToken>& tokens;  // gets each secret that is found
};

// How the variables ask for a short-lived credential for this service, or null. Throws if they are incomplete.
std::unique_ptr<Minting> read_minting(const policy::ModelService& service, const MintingSources& sources);

}  // namespace cordon::proxy
