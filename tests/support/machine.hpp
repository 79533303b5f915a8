#pragma once

#include <string>

// Where the tests find things.
namespace cordon::test {

inline const std::string system_path = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";

std::string source_path(const std::string& relative);
std::string build_path(const std::string& relative);
// What scripts/install put in build/tools, such as "node_modules/.bin/claude".
std::string tool_path(const std::string& relative);

// Called before the environment is emptied.
void remember_callers_settings();
// Whether `scripts/test --full` asked for the slow tests too.
bool full_run();
// The caller's home and PATH, only for finding toolchains such as cargo.
const std::string& callers_home();
const std::string& callers_path();

}  // namespace cordon::test

#define SKIP_UNLESS_FULL_RUN() \
    if (!::cordon::test::full_run()) GTEST_SKIP() << "slow: run scripts/test --full"
#define SKIP_UNLESS_ROOT() \
    if (::geteuid() != 0) GTEST_SKIP() << "needs root"
