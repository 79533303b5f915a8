#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>
#include <string>

namespace cordon {

// A failure whose message is ready for the operator: what happened, to what, and what to do.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

class SystemError : public Error {
public:
    SystemError(int code, const std::string& what);
    [[nodiscard]] int code() const { return code_; }

private:
    int code_;
};

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
    throw Error(fmt::format(format, std::forward<Args>(args)...));
}

// Passes on the result of a system call, or throws "<message>: <errno's text>" if it is negative.
template <typename Result, typename... Args>
Result check(Result result, fmt::format_string<Args...> format, Args&&... args) {
    if (result >= 0) return result;
    const int code = errno;
    throw SystemError(code, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace cordon
