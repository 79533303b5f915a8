#include "bot/text/cleaner.hpp"

#include <cmark-gfm-extension_api.h>
#include <fmt/core.h>

#include <array>
#include <cctype>
#include <utility>

#include "base/text.hpp"
#include "bot/lists.hpp"
#include "bot/text/markdown.hpp"
#include "bot/text/replace.hpp"

namespace cordon::bot {
namespace {

constexpr std::string_view zero_width_space = "\u200b";

bool is_alnum(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0;
}

std::string without_controls(std::string_view text) {
    std::string result;
    while (!text.empty()) {
        const auto end = std::min(text.find_first_of("\r\n\t"), text.size());
        result += printable(text.substr(0, end));
        if (end < text.size() && text[end] != '\r') result += text[end];
        text.remove_prefix(std::min(end + 1, text.size()));
    }
    return result;
}

std::string one_line(std::string_view text) {
    return replaced(replaced(without_controls(trim(text)), "\n", " "), "\t", " ");
}

bool starts_with_reference(std::string_view text) {
    constexpr std::size_t longest = 300;
    // A call, as in resolve("gh-pages"), closes nothing.
    if (text.starts_with('(')) return false;
    text = text.substr(0, longest);
    while (!text.empty() && !is_alnum(text.front()) && text.front() != '#') text.remove_prefix(1);
    const std::string word = lower(text.substr(0, text.find_first_of(" \t\n")));
    const auto hash = word.find('#');
    return (hash != std::string::npos && std::isdigit(static_cast<unsigned char>(word[hash + 1])) != 0) ||
           word.starts_with("gh-") || contains(word, "/issues/") || contains(word, "/pull/");
}

// Disarms closing keywords and markers everywhere, even in code, because a squash merge copies the raw text into a
// commit message. "Fixes #12" closes an issue; "Fixes issue #12" does not.
std::string without_raw_effects(std::string_view text) {
    constexpr std::array<std::string_view, 9> closing{"close", "closes",  "closed",   "fix",     "fixes",
                                                      "fixed", "resolve", "resolves", "resolved"};
    std::string result;
    while (!text.empty()) {
        const auto length =
            std::max<std::size_t>(1, std::find_if_not(text.begin(), text.end(), is_alnum) - text.begin());
        const std::string_view word = text.substr(0, length);
        text.remove_prefix(length);
        result += word;
        if (has(closing, lower(word)) && starts_with_reference(text)) result += " issue ";
        if (result.ends_with(" issue ") && text.starts_with(' ')) result.pop_back();
    }
    return replaced(result, "<!-- cordon", fmt::format("<!--{} cordon", zero_width_space));
}

// Whether GitHub, or a bot that reads comments, would act on this word if it stood in prose.
bool is_live(std::string_view word) {
    const auto hash = word.rfind('#');
    const bool other_repository = hash != std::string_view::npos && hash > 0 && hash + 1 < word.size() &&
                                  is_alnum(word[hash + 1]) && std::any_of(word.begin(), word.begin() + hash, is_alnum);
    return other_repository || contains(word, "@") || contains(word, "//") || contains(lower(word), "www.") ||
           contains(word, "\\href") || (word.size() > 1 && word.front() == '/' && is_alnum(word[1]));
}

// GitHub renders these languages as drawings, which can fetch and link, or as a suggestion that one click commits.
bool is_plain_language(std::string_view language) {
    constexpr std::array<std::string_view, 6> active{"mermaid", "geojson", "topojson", "stl", "math", "suggestion"};
    return !language.empty() && language.size() < 20 && !has(active, lower(language)) &&
           !any(language, [](char letter) { return !is_alnum(letter) && letter != '+'; });
}

void insert_leaf(cmark_node* before, cmark_node_type type, std::string_view text) {
    if (text.empty()) return;
    cmark_node* leaf = cmark_node_new(type);
    cmark_node_set_literal(leaf, std::string(text).c_str());
    if (type == CMARK_NODE_CODE_BLOCK) cmark_node_set_fence_info(leaf, "html");
    if (cmark_node_insert_before(before, leaf) == 0) cmark_node_free(leaf);
}

void unlink_keeping_text(cmark_node* link) {
    const std::string url = cmark_node_get_url(link);
    cmark_node* first = cmark_node_first_child(link);
    const bool shows_url = first != nullptr && url.ends_with(literal_of(first)) && !literal_of(first).empty();
    while (cmark_node* child = cmark_node_first_child(link)) {
        if (cmark_node_insert_before(link, child) == 0) break;
    }
    if (!shows_url && !url.empty()) {
        insert_leaf(link, CMARK_NODE_TEXT, " (");
        insert_leaf(link, CMARK_NODE_CODE, one_line(url));
        insert_leaf(link, CMARK_NODE_TEXT, ")");
    }
}

void quote_live_words(cmark_node* node) {
    std::string prose;
    bool first = true;
    for (const std::string_view word : split(literal_of(node), ' ')) {
        if (!std::exchange(first, false)) prose += ' ';
        if (!is_live(word)) {
            prose += word;
            continue;
        }
        const auto begin = word.find_first_not_of("(\"'");
        const auto end = word.find_last_not_of(".,;:!?)\"'") + 1;
        insert_leaf(node, CMARK_NODE_TEXT, prose.append(word.substr(0, begin)));
        insert_leaf(node, CMARK_NODE_CODE, word.substr(begin, end - begin));
        prose = word.substr(end);
    }
    cmark_node_set_literal(node, prose.c_str());
}

bool is_own_address(cmark_node* text) {
    cmark_node* parent = cmark_node_parent(text);
    return cmark_node_get_type(parent) == CMARK_NODE_LINK && literal_of(text) == cmark_node_get_url(parent);
}

std::string backticks_around(std::string_view text, std::size_t least) {
    std::size_t run = 0;
    for (const char letter : text) {
        run = letter == '`' ? run + 1 : 0;
        least = std::max(least, run + 1);
    }
    return std::string(least, '`');
}

// The parser gives up on very long runs of backticks, which would leave the code as prose.
std::string with_short_backtick_runs(std::string_view text) {
    const std::string run(16, '`');
    return replaced(text, run, run + std::string(zero_width_space));
}

}  // namespace

bool MarkdownCleaner::is_inside(std::string_view url) const {
    const auto is_odd = [](char letter) { return !is_alnum(letter) && !contains("/:.-_#", {&letter, 1}); };
    return (url == repository_url_ || url.starts_with(repository_url_ + "/")) && !contains(url, "..") &&
           !any(url.substr(repository_url_.size()), is_odd) && !contains(url.substr(repository_url_.size()), "//");
}

std::string MarkdownCleaner::rewritten(std::string_view text) const {
    const Markdown document(text);
    const auto nodes = document.nodes();
    // Go backwards, so that a node is never freed before its children have been seen.
    for (auto at = nodes.rbegin(); at != nodes.rend(); ++at) {
        cmark_node* node = *at;
        const cmark_node_type type = cmark_node_get_type(node);
        if (type == CMARK_NODE_HTML_INLINE) {
            insert_leaf(node, CMARK_NODE_CODE, one_line(literal_of(node)));
        } else if (type == CMARK_NODE_HTML_BLOCK) {
            insert_leaf(node, CMARK_NODE_CODE_BLOCK, literal_of(node));
        } else if (type == CMARK_NODE_IMAGE || (type == CMARK_NODE_LINK && !is_inside(cmark_node_get_url(node)))) {
            unlink_keeping_text(node);
        } else if (type != CMARK_NODE_THEMATIC_BREAK) {
            // The type is changed in place, because a heading's text nodes point into the heading's own memory.
            if (type == CMARK_NODE_HEADING) cmark_node_set_type(node, CMARK_NODE_PARAGRAPH);
            if (type == CMARK_NODE_LINK) cmark_node_set_title(node, "");
            // Each block gets a harmless language, since cmark then always writes it with fences instead of indenting.
            if (type == CMARK_NODE_CODE_BLOCK && !is_plain_language(cmark_node_get_fence_info(node))) {
                cmark_node_set_fence_info(node, "text");
            }
            continue;
        }
        cmark_node_free(node);
    }
    for (cmark_node* node : document.nodes()) {
        if (cmark_node_get_type(node) == CMARK_NODE_TEXT && !is_own_address(node)) quote_live_words(node);
    }
    return without_raw_effects(without_controls(trim(document.render())));
}

// Writing Markdown and parsing it again does not always give the same tree, so the result is checked afresh. The added
// paragraph "end" shows that the text leaves no block open, which would swallow the bot's own text after it.
bool MarkdownCleaner::is_inert(std::string_view markdown) const {
    const Markdown document(fmt::format("{}\n\nend", markdown));
    const auto nodes = document.nodes();
    const auto acts = [&](cmark_node* node) {
        switch (cmark_node_get_type(node)) {
            case CMARK_NODE_HTML_BLOCK:
                return trim(literal_of(node)) != "<!-- end list -->";
            case CMARK_NODE_HTML_INLINE:
            case CMARK_NODE_IMAGE:
            case CMARK_NODE_HEADING:
                return true;
            case CMARK_NODE_LINK:
                return !is_inside(cmark_node_get_url(node));
            case CMARK_NODE_CODE_BLOCK:
                return !is_plain_language(cmark_node_get_fence_info(node));
            case CMARK_NODE_TEXT:
                return !is_own_address(node) && any(split(literal_of(node), ' '), is_live);
            default:
                return false;
        }
    };
    return !any(nodes, acts) && cmark_node_get_type(nodes.back()) == CMARK_NODE_TEXT;
}

std::string MarkdownCleaner::block(std::string_view text) const {
    const std::string result = rewritten(with_short_backtick_runs(without_controls(text)));
    return is_inert(result) ? result : code_block(text);
}

std::string MarkdownCleaner::line(std::string_view text) const {
    // A word is put in front so that the text cannot start a block, such as a list or a heading.
    constexpr std::string_view lead = "a ";
    const std::string result = rewritten(std::string(lead) + with_short_backtick_runs(one_line(text)));
    // A stray backtick could pair with a later one in the line and turn code into prose. The added spans test for that.
    const bool stays_whole = is_inert(result + " `@` ``@``") && !contains(result, "\n");
    return stays_whole && result.starts_with(lead) ? result.substr(lead.size()) : code_span(text);
}

std::string code_span(std::string_view text) {
    const std::string line = without_raw_effects(with_short_backtick_runs(one_line(text)));
    if (line.empty()) return "";
    return fmt::format("{0}{1}{2}{1}{0}", backticks_around(line, 1), contains(line, "`") ? " " : "", line);
}

std::string code_block(std::string_view text, std::string_view language) {
    std::string code = without_raw_effects(with_short_backtick_runs(without_controls(text)));
    if (!code.ends_with('\n')) code += '\n';
    return fmt::format("{0}{1}\n{2}{0}", backticks_around(code, 3), is_plain_language(language) ? language : "text",
                       code);
}

std::string suggestion_block(std::string_view text) {
    std::string code(text);
    if (!code.empty() && !code.ends_with('\n')) code += '\n';
    if (without_raw_effects(with_short_backtick_runs(without_controls(code))) != code) return "";
    return fmt::format("{0}suggestion\n{1}{0}", backticks_around(code, 3), code);
}

std::string plain_title(std::string_view text) {
    std::string title = without_raw_effects(one_line(text));
    for (const std::string_view opening : {"@", ":/", "www"}) {
        title = replaced(title, opening, fmt::format("{}{}", opening, zero_width_space));
    }
    // "[skip ci]" in a commit message would keep the change from being tested.
    title = replaced(replaced(title, "[", "("), "]", ")");
    return title.empty() ? "Untitled" : title;
}

}  // namespace cordon::bot
