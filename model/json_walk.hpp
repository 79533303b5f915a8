#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// Every request repeats the whole conversation, so requests are read with Boost.JSON's streaming parser.
// nlohmann/json would take three times as long.
namespace cordon::model {

struct JsonItem {
    enum class Kind { object, array, string, number, other };
    Kind kind = Kind::other;
    std::span<const std::string> path;  // the keys that lead here, with "[]" for an array's element
    std::string_view text;              // a string's first 256 bytes
    double number = 0;                  // a number's value; also 1 for `true`
    std::size_t size = 0;               // a string's full length
};

// The visitor returns false to skip the contents of an object or array.
using JsonVisitor = std::function<bool(const JsonItem&)>;

// Reads JSON from the agent in one pass, building no tree. Returns what is wrong with it, if it is malformed, nests too
// deeply, or repeats a key, which two readers could take in different ways.
std::optional<std::string> walk_json(std::string_view json, const JsonVisitor& visit);

}  // namespace cordon::model
