#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cordon::proxy {

struct Field {
    std::string name;
    std::string value;
};

// Compares header names as the most lenient server would: whatever their case, and with "_" for "-".
// A pattern that ends in "*" is a prefix.
bool name_matches(std::string_view pattern, std::string_view name);

using NamePatterns = std::span<const std::string_view>;

// The start of a request or of a reply.
struct Head {
    std::string method;
    std::string target;
    unsigned status = 0;
    unsigned version = 11;
    std::vector<Field> fields;

    // Returns the value of the first field with this name, or an empty string.
    [[nodiscard]] std::string_view value(std::string_view name) const;
    [[nodiscard]] std::size_t count(std::string_view name) const;
    void set(std::string_view name, std::string_view value);
    void remove(std::string_view name);
    void remove(NamePatterns names);
    void keep_only(NamePatterns names);
    // Removes the hop-by-hop fields, and those that frame the body.
    void remove_hop_fields();
};

}  // namespace cordon::proxy
