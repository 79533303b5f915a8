#include "audit/reader.hpp"

#include <unistd.h>

#include <array>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parser.hpp>
#include <boost/json/value.hpp>
#include <cmath>
#include <memory>

#include "base/error.hpp"

namespace cordon::audit {
namespace {

// The longest record is the first, with the command and the expanded policy.
constexpr std::size_t longest_line = 32U << 20;

const boost::json::value& field_of(const boost::json::object* fields, std::string_view name) {
    static const boost::json::value missing;
    const boost::json::value* found = fields == nullptr ? nullptr : fields->if_contains(name);
    return found == nullptr ? missing : *found;
}

class LineParser {
public:
    explicit LineParser(const std::function<void(const Line&)>& visit) : visit_(visit) {}

    void parse(std::string_view bytes, bool whole) {
        boost::json::monotonic_resource memory(arena_.data(), arena_.size());
        boost::system::error_code error;
        parser_.reset(&memory);
        parser_.write(bytes.data(), bytes.size(), error);
        const boost::json::value record = error ? boost::json::value() : parser_.release();
        parser_.reset();
        const Line line{++lines_, bytes, whole, Entry(record.if_object())};
        if (line.number == 1 && line.entry.count("version") > format_version) {
            fail("the audit log has format {}, and this cordon reads format {}; upgrade it",
                 line.entry.count("version"), format_version);
        }
        visit_(line);
    }
    [[nodiscard]] std::uint64_t lines() const { return lines_; }

private:
    const std::function<void(const Line&)>& visit_;
    boost::json::parser parser_;
    std::array<unsigned char, 8192> arena_;
    std::uint64_t lines_ = 0;
};

}  // namespace

bool Entry::has(std::string_view name) const {
    return !field_of(fields_, name).is_null();
}

std::string_view Entry::text(std::string_view name) const {
    const boost::json::string* value = field_of(fields_, name).if_string();
    return value == nullptr ? std::string_view() : std::string_view(value->data(), value->size());
}

std::vector<std::string_view> Entry::texts(std::string_view name) const {
    std::vector<std::string_view> values;
    if (const boost::json::array* items = field_of(fields_, name).if_array()) {
        for (const boost::json::value& item : *items) {
            if (const boost::json::string* value = item.if_string()) values.emplace_back(value->data(), value->size());
        }
    }
    return values;
}

std::uint64_t Entry::count(std::string_view name) const {
    const std::int64_t* value = field_of(fields_, name).if_int64();
    return value == nullptr || *value < 0 ? 0 : *value;
}

double Entry::amount(std::string_view name) const {
    const double* value = field_of(fields_, name).if_double();
    if (value == nullptr) return static_cast<double>(count(name));
    return std::isfinite(*value) && *value > 0 ? *value : 0;
}

bool Entry::flag(std::string_view name) const {
    const bool* value = field_of(fields_, name).if_bool();
    return value != nullptr && *value;
}

Entry Entry::child(std::string_view name) const {
    return Entry(field_of(fields_, name).if_object());
}

std::vector<Entry> Entry::children(std::string_view name) const {
    std::vector<Entry> entries;
    if (const boost::json::array* items = field_of(fields_, name).if_array()) {
        for (const boost::json::value& item : *items) entries.emplace_back(item.if_object());
    }
    return entries;
}

std::vector<std::string_view> Entry::names() const {
    std::vector<std::string_view> names;
    if (fields_ == nullptr) return names;
    for (const auto& field : *fields_) names.emplace_back(field.key().data(), field.key().size());
    return names;
}

void read_log(int log, const std::function<void(const Line&)>& visit) {
    LineParser parser(visit);
    constexpr std::size_t chunk_size = 65536;
    const auto chunk = std::make_unique_for_overwrite<char[]>(chunk_size);
    std::string begun;  // a line that started in an earlier chunk
    for (off_t offset = 0;;) {
        const ssize_t count = check(::pread(log, chunk.get(), chunk_size, offset), "cannot read the audit log");
        if (count == 0) break;
        offset += count;
        std::string_view rest(chunk.get(), count);
        for (std::size_t end; (end = rest.find('\n')) != std::string_view::npos; rest.remove_prefix(end + 1)) {
            parser.parse(begun.empty() ? rest.substr(0, end) : begun.append(rest.substr(0, end)), true);
            begun.clear();
        }
        begun += rest;
        if (begun.size() > longest_line) fail("line {} of the audit log is longer than 32 MiB", parser.lines() + 1);
    }
    if (!begun.empty()) parser.parse(begun, false);
}

}  // namespace cordon::audit
