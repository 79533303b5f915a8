#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "audit/report.hpp"

// What the text, Markdown and HTML reports say, in the order that they say it. No string here is inert yet.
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

struct Layout {
    std::vector<std::string> warnings;  // cordon's own words and figures
    std::vector<Fact> figures;          // the same
    std::vector<Fact> facts;
    std::vector<Table> tables;  // none is empty
};

Layout lay_out(const Report& report);

}  // namespace cordon::audit
