#pragma once

#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

namespace cordon {

// Holds a token. It cannot be printed, copied or put into JSON, and its destructor wipes its memory.
// Search for `reveal(` to find every use.
class Secret {
public:
    Secret() = default;
    explicit Secret(std::string_view value) : bytes_(value.begin(), value.end()) {}
    Secret(Secret&&) noexcept = default;
    Secret& operator=(Secret&& other) noexcept {
        std::swap(bytes_, other.bytes_);
        return *this;
    }
    ~Secret();

    [[nodiscard]] bool empty() const { return bytes_.empty(); }
    [[nodiscard]] std::string_view reveal() const { return {bytes_.data(), bytes_.size()}; }

private:
    std::vector<char> bytes_;
};

}  // namespace cordon
