#pragma once

#include "tests/support/scene.hpp"

namespace cordon::test {

// While this lives, the scene's made-up user has an account and the real sudo, without a password unless `allowed` is
// false. It covers files in /etc in a mount namespace of the test's own, so the machine is unchanged. Needs root.
class Sudoer {
public:
    explicit Sudoer(const Scene& scene, bool allowed = true);
    Sudoer(const Sudoer&) = delete;
    Sudoer& operator=(const Sudoer&) = delete;
    ~Sudoer();

private:
    TempFolder files_;
    std::vector<std::string> covered_;
};

}  // namespace cordon::test
