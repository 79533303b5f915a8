#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cordon {

// Variables to hand to a program.
using Variables = std::map<std::string, std::string>;
std::vector<std::string> as_assignments(const Variables& variables);

// A view of NAME=VALUE entries.
class Environment {
public:
    explicit Environment(std::vector<std::string_view> entries) : entries_(std::move(entries)) {}
    static Environment of_process();

    // An empty value counts as unset.
    [[nodiscard]] std::optional<std::string_view> get(std::string_view name) const;
    [[nodiscard]] std::string get_or(std::string_view name, std::string_view otherwise) const;
    [[nodiscard]] const std::vector<std::string_view>& entries() const { return entries_; }

private:
    std::vector<std::string_view> entries_;
};

}  // namespace cordon
