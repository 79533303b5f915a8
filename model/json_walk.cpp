#include "model/json_walk.hpp"

#include <algorithm>
#include <boost/json/basic_parser_impl.hpp>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/json.hpp"

namespace cordon::model {
namespace {

class JsonWalker {
public:
    using Text = boost::json::string_view;
    using Code = boost::system::error_code;
    using Kind = JsonItem::Kind;

    static constexpr std::size_t max_object_size = -1;
    static constexpr std::size_t max_array_size = -1;
    static constexpr std::size_t max_key_size = -1;
    static constexpr std::size_t max_string_size = -1;

    explicit JsonWalker(const JsonVisitor& visit) : visit_(visit) {}
    [[nodiscard]] const std::string& problem() const { return problem_; }

    bool on_object_begin(Code&) { return open(Kind::object); }
    bool on_array_begin(Code&) { return open(Kind::array); }
    bool on_array_end(std::size_t, Code&) { return close(); }
    bool on_object_end(std::size_t size, Code& code) {
        const auto first = keys_.end() - static_cast<std::ptrdiff_t>(size);
        std::sort(first, keys_.end());
        if (const auto twice = std::adjacent_find(first, keys_.end()); twice != keys_.end()) {
            return stop("has the key \"" + twice->substr(0, kept_text) + "\" twice", code);
        }
        keys_.erase(first, keys_.end());
        return close();
    }
    bool on_key_part(Text part, std::size_t, Code&) {
        text_.append(part.data(), part.size());
        return true;
    }
    bool on_key(Text part, std::size_t, Code& code) {
        if (keys_.size() == most_open_keys) return stop("has too many keys in one object", code);
        path_.back() = keys_.emplace_back(text_.append(part.data(), part.size()));
        text_.clear();
        return true;
    }
    bool on_string_part(Text part, std::size_t, Code&) {
        if (text_.size() < kept_text) text_.append(part.data(), std::min(part.size(), kept_text - text_.size()));
        return true;
    }
    bool on_string(Text part, std::size_t size, Code& code) {
        on_string_part(part, size, code);
        scalar(Kind::string, 0, size);
        text_.clear();
        return true;
    }
    bool on_int64(std::int64_t value, Text, Code&) { return scalar(Kind::number, static_cast<double>(value)); }
    bool on_uint64(std::uint64_t value, Text, Code&) { return scalar(Kind::number, static_cast<double>(value)); }
    bool on_double(double value, Text, Code&) { return scalar(Kind::number, value); }
    bool on_bool(bool value, Code&) { return scalar(Kind::other, value ? 1 : 0); }
    bool on_null(Code&) { return scalar(Kind::other); }

    static bool on_document_begin(Code&) { return true; }
    static bool on_document_end(Code&) { return true; }
    static bool on_number_part(Text, Code&) { return true; }
    static bool on_comment_part(Text, Code&) { return true; }
    static bool on_comment(Text, Code&) { return true; }

private:
    static constexpr std::size_t kept_text = 256;
    static constexpr std::size_t most_open_keys = 100'000;

    bool scalar(Kind kind, double number = 0, std::size_t size = 0) {
        if (skipped_depth_ == 0) visit_({kind, path_, text_, number, size});
        return true;
    }
    bool open(Kind kind) {
        if (skipped_depth_ > 0 || !visit_({kind, path_})) ++skipped_depth_;
        path_.emplace_back("[]");
        return true;
    }
    bool close() {
        if (skipped_depth_ > 0) --skipped_depth_;
        path_.pop_back();
        return true;
    }
    bool stop(std::string problem, Code& code) {
        problem_ = std::move(problem);
        code = boost::json::error::syntax;
        return false;
    }

    const JsonVisitor& visit_;
    std::vector<std::string> path_;
    std::vector<std::string> keys_;  // of every object that is still open
    std::string text_;
    std::size_t skipped_depth_ = 0;
    std::string problem_;
};

}  // namespace

std::optional<std::string> walk_json(std::string_view json, const JsonVisitor& visit) {
    boost::json::parse_options options;
    options.max_depth = deepest_json;
    boost::json::basic_parser<JsonWalker> parser(options, visit);
    boost::system::error_code code;
    const std::size_t used = parser.write_some(false, json.data(), json.size(), code);
    if (!parser.handler().problem().empty()) return parser.handler().problem();
    if (code == boost::json::error::too_deep) return std::string(nested_too_deep);
    if (code || used != json.size()) return "is not valid JSON at byte " + std::to_string(used);
    return std::nullopt;
}

}  // namespace cordon::model
