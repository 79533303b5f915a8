#pragma once

#include <algorithm>

namespace cordon::bot {

template <typename List, typename Value>
bool has(const List& list, const Value& value) {
    return std::find(std::begin(list), std::end(list), value) != std::end(list);
}

template <typename List, typename Test>
bool any(const List& list, Test test) {
    return std::any_of(std::begin(list), std::end(list), test);
}

// The last element that passes, or null.
template <typename List, typename Test>
auto last(const List& list, Test test) {
    const auto found = std::find_if(std::rbegin(list), std::rend(list), test);
    return found == std::rend(list) ? nullptr : &*found;
}

template <typename List>
void append(List& list, const List& more) {
    list.insert(list.end(), more.begin(), more.end());
}

}  // namespace cordon::bot
