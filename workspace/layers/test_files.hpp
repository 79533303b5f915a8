#pragma once

#include <string_view>

// A patch can pass a check by weakening it, so a reviewer is told of such edits. These go by names and conventions.
namespace cordon::workspace {

bool changes_tests(std::string_view path, std::string_view old_content, std::string_view new_content);
// Whether the edit is to a script or a setting that decides what a test command does.
bool changes_how_tests_run(std::string_view path, std::string_view old_content, std::string_view new_content);

}  // namespace cordon::workspace
