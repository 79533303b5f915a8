#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "audit/records.hpp"

namespace boost::json {
class object;
}

// The one reader of audit logs. A log may have travelled, so nothing in it is trusted.
namespace cordon::audit {

// A view of one record, valid only while it is being visited. A field that is missing, or of another type, is empty.
class Entry {
public:
    explicit Entry(const boost::json::object* fields = nullptr) : fields_(fields) {}

    // False for a line that is not a JSON object.
    explicit operator bool() const { return fields_ != nullptr; }
    [[nodiscard]] bool has(std::string_view name) const;
    [[nodiscard]] std::string_view text(std::string_view name) const;
    [[nodiscard]] std::vector<std::string_view> texts(std::string_view name) const;
    [[nodiscard]] std::uint64_t count(std::string_view name) const;
    [[nodiscard]] double amount(std::string_view name) const;
    [[nodiscard]] bool flag(std::string_view name) const;
    [[nodiscard]] Entry child(std::string_view name) const;
    [[nodiscard]] std::vector<Entry> children(std::string_view name) const;
    [[nodiscard]] std::vector<std::string_view> names() const;

    [[nodiscard]] std::string_view event() const { return text("event"); }
    [[nodiscard]] bool refused() const { return text("verdict") == "deny"; }

private:
    const boost::json::object* fields_;
};

struct Line {
    std::uint64_t number = 0;  // from 1
    std::string_view bytes;    // without the newline
    bool whole = true;         // false for a last line that has no newline
    Entry entry;
};

// Visits each line in order, holding only one in memory. Leaves the descriptor's offset alone.
// Throws if a line is longer than any that cordon writes, or if the log is of a later format.
void read_log(int log, const std::function<void(const Line&)>& visit);

}  // namespace cordon::audit
