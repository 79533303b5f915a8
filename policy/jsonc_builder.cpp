#include <algorithm>
#include <boost/json/basic_parser_impl.hpp>
#include <optional>
#include <set>

#include "base/text.hpp"
#include "policy/jsonc.hpp"

namespace cordon::policy {
namespace {

std::string describe_syntax_error(boost::system::error_code code, char found) {
    using boost::json::error;
    if (code == error::too_deep) return fmt::format("nested more than {} deep", max_settings_depth);
    if (found == '/') return "a comment is // to the end of the line, or /* up to */";
    if (code == error::extra_data) return "there is more text after the end of the settings";
    if (code != error::syntax) return code.message();
    if (found == '\'') return "strings take double quotes";
    if (found == '#') return "comments start with //";
    if (found == '\n' || found == '\r') return "the line ends too soon; is a closing quote missing?";
    if (found == '"' || found == '{' || found == '[') return "a comma or colon is missing before this";
    if (static_cast<unsigned char>(found) >= 0x80) return "not JSON in UTF-8; is this a curly quote or a hard space?";
    return "not valid JSON: unexpected " + in_quotes({&found, 1});
}

// Boost 1.81 loses its place in a comment that arrives in pieces, so the parser gets blanks in place of each.
// One that is never closed stays, for the parser to refuse.
std::string with_comments_blanked(std::string_view text) {
    std::string plain(text);
    bool in_string = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const std::string_view rest = text.substr(at);
        if (in_string && rest.front() == '\\') ++at;
        if (rest.front() == '"') in_string = !in_string;
        if (in_string || (!rest.starts_with("//") && !rest.starts_with("/*"))) continue;
        const std::size_t end = rest[1] == '/' ? rest.find_first_of("\r\n") : rest.find("*/", 2);
        if (rest[1] == '*' && end == std::string_view::npos) break;
        const std::size_t length = rest[1] == '*' ? end + 2 : std::min(end, rest.size());
        std::fill_n(&plain[at], length, ' ');
        at += length - 1;
    }
    return plain;
}

}  // namespace

// Boost.JSON's events carry no position, so the parser gets one byte at a time and this handler keeps count.
class Setting::Builder {
public:
    using Code = boost::system::error_code;
    using Text = boost::json::string_view;
    static constexpr std::size_t max_object_size = -1, max_array_size = -1, max_key_size = -1, max_string_size = -1;

    explicit Builder(std::string_view file) {
        open_.emplace_back().value.file_ = std::make_shared<const std::string>(file);
    }

    void before(char byte) {
        if (!token_ && !contains(" \t\r\n,:", {&byte, 1})) token_ = here_;
    }
    void after(char byte) {
        if (byte == '\n') here_ = {here_.line + 1, 1};
        if (byte != '\n' && (byte & 0xc0) != 0x80) ++here_.column;
    }
    [[noreturn]] void reject_here(std::string_view cause) const { open_.front().value.reject_at(here_, cause); }
    [[noreturn]] void reject_early_end() const {
        if (token_) open_.front().value.reject_at(*token_, "the file ends inside what starts here");
        if (open_.size() == 1) reject_here("the file holds no settings; write {} for the defaults");
        open_.back().value.reject("this bracket is never closed");
    }
    Setting result() { return std::move(open_.front().value.children_.at(0)); }

    bool on_document_begin(Code&) { return true; }
    bool on_document_end(Code&) { return true; }
    bool on_object_begin(Code&) { return open(Kind::object); }
    bool on_object_end(std::size_t, Code&) { return close(); }
    bool on_array_begin(Code&) { return open(Kind::list); }
    bool on_array_end(std::size_t, Code&) { return close(); }
    bool on_key_part(Text part, std::size_t, Code&) { return gather(part); }
    bool on_string_part(Text part, std::size_t, Code&) { return gather(part); }
    bool on_number_part(Text part, Code&) { return gather(part); }
    bool on_string(Text last, std::size_t, Code&) { return add(Kind::text, last); }
    bool on_int64(std::int64_t, Text last, Code&) { return add(Kind::number, last); }
    bool on_uint64(std::uint64_t, Text last, Code&) { return add(Kind::number, last); }
    bool on_double(double, Text last, Code&) { return add(Kind::number, last); }
    bool on_bool(bool value, Code&) { return add(Kind::boolean, value ? "true" : "false"); }
    bool on_null(Code&) { return add(Kind::null, ""); }
    bool on_comment_part(Text, Code&) { return true; }
    bool on_comment(Text, Code&) { return true; }
    bool on_key(Text last, std::size_t, Code&) {
        gather(last);
        key_ = std::exchange(parts_, {});
        key_place_ = take_token();
        Container& object = open_.back();
        if (key_.size() > max_key_bytes) object.value.reject_at(key_place_, "the key is too long");
        if (!object.keys.insert(key_).second) object.value.reject_at(key_place_, "duplicate key " + in_quotes(key_));
        return true;
    }

private:
    // Each item of a list holds a copy of its key.
    static constexpr std::size_t max_key_bytes = 256;

    struct Container {
        Setting value;
        std::set<std::string> keys;
    };

    Place take_token() { return std::exchange(token_, std::nullopt).value_or(here_); }
    bool gather(Text part) {
        parts_.append(part.data(), part.size());
        return true;
    }
    Setting make(Kind kind) {
        const Setting& parent = open_.back().value;
        Setting value;
        value.kind_ = kind;
        value.is_item_ = parent.is(Kind::list);
        value.place_ = take_token();
        value.key_place_ = key_place_;
        value.file_ = parent.file_;
        value.key_ = parent.is(Kind::object) ? key_ : parent.key_;
        value.text_ = std::exchange(parts_, {});
        return value;
    }
    bool add(Kind kind, Text last) {
        gather(last);
        open_.back().value.children_.push_back(make(kind));
        return true;
    }
    bool open(Kind kind) {
        open_.push_back({make(kind), {}});
        return true;
    }
    bool close() {
        token_.reset();
        Setting finished = std::move(open_.back().value);
        open_.pop_back();
        open_.back().value.children_.push_back(std::move(finished));
        return true;
    }

    std::vector<Container> open_;  // the first only holds the result
    Place here_;
    std::optional<Place> token_;  // where the token being read began
    std::string parts_;
    std::string key_;
    Place key_place_;
};

Setting Setting::parse(std::string_view text, std::string_view file) {
    boost::json::parse_options options;
    options.max_depth = max_settings_depth;
    options.allow_trailing_commas = true;
    boost::json::basic_parser<Builder> parser(options, file);
    Builder& builder = parser.handler();
    if (text.size() > max_settings_bytes) builder.reject_here("the file is larger than the limit of 1 MiB");
    if (contains(text.substr(0, 4), {"\0", 1})) builder.reject_here("the file looks like UTF-16; save it as UTF-8");

    boost::system::error_code code;
    text = without_bom(text);
    const std::string plain = with_comments_blanked(text);
    for (std::size_t at = 0; at < plain.size(); ++at) {
        const char byte = plain[at];
        builder.before(byte);
        if (parser.write_some(true, &byte, 1, code) == 0 && !code) code = boost::json::error::extra_data;
        if (code) builder.reject_here(describe_syntax_error(code, byte));
        builder.after(text[at]);
    }
    parser.write_some(false, "\n", 1, code);
    if (code) builder.reject_early_end();
    return builder.result();
}

}  // namespace cordon::policy
