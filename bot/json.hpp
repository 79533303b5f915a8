#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cordon::bot {

// An immutable JSON value that is cheap to copy. Reading what is absent, or of another type, gives an empty value,
// because GitHub uses null and absence interchangeably.
class Json {
public:
    Json();
    Json(bool value);
    Json(int value);
    Json(std::int64_t value);
    Json(const char* value);
    Json(std::string_view value);
    Json(const std::string& value);
    Json(const std::vector<std::string>& values);
    Json(const std::vector<Json>& values);
    static Json object(std::initializer_list<std::pair<std::string_view, Json>> members);
    // Allows comments. `name` is for the error message.
    static Json parse(std::string_view text, std::string_view name);

    Json operator[](std::string_view key) const;
    [[nodiscard]] bool is_null() const;
    [[nodiscard]] bool is_true() const;
    [[nodiscard]] std::int64_t number() const;
    [[nodiscard]] std::string text() const;
    [[nodiscard]] std::vector<Json> items() const;
    [[nodiscard]] std::vector<std::string> texts() const;

    [[nodiscard]] Json with(std::string_view key, const Json& value) const;
    [[nodiscard]] std::string dump(int indent = -1) const;
    // The first way in which this value breaks a JSON Schema.
    [[nodiscard]] std::optional<std::string> violation_of(const Json& schema) const;

private:
    explicit Json(std::shared_ptr<const nlohmann::json> value) : value_(std::move(value)) {}
    static Json holding(nlohmann::json value);

    std::shared_ptr<const nlohmann::json> value_;
};

}  // namespace cordon::bot
