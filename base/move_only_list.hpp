#pragma once

#include <vector>

namespace cordon {

// A std::vector claims that it can be copied even when its items cannot. Boost.PFR believes that claim when it counts a
// struct's fields, so a message holds descriptors or secrets in this list instead.
template <typename Item>
struct MoveOnlyList : std::vector<Item> {
    MoveOnlyList() = default;
    MoveOnlyList(MoveOnlyList&&) noexcept = default;
    MoveOnlyList& operator=(MoveOnlyList&&) noexcept = default;
};

}  // namespace cordon
