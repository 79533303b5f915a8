// The jobs are in jobs/jobs.toml. suite.py plays them, here and for the comparison in tests/bench/compat.py.
#include <unistd.h>

#include "tests/support/machine.hpp"
#include "tests/support/scene.hpp"

namespace cordon::test {
namespace {

class Jobs : public testing::TestWithParam<Caller> {
protected:
    static void expect_as_outside(const std::string& pace, const std::string& names) {
        std::vector<std::string> arguments{"python3", source_path("tests/compat/jobs/suite.py"),
                                           "cordon",  build_path("bin/cordon"),
                                           "--text",  "--pace",
                                           pace,      "--name",
                                           names};
        if (GetParam() == Caller::rootless) arguments.emplace_back("--rootless");
        // The suite looks on the caller's PATH only for Node.
        const Finished suite = run_command({arguments, {{"PATH", system_path + ":" + callers_path()}}});
        EXPECT_EQ(suite.status, 0) << suite.out << suite.err;
    }

    void SetUp() override {
        if (GetParam() == Caller::root) {
            SKIP_UNLESS_ROOT();
        }
    }
};

TEST_P(Jobs, QuickOnesMatchOutside) {
    expect_as_outside("quick", "");
}

TEST_P(Jobs, SlowOnesInJavaScriptAndPythonMatchOutside) {
    SKIP_UNLESS_FULL_RUN();
    expect_as_outside("slow", "^(JavaScript|Python)");
}

TEST_P(Jobs, SlowOnesInGoAndOnTheJvmMatchOutside) {
    SKIP_UNLESS_FULL_RUN();
    expect_as_outside("slow", "^(Go|JVM)");
}

TEST_P(Jobs, OtherSlowOnesMatchOutside) {
    SKIP_UNLESS_FULL_RUN();
    expect_as_outside("slow", "^(?!JavaScript|Python|Go|JVM)");
}

FOR_EACH_CALLER(Jobs);

}  // namespace
}  // namespace cordon::test
