#pragma once

#include <chrono>
#include <cstdint>

namespace cordon::proxy {

// What the agent and the upstreams may ask of the proxy. docs/reference/limits.md states these limits.
struct Limits {
    std::size_t connections = 512;              // open at once on one port; more wait, or replace idle ones
    std::uint64_t look_ups = 100'000;           // DNS look-ups; one more stops the run
    std::uint64_t attempts = 1'000'000;         // execs and connects; one more stops the run
    std::uint64_t audit_bytes = 1ULL << 30;     // a larger log stops the run
    std::size_t whole_body = 32 << 20;          // one body that must be read whole to be checked
    std::size_t whole_bodies = 256 << 20;       // all such bodies at one time
    std::chrono::milliseconds connect{10'000};  // for each step of reaching an upstream
    std::chrono::milliseconds silence{60'000};  // before an upstream's reply begins
    // The longest wait within a reply, for the model's reply to begin, and for the agent's side of a connection.
    std::chrono::milliseconds long_silence{600'000};
};

}  // namespace cordon::proxy
