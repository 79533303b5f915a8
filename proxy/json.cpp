#include "proxy/json.hpp"

#include <boost/json/parse.hpp>

#include "policy/json_walk.hpp"

namespace cordon::proxy {

std::optional<boost::json::value> parse_json(std::string_view text, boost::json::storage_ptr memory) {
    boost::json::parse_options options;
    options.max_depth = policy::deepest_json;
    boost::json::error_code code;
    boost::json::value value = boost::json::parse(text, code, std::move(memory), options);
    if (code) return std::nullopt;
    return std::optional<boost::json::value>(std::in_place, std::move(value));
}

const boost::json::value& member(const boost::json::value& object, std::string_view key) {
    static const boost::json::value null;
    const boost::json::value* found = object.is_object() ? object.get_object().if_contains(key) : nullptr;
    return found != nullptr ? *found : null;
}

std::string_view text_member(const boost::json::value& object, std::string_view key) {
    const boost::json::string* text = member(object, key).if_string();
    return text != nullptr ? std::string_view(*text) : std::string_view();
}

}  // namespace cordon::proxy
