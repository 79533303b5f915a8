#include "base/error.hpp"

#include <system_error>

namespace cordon {

SystemError::SystemError(int code, const std::string& what)
    : Error(what + ": " + std::generic_category().message(code)), code_(code) {}

}  // namespace cordon
