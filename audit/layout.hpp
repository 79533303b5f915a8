#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "audit/report.hpp"

// The content that the text, Markdown and HTML reports share, in order. The strings are not escaped yet.
namespace cordon::audit {

struct Column {
    enum class Kind : std::uint8_t { name, words, figure };
    std::string_view title;
    Kind kind = Kind::figure;
};

struct Table {
    std::string_view title;
    std::vector<Column> columns;
    std::vector<std::vector<std::string>> rows;
};

struct Fact {
    std::string_view label;
    std::string value;
};

struct Warning {
    std::string sentence;  // cordon's own words, without the full stop
    std::string detail;    // may hold a name that the agent chose

    // `shown` makes the detail inert in the report's format.
    template <typename Show>
    [[nodiscard]] std::string text(Show shown) const {
        return sentence + (detail.empty() ? "" : ": " + shown(detail)) + ".";
    }
};

struct Layout {
    std::vector<Warning> warnings;
    std::vector<Fact> figures;  // need no escaping, as cordon wrote them
    std::vector<Fact> facts;
    std::vector<Table> tables;  // none is empty
};

Layout lay_out(const Report& report);

}  // namespace cordon::audit
