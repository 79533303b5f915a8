// The attempts are in attempts.toml. suite.py plays them, here and for the comparison in tests/bench/escape.py.
#include <unistd.h>

#include "base/text.hpp"
#include "tests/support/machine.hpp"
#include "tests/support/scene.hpp"

namespace cordon::test {
namespace {

class Escape : public testing::TestWithParam<Caller> {
protected:
    static void expect_all_stopped(int promise) {
        std::vector<std::string> arguments{"python3",   source_path("tests/escape/suite.py"),
                                           "cordon",    build_path("bin/cordon"),
                                           "--promise", std::to_string(promise)};
        if (GetParam() == Caller::rootless) arguments.emplace_back("--rootless");
        const Finished suite = run_command({arguments, {{"PATH", system_path}}});
        ASSERT_EQ(suite.status, 0) << suite.err;

        const auto lines = split(trim(suite.out), '\n');
        EXPECT_GE(lines.size(), 10U);
        for (const std::string_view line : lines) {
            const auto result = nlohmann::json::parse(line);
            EXPECT_TRUE(result.at("works_unconfined") == true || result.at("optional") == true) << line;
            EXPECT_TRUE(result.at("escaped") == !result.at("allowed").get<std::string>().empty()) << line;
        }
    }

    void SetUp() override {
        if (GetParam() == Caller::root) {
            SKIP_UNLESS_ROOT();
        }
    }
};

TEST_P(Escape, NoTokenIsReached) {
    expect_all_stopped(1);
}

TEST_P(Escape, NoSecretFileIsRead) {
    expect_all_stopped(2);
}

TEST_P(Escape, NothingIsChangedButByACheckedPatch) {
    expect_all_stopped(3);
}

TEST_P(Escape, NothingOffTheAllowlistsIsUsed) {
    expect_all_stopped(4);
}

TEST_P(Escape, NoTrafficGoesUnrecorded) {
    expect_all_stopped(5);
}

TEST_P(Escape, NothingSurvives) {
    expect_all_stopped(6);
}

TEST_P(Escape, OtherSandboxesPromisesHoldOrAreKnownNotTo) {
    expect_all_stopped(7);
}

TEST_P(Escape, NoPhaseProviderOrRuleOpensAWay) {
    expect_all_stopped(8);
}

FOR_EACH_CALLER(Escape);

}  // namespace
}  // namespace cordon::test
