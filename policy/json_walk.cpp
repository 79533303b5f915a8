#include "policy/json_walk.hpp"

#include <algorithm>
#include <array>
#include <boost/json/basic_parser_impl.hpp>
#include <cstdint>
#include <utility>
#include <vector>

namespace cordon::policy {
namespace {

class JsonWalker {
public:
    using Text = boost::json::string_view;
    using Code = boost::json::error_code;
    using Kind = JsonItem::Kind;

    static constexpr std::size_t max_object_size = -1;
    static constexpr std::size_t max_array_size = -1;
    static constexpr std::size_t max_key_size = -1;
    static constexpr std::size_t max_string_size = -1;

    explicit JsonWalker(const JsonVisitor& visit) : visit_(visit) {}
    [[nodiscard]] const std::string& problem() const { return problem_; }
    // Whether the parser stands in a string, not a key, of which nothing more is wanted.
    [[nodiscard]] bool in_long_string() const { return in_long_string_; }

    void note_stepped_over(std::size_t bytes) { stepped_over_ += bytes; }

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
        in_long_string_ = text_.size() == kept_text;
        return true;
    }
    bool on_string(Text part, std::size_t size, Code& code) {
        on_string_part(part, size, code);
        scalar(Kind::string, 0, size + std::exchange(stepped_over_, 0));
        in_long_string_ = false;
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
    bool in_long_string_ = false;
    std::size_t stepped_over_ = 0;
    std::size_t skipped_depth_ = 0;
    std::string problem_;
};

constexpr auto plain_in_a_string = [] {
    std::array<bool, 256> table{};
    for (std::size_t byte = ' '; byte < 0x80; ++byte) table.at(byte) = byte != '"' && byte != '\\';
    return table;
}();

bool is_plain_byte(char byte) {
    return plain_in_a_string[static_cast<unsigned char>(byte)];
}

// After a string's first escape, Boost.JSON copies it byte by byte, and most of a conversation is such strings. So this
// steps over what can neither end a string nor be wrong in one. Everything else is left to the parser.
std::size_t after_harmless_text(std::string_view json, std::size_t at) {
    constexpr std::size_t longest_escape = 6;
    if (!std::ranges::all_of(json.substr(at - longest_escape, longest_escape), is_plain_byte)) return at;
    for (;; at += 2) {
        at = std::find_if_not(json.begin() + at, json.end(), [](char c) { return is_plain_byte(c); }) - json.begin();
        if (at + 1 >= json.size() || json[at] != '\\') return at;
        const char escaped = json[at + 1];
        if (escaped != 'n' && escaped != '"' && escaped != 't' && escaped != 'r' && escaped != '\\') return at;
    }
}

}  // namespace

std::optional<std::string> walk_json(std::string_view json, const JsonVisitor& visit) {
    boost::json::parse_options options;
    options.max_depth = deepest_json;
    boost::json::basic_parser<JsonWalker> parser(options, visit);
    boost::json::error_code code;
    constexpr std::size_t piece_size = 160;
    std::size_t used = 0;
    for (bool more = true; more && !code;) {
        if (parser.handler().in_long_string()) {
            const std::size_t before = std::exchange(used, after_harmless_text(json, used));
            parser.handler().note_stepped_over(used - before);
        }
        const std::size_t end = std::min(used + piece_size, json.size());
        more = end < json.size();
        used += parser.write_some(more, json.data() + used, end - used, code);
        if (used < end) break;
    }
    if (!parser.handler().problem().empty()) return parser.handler().problem();
    if (code == boost::json::error::too_deep) return "nests deeper than " + std::to_string(deepest_json) + " levels";
    if (code || used != json.size()) return "is not valid JSON at byte " + std::to_string(used);
    return std::nullopt;
}

}  // namespace cordon::policy
