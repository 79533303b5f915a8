// Checks the body of a request in one pass, and estimates what it can cost.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/text.hpp"
#include "model/anthropic/protocol.hpp"
#include "model/inspection.hpp"
#include "model/json_walk.hpp"

namespace cordon::model::anthropic {
namespace {

// Something that the API does by itself, out of the proxy's sight. A request that has `key` needs `name` in "tools".
struct ApiFeature {
    std::string_view key;
    std::string_view name;
};
constexpr std::array top_level_features{
    ApiFeature{"mcp_servers", "mcp_servers"}, ApiFeature{"container", "container"},
    ApiFeature{"web_search_options", "web_search"},  // gateways that also speak OpenAI's protocol honour it
};
constexpr std::array nested_features{
    ApiFeature{"file_id", "file_source"},
    ApiFeature{"image_url", "url_source"},
};
constexpr std::array<std::string_view, 3> inline_sources{"base64", "text", "content"};
// The API treats what is below these keys as data, whatever it looks like.
constexpr std::array<std::string_view, 3> schema_keys{"input_schema", "input_examples", "schema"};

// "web_search_20250305" gives "web_search".
std::string_view without_date(std::string_view type) {
    constexpr std::size_t date_length = 8;
    const std::size_t last = type.find_last_not_of("0123456789");
    const bool dated = last != std::string_view::npos && type[last] == '_' && type.size() - last - 1 == date_length;
    return dated ? type.substr(0, last) : type;
}

// Whether a tool result starts like one of Claude Code's own refusals, as opposed to an error from a tool that ran.
bool is_clients_refusal(std::string_view result) {
    constexpr std::array openings{"Permission to ",
                                  "Permission for ",
                                  "Claude requested permissions ",
                                  "The user doesn't want to ",
                                  "Auto mode is unavailable",
                                  "This command requires approval",
                                  "PreToolUse:",
                                  "<tool_use_error>Error: No such tool",
                                  "<tool_use_error>File is in a directory that is denied"};
    return std::ranges::any_of(openings, [&](const char* opening) { return result.starts_with(opening); });
}

class MessagesInspection final : public Inspection {
public:
    MessagesInspection(const policy::Policy& policy, std::string_view model) : Inspection(policy, model) {}

private:
    bool visit(const JsonItem& item) override {
        if (is_free_form(item)) return false;
        if (item.path.size() == 1) visit_top_level(item);
        const std::string key = folded_key(item.path.back());
        const std::string parent = item.path.size() > 1 ? folded_key(item.path.rbegin()[1]) : "";
        if (item.path.size() >= 4 && item.path.front() == "messages") visit_result(key, item);
        if (parent == "source") {
            visit_source(key, item);
        } else if (key == "type") {
            visit_type(item);
        } else if (key == "model" && item.path.front() != "messages") {
            visit_model(item);
        }
        require_if_listed(nested_features, key, item);
        return true;
    }

    struct Source {
        std::string media_type;
        std::uint64_t size = 0;
    };
    struct ToolResult {
        std::string id;
        bool is_error = false;
        bool is_refusal = false;
    };

    static bool is_free_form(const JsonItem& item) {
        const auto& path = item.path;
        if (path.size() == 5 && path[4] == "input") return path[0] == "messages" && path[2] == "content";
        return path.size() > 1 && std::ranges::find(schema_keys, path.back()) != schema_keys.end();
    }

    void visit_top_level(const JsonItem& item) {
        const std::string& key = item.path.front();
        // To some gateways, "Model" would be a second "model".
        if (key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
            malformed(fmt::format("the request has the unknown key \"{}\"", key.substr(0, 64)));
        }
        if (key == "model" && request_.model.empty()) request_.model = item.text;
        if (key == "speed") request_.premiums.fast = item.text == "fast";
        if (key == "inference_geo") request_.premiums.us_only = item.text == "us";
        if (key == "tools" && item.kind == JsonItem::Kind::object) malformed("\"tools\" is not a list");
        if (key == "max_tokens") limit_output(item);
        require_if_listed(top_level_features, key, item);
    }

    void visit_source(std::string_view key, const JsonItem& item) {
        if (key == "url") require_feature("url_source");
        if (key == "type" && std::ranges::find(inline_sources, item.text) == inline_sources.end()) {
            require_feature(std::string(item.text) + "_source");
        }
        if (key == "data") source_.size = item.size;
        if (key == "media_type") source_.media_type = item.text;
        if (source_.size == 0 || source_.media_type.empty()) return;
        count_file(source_.media_type, source_.size);
        source_ = {};
    }

    // Collects the ids of the calls that the client refused. A tool result's fields can come in any order.
    void visit_result(std::string_view key, const JsonItem& item) {
        if (item.path.size() == 4) result_ = {};
        if (key == "tool_use_id") result_.id = item.text;
        if (key == "is_error") result_.is_error = item.number != 0;
        if (key == "content" || key == "text") result_.is_refusal |= is_clients_refusal(item.text);
        if (result_.is_error && result_.is_refusal && !result_.id.empty())
            request_.refused_calls.push_back(std::exchange(result_, {}).id);
    }

    void visit_type(const JsonItem& item) {
        const std::string_view type = item.text;
        if (item.path.front() == "tools" && item.path.size() == 3) {
            if (item.kind != JsonItem::Kind::other && type != "custom") require_feature(type, without_date(type));
        } else if (item.path.front() == "messages" || item.path.front() == "system") {
            // A tool can also be defined in the middle of a conversation.
            if (type == "mcp_toolset" || without_date(type) != type) require_feature(type, without_date(type));
        } else if (item.path.front() == "context_management" && type.starts_with("compact")) {
            request_.unbounded = true;
        }
    }

    void visit_model(const JsonItem& item) {
        if (item.path.size() > 1) request_.unbounded = true;
        require_model(item.text);
    }

    void require_if_listed(std::span<const ApiFeature> features, std::string_view key, const JsonItem& item) {
        for (const ApiFeature& feature : features) {
            if (key != feature.key || item.kind == JsonItem::Kind::other) continue;
            require_feature(feature.name);
        }
    }

    Source source_;
    ToolResult result_;
};

}  // namespace

Request Messages::check_body(const policy::Policy& policy, std::string_view model, std::string_view body) {
    return MessagesInspection(policy, model).run(body);
}

Request Messages::check_request(const policy::Policy& policy, std::string_view /*target*/,
                                std::string_view body) const {
    return check_body(policy, "", body);
}

}  // namespace cordon::model::anthropic
