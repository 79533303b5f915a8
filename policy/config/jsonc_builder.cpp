#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "base/text.hpp"
#include "policy/config/jsonc.hpp"

namespace cordon::policy {
namespace {

std::string describe_unexpected(char found) {
    if (found == '/') return "a comment is // to the end of the line, or /* up to */";
    if (found == '\'') return "strings take double quotes";
    if (found == '#') return "comments start with //";
    if (found == '\n' || found == '\r') return "the line ends too soon; is a closing quote missing?";
    if (found == '"' || found == '{' || found == '[') return "a comma or colon is missing before this";
    if (static_cast<unsigned char>(found) >= 0x80) return "not JSON in UTF-8; is this a curly quote or a hard space?";
    return "not valid JSON: unexpected " + in_quotes({&found, 1});
}

void blank_trailing_comma(std::string& text, std::size_t bracket) {
    const auto last_before = [&](std::size_t at) {
        return at == 0 ? std::string::npos : text.find_last_not_of(" \t\r\n", at - 1);
    };
    const std::size_t comma = last_before(bracket);
    if (comma == std::string::npos || text[comma] != ',') return;
    const std::size_t item = last_before(comma);
    if (item != std::string::npos && !contains("[{,", {&text[item], 1})) text[comma] = ' ';
}

// Puts blanks in place of comments and trailing commas, so that every other byte keeps its place. A comment that is
// never closed stays, for the parser to refuse.
std::string as_plain_json(std::string_view text) {
    std::string plain(text);
    bool in_string = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const std::string_view rest = text.substr(at);
        if (in_string && rest.front() == '\\') ++at;
        if (rest.front() == '"') in_string = !in_string;
        if (in_string) continue;
        if (rest.starts_with("//") || rest.starts_with("/*")) {
            const std::size_t end = rest[1] == '/' ? rest.find_first_of("\r\n") : rest.find("*/", 2);
            if (rest[1] == '*' && end == std::string_view::npos) break;
            const std::size_t length = rest[1] == '*' ? end + 2 : std::min(end, rest.size());
            std::fill_n(&plain[at], length, ' ');
            at += length - 1;
        } else if (rest.front() == ']' || rest.front() == '}') {
            blank_trailing_comma(plain, at);
        }
    }
    return plain;
}

}  // namespace

// Builds Settings from the parser's events. These carry no position, so it is taken from how far the parser has read.
class Setting::Builder {
public:
    Builder(std::string_view text, std::string_view file) : text_(text), plain_(as_plain_json(text)), input_(plain_) {
        open_.emplace_back().value.file_ = std::make_shared<const std::string>(file);
    }

    Setting build() {
        nlohmann::json::sax_parse(input_, this);
        // The parser takes a zero byte for the end of the text.
        if (next_token() < plain_.size()) reject_at(next_token(), describe_unexpected(plain_[next_token()]));
        return std::move(open_.front().value.children_.at(0));
    }

    bool null() { return add(Kind::null, ""); }
    bool boolean(bool value) { return add(Kind::boolean, value ? "true" : "false"); }
    bool number_integer(std::int64_t value) { return add(Kind::number, std::to_string(value)); }
    bool number_unsigned(std::uint64_t value) { return add(Kind::number, std::to_string(value)); }
    bool number_float(double /*value*/, const std::string& text) { return add(Kind::number, text); }
    bool string(const std::string& text) { return add(Kind::text, text); }
    static bool binary(nlohmann::json::binary_t& /*value*/) { return false; }
    bool start_object(std::size_t /*size*/) { return open(Kind::object); }
    bool start_array(std::size_t /*size*/) { return open(Kind::list); }
    bool end_object() { return close(); }
    bool end_array() { return close(); }
    bool key(const std::string& name) {
        key_ = name;
        key_place_ = take_token();
        Container& object = open_.back();
        if (key_.size() > max_key_bytes) object.value.reject_at(key_place_, "the key is too long");
        if (!object.keys.insert(key_).second) object.value.reject_at(key_place_, "duplicate key " + in_quotes(key_));
        return true;
    }

    [[noreturn]] bool parse_error(std::size_t bytes_read, const std::string& /*token*/,
                                  const nlohmann::json::exception& error) {
        constexpr int number_overflow = 406;
        const std::size_t start = next_token();
        const bool is_complete = open_.size() == 1 && !open_.front().value.children_.empty();
        if (start == plain_.size() && open_.size() > 1) open_.back().value.reject("this bracket is never closed");
        if (start == plain_.size() && !is_complete)
            reject_at(start, "the file holds no settings; write {} for the defaults");
        if (is_complete && plain_[start] != '/') reject_at(start, "there is more text after the end of the settings");
        if (error.id == number_overflow) reject_at(start, "the number is out of range");
        const bool in_string = contains(error.what(), "invalid string");
        if (in_string && bytes_read > plain_.size()) reject_at(start, "the file ends inside what starts here");
        const std::size_t fault = in_string || bytes_read <= start ? bytes_read - 1 : start;
        reject_at(fault, describe_unexpected(plain_[fault]));
    }

    [[noreturn]] void reject_at(std::size_t offset, std::string_view cause) {
        open_.front().value.reject_at(place_at(offset), cause);
    }

private:
    // Keys are limited in length because every item of a list holds a copy of the list's key.
    static constexpr std::size_t max_key_bytes = 256;

    struct Container {
        Setting value;
        std::set<std::string> keys;
    };

    // Offsets must never decrease from call to call, because counting resumes where it last stopped.
    Place place_at(std::size_t offset) {
        for (; counted_ < offset; ++counted_) {
            const char byte = text_[counted_];
            if (byte == '\n') place_ = {place_.line + 1, 1};
            if (byte != '\n' && (byte & 0xc0) != 0x80) ++place_.column;
        }
        return place_;
    }
    [[nodiscard]] std::size_t next_token() const {
        return std::min(plain_.find_first_not_of(" \t\r\n,:", token_end_), plain_.size());
    }
    // The parser reads one byte past a number, so a number's end is found here rather than from the stream.
    Place take_token(Kind kind = Kind::text) {
        const std::size_t start = next_token();
        token_end_ = kind == Kind::number ? plain_.find_first_not_of("+-.0123456789eE", start)
                                          : static_cast<std::size_t>(input_.tellg());
        return place_at(start);
    }
    Setting make(Kind kind, const std::string& text) {
        const Setting& parent = open_.back().value;
        Setting value;
        value.kind_ = kind;
        value.is_item_ = parent.is(Kind::list);
        value.place_ = take_token(kind);
        value.key_place_ = key_place_;
        value.file_ = parent.file_;
        value.key_ = parent.is(Kind::object) ? key_ : parent.key_;
        value.text_ = text;
        return value;
    }
    bool add(Kind kind, const std::string& text) {
        open_.back().value.children_.push_back(make(kind, text));
        return true;
    }
    bool open(Kind kind) {
        if (open_.size() > max_settings_depth)
            reject_at(next_token(), fmt::format("nested more than {} deep", max_settings_depth));
        open_.push_back({make(kind, ""), {}});
        return true;
    }
    bool close() {
        take_token();
        Setting finished = std::move(open_.back().value);
        open_.pop_back();
        open_.back().value.children_.push_back(std::move(finished));
        return true;
    }

    std::string_view text_;
    std::string plain_;
    std::istringstream input_;
    std::vector<Container> open_;  // the unclosed containers; the first is a dummy that receives the result
    std::size_t token_end_ = 0;
    std::size_t counted_ = 0;
    Place place_;  // of the byte at counted_
    std::string key_;
    Place key_place_;
};

Setting Setting::parse(std::string_view text, std::string_view file) {
    if (text.size() > max_settings_bytes) Builder("", file).reject_at(0, "the file is larger than the limit of 1 MiB");
    if (contains(text.substr(0, 4), {"\0", 1}))
        Builder("", file).reject_at(0, "the file looks like UTF-16; save it as UTF-8");
    return Builder(without_bom(text), file).build();
}

}  // namespace cordon::policy
