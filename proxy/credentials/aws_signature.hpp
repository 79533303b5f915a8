#pragma once

#include <ctime>
#include "proxy/credentials/settings.hpp"
#include "proxy/http/head.hpp"

namespace cordon::proxy {

struct AwsScope {
    std::string_view service;
    std::string_view region;
    std::time_t now = 0;
};

// Adds AWS's Signature Version 4 to a request that has its Host.
void sign_for_aws(Head& head, std::string_view body, const AwsKeys& keys, const AwsScope& scope);

}  // namespace cordon::proxy
