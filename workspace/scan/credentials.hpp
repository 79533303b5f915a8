#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "workspace/git/config.hpp"

// Taking credentials out of files that tools still need.
namespace cordon::workspace {

// Removes the user and password from each URL in any text. An ssh URL keeps its user, which is no secret.
std::string without_url_credentials(std::string_view text);

// Each gives the text to show instead, or nothing if the file holds no credential.
std::optional<std::string> clean_git_config(const GitConfig& config);
std::optional<std::string> clean_npmrc(std::string_view text);

// Whether the text, in any letter case, has a word such as "token" or the start of a known kind of token.
bool mentions_credential(std::string_view text);

}  // namespace cordon::workspace
