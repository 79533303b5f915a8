#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "audit/reader.hpp"

namespace cordon::audit {

// Checks a log's hash chain, in which each line holds the hash of the line before it.
class Chain {
public:
    void add(const Line& line);

    // Describes the first line that breaks the chain. It is empty if there is none.
    [[nodiscard]] const std::string& first_break() const { return first_break_; }
    // Says why this is not the whole, unaltered log of the run that printed `digest`. It is empty if the log is sound.
    [[nodiscard]] std::string fault(std::optional<std::string_view> digest) const;
    // These two leave out a last line that was cut short.
    [[nodiscard]] const std::string& digest() const { return digest_; }
    [[nodiscard]] std::uint64_t records() const { return records_; }

private:
    [[nodiscard]] std::string break_at(const Line& line) const;

    std::string digest_{digest_before_first};
    std::string first_break_;
    std::uint64_t records_ = 0;
    bool ended_ = false;
    bool cut_short_ = false;
};

}  // namespace cordon::audit
