#include "bot/text/mention.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <vector>

#include "base/sha256.hpp"
#include "base/text.hpp"
#include "bot/commands/table.hpp"
#include "bot/state/marker.hpp"
#include "bot/text/markdown.hpp"
#include "bot/text/phrasing.hpp"

namespace cordon::bot {
namespace {

// Returns the end offset of each "@name" that stands as a word of its own.
std::vector<std::size_t> mention_ends(std::string_view body, std::string_view name) {
    const std::string text = lower(body);
    const std::string wanted = "@" + lower(name);
    std::vector<std::size_t> ends;
    for (auto at = text.find(wanted); at != std::string::npos; at = text.find(wanted, at + 1)) {
        const std::size_t end = at + wanted.size();
        if ((at == 0 || !continues_name(text[at - 1])) && !continues_name(text[end])) ends.push_back(end);
    }
    return ends;
}

// How many levels of HTML quoting a piece of raw HTML opens; negative if it closes some.
int html_quoting(std::string_view html) {
    const std::string text = lower(html);
    int levels = 0;
    for (const std::string_view tag : split(text, '<')) {
        const bool closes = tag.starts_with('/');
        const std::string_view name = tag.substr(closes ? 1 : 0, tag.find_first_of(" \n>") - (closes ? 1 : 0));
        if (name == "code" || name == "pre" || name == "blockquote") levels += closes ? -1 : 1;
    }
    return levels;
}

// Returns the text outside quotes and code, which is what the author says in their own voice.
std::string spoken_text(std::string_view body) {
    const Markdown document(body);
    std::string spoken;
    int html_levels = 0;
    cmark_node* quote_end = nullptr;
    for (cmark_node* node : document.nodes()) {
        const cmark_node_type type = cmark_node_get_type(node);
        if (type == CMARK_NODE_BLOCK_QUOTE && quote_end == nullptr) {
            for (quote_end = node; cmark_node_last_child(quote_end) != nullptr;) {
                quote_end = cmark_node_last_child(quote_end);
            }
        }
        if (type == CMARK_NODE_HTML_BLOCK || type == CMARK_NODE_HTML_INLINE) {
            html_levels = std::max(0, html_levels + html_quoting(literal_of(node)));
        }
        if (type == CMARK_NODE_TEXT && quote_end == nullptr && html_levels == 0) (spoken += literal_of(node)) += ' ';
        if (node == quote_end) quote_end = nullptr;
    }
    return spoken;
}

// cmark's positions inside a paragraph are unreliable, so each mention is tagged with its offset before parsing.
std::vector<std::size_t> spoken_mention_ends(std::string_view body, std::string_view name) {
    const std::string tag = "x" + sha256(body).substr(0, 16);
    std::string tagged;
    std::size_t copied = 0;
    for (const std::size_t end : mention_ends(body, name)) {
        tagged += fmt::format("{}{}{}x", body.substr(copied, end - copied), tag, end);
        copied = end;
    }
    if (copied == 0) return {};
    const std::string spoken = spoken_text(tagged.append(body.substr(copied)));
    std::vector<std::size_t> ends;
    for (auto at = spoken.find(tag); at != std::string::npos; at = spoken.find(tag, at + 1)) {
        std::from_chars(spoken.data() + at + tag.size(), spoken.data() + spoken.size(), ends.emplace_back());
    }
    return ends;
}

Call call_of(const Phrase& phrase, std::string_view body) {
    if (phrase.reading == Reading::order) return make_call(phrase.command->name, phrase.request);
    return phrase.reading == Reading::unclear ? Call{"clarify", std::string(phrase.command->name)}
                                              : make_call("ask", body);
}

}  // namespace

Call make_call(std::string_view command, std::string_view text) {
    constexpr std::string_view flag = "--deep";
    constexpr std::string_view quotes = R"(""")";
    text = trim(text);
    const bool leads = text.substr(0, text.find_first_of(" \t\r\n")) == flag;
    const bool deep = leads || text.substr(text.find_last_of(" \t\r\n") + 1) == flag;
    if (deep) text = trim(leads ? text.substr(flag.size()) : text.substr(0, text.size() - flag.size()));
    if (text.size() >= 2 * quotes.size() && text.starts_with(quotes) && text.ends_with(quotes)) {
        text = trim(text.substr(quotes.size(), text.size() - 2 * quotes.size()));
    }
    std::string request(text);
    std::erase(request, '\r');
    return {std::string(command), request, deep};
}

std::optional<Call> find_call(std::string_view body, std::string_view mention) {
    body = without_bom(body);
    if (body.starts_with(marker_opening)) return std::nullopt;
    const std::string_view first_line = after_any(body, "\r\n");
    const std::string_view opening = after_any(first_line, " ");
    if (opening.starts_with('/') && first_line.size() - opening.size() < 4) {
        // "/cordon review" is as good as a mention.
        const bool names_bot = lower(opening.substr(1, mention.size() + 1)) == lower(mention) + " ";
        if (const Phrase phrase = read_phrase("", opening.substr(names_bot ? mention.size() + 1 : 0));
            phrase.command != nullptr)
            return call_of(phrase, body);
    }
    // Only the first few are read, since each may look at the whole comment.
    auto ends = spoken_mention_ends(body, mention);
    ends.resize(std::min<std::size_t>(ends.size(), 10));
    for (const std::size_t end : ends) {
        const Phrase phrase = read_phrase(body.substr(0, end - mention.size() - 1), body.substr(end));
        if (phrase.reading == Reading::talk) continue;
        return call_of(phrase, body);
    }
    if (ends.empty() || is_only_thanks(spoken_text(body))) return std::nullopt;
    return make_call("ask", body);
}

}  // namespace cordon::bot
