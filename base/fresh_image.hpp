#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/environment.hpp"
#include "base/wire.hpp"

// cordon starts its supervisor and its proxy by running its own program again. Each then has nothing in its memory but
// its order, which is one typed value that may hold descriptors.
namespace cordon {

struct FreshImage {
    std::string role;
    std::vector<std::string> shown_words;  // they only tell someone who reads `ps` which run this is
    Variables environment;
};

[[noreturn]] void exec_fresh_image(const FreshImage& image, const std::string& order, const std::vector<int>& fds);

// Replaces this process's program with a fresh copy.
template <typename Order>
[[noreturn]] void restart_as(const FreshImage& image, const Order& order) {
    std::vector<int> fds;
    const std::string bytes = wire::encode(order, &fds);
    exec_fresh_image(image, bytes, fds);
}

// What restart_as() left for this process.
struct ReceivedOrder {
    std::string role;
    std::string bytes;
    std::vector<Fd> fds;

    template <typename Order>
    Order decode() {
        return wire::decode<Order>(bytes, &fds);
    }
};

// Empty unless the command line is one that restart_as() made.
std::optional<ReceivedOrder> receive_order(const std::vector<std::string>& words);

}  // namespace cordon
