#pragma once

#include <bit>
#include <boost/pfr/core.hpp>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include <memory>
#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/move_only_list.hpp"
#include "base/secret.hpp"

// Turns plain structs into bytes and back, so that processes can exchange typed values. A struct is written as its
// fields in order, a number as a varint, and a string or list as its length and then its content. Descriptors are
// passed separately, in `fds`.
namespace cordon::wire {

template <typename Type, template <typename...> typename Template>
inline constexpr bool is_a = false;
template <template <typename...> typename Template, typename... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

template <typename Value>
void append(std::string& bytes, const Value& value, std::vector<int>* fds = nullptr) {
    if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) {
        auto number = static_cast<std::uint64_t>(value);
        for (; number > 127; number >>= 7) bytes += static_cast<char>(number | 128);
        bytes += static_cast<char>(number);
    } else if constexpr (std::is_same_v<Value, double>) {
        append(bytes, std::bit_cast<std::uint64_t>(value));
    } else if constexpr (is_a<Value, std::chrono::duration>) {
        append(bytes, value.count());
    } else if constexpr (std::is_same_v<Value, std::string> || std::is_same_v<Value, std::string_view>) {
        append(bytes, value.size());
        bytes += value;
    } else if constexpr (std::is_same_v<Value, Secret>) {
        append(bytes, value.reveal());
    } else if constexpr (std::is_same_v<Value, Fd>) {
        if (fds == nullptr) fail("a descriptor cannot be stored");
        if (value) fds->push_back(value.get());
        append(bytes, value ? fds->size() : 0);
    } else if constexpr (is_a<Value, std::optional> || is_a<Value, std::unique_ptr>) {
        append(bytes, static_cast<bool>(value));
        if (value) append(bytes, *value, fds);
    } else if constexpr (is_a<Value, std::variant>) {
        append(bytes, value.index());
        std::visit([&](const auto& chosen) { append(bytes, chosen, fds); }, value);
    } else if constexpr (is_a<Value, std::pair>) {
        append(bytes, value.first, fds);
        append(bytes, value.second, fds);
    } else if constexpr (is_a<Value, std::vector> || is_a<Value, MoveOnlyList> || is_a<Value, std::map>) {
        append(bytes, value.size());
        for (const auto& item : value) append(bytes, item, fds);
    } else {
        boost::pfr::for_each_field(value, [&](const auto& field) { append(bytes, field, fds); });
    }
}

// The sender may be hostile, so every length is checked against the bytes that are really there.
inline std::string_view take_bytes(std::string_view& bytes, std::uint64_t size) {
    if (size > bytes.size()) fail("one of cordon's own messages or files is cut short");
    const std::string_view taken = bytes.substr(0, size);
    bytes.remove_prefix(size);
    return taken;
}

template <typename Value>
Value take(std::string_view& bytes, std::vector<Fd>* fds = nullptr);

template <typename Variant, std::size_t Index = 0>
Variant take_alternative(std::size_t index, std::string_view& bytes, std::vector<Fd>* fds) {
    if constexpr (Index == std::variant_size_v<Variant>) {
        fail("one of cordon's own messages is of an unknown kind");
    } else {
        if (index != Index) return take_alternative<Variant, Index + 1>(index, bytes, fds);
        return take<std::variant_alternative_t<Index, Variant>>(bytes, fds);
    }
}

// A std::string_view in the result points into `bytes`.
template <typename Value>
Value take(std::string_view& bytes, std::vector<Fd>* fds) {
    if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) {
        std::uint64_t number = 0;
        for (unsigned shift = 0; shift < 64; shift += 7) {
            const auto byte = static_cast<unsigned char>(take_bytes(bytes, 1).front());
            number |= std::uint64_t{byte & 127U} << shift;
            if (byte < 128) break;
        }
        return static_cast<Value>(number);
    } else if constexpr (std::is_same_v<Value, double>) {
        return std::bit_cast<double>(take<std::uint64_t>(bytes));
    } else if constexpr (is_a<Value, std::chrono::duration>) {
        return Value(take<typename Value::rep>(bytes));
    } else if constexpr (std::is_same_v<Value, std::string> || std::is_same_v<Value, std::string_view> ||
                         std::is_same_v<Value, Secret>) {
        const auto size = take<std::uint64_t>(bytes);
        return Value(take_bytes(bytes, size));
    } else if constexpr (std::is_same_v<Value, Fd>) {
        const auto place = take<std::size_t>(bytes);
        if (place != 0 && (fds == nullptr || place > fds->size()))
            fail("one of cordon's own messages lacks a descriptor");
        return place == 0 ? Fd() : std::move(fds->at(place - 1));
    } else if constexpr (is_a<Value, std::optional>) {
        return take<bool>(bytes) ? Value(take<typename Value::value_type>(bytes, fds)) : std::nullopt;
    } else if constexpr (is_a<Value, std::unique_ptr>) {
        // This stands in for an optional of a type that cannot be copied, which Boost.PFR does not take.
        using Element = typename Value::element_type;
        return take<bool>(bytes) ? std::make_unique<Element>(take<Element>(bytes, fds)) : nullptr;
    } else if constexpr (is_a<Value, std::variant>) {
        const auto index = take<std::size_t>(bytes);
        return take_alternative<Value>(index, bytes, fds);
    } else if constexpr (is_a<Value, std::pair>) {
        auto first = take<std::remove_const_t<typename Value::first_type>>(bytes, fds);
        return {std::move(first), take<typename Value::second_type>(bytes, fds)};
    } else if constexpr (is_a<Value, std::vector> || is_a<Value, MoveOnlyList> || is_a<Value, std::map>) {
        Value items;
        for (auto count = take<std::uint64_t>(bytes); count > 0; --count)
            items.insert(items.end(), take<typename Value::value_type>(bytes, fds));
        return items;
    } else {
        Value value{};
        boost::pfr::for_each_field(value, [&]<typename Field>(Field& field) { field = take<Field>(bytes, fds); });
        return value;
    }
}

template <typename Value>
std::string encode(const Value& value, std::vector<int>* fds = nullptr) {
    std::string bytes;
    append(bytes, value, fds);
    return bytes;
}

template <typename Value>
Value decode(std::string_view bytes, std::vector<Fd>* fds = nullptr) {
    auto value = take<Value>(bytes, fds);
    if (!bytes.empty()) fail("one of cordon's own messages or files is longer than it should be");
    return value;
}

// A file in memory that holds the value, for other processes to read with from_file().
template <typename Value>
Fd to_file(const Value& value) {
    Fd file = make_memory_file();
    write_all(file.get(), encode(value), "a file in memory");
    return file;
}

template <typename Value>
Value from_file(int file) {
    return decode<Value>(read_whole(file, SIZE_MAX, "a file in memory"));
}

}  // namespace cordon::wire
