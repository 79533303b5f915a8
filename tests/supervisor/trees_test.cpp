#include "supervisor/state/trees.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>

#include "base/fd.hpp"
#include "tests/support/folder.hpp"

namespace cordon::supervisor {
namespace {

TEST(Trees, RemovalCopesWithDepthAndClosedFoldersAndFollowsNoLink) {
    const test::TempFolder top;
    top.shell(R"(mkdir -p kept tree/closed/inner; touch kept/file tree/closed/inner/x; ln -s ../kept tree/link
                 chmod 0 tree/closed/inner tree/closed; cd tree
                 python3 -c 'import os
for _ in range(5000): os.mkdir("d"); os.chdir("d")')");
    remove_tree(top / "tree");
    EXPECT_FALSE(top.has("tree"));
    EXPECT_TRUE(top.has("kept/file"));
}

TEST(Trees, SizeCountsHardLinksOnceAndHolesNotAtAll) {
    const test::TempFolder top;
    top.shell("mkdir d; head -c 1M /dev/urandom > d/a; ln d/a b; truncate -s 1G sparse; ln -s /usr link");
    const auto size = tree_size(open_file(top.path(), O_RDONLY).get());
    EXPECT_GE(size, 1U << 20);
    EXPECT_LT(size, 1100U << 10);
}

}  // namespace
}  // namespace cordon::supervisor
