#include "base/text.hpp"
#include "model/gemini/protocol.hpp"
#include "model/inspection.hpp"

namespace cordon::model::gemini {
namespace {

// The API treats what is below these keys as data.
constexpr std::string_view gemini_data_keys =
    "args response parameters parametersjsonschema responseschema responsejsonschema labels";

// Google's JSON takes each key in camel case and in snake case.
std::string plain_key(std::string_view key) {
    std::string plain = folded_key(key);
    std::erase(plain, '_');
    return plain;
}

class GeminiInspection final : public Inspection {
public:
    GeminiInspection(const policy::Policy& policy, std::string_view model) : Inspection(policy, model) {}

private:
    bool visit(const JsonItem& item) override {
        const auto& path = item.path;
        const std::string key = plain_key(path.back());
        if (item.kind == JsonItem::Kind::other) return true;
        // A list of one may also be written as its element.
        std::size_t above = path.size() - 1;
        while (above > 0 && path[above - 1] == "[]") --above;
        const std::string parent = above > 0 ? plain_key(path[above - 1]) : "";
        if (parent == "tools" && key != "[]" && key != "functiondeclarations") require_tool(path.back(), key);
        if (is_word_in(gemini_data_keys, key)) return false;
        if (key == "filedata") require_feature("url_source");
        if (key == "cachedcontent") require_feature("stored_state");
        if (key == "maxoutputtokens") limit_output(item);
        if (key == "candidatecount") count_replies(item);
        if (key == "servicetier") request_.premiums.fast = contains(lower(item.text), "priority");
        if (parent == "inlinedata") visit_file(key, item);
        return true;
    }

    // Where another API has the same feature, it has the same name in a policy.
    void require_tool(std::string_view written, std::string_view key) {
        const std::string_view name = key.starts_with("googlesearch") ? "web_search"
                                      : key == "urlcontext"           ? "web_fetch"
                                      : key == "codeexecution"        ? "code_execution"
                                                                      : written.substr(0, 64);
        require_feature(written.substr(0, 64), name);
    }

    void visit_file(std::string_view key, const JsonItem& item) {
        if (key == "data") file_size_ = item.size;
        if (key == "mimetype") file_type_ = item.text;
        if (file_size_ > 0 && !file_type_.empty())
            count_file(std::exchange(file_type_, {}), std::exchange(file_size_, 0));
    }

    std::string file_type_;
    std::uint64_t file_size_ = 0;
};

}  // namespace

Request Api::check_request(const policy::Policy& policy, std::string_view target, std::string_view body) const {
    return GeminiInspection(policy, call_in(target).first).run(body);
}

}  // namespace cordon::model::gemini
