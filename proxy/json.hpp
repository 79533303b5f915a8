#pragma once

#include <boost/json/value.hpp>
#include <optional>
#include <string_view>

// Reading JSON that may have any shape.
namespace cordon::proxy {

// Empty if it is malformed or nests too deeply. `memory` must outlive the result.
std::optional<boost::json::value> parse_json(std::string_view text, boost::json::storage_ptr memory = {});
// Null unless `object` is an object with that member.
const boost::json::value& member(const boost::json::value& object, std::string_view key);
// Empty unless that member is a string.
std::string_view text_member(const boost::json::value& object, std::string_view key);

}  // namespace cordon::proxy
