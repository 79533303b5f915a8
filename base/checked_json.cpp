#include "base/checked_json.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "base/text.hpp"

namespace cordon {

bool is_deeper_than(int depth, const nlohmann::json& value) {
    if (!value.is_structured()) return false;
    return std::any_of(value.begin(), value.end(),
                       [&](const nlohmann::json& inner) { return depth == 0 || is_deeper_than(depth - 1, inner); });
}

std::optional<std::string> first_misfit(const nlohmann::json& value, const nlohmann::json& schema) {
    using Adapter = valijson::adapters::NlohmannJsonAdapter;
    valijson::Schema parsed;
    valijson::SchemaParser().populateSchema(Adapter(schema), parsed);
    valijson::ValidationResults results;
    if (valijson::Validator().validate(parsed, Adapter(value), &results)) return std::nullopt;
    valijson::ValidationResults::Error first;
    results.popError(first);
    return join(first.context, "") + ": " + first.description;
}

}  // namespace cordon
