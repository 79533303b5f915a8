#pragma once

#include <algorithm>
#include <functional>
#include <map>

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

// A stable sort. The standard one does not compile without a warning under clang with g++ 12's library.
template <typename List, typename Key>
void sort_by(List& list, Key key) {
    std::multimap<std::decay_t<std::invoke_result_t<Key, typename List::reference>>, typename List::value_type> sorted;
    for (auto& element : list) {
        auto its_key = std::invoke(key, element);
        sorted.emplace(std::move(its_key), std::move(element));
    }
    list.clear();
    for (auto& entry : sorted) list.push_back(std::move(entry.second));
}

}  // namespace cordon::bot
