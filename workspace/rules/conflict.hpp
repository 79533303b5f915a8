#pragma once

#include "base/error.hpp"

namespace cordon::workspace {

// The checkout is no longer what the patch was made against. Any other reason not to apply one is a plain Error.
class Conflict : public Error {
public:
    using Error::Error;
};

// Applying the patch could lose work, so it takes --force.
class Held : public Error {
public:
    using Error::Error;
};

// Ends the sentence of an obstacle that is a conflict.
inline constexpr const char* outside_reason = "changed outside the sandbox during the run";
// Ends the sentence of a hold that is not about lost work.
inline constexpr const char* secret_reason = "would hold a secret";

}  // namespace cordon::workspace
