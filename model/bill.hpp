#pragma once

#include <optional>

#include "audit/records.hpp"
#include "model/protocol.hpp"

// What a request to the model can cost, and what it did cost.
namespace cordon::model {

// How far a request got.
enum class Delivery : std::uint8_t {
    unsent,     // the upstream cannot have acted on it
    complete,   // the whole reply arrived
    cut,        // the upstream failed
    abandoned,  // the upstream may still be working on it
};

struct Outcome {
    Delivery delivery = Delivery::unsent;
    unsigned status = 0;  // 0 if no reply began
    std::uint64_t bytes_received = 0;
};

double highest_cost(const policy::Model& settings, const Request& request);
// Empty if the provider cannot have charged for it.
std::optional<audit::Usage> bill(const policy::Model& settings, const Request& request, const ReplyFacts& reply,
                                 Outcome outcome);

}  // namespace cordon::model
