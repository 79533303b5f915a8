#pragma once

#include <chrono>
#include "proxy/credentials/settings.hpp"
#include "proxy/http/exchange.hpp"

namespace cordon::proxy {

// A short-lived credential: a bearer's token, or AWS's keys.
struct Minted {
    Secret token;
    AwsKeys aws_keys;
    std::chrono::seconds lifetime{};
};

// Gets one, for the request that needs it. Throws a Refusal that names the step that failed, and its setting.
Task<Minted> mint(Exchange& asker, const Minting& minting);

}  // namespace cordon::proxy
