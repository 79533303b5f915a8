#include "workspace/git/merge.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {

Merger::Merger(const std::vector<CheckoutPlace>& checkouts, const ScratchGit& git, Bases bases)
    : checkouts_(checkouts), git_(git), bases_(std::move(bases)) {}

std::optional<std::string> Merger::content(std::string_view path, const std::string& id) {
    if (const auto kept = bases_.find(id); kept != bases_.end()) return kept->second;
    const CheckoutPlace* innermost = nullptr;
    for (const CheckoutPlace& place : checkouts_) {
        if (relative_to(place.top, path) && (innermost == nullptr || place.top.size() > innermost->top.size()))
            innermost = &place;
    }
    if (innermost == nullptr || id.empty()) return std::nullopt;
    const std::string folder = fmt::format("{}/bases-{}", git_.scratch(), repositories_.size());
    return repositories_.try_emplace(innermost, *innermost, git_, folder).first->second.ask({"cat-file", "blob", id});
}

std::optional<std::string> Merger::merge(std::string_view base, std::string_view ours, std::string_view theirs) const {
    if (ours == base || ours == theirs) return std::string(theirs);
    if (theirs == base) return std::string(ours);
    std::vector<std::string> arguments{"merge-file", "--stdout", "--quiet"};
    for (const std::string_view side : {ours, base, theirs}) {
        if (side.size() > limits::merged_file_bytes) return std::nullopt;
        arguments.push_back(fmt::format("{}/merge-{}", git_.scratch(), arguments.size()));
        write_file(arguments.back(), side, 0600);
    }
    return git_.ask(std::move(arguments));
}

std::string with_line_ends_of(std::string_view model, std::string_view text) {
    const bool wants_returns = contains(model, "\r\n");
    if (wants_returns == contains(text, "\r\n") || !contains(model, "\n")) return std::string(text);
    std::string converted;
    for (const char letter : text) {
        if (letter == '\n' && wants_returns) converted += '\r';
        if (letter == '\n' && !wants_returns && converted.ends_with('\r')) converted.pop_back();
        converted += letter;
    }
    return converted;
}

}  // namespace cordon::workspace
