#pragma once

#include <boost/pfr/core.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/error.hpp"

// Turns plain structs into bytes and back, so that processes can exchange typed values. A struct is its fields in
// order, a number takes seven bits to a byte, and a string or list follows its length.
namespace cordon::wire {

template <typename Type, template <typename...> typename Template>
inline constexpr bool is_a = false;
template <template <typename...> typename Template, typename... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

template <typename Value>
void append(std::string& bytes, const Value& value) {
    if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) {
        auto number = static_cast<std::uint64_t>(value);
        for (; number > 127; number >>= 7) bytes += static_cast<char>(number | 128);
        bytes += static_cast<char>(number);
    } else if constexpr (std::is_same_v<Value, std::string> || std::is_same_v<Value, std::string_view>) {
        append(bytes, value.size());
        bytes += value;
    } else if constexpr (is_a<Value, std::optional>) {
        append(bytes, value.has_value());
        if (value) append(bytes, *value);
    } else if constexpr (is_a<Value, std::vector>) {
        append(bytes, value.size());
        for (const auto& item : value) append(bytes, item);
    } else {
        boost::pfr::for_each_field(value, [&](const auto& field) { append(bytes, field); });
    }
}

// The sender may be hostile, so every length is checked against the bytes that are really there.
inline std::string_view take_bytes(std::string_view& bytes, std::uint64_t size) {
    if (size > bytes.size()) fail("one of cordon's own messages or files is cut short");
    const std::string_view taken = bytes.substr(0, size);
    bytes.remove_prefix(size);
    return taken;
}

// A std::string_view in the result points into `bytes`.
template <typename Value>
Value take(std::string_view& bytes) {
    if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) {
        std::uint64_t number = 0;
        for (unsigned shift = 0; shift < 64; shift += 7) {
            const auto byte = static_cast<unsigned char>(take_bytes(bytes, 1).front());
            number |= std::uint64_t{byte & 127U} << shift;
            if (byte < 128) break;
        }
        return static_cast<Value>(number);
    } else if constexpr (std::is_same_v<Value, std::string> || std::is_same_v<Value, std::string_view>) {
        const auto size = take<std::uint64_t>(bytes);
        return Value(take_bytes(bytes, size));
    } else if constexpr (is_a<Value, std::optional>) {
        return take<bool>(bytes) ? Value(take<typename Value::value_type>(bytes)) : std::nullopt;
    } else if constexpr (is_a<Value, std::vector>) {
        Value items;
        for (auto count = take<std::uint64_t>(bytes); count > 0; --count) {
            items.push_back(take<typename Value::value_type>(bytes));
        }
        return items;
    } else {
        Value value{};
        boost::pfr::for_each_field(value, [&]<typename Field>(Field& field) { field = take<Field>(bytes); });
        return value;
    }
}

template <typename Value>
std::string encode(const Value& value) {
    std::string bytes;
    append(bytes, value);
    return bytes;
}

template <typename Value>
Value decode(std::string_view bytes) {
    auto value = take<Value>(bytes);
    if (!bytes.empty()) fail("one of cordon's own messages or files is longer than it should be");
    return value;
}

}  // namespace cordon::wire
