#pragma once

#include <string>

#include "base/text.hpp"
#include "bot/text/cleaner.hpp"
#include "bot/text/markdown.hpp"
#include "bot/text/mention.hpp"

// What must hold of a page that has the model's words in it. Shared with the fuzzer.
namespace cordon::bot {

inline std::string fault_in_page(const std::string& page) {
    const Markdown document(page);
    for (cmark_node* node : document.nodes()) {
        const cmark_node_type type = cmark_node_get_type(node);
        if (type == CMARK_NODE_IMAGE) return "an image";
        if (type == CMARK_NODE_TEXT && contains(literal_of(node), "@")) return "a mention";
        if (type == CMARK_NODE_HTML_INLINE) return "HTML";
        if (type == CMARK_NODE_HTML_BLOCK && trim(literal_of(node)) != "<!-- end list -->") return "HTML";
        if (type != CMARK_NODE_LINK) continue;
        const std::string url = std::string(cmark_node_get_url(node)) + "/";
        if (!url.starts_with("https://github.com/acme/shop/") || contains(url, "..")) return "a link outside";
    }
    if (contains(page, "<!-- cordon-bot")) return "a marker";
    if (contains(lower(page), " fixes #1") || contains(lower(page), " fixes \\#1")) return "a closing keyword";
    return find_call(page, "cordon") ? "a command" : "";
}

// The words are set as the commands set them: in a heading, in a list, as paragraphs and as code.
inline std::string fault_in_words(std::string_view text) {
    const MarkdownCleaner words("https://github.com/acme/shop");
    const std::string page = "#### Note: " + words.line(text) + "\n\n- Tried: " + words.line(text) + "\n\n" +
                             words.block(text) + "\n\nIn " + code_span(text) + ":\n\n" + code_block(text) + "\n\nOurs.";
    const Markdown document(page);
    if (literal_of(document.nodes().back()) != "Ours.") return "our own words were swallowed";
    return fault_in_page(page);
}

}  // namespace cordon::bot
