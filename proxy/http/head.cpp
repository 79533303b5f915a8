#include "proxy/http/head.hpp"

#include <algorithm>
#include <array>

namespace cordon::proxy {
namespace {

constexpr std::array<std::string_view, 11> hop_fields{
    "connection",        "keep-alive",     "proxy-*", "te",      "trailer", "upgrade",
    "transfer-encoding", "content-length", "expect",  "alt-svc", "http2-*",
};

char folded(char letter) {
    if (letter == '_') return '-';
    return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

bool is_among(NamePatterns names, const Field& field) {
    return std::ranges::any_of(names, [&](std::string_view pattern) { return name_matches(pattern, field.name); });
}

}  // namespace

bool name_matches(std::string_view pattern, std::string_view name) {
    if (pattern.ends_with('*')) {
        pattern.remove_suffix(1);
        name = name.substr(0, pattern.size());
    }
    return std::ranges::equal(pattern, name, {}, folded, folded);
}

std::string_view Head::value(std::string_view name) const {
    const auto found = std::ranges::find_if(fields, [&](const Field& field) { return name_matches(name, field.name); });
    return found == fields.end() ? std::string_view() : found->value;
}

std::size_t Head::count(std::string_view name) const {
    return std::ranges::count_if(fields, [&](const Field& field) { return name_matches(name, field.name); });
}

void Head::set(std::string_view name, std::string_view value) {
    Field field{std::string(name), std::string(value)};
    remove(field.name);
    fields.push_back(std::move(field));
}

void Head::remove(std::string_view name) {
    remove(NamePatterns(&name, 1));
}

void Head::remove(NamePatterns names) {
    std::erase_if(fields, [&](const Field& field) { return is_among(names, field); });
}

void Head::keep_only(NamePatterns names) {
    std::erase_if(fields, [&](const Field& field) { return !is_among(names, field); });
}

void Head::remove_hop_fields() {
    remove(hop_fields);
}

}  // namespace cordon::proxy
