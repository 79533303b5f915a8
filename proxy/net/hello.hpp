#pragma once

#include <string>
#include "proxy/net/stream.hpp"

namespace cordon::proxy {

// Reads a client's first message of TLS into `received`, and answers nothing. Returns the host that it names, in its
// normal form, or an empty string.
Task<std::string> read_name_in_hello(Stream& client, std::string& received);

}  // namespace cordon::proxy
