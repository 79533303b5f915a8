#include "base/json_schema.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>
#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/constraint_builder.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include <cmath>
#include "base/error.hpp"
#include "base/secret_text.hpp"
#include "base/text.hpp"

namespace cordon {
namespace {

using nlohmann::json;

// A PCRE2 regular expression, set to behave as in JavaScript. It replaces Valijson's own, which works on bytes,
// lacks \p{L}, and overflows the stack on a long string.
class Pattern {
public:
    explicit Pattern(const std::string& text) {
        const std::unique_ptr<pcre2_compile_context, decltype(&pcre2_compile_context_free)> context(
            pcre2_compile_context_create(nullptr), pcre2_compile_context_free);
        pcre2_set_compile_extra_options(context.get(), PCRE2_EXTRA_ALT_BSUX);
        constexpr auto options = PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_ALLOW_EMPTY_CLASS | PCRE2_MATCH_UNSET_BACKREF;
        int error = 0;
        PCRE2_SIZE offset = 0;
        code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), options, &error, &offset,
                                  context.get()),
                    pcre2_code_free);
        if (code_) return;
        std::array<PCRE2_UCHAR, 256> message{};
        pcre2_get_error_message(error, message.data(), message.size());
        fail("the pattern {} cannot be used: {}", text, reinterpret_cast<const char*>(message.data()));
    }

    [[nodiscard]] bool is_found_in(const std::string& text) const {
        const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
            pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
        return pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), 0, 0, match.get(),
                           nullptr) >= 0;
    }

private:
    std::shared_ptr<pcre2_code> code_;
};

constexpr const char* own_pattern_key = "cordon:pattern";

class PatternConstraint final : public valijson::constraints::PolyConstraint {
public:
    explicit PatternConstraint(std::string text) : pattern_(text), text_(std::move(text)) {}

    bool validate(const valijson::adapters::Adapter& target, const std::vector<std::string>& context,
                  valijson::ValidationResults* results) const override {
        if (!target.isString() || pattern_.is_found_in(target.asString())) return true;
        if (results != nullptr) results->pushError(context, "it does not match " + text_);
        return false;
    }

private:
    Constraint* cloneInto(void* place) const override { return new (place) PatternConstraint(*this); }
    [[nodiscard]] std::size_t sizeOf() const override { return sizeof(*this); }

    Pattern pattern_;
    std::string text_;
};

class PatternBuilder final : public valijson::ConstraintBuilder {
public:
    valijson::constraints::Constraint* make(const valijson::adapters::Adapter& text) const override {
        return new PatternConstraint(text.asString());
    }
};

// A keyword that holds subschemas.
struct Keyword {
    const char* name;
    bool by_name;     // it holds an object that maps names to subschemas
    bool same_value;  // its subschemas apply to the value itself, not to the value's parts
};
constexpr std::array<Keyword, 18> schema_keywords{{
    {"allOf", false, true},
    {"anyOf", false, true},
    {"oneOf", false, true},
    {"not", false, true},
    {"if", false, true},
    {"then", false, true},
    {"else", false, true},
    {"dependencies", true, true},
    {"items", false, false},
    {"additionalItems", false, false},
    {"contains", false, false},
    {"additionalProperties", false, false},
    {"propertyNames", false, false},
    {"properties", true, false},
    {"patternProperties", true, false},
    {"definitions", true, false},
    {"$defs", true, false},
    {"$ref", false, true},
}};

template <typename Visit>
void for_each_inner(json& schema, json& root, bool only_same_value, Visit visit) {
    for (const Keyword& keyword : schema_keywords) {
        const auto inner = schema.find(keyword.name);
        if (inner == schema.end() || (only_same_value && !keyword.same_value)) continue;
        if (inner->is_string()) {
            const auto& reference = inner->get_ref<const std::string&>();
            if ((!reference.starts_with("#/") && reference != "#") || percent_decoded(reference).reveal().empty())
                fail("the reference {} must point into the schema itself, as #/definitions/NAME does", reference);
            if (only_same_value)
                visit(root.at(json::json_pointer(std::string(percent_decoded(reference).reveal().substr(1)))));
        } else if (keyword.by_name || inner->is_array()) {
            for (json& each : *inner) visit(each);
        } else {
            visit(*inner);
        }
    }
}

// Rewrites a schema so that Valijson applies it to `value` as JSON Schema draft 7 specifies.
class SchemaPreparation {
public:
    SchemaPreparation(json& root, const json& value) : root_(root) {
        add_keys(value);
        refuse_circles_in(root);
        rewrite(root);
        if (!by_pattern_.empty()) root[by_pattern_key] = std::move(by_pattern_);
    }

private:
    void add_keys(const json& value) {
        if (!value.is_structured()) return;
        for (const auto& item : value.items()) {
            if (value.is_object()) keys_.insert(item.key());
            add_keys(item.value());
        }
    }

    void refuse_circles_in(json& schema) {
        refuse_circle(schema);
        for_each_inner(schema, root_, false, [&](json& inner) { refuse_circles_in(inner); });
    }

    void refuse_circle(json& schema) {
        if (finished_.contains(&schema)) return;
        if (!begun_.insert(&schema).second)
            fail("it refers to itself in a circle that never reaches a part of the answer");
        for_each_inner(schema, root_, true, [&](json& inner) { refuse_circle(inner); });
        finished_.insert(&schema);
    }

    void rewrite(json& schema) {
        if (!schema.is_object()) return;
        for_each_inner(schema, root_, false, [&](json& inner) { rewrite(inner); });
        // In draft 7, "format" is only an annotation. An id would make Valijson treat local references as remote.
        for (const char* key : {"format", "$id", "id"}) schema.erase(key);
        if (schema.contains("pattern")) schema[own_pattern_key] = schema["pattern"];
        schema.erase("pattern");
        const json by_pattern = schema.value("patternProperties", json::object());
        schema.erase("patternProperties");
        for (const auto& [text, inner] : by_pattern.items()) {
            const Pattern pattern(text);
            // A copy for each key would multiply with each level of nesting.
            const json reference{{"$ref", fmt::format("#/{}/{}", by_pattern_key, by_pattern_.size())}};
            by_pattern_.push_back(inner);
            for (const std::string& key : keys_) {
                if (!pattern.is_found_in(key)) continue;
                json& property = schema["properties"][key];
                property = property.is_null() ? reference : json{{"allOf", json::array({property, reference})}};
            }
        }
    }

    static constexpr const char* by_pattern_key = "cordon:by-pattern";

    json& root_;
    json by_pattern_ = json::array();
    std::set<std::string> keys_;  // every key in the value, at any depth
    std::set<const json*> begun_;
    std::set<const json*> finished_;
};

// To JSON Schema, 1.0 is an integer.
void drop_zero_fractions(json& value) {
    constexpr double largest_exact = 9e15;
    if (value.is_structured()) {
        for (json& inner : value) drop_zero_fractions(inner);
    } else if (value.is_number_float() && std::abs(value.get<double>()) < largest_exact &&
               std::trunc(value.get<double>()) == value.get<double>()) {
        value = value.get<std::int64_t>();
    }
}

}  // namespace

std::optional<std::string> first_misfit(const Json& value, const Json& schema) {
    using Adapter = valijson::adapters::NlohmannJsonAdapter;
    json prepared = schema.raw();
    const SchemaPreparation preparation(prepared, value.raw());
    valijson::Schema parsed;
    valijson::SchemaParser parser;
    parser.addConstraintBuilder(own_pattern_key, new PatternBuilder);
    parser.populateSchema(Adapter(prepared), parsed);
    json answer = value.raw();
    drop_zero_fractions(answer);
    valijson::ValidationResults results;
    if (valijson::Validator().validate(parsed, Adapter(answer), &results)) return std::nullopt;
    valijson::ValidationResults::Error first;
    results.popError(first);
    return join(first.context, "") + ": " + first.description;
}

}  // namespace cordon
