#pragma once

#include <stdexcept>
#include <string>

#include "policy/rules/verdict.hpp"

// The two ways in which one exchange can end early. Any other exception stops the run.
namespace cordon::proxy {

// A connection failed, or its other end broke the protocol.
class Fault : public std::runtime_error {
public:
    enum class Kind {
        broken,
        unreachable,  // and trying again will not help
        malformed,
        oversized_head,
        timed_out,
        abandoned,  // the client left, or the run ended
    };

    Fault(Kind kind, const std::string& what) : std::runtime_error(what), kind_(kind) {}
    [[nodiscard]] Kind kind() const { return kind_; }

private:
    Kind kind_;
};

// Thrown to make the proxy answer a request with an error of its own.
struct Refusal {
    unsigned status = 403;
    policy::Verdict verdict;
    bool worth_retrying = false;
};

}  // namespace cordon::proxy
