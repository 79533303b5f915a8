#include "workspace/apply/locked_tree.hpp"

#include <sys/file.h>
#include <unistd.h>

#include "base/error.hpp"
#include "workspace/scan/survey.hpp"

namespace cordon::workspace {
namespace {

std::string real_folder(const std::string& path) {
    auto real = real_path(path);
    if (!real) check(-1, "cannot open {}", path);
    return std::move(*real);
}

}  // namespace

LockedTree::LockedTree(const Target& target, const ListingData* listing)
    : path_(real_folder(target.workspace)),
      own_listing_(listing != nullptr
                       ? ListingData()
                       : survey({.folder = path_, .git = target.git, .detail = ListingDetail::names}).listing),
      tree_(path_, listing != nullptr ? *listing : own_listing_, target.git),
      rules_(target.hide, target.protect),
      judge_(tree_, rules_) {
    // A failure to lock is ignored, because each move still checks for outside changes.
    TEMP_FAILURE_RETRY(::flock(tree_.fd(), LOCK_EX));
}

}  // namespace cordon::workspace
