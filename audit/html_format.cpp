// Renders the report as one self-contained page. All of its content is readable without the script.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "audit/formats.hpp"
#include "audit/layout.hpp"
#include "audit/wording.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"

namespace cordon::audit {
namespace {

constexpr std::string_view page_style =
#include "audit/report.css.inc"
    ;
constexpr std::string_view page_script =
#include "audit/report.js.inc"
    ;

// Escapes text for use between tags. Quotes are left alone, because nothing from the log goes into an attribute.
std::string html_text(std::string_view text) {
    std::string html;
    for (const char letter : printable(text)) {
        switch (letter) {
            case '&':
                html += "&amp;";
                break;
            case '<':
                html += "&lt;";
                break;
            case '>':
                html += "&gt;";
                break;
            default:
                html += letter;
        }
    }
    return html;
}

std::string_view class_of(const Column& column) {
    return column.kind == Column::Kind::name ? "name" : column.kind == Column::Kind::words ? "words" : "figure";
}

std::string header_as_html(const Report& report, const Layout& layout) {
    std::string html = fmt::format(
        R"(<header><h1>cordon run <span class="badge {}">{}</span></h1><button id="theme" hidden>Light or dark</button></header>)",
        report.outcome() == "ok" ? "good" : "bad", html_text(ending_of(report)));
    for (const Warning& warning : layout.warnings)
        html += R"(<p class="warning">)" + warning.text(html_text) + "</p>\n";
    html += R"(<ul class="figures">)";
    for (const Fact& fact : layout.figures) html += fmt::format("<li><b>{}</b>{}</li>", fact.value, fact.label);
    html += "</ul>\n<dl>";
    for (const Fact& fact : layout.facts) {
        html += fmt::format("<dt>{}</dt><dd class=\"folded\" tabindex=\"0\">{}</dd>\n", fact.label,
                            html_text(shortened(fact.value, 2000)));
    }
    return html + "</dl>\n";
}

std::string table_as_html(const Table& table) {
    const bool wide = table.title == "Refused" || table.title == "Models";
    std::string html = fmt::format(R"(<section class="{}" id="{}"><h2>{}</h2><div class="scroll"><table><thead><tr>)",
                                   wide ? "wide" : "narrow", lower(split(table.title, ' ').front()), table.title);
    for (const Column& column : table.columns)
        html += fmt::format(R"(<th class="{}">{}</th>)", class_of(column), column.title);
    html += "</tr></thead><tbody>\n";
    for (const auto& row : table.rows) {
        html += "<tr>";
        for (std::size_t i = 0; i < row.size(); ++i) {
            html += fmt::format(R"(<td class="{}">{}</td>)", class_of(table.columns[i]), html_text(row[i]));
        }
        html += "</tr>\n";
    }
    return html + "</tbody></table></div></section>\n";
}

std::string filters_as_html(const Timeline& timeline) {
    std::set<std::string_view> events;
    for (const auto& [seq, moment] : timeline.moments()) events.insert(moment.event);
    std::string html =
        R"(<form id="filters" hidden><input id="search" type="search" placeholder="Search" aria-label="Search">)";
    for (const std::string_view event : events) {
        html += fmt::format(R"(<label><input type="checkbox" name="event" value="{0}" checked>{0}</label>)", event);
    }
    return html +
           R"(<label><input type="checkbox" id="refused-only">refused only</label><output id="shown"></output></form>)";
}

std::string moment_as_html(const Moment& moment, const Report& report, double whole_run) {
    const auto start = static_cast<double>(milliseconds_between(report.started, moment.time).value_or(0));
    const auto percent = [&](double milliseconds) { return std::clamp(100 * milliseconds / whole_run, 0.0, 100.0); };
    return fmt::format(
        R"(<tr data-event="{0}" class="{1}"><td class="figure">{2:.2f} s</td><td class="words">{0}</td>)"
        R"(<td class="name"><div class="folded" tabindex="0">{3}</div></td><td class="words">{4}</td>)"
        R"(<td class="track"><svg aria-hidden="true"><rect x="{5:.1f}%" width="{6:.1f}%" height="100%" rx="2"/></svg></td></tr>)"
        "\n",
        moment.event, moment.refused ? "refused" : "allowed", start / 1000, html_text(moment.what),
        html_text(moment.detail), std::min(percent(start), 98.0), std::max(percent(moment.milliseconds), 2.0));
}

std::string timeline_as_html(const Report& report, const Timeline& timeline) {
    const auto whole_run =
        std::max<std::int64_t>(1, milliseconds_between(report.started, report.last_time).value_or(0));
    std::string html = R"(<section class="wide" id="timeline"><h2>Timeline</h2>)" + filters_as_html(timeline);
    html += R"(<div class="scroll"><table><thead><tr><th class="figure">At</th><th>Event</th><th>What</th>)"
            "<th>Result</th><th>When</th></tr></thead><tbody>\n";
    for (const auto& [seq, moment] : timeline.moments())
        html += moment_as_html(moment, report, static_cast<double>(whole_run));
    html += "</tbody></table></div>";
    if (timeline.left_out() > 0)
        html += "<p>" + counted(timeline.left_out(), "later event") + " did not fit here; see audit.jsonl.</p>";
    return html + "</section>\n";
}

std::string patch_as_html(const PatchText& patch) {
    std::string html =
        fmt::format(R"(<section class="wide"><h2>{}</h2><div class="scroll diff">)", html_text(patch.name));
    bool in_hunk = false;
    for (std::string_view line : split(patch.text, '\n')) {
        if (line.empty()) continue;
        in_hunk = line.starts_with("@@") || (in_hunk && !line.starts_with("diff "));
        const std::string_view kind = !in_hunk         ? "file"
                                      : line[0] == '+' ? "added"
                                      : line[0] == '-' ? "removed"
                                      : line[0] == '@' ? "hunk"
                                                       : "same";
        std::vector<std::string> pieces;
        for (const std::string_view piece : split(line, '\t')) pieces.push_back(html_text(piece));
        html += fmt::format("<div class=\"{}\">{}</div>\n", kind, join(pieces, "\t"));
    }
    return html + (patch.cut ? "</div><p>The rest did not fit here; see the file.</p>" : "</div>") + "</section>\n";
}

}  // namespace

std::string as_html(const Report& report, const Timeline& timeline, const std::vector<PatchText>& patches) {
    const Layout layout = lay_out(report);
    std::string body = header_as_html(report, layout) + "<main>\n";
    for (const Table& table : layout.tables) body += table_as_html(table);
    body += timeline_as_html(report, timeline);
    for (const PatchText& patch : patches) body += patch_as_html(patch);
    // In case escaping fails, only tags with the nonce may run. It is the body's hash, which the body cannot contain.
    return fmt::format(R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'nonce-{0}'; script-src 'nonce-{0}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>cordon run</title>
<style nonce="{0}">{1}</style></head>
<body>{2}</main>
<script nonce="{0}">{3}</script></body></html>
)",
                       sha256(body), page_style, body, page_script);
}

}  // namespace cordon::audit
