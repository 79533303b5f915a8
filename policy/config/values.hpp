#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/policy.hpp"

// Parsers for the values that the policy file and the options share. Each throws an Error that gives the cause, and
// the caller adds where the value came from.
namespace cordon::policy {

inline constexpr std::array<std::string_view, 7> http_methods{"GET",   "HEAD",   "POST",   "PUT",
                                                              "PATCH", "DELETE", "OPTIONS"};

// The folders against which relative paths and "~/" are resolved.
struct PathBases {
    std::string workspace;
    std::string home;  // may be empty
};

Mode parse_mode(std::string_view text);
Provider parse_provider(std::string_view text);
// A name or a rule, as ToolRule reads it; or "@default".
std::string parse_tool(std::string_view text);
std::string parse_program(std::string_view text, const PathBases& bases);
// The result is absolute, with no dot segment and no trailing slash.
std::string parse_path(std::string_view text, const PathBases& bases);
std::string parse_one_line(std::string_view text);
// A shell command, which may have several lines.
std::string parse_command(std::string_view text);
// A path from the top of the workspace, which may have wildcards.
std::string parse_key_pattern(std::string_view text);
// A line as in .gitignore.
std::string parse_file_pattern(std::string_view text);
std::string parse_variable_name(std::string_view text);
// "NAME" or "NAME=VALUE".
PassedVariable parse_variable(std::string_view text);
std::string parse_host(std::string_view text);
// "@bundle", "@public", "host", "host:port" or "!host".
std::vector<NetworkRule> parse_hosts(std::string_view text);
std::string parse_method(std::string_view text);
// "PORT", "PORT=PORT", "PORT=HOST" or "PORT=HOST:PORT".
Forward parse_forward(std::string_view text);
// "PORT", or "HOST_PORT:PORT" as for docker.
Published parse_published(std::string_view text);
// "owner/name", which comes back in lower case.
std::string parse_repository(std::string_view text);
// "90s", "1.5h", "1h30m"; a bare number counts seconds.
std::chrono::milliseconds parse_duration(std::string_view text);
// "512M", "8G", "8GiB", in powers of 1024; a bare number counts bytes.
std::uint64_t parse_size(std::string_view text);
double parse_dollars(std::string_view text);

}  // namespace cordon::policy
