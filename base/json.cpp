#include "base/json.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text.hpp"

namespace cordon {
namespace {

using nlohmann::json;

// Builds a document from the library's events, and stops at too much depth or a repeated key. The library's own
// callback could do that too, but takes quadratic time.
class DocumentBuilder {
public:
    DocumentBuilder(ParsedJson& result, RepeatedKeys repeated_keys)
        : result_(result), repeated_keys_(repeated_keys), member_(result.document.get()) {}

    bool null() { return add(nullptr); }
    bool boolean(bool value) { return add(value); }
    bool number_integer(std::int64_t value) { return add(value); }
    bool number_unsigned(std::uint64_t value) { return add(value); }
    bool number_float(double value, const std::string& /*text*/) { return add(value); }
    bool string(std::string& value) { return add(value); }
    static bool binary(json::binary_t& /*value*/) { return false; }
    bool start_object(std::size_t /*size*/) { return open(json::object()); }
    bool start_array(std::size_t /*size*/) { return open(json::array()); }
    bool end_object() { return close(); }
    bool end_array() { return close(); }
    bool key(std::string& name) {
        const auto [member, is_new] = open_.back()->get_ref<json::object_t&>().try_emplace(name);
        member_ = &member->second;
        if (is_new || repeated_keys_ == RepeatedKeys::last_wins) return true;
        return stop(fmt::format("has the key \"{}\" twice", name.substr(0, 256)));
    }
    bool parse_error(std::size_t position, const std::string& /*token*/, const json::exception& /*error*/) {
        return stop(fmt::format("is not valid JSON at byte {}", position));
    }

private:
    json& next_place() { return !open_.empty() && open_.back()->is_array() ? open_.back()->emplace_back() : *member_; }
    bool add(json value) {
        next_place() = std::move(value);
        return true;
    }
    bool open(json empty) {
        if (open_.size() == deepest_json) return stop(std::string(nested_too_deep));
        json& place = next_place();
        place = std::move(empty);
        open_.push_back(&place);
        return true;
    }
    bool close() {
        open_.pop_back();
        return true;
    }
    bool stop(std::string problem) {
        result_.problem = std::move(problem);
        return false;
    }

    ParsedJson& result_;
    RepeatedKeys repeated_keys_;
    json* member_;  // where the next value goes, unless it is an item of a list
    std::vector<json*> open_;
};

}  // namespace

ParsedJson parse_json(std::string_view text, RepeatedKeys repeated_keys) {
    ParsedJson result{std::make_shared<json>()};
    DocumentBuilder builder(result, repeated_keys);
    json::sax_parse(text, &builder);
    // The library stops reading at a zero byte, so another parser could see text that this one did not.
    if (result.problem.empty() && text.find('\0') != std::string_view::npos) result.problem = "holds a zero byte";
    return result;
}

Json Json::holding(json value) {
    return Json(std::make_shared<const json>(std::move(value)));
}

Json Json::part(const json& inner) const {
    return Json(std::shared_ptr<const json>(value_, &inner));
}

Json Json::view_of(const json& value) {
    return Json().part(value);
}

const json& Json::raw() const {
    static const json null;
    return value_ ? *value_ : null;
}

Json::Json(bool value) : Json(holding(value)) {}
Json::Json(int value) : Json(std::int64_t{value}) {}
Json::Json(std::int64_t value) : Json(holding(value)) {}
Json::Json(const char* value) : Json(std::string(value)) {}
Json::Json(std::string_view value) : Json(std::string(value)) {}
Json::Json(const std::string& value) : Json(holding(value)) {}
Json::Json(const std::vector<std::string>& values) : Json(holding(values)) {}

Json::Json(const std::vector<Json>& values) {
    auto array = json::array();
    for (const Json& value : values) array.push_back(value.raw());
    *this = holding(std::move(array));
}

Json Json::object(std::initializer_list<std::pair<std::string_view, Json>> members) {
    auto object = json::object();
    for (const auto& [key, value] : members) object[std::string(key)] = value.raw();
    return holding(std::move(object));
}

Json Json::parse(std::string_view text, std::string_view name) {
    ParsedJson parsed = parse_json(text, RepeatedKeys::last_wins);
    if (!parsed.problem.empty()) fail("{} is not JSON that can be used: it {}", name, parsed.problem);
    return Json(std::move(parsed.document));
}

Json Json::parse_or_null(std::string_view text) {
    ParsedJson parsed = parse_json(text, RepeatedKeys::last_wins);
    return parsed.problem.empty() ? Json(std::move(parsed.document)) : Json();
}

Json Json::operator[](std::string_view key) const {
    const auto* members = raw().get_ptr<const json::object_t*>();
    if (members == nullptr) return {};
    const auto member = members->find(key);
    return member == members->end() ? Json() : part(member->second);
}

bool Json::is_null() const {
    return raw().is_null();
}

bool Json::is_object() const {
    return raw().is_object();
}

bool Json::is_number() const {
    return raw().is_number();
}

bool Json::is_true() const {
    return raw().is_boolean() && raw().get<bool>();
}

bool Json::is_false() const {
    return raw().is_boolean() && !raw().get<bool>();
}

std::int64_t Json::number() const {
    return raw().is_number_integer() ? raw().get<std::int64_t>() : 0;
}

std::uint64_t Json::count() const {
    return std::max<std::int64_t>(number(), 0);
}

double Json::amount() const {
    return is_number() ? std::max(raw().get<double>(), 0.0) : 0;
}

std::string_view Json::view() const {
    return raw().is_string() ? std::string_view(raw().get_ref<const std::string&>()) : "";
}

std::vector<Json> Json::items() const {
    std::vector<Json> items;
    if (!raw().is_array()) return items;
    for (const json& item : raw()) items.push_back(part(item));
    return items;
}

std::vector<std::string> Json::texts() const {
    std::vector<std::string> texts;
    for (const Json& item : items()) texts.push_back(item.text());
    return texts;
}

std::vector<std::string> Json::keys() const {
    std::vector<std::string> keys;
    if (!is_object()) return keys;
    for (const auto& member : raw().items()) keys.push_back(member.key());
    return keys;
}

Json Json::with(std::string_view key, const Json& value) const {
    json copy = is_object() ? raw() : json::object();
    copy[std::string(key)] = value.raw();
    return holding(std::move(copy));
}

std::string Json::dump(int indent) const {
    return raw().dump(indent, ' ', false, json::error_handler_t::replace);
}

}  // namespace cordon
