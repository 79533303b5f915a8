#pragma once

#include <cmark-gfm.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace cordon::bot {

// A text as GitHub's own parser reads it.
class Markdown {
public:
    explicit Markdown(std::string_view text);

    // Returns the nodes in reading order, with neighbouring text nodes joined.
    [[nodiscard]] std::vector<cmark_node*> nodes() const;
    [[nodiscard]] std::string render() const;

private:
    std::unique_ptr<cmark_node, decltype(&cmark_node_free)> root_{nullptr, cmark_node_free};
};

std::string_view literal_of(cmark_node* node);

}  // namespace cordon::bot
