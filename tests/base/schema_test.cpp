#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/json_schema.hpp"

namespace cordon {
namespace {

using nlohmann::json;

std::optional<std::string> misfit_of(const nlohmann::json& value, const nlohmann::json& schema) {
    return first_misfit(Json::view_of(value), Json::view_of(schema));
}

TEST(Schemas, AValidAnswerFitsAndItsInvalidTwinDoesNot) {
    const std::string long_text(200'000, 'a');
    json many_keys;
    for (int key = 0; key < 1000; ++key) many_keys[std::to_string(key)]["a"]["b"] = 1;
    const std::vector<std::tuple<const char*, json, json>> cases{
        {R"({"pattern": "^.{1,5}$"})", "Größe", "Größer"},
        {R"({"pattern": "^\\p{L}+$"})", "Größe", "G1"},
        {R"({"pattern": "^\\u00f6\\u{1F600}$"})", "ö😀", "ö😀\n"},
        {R"j({"pattern": "^(?<!b)(a|b)*$"})j", long_text, long_text + "c"},
        {R"({"pattern": "^a"})", 5, "b"},
        {R"({"maxLength": 5})", "Größe", "Größer"},
        {R"({"format": "date-time", "type": ["string", "object"]})", json{{"a", 1}}, 5},
        {R"({"patternProperties": {"^\\p{Lu}": {"type": "number"}}, "additionalProperties": false})",
         {{"Ä", 1}},
         {{"ä", 1}}},
        {R"({"type": "integer"})", 1.0, 1.5},
        {R"({"$ref": "#/definitions/L%3CT%3E", "definitions": {"L<T>": {"type": "number"}}})", 1, "a"},
        {R"({"patternProperties": {".": {"patternProperties": {".": {"patternProperties": {".": {"type": "number"}}}}}}})",
         many_keys, R"({"a": {"b": {"c": "d"}}})"_json},
        {R"({"propertyNames": {"pattern": "^.$"}})", {{"ä", 1}}, {{"ab", 1}}},
        {R"({"properties": {"pattern": {"type": "number"}, "id": {"type": "number"}}})",
         {{"pattern", 1}},
         {{"id", "a"}}},
        {R"({"$id": "https://example.com/s", "type": "object", "properties": {"next": {"$ref": "#"}}})",
         R"({"next": {"next": {}}})"_json, R"({"next": {"next": 1}})"_json},
        {R"({"$ref": "#/$defs/list", "$defs": {"list": {"type": "array", "items": {"$ref": "#/$defs/list"}}}})",
         "[[[]]]"_json, "[[1]]"_json},
    };
    for (const auto& [schema, valid, invalid] : cases) {
        EXPECT_EQ(misfit_of(valid, json::parse(schema)), std::nullopt) << schema;
        EXPECT_NE(misfit_of(invalid, json::parse(schema)), std::nullopt) << schema;
    }
}

TEST(Schemas, OneThatCannotWorkIsRefusedWithNoAnswerAtHand) {
    for (const char* schema :
         {R"({"$ref": "#"})", R"({"allOf": [{"$ref": "#"}]})", R"({"properties": {"a": {"$ref": "#/properties/a"}}})",
          R"({"properties": {"a": {"pattern": "("}}})", R"({"patternProperties": {"(": {}}})",
          R"({"$ref": "https://example.com/s"})"}) {
        EXPECT_THROW(misfit_of(json(), json::parse(schema)), Error) << schema;
    }
}

}  // namespace
}  // namespace cordon
