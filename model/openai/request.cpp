// Checks the body of a request to either endpoint.
#include <nlohmann/json.hpp>
#include "base/json.hpp"
#include "base/text.hpp"
#include "model/inspection.hpp"
#include "model/openai/protocol.hpp"

namespace cordon::model::openai {
namespace {

using Kind = JsonItem::Kind;

// The client runs these. Any other type of tool is the API's own.
constexpr std::string_view clients_tools =
    "function custom namespace local_shell shell apply_patch computer computer_use_preview tool_search";
// The API treats what is below these keys as data.
constexpr std::string_view data_keys =
    "parameters schema output_schema metadata client_metadata arguments annotations action";
// Each reads or adds to what the account has stored.
constexpr std::string_view stored_keys = "previous_response_id conversation prompt";
// The first is OpenAI's, and the others are gateways'.
constexpr std::string_view search_keys = "web_search_options search_parameters plugins data_sources enable_search";
// With these, a gateway would send the request, and perhaps its own key, to another host.
constexpr std::string_view routing_keys = "api_base base_url extra_body extra_headers user_config";
constexpr std::string_view address_keys = "image_url file_url video_url audio_url file_data";

class OpenAiInspection final : public Inspection {
public:
    explicit OpenAiInspection(const policy::Policy& policy) : Inspection(policy, "") {}

    [[nodiscard]] bool has_stream_options() const { return has_stream_options_; }
    [[nodiscard]] bool lacks_usage() const { return streams_ && !asks_for_usage_; }

private:
    struct Tool {
        bool is_search = false;
        bool runs_in_client = false;
    };
    struct Item {
        bool has_id = false;
        bool has_more = false;
    };

    bool visit(const JsonItem& item) override {
        const auto& path = item.path;
        const std::string key = folded_key(path.back());
        const auto above = [&](std::size_t steps) {
            return path.size() > steps ? folded_key(path.rbegin()[static_cast<std::ptrdiff_t>(steps)]) : "";
        };
        if (path.size() == 1) visit_top_level(item);
        has_stream_options_ |= path.size() == 1 && key == "stream_options";
        if (is_word_in(data_keys, key)) return false;
        if (item.kind == Kind::other && item.number == 0) return true;
        const std::string parent = above(1);
        if (path.front() == "input" && path.size() <= 3) visit_input(key, item);
        if (parent == "tools") end_tool();
        if (parent == "tools" && key != "[]") malformed("\"tools\" is not a list");
        if (above(2) == "tools" && path.front() != "tool_choice") visit_tool(key, item);
        if (parent == "environment" && key == "type" && item.text != "local") require_feature("container");
        if (key == "file_id") require_feature("file_source");
        if (item.kind == Kind::string &&
            (is_word_in(address_keys, key) || (key == "url" && is_word_in(address_keys, parent))))
            visit_address(key, item);
        if (key == "data" && parent == "input_audio") count_file("audio", item.size);
        if (key == "id" && parent == "audio") require_feature("stored_state");
        if (key == "include_usage" && path.size() == 2) asks_for_usage_ = item.kind == Kind::other;
        if (path.front() == "models" && item.kind == Kind::string) visit_model(item.text);
        return true;
    }

    void visit_top_level(const JsonItem& item) {
        const std::string& key = item.path.front();
        if (key != lower(key) || is_word_in(routing_keys, key))
            malformed(fmt::format("the request has the unknown key \"{}\"", key.substr(0, 64)));
        if (item.kind == Kind::other && item.number == 0) return;
        if (key == "model") visit_model(request_.model = item.text);
        if (key == "stream") streams_ = true;
        if (key == "n" || key == "best_of") count_replies(item);
        if (key == "service_tier") request_.premiums.fast = item.text == "priority" || item.text == "fast";
        if (is_word_in("max_tokens max_completion_tokens max_output_tokens", key)) limit_output(item);
        if (is_word_in(stored_keys, key) || key == "store" || key == "background") require_feature("stored_state");
        if (is_word_in(search_keys, key)) require_feature("web_search");
        if (is_word_in("context_management multi_agent models", key)) request_.unbounded = true;
    }

    // Some models search the web whatever the request says.
    void visit_model(std::string_view name) {
        require_model(name);
        for (const char* sign : {"search", ":online", "sonar", "compound"}) {
            if (contains(lower(name), sign)) require_feature("web_search");
        }
    }

    void visit_tool(std::string_view key, const JsonItem& item) {
        if (key == "execution") tool_.runs_in_client = item.text == "client";
        if (key != "type") return;
        tool_.is_search = item.text == "tool_search";
        if (!is_word_in(clients_tools, item.text))
            require_feature(item.text, item.text.starts_with("web_search") ? "web_search" : item.text);
    }

    // An item with nothing but an id is one from the account's store.
    void visit_input(std::string_view key, const JsonItem& item) {
        if (item.path.size() == 2) return end_item();
        if (item.path.size() < 3) return;
        item_.has_id |= key == "id";
        item_.has_more |= key == "role" || key == "type";
        if (key == "type" && item.text == "item_reference") require_feature("stored_state");
    }

    void visit_address(std::string_view key, const JsonItem& item) {
        if (item.text.starts_with("data:")) return count_file(item.text.substr(5), item.size);
        if (key == "file_data" && !contains(item.text, ":")) return count_file("", item.size);
        require_feature("url_source");
    }

    void end_tool() {
        if (tool_.is_search && !tool_.runs_in_client) require_feature("tool_search");
        tool_ = {};
    }

    void end_item() {
        if (item_.has_id && !item_.has_more) require_feature("stored_state");
        item_ = {};
    }

    void at_end() override {
        end_tool();
        end_item();
    }

    Tool tool_;
    Item item_;
    bool streams_ = false;
    bool asks_for_usage_ = false;
    bool has_stream_options_ = false;
};

// The text of a member's value, or nothing. The object must be valid JSON.
std::optional<std::string_view> text_of_member(std::string_view object, std::string_view key) {
    std::string_view last_string;
    std::size_t value = 0;
    int depth = 0;
    for (std::size_t at = 0; at < object.size(); ++at) {
        const char sign = object[at];
        if (sign == '"') {
            const std::size_t start = at++;
            while (object.at(at) != '"') at += object[at] == '\\' ? 2 : 1;
            last_string = object.substr(start, at + 1 - start);
        }
        if (depth == 1 && value != 0 && (sign == ',' || sign == '}')) return object.substr(value, at - value);
        if (depth == 1 && sign == ':' && Json::parse_or_null(last_string).view() == key) value = at + 1;
        if (sign == '{' || sign == '[') ++depth;
        if (sign == '}' || sign == ']') --depth;
    }
    return std::nullopt;
}

// The order of keys matters to a schema, and the reader that keeps it is slow, so the rest of the text stays as it is.
std::optional<std::string> asking_for_usage(std::string_view body, bool has_options) {
    const auto old = has_options ? text_of_member(body, "stream_options") : std::nullopt;
    if (!old) return std::string(body.substr(0, body.rfind('}'))) + R"(,"stream_options":{"include_usage":true}})";
    auto options = nlohmann::json::parse(*old, nullptr, false);
    if (options.is_discarded()) return std::nullopt;
    if (!options.is_object()) options = nullptr;
    options["include_usage"] = true;
    return std::string(body).replace(old->data() - body.data(), old->size(), options.dump());
}

}  // namespace

Request Api::check_request(const policy::Policy& policy, std::string_view target, std::string_view body) const {
    OpenAiInspection inspection(policy);
    Request request = inspection.run(body);
    request.endpoint = target.substr(0, target.find('?'));
    if (request.endpoint != "/chat/completions" || !request.verdict.allowed || !inspection.lacks_usage())
        return request;
    // Without the counts, a model's hidden reasoning would escape the budget.
    auto changed = asking_for_usage(body, inspection.has_stream_options());
    if (!changed) return {.verdict = {false, "the body is not valid JSON"}, .malformed = true};
    request.new_body = std::move(*changed);
    request.hides_usage = true;
    return request;
}

}  // namespace cordon::model::openai
