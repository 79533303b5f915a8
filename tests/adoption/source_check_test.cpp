// The check that CI runs on the source's structure.
#include <gmock/gmock.h>

#include "tests/support/folder.hpp"
#include "tests/support/machine.hpp"

namespace cordon::test {
namespace {

// What the check says about a tree that has only this file.
std::string complaint_about(const std::string& path, const std::string& text) {
    const TempFolder top;
    top.write(path, text);
    return top.shell("cp " + source_path("CMakeLists.txt") + " .; python3 " + source_path("scripts/check_source.py") +
                     " . 2>&1 || echo failed");
}

TEST(SourceCheck, AnIncludeOrLinkThatPointsTheWrongWayFails) {
    const std::string include = "#include \"proxy/proxy.hpp\"\n";
    EXPECT_EQ(complaint_about("sandbox/init/a.cpp", include), "");
    for (const std::string path : {"policy/a.cpp", "sandbox/linux/a.cpp", "workspace/a.hpp", "bot/a.cpp"})
        EXPECT_THAT(complaint_about(path, include), testing::MatchesRegex(path + ":1: may not include.*failed\n"));
    EXPECT_EQ(complaint_about("model/CMakeLists.txt", "cordon_library(model cordon_audit)"), "");
    EXPECT_THAT(complaint_about("model/CMakeLists.txt", "cordon_library(model cordon_proxy)"),
                testing::HasSubstr("may not link"));
}

TEST(SourceCheck, ALinkThatLeadsNowhereFails) {
    EXPECT_EQ(complaint_about("docs/a.md", "## The `x` key\n[a](a.md#the-x-key) [b](../CMakeLists.txt)"), "");
    for (const char* link : {"[a](b.md)", "[a](#missing)"})
        EXPECT_THAT(complaint_about("docs/a.md", link), testing::HasSubstr("leads nowhere")) << link;
}

TEST(SourceCheck, BracesInsideAnAwaitFail) {
    EXPECT_EQ(complaint_about("proxy/a.cpp", "if (co_await f(\"{\", value)) { g(); }"), "");
    for (const char* code : {"co_await f(a, {1, 2});", "co_await f(g(\n[&] { return a; }));", "co_await f(Head{});"})
        EXPECT_THAT(complaint_about("proxy/a.cpp", code), testing::HasSubstr("miscompiles")) << code;
}

}  // namespace
}  // namespace cordon::test
