#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "workspace/scan/listing.hpp"

// People go on editing while the agent works. To merge the two, cordon must know which of their versions the agent's
// copy of a file was made from, and only the order of the edits tells that.
namespace cordon::workspace {

// For each file that changed outside the sandbox, its content when the agent's copy was made. No value stands for the
// content at the start. A file that is not listed could not be followed.
using CopiedFrom = std::map<std::string, std::optional<std::string>>;

struct OutsideWatch {
    std::string workspace;
    const ListingData& listing;
    std::string upper_layer;  // it need not exist yet
    int stop = -1;            // the watch ends when this becomes readable
    std::function<void()> on_ready;
};

CopiedFrom watch_outside_edits(const OutsideWatch& watch);

// The listed files that git shows, and that were edited or deleted at or after that time. They are sorted.
std::vector<std::string> changed_since(const std::string& workspace, const ListingData& data, timespec then);

}  // namespace cordon::workspace
