#pragma once

#include <memory>
#include <string>

#include "proxy/proxy.hpp"

struct ec_key_st;
struct evp_pkey_st;

namespace cordon::proxy {

// The run's certificate authority. Its key never leaves this process.
class Authority {
public:
    Authority();

    [[nodiscard]] const Trust& trust() const { return trust_; }
    // A server certificate for a name or an address, in DER form.
    std::string issue(const std::string& host);
    // The key of every certificate that issue() makes.
    evp_pkey_st* server_key();

private:
    std::shared_ptr<ec_key_st> key_;
    std::shared_ptr<ec_key_st> server_curve_key_;
    std::shared_ptr<evp_pkey_st> server_key_;
    std::string name_;
    Trust trust_;
    long next_serial_ = 1;
};

}  // namespace cordon::proxy
