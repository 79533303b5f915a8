#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cordon::policy {

// Reads the small part of bash's language whose commands can be known without running it.

// In a word, this stands before a part that the shell expands, such as a glob, "~" or a variable.
inline constexpr char expands = '\x03';

struct ShellScript {
    std::vector<std::vector<std::string>> commands;  // the words of each, without quotes
    std::string unreadable;                          // what stopped the reader, such as "a substitution"
    bool writes = false;                             // it has a redirection to a file
    bool has_variables = false;
};

ShellScript read_shell(std::string_view text);
// Whether the word, before a command, sets a variable.
bool is_assignment(std::string_view word);

}  // namespace cordon::policy
