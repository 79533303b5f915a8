#include "bot/json.hpp"

#include <nlohmann/json.hpp>

#include "base/checked_json.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace cordon::bot {

Json Json::holding(nlohmann::json value) {
    return Json(std::make_shared<const nlohmann::json>(std::move(value)));
}

Json::Json() : Json(holding(nullptr)) {}
Json::Json(bool value) : Json(holding(value)) {}
Json::Json(int value) : Json(std::int64_t{value}) {}
Json::Json(std::int64_t value) : Json(holding(value)) {}
Json::Json(const char* value) : Json(std::string(value)) {}
Json::Json(std::string_view value) : Json(std::string(value)) {}
Json::Json(const std::string& value) : Json(holding(value)) {}
Json::Json(const std::vector<std::string>& values) : Json(holding(values)) {}

Json::Json(const std::vector<Json>& values) {
    auto array = nlohmann::json::array();
    for (const Json& value : values) array.push_back(*value.value_);
    *this = holding(std::move(array));
}

Json Json::object(std::initializer_list<std::pair<std::string_view, Json>> members) {
    auto object = nlohmann::json::object();
    for (const auto& [key, value] : members) object[std::string(key)] = *value.value_;
    return holding(std::move(object));
}

Json Json::parse(std::string_view text, std::string_view name) {
    constexpr int deepest = 64;
    try {
        auto value = nlohmann::json::parse(text, nullptr, true, true);
        if (is_deeper_than(deepest, value)) fail("{} is nested more than {} deep", name, deepest);
        return holding(std::move(value));
    } catch (const nlohmann::json::exception& error) {
        fail("{} is not JSON: {}", name, printable(std::string_view(error.what()).substr(0, 200)));
    }
}

Json Json::operator[](std::string_view key) const {
    const auto member = value_->find(std::string(key));
    return member == value_->end() ? Json() : Json(std::shared_ptr<const nlohmann::json>(value_, &*member));
}

bool Json::is_null() const {
    return value_->is_null();
}

bool Json::is_true() const {
    return value_->is_boolean() && value_->get<bool>();
}

std::int64_t Json::number() const {
    return value_->is_number_integer() ? value_->get<std::int64_t>() : 0;
}

std::string Json::text() const {
    return value_->is_string() ? value_->get<std::string>() : "";
}

std::vector<Json> Json::items() const {
    std::vector<Json> items;
    if (!value_->is_array()) return items;
    for (const nlohmann::json& item : *value_) {
        items.push_back(Json(std::shared_ptr<const nlohmann::json>(value_, &item)));
    }
    return items;
}

std::vector<std::string> Json::texts() const {
    std::vector<std::string> texts;
    for (const Json& item : items()) texts.push_back(item.text());
    return texts;
}

Json Json::with(std::string_view key, const Json& value) const {
    nlohmann::json copy = value_->is_object() ? *value_ : nlohmann::json::object();
    copy[std::string(key)] = *value.value_;
    return holding(std::move(copy));
}

std::string Json::dump(int indent) const {
    return value_->dump(indent, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::optional<std::string> Json::violation_of(const Json& schema) const {
    const auto misfit = first_misfit(*value_, *schema.value_);
    if (!misfit) return std::nullopt;
    return printable(misfit->substr(0, 300));
}

}  // namespace cordon::bot
