#include "policy/rules/graphql.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "base/json.hpp"
#include "base/text.hpp"

namespace cordon::policy {
namespace {

constexpr std::string_view graphql_word = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
constexpr std::string_view graphql_punctuation = "!$&().:=@[]{|}+-";
// Queries for these fields are refused, because an alias would hide them from the check on replies.
constexpr std::array<std::string_view, 2> credential_fields{"tempCloneToken", "verificationToken"};

bool has_unusual_line_break(std::string_view document) {
    for (std::size_t at = 0; at < document.size(); ++at) {
        const auto byte = static_cast<unsigned char>(document[at]);
        if (byte < 0x20 && byte != '\t' && byte != '\n' && document.substr(at, 2) != "\r\n") return true;
    }
    return contains(document, "\u2028") || contains(document, "\u2029") || contains(document, "\xc2\x85");
}

// The next three functions return the length of the token that starts `text`, or 0 if it is broken or ambiguous.
std::size_t block_string_length(std::string_view text) {
    const std::size_t end = text.find(R"(""")", 3);
    if (end == std::string_view::npos) return 0;
    // Parsers disagree on where a block string ends if its closing quotes are escaped or followed by another.
    const bool unclear = text[end - 1] == '\\' || text.substr(end + 3).starts_with('"');
    return unclear ? 0 : end + 3;
}

std::size_t quoted_string_length(std::string_view text) {
    for (std::size_t at = 1; at < text.size() && text[at] != '\n'; ++at) {
        if (text[at] == '"') return text.substr(at + 1).starts_with('"') ? 0 : at + 1;
        if (text[at] != '\\') continue;
        if (++at == text.size() || !contains(R"("\/bfnrtu)", text.substr(at, 1))) return 0;
        // Some parsers decode \u before they look for the closing quote, so an escaped quote or backslash is ambiguous.
        const std::string escape = lower(text.substr(at, 5));
        if (escape == "u0022" || escape == "u005c" || escape.starts_with("u{")) return 0;
    }
    return 0;
}

std::size_t graphql_token_length(std::string_view text) {
    if (text.starts_with(R"(""")")) return block_string_length(text);
    if (text.starts_with('"')) return quoted_string_length(text);
    if (text.starts_with('#')) return std::min(text.find('\n'), text.size());
    if (contains(graphql_punctuation, text.substr(0, 1)) || contains(" \t\r\n,", text.substr(0, 1))) return 1;
    return std::min(text.find_first_not_of(graphql_word), text.size());
}

// Checks that each definition is a query or a fragment. It tracks brackets to know where a definition starts.
class DefinitionChecker {
public:
    std::optional<std::string> take(std::string_view token) {
        if (std::ranges::find(credential_fields, token) != credential_fields.end()) {
            return std::string(token) + " is a credential";
        }
        if (closers_.empty() && !in_definition_) {
            if (token != "query" && token != "fragment" && token != "{") return "GraphQL is limited to queries";
            in_definition_ = any_definition_ = true;
        }
        if (const std::size_t kind = std::string_view("{([").find(token); kind != std::string_view::npos) {
            closers_ += "})]"[kind];
        } else if (contains("})]", token)) {
            if (!closers_.ends_with(token)) return "the GraphQL document's brackets do not match";
            closers_.pop_back();
            if (closers_.empty() && token == "}") in_definition_ = false;
        } else if (closers_.empty() && (token == "mutation" || token == "subscription")) {
            return "GraphQL is limited to queries";
        }
        return std::nullopt;
    }

    [[nodiscard]] bool complete() const { return any_definition_ && !in_definition_; }

private:
    std::string closers_;
    bool in_definition_ = false;
    bool any_definition_ = false;
};

}  // namespace

Verdict judge_graphql_document(std::string_view document) {
    Verdict unclear{false, "the GraphQL document is malformed or could be read in two ways"};
    if (has_unusual_line_break(document)) return unclear;
    DefinitionChecker checker;
    for (document = without_bom(document); !document.empty();) {
        const std::string_view token = document.substr(0, graphql_token_length(document));
        if (token.empty()) return unclear;
        document.remove_prefix(token.size());
        if (contains(" \t\r\n,#", token.substr(0, 1))) continue;
        if (auto problem = checker.take(token)) return {false, std::move(*problem)};
    }
    return checker.complete() ? Verdict{true, "a GraphQL query"} : unclear;
}

GraphqlRequest judge_graphql_request(std::string_view body) {
    const auto [document, problem] = parse_json(body);
    if (!problem.empty()) return {{false, "the body " + problem}, true};
    const Json request(document);
    const auto is_known = [](const std::string& key) {
        return key == "query" || key == "variables" || key == "operationName";
    };
    if (!request["query"].raw().is_string() || !std::ranges::all_of(request.keys(), is_known))
        return {{false, "the body must be one object with only query, variables and operationName"}, true};
    return {judge_graphql_document(request["query"].view())};
}

}  // namespace cordon::policy
