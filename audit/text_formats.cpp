// The report for a terminal and for a job summary.
#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "audit/formats.hpp"
#include "audit/layout.hpp"
#include "audit/wording.hpp"
#include "base/text.hpp"

namespace cordon::audit {
namespace {

// These limits keep the largest report under 1 MiB, even though escaping can make a cell four times as long.
constexpr std::size_t rows_at_a_glance = 40;
constexpr std::size_t longest_cell = 240;
// Padding is limited so that one long cell does not push its whole column across the screen.
constexpr std::size_t widest_padding = 64;

using Row = std::vector<std::string>;

std::span<const Row> first_rows(const Table& table) {
    return {table.rows.data(), std::min(table.rows.size(), rows_at_a_glance)};
}

std::string note_on_rest(const Table& table) {
    if (table.rows.size() <= rows_at_a_glance) return "";
    return fmt::format("and {} more: see the html or json format\n", table.rows.size() - rows_at_a_glance);
}

std::string headline(const Layout& layout) {
    std::vector<std::string> figures;
    for (const Fact& fact : layout.figures) figures.push_back(fmt::format("{} {}", fact.label, fact.value));
    return join(figures, ", ");
}

std::string plain_cell(std::string_view text) {
    return printable(shortened(text, longest_cell));
}

std::string table_as_text(const Table& table) {
    std::vector<Row> rows(1);
    for (const Column& column : table.columns) rows[0].emplace_back(column.title);
    for (const Row& row : first_rows(table))
        std::ranges::transform(row, std::back_inserter(rows.emplace_back()), plain_cell);
    std::vector<std::size_t> widths(table.columns.size());
    for (const Row& row : rows) {
        for (std::size_t i = 0; i < row.size(); ++i)
            widths[i] = std::max(widths[i], std::min(row[i].size(), widest_padding));
    }
    std::string text = fmt::format("\n{}\n", table.title);
    for (const Row& row : rows) {
        // The dash keeps the agent's words from starting a line, where a CI runner would look for commands.
        std::string line = &row == rows.data() ? "   " : "  -";
        for (std::size_t i = 0; i < row.size(); ++i) {
            const bool is_figure = table.columns[i].kind == Column::Kind::figure;
            line += is_figure ? fmt::format(" {:>{}} ", row[i], widths[i]) : fmt::format(" {:<{}} ", row[i], widths[i]);
        }
        text += line.erase(line.find_last_not_of(' ') + 1) + "\n";
    }
    const std::string rest = note_on_rest(table);
    return rest.empty() ? text : text + "    " + rest;
}

// Puts text in a Markdown code span, where nothing is markup, a link or a mention. Only the backtick, which would end
// the span, and "|", which would end the table cell, need escaping.
std::string code_span(std::string_view text) {
    if (trim(text).empty()) return "";
    std::string span = "`";
    for (const char letter : plain_cell(text)) {
        if (letter == '`') {
            span += "\\x60";
        } else if (letter == '|') {
            span += span.ends_with('\\') ? "\\x7c" : "\\|";
        } else {
            span += letter;
        }
    }
    return span + "`";
}

std::string table_as_markdown(const Table& table) {
    std::string titles = "|";
    std::string rule = "|";
    for (const Column& column : table.columns) {
        titles += fmt::format(" {} |", column.title);
        rule += column.kind == Column::Kind::figure ? "--:|" : "---|";
    }
    std::string text = fmt::format("\n### {}\n\n{}\n{}\n", table.title, titles, rule);
    for (const Row& row : first_rows(table)) {
        for (std::size_t i = 0; i < row.size(); ++i) {
            text += "| " + (table.columns[i].kind == Column::Kind::figure ? row[i] : code_span(row[i])) + " ";
        }
        text += "|\n";
    }
    const std::string rest = note_on_rest(table);
    return rest.empty() ? text : text + "\n" + rest;
}

}  // namespace

std::string as_text(const Report& report) {
    const Layout layout = lay_out(report);
    std::string text;
    for (const Warning& warning : layout.warnings) text += warning.text(plain_cell) + "\n\n";
    for (const Fact& fact : layout.facts) text += fmt::format("{:<13}{}\n", fact.label, plain_cell(fact.value));
    text += fmt::format("{:<13}{}\n", "In all", headline(layout));
    for (const Table& table : layout.tables) text += table_as_text(table);
    return text;
}

std::string as_markdown(const Report& report) {
    const Layout layout = lay_out(report);
    std::string text = "## cordon run\n\n";
    for (const Warning& warning : layout.warnings) text += "> [!WARNING]\n> " + warning.text(code_span) + "\n\n";
    text += "**" + headline(layout) + "**\n\n| Run | |\n|---|---|\n";
    for (const Fact& fact : layout.facts) text += fmt::format("| {} | {} |\n", fact.label, code_span(fact.value));
    for (const Table& table : layout.tables) text += table_as_markdown(table);
    return text;
}

}  // namespace cordon::audit
