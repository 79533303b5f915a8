#pragma once

#include "base/error.hpp"

namespace cordon::workspace {

// The checkout is no longer what the patch was made against. Any other reason not to apply one is a plain Error.
class Conflict : public Error {
public:
    using Error::Error;
};

// Thrown for a patch that could lose work or add a secret. It can be applied only with --force.
class Held : public Error {
public:
    using Error::Error;
};

// An obstacle whose sentence ends with these words is reported as a Conflict.
inline constexpr const char* outside_reason = "changed outside the sandbox during the run";
// A hold whose sentence ends with these words is about a secret, not about lost work.
inline constexpr const char* secret_reason = "would hold a secret";
inline constexpr const char* set_up_reason =
    "was changed by both the set-up and the agent, so its edit includes the set-up's";
inline constexpr const char* unchecked_reason = "the run ended before its check";

inline bool is_about_lost_work(std::string_view hold) {
    return !hold.ends_with(secret_reason) && !hold.ends_with(set_up_reason) && hold != unchecked_reason;
}

}  // namespace cordon::workspace
