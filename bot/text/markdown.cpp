#include "bot/text/markdown.hpp"

#include <cmark-gfm-core-extensions.h>

#include <cstdlib>

namespace cordon::bot {

Markdown::Markdown(std::string_view text) {
    cmark_gfm_core_extensions_ensure_registered();
    cmark_parser* parser = cmark_parser_new(CMARK_OPT_VALIDATE_UTF8);
    for (const char* extension : {"table", "strikethrough", "autolink"}) {
        cmark_parser_attach_syntax_extension(parser, cmark_find_syntax_extension(extension));
    }
    cmark_parser_feed(parser, text.data(), text.size());
    root_.reset(cmark_parser_finish(parser));
    cmark_parser_free(parser);
}

std::vector<cmark_node*> Markdown::nodes() const {
    cmark_consolidate_text_nodes(root_.get());
    std::vector<cmark_node*> nodes;
    cmark_iter* walk = cmark_iter_new(root_.get());
    for (auto event = cmark_iter_next(walk); event != CMARK_EVENT_DONE; event = cmark_iter_next(walk)) {
        if (event == CMARK_EVENT_ENTER) nodes.push_back(cmark_iter_get_node(walk));
    }
    cmark_iter_free(walk);
    return nodes;
}

std::string Markdown::render() const {
    const std::unique_ptr<char, void (*)(void*)> text(cmark_render_commonmark(root_.get(), 0, 0), std::free);
    return text.get();
}

std::string_view literal_of(cmark_node* node) {
    const char* text = cmark_node_get_literal(node);
    return text != nullptr ? text : "";
}

}  // namespace cordon::bot
