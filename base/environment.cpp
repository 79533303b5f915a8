#include "base/environment.hpp"

#include <unistd.h>

namespace cordon {

std::vector<std::string> as_assignments(const Variables& variables) {
    std::vector<std::string> assignments;
    for (const auto& [name, value] : variables) assignments.push_back(name + "=" + value);
    return assignments;
}

Environment Environment::of_process() {
    std::vector<std::string_view> entries;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) entries.emplace_back(*entry);
    return Environment(std::move(entries));
}

std::optional<std::string_view> Environment::get(std::string_view name) const {
    for (const std::string_view entry : entries_) {
        if (entry.size() > name.size() + 1 && entry[name.size()] == '=' && entry.starts_with(name)) {
            return entry.substr(name.size() + 1);
        }
    }
    return std::nullopt;
}

std::string Environment::get_or(std::string_view name, std::string_view otherwise) const {
    return std::string(get(name).value_or(otherwise));
}

}  // namespace cordon
