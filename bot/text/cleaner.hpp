#pragma once

#include <string>
#include <string_view>

namespace cordon::bot {

// Makes the model's words fit to publish. Prose, lists, tables and code survive. The words cannot mention anyone,
// load an image, link outside the repository, close an issue, hold HTML or a marker, or give a bot a command.
class MarkdownCleaner {
public:
    explicit MarkdownCleaner(std::string repository_url) : repository_url_(std::move(repository_url)) {}

    // Cleans whole paragraphs. The caller must put blank lines around the result.
    [[nodiscard]] std::string block(std::string_view text) const;
    // Cleans text for use within a line. The caller must put words of its own before the result.
    [[nodiscard]] std::string line(std::string_view text) const;

private:
    [[nodiscard]] std::string rewritten(std::string_view text) const;
    [[nodiscard]] bool is_inert(std::string_view markdown) const;
    [[nodiscard]] bool is_inside(std::string_view url) const;

    std::string repository_url_;
};

std::string code_span(std::string_view text);
std::string code_block(std::string_view text, std::string_view language = "text");
// A change that one click commits. It is empty if the code could not be shown exactly as it is.
std::string suggestion_block(std::string_view text);
// Cleans text for a place where Markdown is not rendered, such as a title or a commit's subject.
std::string plain_title(std::string_view text);

}  // namespace cordon::bot
