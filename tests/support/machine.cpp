#include "tests/support/machine.hpp"

#include "base/environment.hpp"

namespace cordon::test {
namespace {

struct CallersSettings {
    bool full = false;
    std::string home;
    std::string path;
} callers_settings;

}  // namespace

std::string source_path(const std::string& relative) {
    return CORDON_SOURCE_DIR "/" + relative;
}

std::string build_path(const std::string& relative) {
    return CORDON_BINARY_DIR "/" + relative;
}

std::string tool_path(const std::string& relative) {
    return source_path("build/tools/" + relative);
}

void remember_callers_settings() {
    const auto environment = Environment::of_process();
    callers_settings = {environment.get("CORDON_TEST_FULL").has_value(), environment.get_or("HOME", ""),
                        environment.get_or("PATH", system_path)};
}

bool full_run() {
    return callers_settings.full;
}

const std::string& callers_home() {
    return callers_settings.home;
}

const std::string& callers_path() {
    return callers_settings.path;
}

}  // namespace cordon::test
