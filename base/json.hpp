#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// A wrapper around nlohmann/json that is safe for untrusted documents of any shape.
namespace cordon {

// The library copies, prints and validates by recursion, so deeper documents are refused.
inline constexpr std::size_t deepest_json = 128;
inline constexpr std::string_view nested_too_deep = "is nested more than 128 deep";

// Parsers disagree on a repeated key, so use `refused` when checking JSON that another program will then read.
enum class RepeatedKeys : std::uint8_t { refused, last_wins };

struct ParsedJson {
    std::shared_ptr<nlohmann::json> document;  // if parsing failed, the part that was read until then
    std::string problem;                       // such as "is not valid JSON at byte 7", or empty
};
ParsedJson parse_json(std::string_view text, RepeatedKeys repeated_keys = RepeatedKeys::refused);

// An immutable value that is cheap to copy. Reading what is absent, or of another type, gives an empty value.
class Json {
public:
    Json() = default;
    Json(bool value);
    Json(int value);
    Json(std::int64_t value);
    Json(const char* value);
    Json(std::string_view value);
    Json(const std::string& value);
    Json(const std::vector<std::string>& values);
    Json(const std::vector<Json>& values);
    explicit Json(std::shared_ptr<const nlohmann::json> value) : value_(std::move(value)) {}
    static Json object(std::initializer_list<std::pair<std::string_view, Json>> members);
    // The result does not own `value`, so it must not outlive it.
    static Json view_of(const nlohmann::json& value);
    // Throws if the text is not JSON. `name` is for the error message.
    static Json parse(std::string_view text, std::string_view name);
    static Json parse_or_null(std::string_view text);

    Json operator[](std::string_view key) const;
    [[nodiscard]] bool has(std::string_view key) const { return !(*this)[key].is_null(); }
    [[nodiscard]] bool is_null() const;
    [[nodiscard]] bool is_object() const;
    [[nodiscard]] bool is_number() const;
    [[nodiscard]] bool is_true() const;
    [[nodiscard]] bool is_false() const;
    [[nodiscard]] std::int64_t number() const;
    // These two give 0 for a negative number.
    [[nodiscard]] std::uint64_t count() const;
    [[nodiscard]] double amount() const;
    [[nodiscard]] std::string text() const { return std::string(view()); }
    // Returns the string without copying it. The view is valid for as long as the document lives.
    [[nodiscard]] std::string_view view() const;
    [[nodiscard]] std::vector<Json> items() const;
    [[nodiscard]] std::vector<std::string> texts() const;
    [[nodiscard]] std::vector<std::string> keys() const;

    [[nodiscard]] Json with(std::string_view key, const Json& value) const;
    [[nodiscard]] std::string dump(int indent = -1) const;
    [[nodiscard]] const nlohmann::json& raw() const;

private:
    static Json holding(nlohmann::json value);
    [[nodiscard]] Json part(const nlohmann::json& inner) const;

    std::shared_ptr<const nlohmann::json> value_;  // empty for null
};

}  // namespace cordon
