#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/environment.hpp"
#include "base/wire.hpp"

// cordon starts its supervisor and its proxy by executing its own program again, so that they inherit no memory.
// Each gets only its "order": one typed value, which may hold descriptors, that tells it what to do.
namespace cordon {

struct FreshImage {
    std::string role;
    std::vector<std::string> shown_words;  // extra arguments, there only so that `ps` shows which run this is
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

// The order that restart_as() passed to this process, not yet decoded.
struct ReceivedOrder {
    std::string role;
    std::string bytes;
    std::vector<Fd> fds;

    template <typename Order>
    Order decode() {
        return wire::decode<Order>(bytes, &fds);
    }
};

// Returns nothing unless restart_as() made this command line.
std::optional<ReceivedOrder> receive_order(const std::vector<std::string>& words);

}  // namespace cordon
