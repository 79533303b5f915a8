#include <gtest/gtest.h>

#include "tests/support/folder.hpp"
#include "workspace/diff/secret_changes.hpp"
#include "workspace/rules/limits.hpp"

namespace cordon::workspace {
namespace {

TEST(Archives, UnpackingStopsAtALimitForAllTogether) {
    const test::TempFolder top;
    const std::string archive = top.shell("echo made-up-0123456789 | gzip");
    Screen secrets(Screen::Spellings::of_files);
    secrets.add("KEY", "made-up-0123456789");
    std::size_t unpacked = limits::unpacked_bytes;
    EXPECT_EQ(packed_secrets(secrets, archive, unpacked).value().size(), 1);
    EXPECT_FALSE(packed_secrets(secrets, archive, unpacked));
    EXPECT_TRUE(packed_secrets(secrets, "plain text", unpacked));
}

}  // namespace
}  // namespace cordon::workspace
