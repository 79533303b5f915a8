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

struct Layout {
    std::vector<std::string> warnings;  // need no escaping, as cordon wrote them
    std::vector<Fact> figures;          // need no escaping either
    std::vector<Fact> facts;
    std::vector<Table> tables;  // none is empty
};

Layout lay_out(const Report& report);

}  // namespace cordon::audit
