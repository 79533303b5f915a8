#include "policy/rules/commands.hpp"

#include <algorithm>
#include <span>
#include "base/text.hpp"
#include "policy/rules/github.hpp"
#include "policy/rules/wildcards.hpp"

namespace cordon::policy {
namespace {

using WordSpan = std::span<const std::string>;

// A blank inside a word becomes this, so that "npm test" as one word is not taken for two.
constexpr char inner_blank = '\x02';
// These change how a program behaves, and never which one runs.
constexpr std::string_view harmless_variables =
    "CI NODE_ENV LANG LC_ALL TZ TERM NO_COLOR FORCE_COLOR RUST_BACKTRACE RUST_LOG PYTHONUNBUFFERED "
    "PYTHONDONTWRITEBYTECODE GOOS GOARCH CGO_ENABLED";
// Each runs text or a file as commands, or changes what a later name means.
constexpr std::string_view text_runners =
    "sh bash dash zsh ksh fish busybox eval source . xargs parallel watch su script trap alias hash enable shopt "
    "mapfile readarray compgen fc let declare typeset local readonly";
constexpr std::string_view any_code = "env exec command builtin sudo find awk sed perl python python3 node ruby php";

std::string_view program_name_of(std::string_view word) {
    return word.substr(word.rfind('/') + 1);
}

std::string as_line(WordSpan words) {
    std::vector<std::string> parts(words.begin(), words.end());
    for (std::string& part : parts) std::ranges::replace(part, ' ', inner_blank);
    return join(parts, " ");
}

// As in Claude Code, ":*" or " *" at the end stands for any further words, or none.
std::pair<std::string, bool> read_pattern(std::string_view pattern) {
    pattern = trim(pattern);
    const bool is_prefix = pattern.ends_with(":*") || pattern.ends_with(" *");
    const ShellScript script = read_shell(pattern.substr(0, pattern.size() - (is_prefix ? 2 : 0)));
    std::string line = script.commands.empty() ? "" : as_line(script.commands.front());
    for (auto at = line.find(std::string{expands, '*'}); at != std::string::npos;
         at = line.find(std::string{expands, '*'}, at))
        line.erase(at, 1);
    return {line, is_prefix};
}

bool line_matches(const std::pair<std::string, bool>& pattern, const std::string& line) {
    return wildcard_matches(pattern.first, line) || (pattern.second && wildcard_matches(pattern.first + " *", line));
}

bool is_number_like(std::string_view word) {
    return !word.empty() && word.find_first_not_of("0123456789.smh") == std::string_view::npos;
}

// How many words at the start only time the command or set a harmless variable. The shell takes a word for an
// assignment only before any program.
std::size_t wrapper_length(WordSpan words, bool is_first) {
    const std::string& first = words.front();
    const bool is_plain = first.find(expands) == std::string::npos;
    if (is_first && is_plain && is_assignment(first) &&
        is_word_in(harmless_variables, first.substr(0, first.find('='))))
        return 1;
    if (first == "timeout" && words.size() > 2 && is_number_like(words[1])) return 2;
    if (first == "nice" && words.size() > 3 && words[1] == "-n" && is_number_like(words[2])) return 3;
    return is_word_in("time nice nohup", first) ? 1 : 0;
}

WordSpan without_wrappers(WordSpan words) {
    for (bool is_first = true; words.size() > 1;) {
        const std::size_t length = wrapper_length(words, is_first);
        if (length == 0) break;
        is_first = is_assignment(words.front());
        words = words.subspan(length);
    }
    return words;
}

}  // namespace

bool is_surely_meant(std::string_view pattern, const Words& command) {
    const auto read = read_pattern(pattern);
    // A wildcard at the start of a pattern must not cover an assignment, which could make any program run.
    const auto fits = [&](WordSpan words) {
        return line_matches(read, as_line(words)) && (!is_assignment(words.front()) || is_assignment(read.first));
    };
    return fits(command) || fits(without_wrappers(command));
}

bool may_be_meant(std::string_view pattern, const Words& command) {
    constexpr std::size_t most_starts = 64;
    auto read = read_pattern(pattern);
    read.first.erase(0, read.first.substr(0, read.first.find(' ')).rfind('/') + 1);
    const std::string fixed_start = read.first.substr(0, read.first.find('*'));
    const std::size_t program = std::ranges::find_if_not(command, is_assignment) - command.begin();
    for (std::size_t start = program; start < std::min(command.size(), program + most_starts); ++start) {
        std::string line = as_line(WordSpan(command).subspan(start));
        const bool is_program = start == program;
        if (is_program && contains(command[start], {&expands, 1}) &&
            !command[start].starts_with(std::string{expands, '~'}))
            return true;
        line.erase(0, command[start].rfind('/') + 1);
        if (line_matches(read, line)) return true;
        // What the shell expands could turn out to be the rest.
        const std::string known = line.substr(0, line.find(expands));
        const bool could_go_on =
            fixed_start.starts_with(known) || (fixed_start != read.first && known.starts_with(fixed_start));
        if (known != line && contains(known, " ") && could_go_on) return true;
    }
    return false;
}

bool runs_unread_text(const Words& command) {
    const auto program = std::ranges::find_if_not(command, is_assignment);
    if (program == command.end()) return false;
    const auto runs_text = [](const std::string& word) { return is_word_in(text_runners, program_name_of(word)); };
    if (runs_text(*program)) return true;
    // Behind a wrapper, any word can be the program.
    const auto is_suspect = [&](const std::string& word) {
        return runs_text(word) || contains(word, {&expands, 1}) || contains(word, " ");
    };
    if (is_word_in("env exec command builtin sudo time nice nohup timeout setsid stdbuf flock",
                   program_name_of(*program)))
        return std::any_of(program, command.end(), is_suspect);
    return std::any_of(program, command.end(),
                       [](const std::string& word) { return is_word_in("sh bash dash zsh", program_name_of(word)); }) &&
           std::ranges::count(command, "-c") > 0;
}

std::optional<std::string> command_pattern_problem(std::string_view pattern) {
    const ShellScript script = read_shell(pattern);
    if (!script.unreadable.empty()) return "a rule cannot have " + script.unreadable;
    if (script.commands.size() != 1 || script.writes || script.has_variables)
        return "a rule names one command, with no variable or redirection; give a rule for each";
    return std::nullopt;
}

std::optional<std::string> program_in_pattern(std::string_view pattern) {
    const std::string line = read_pattern(pattern).first;
    for (const std::string_view word : split(line, ' ')) {
        if (is_assignment(word)) continue;
        if (std::ranges::all_of(
                split(word, '/'),
                [](std::string_view part) { return part.empty() || part == "." || is_plain_name(part); }) &&
            !word.empty() && word != ".")
            return std::string(word);
        break;
    }
    return std::nullopt;
}

std::optional<std::string> pattern_for(const Words& command) {
    const WordSpan words = without_wrappers(command);
    const auto is_plain = [](std::string_view word) {
        return std::ranges::all_of(split(word, '/'),
                                   [](std::string_view part) { return part == "." || is_plain_name(part); }) &&
               !word.starts_with('-');
    };
    const std::string_view name = program_name_of(words.front());
    if (!is_plain(words.front()) || is_word_in(text_runners, name)) return std::nullopt;
    // These have subcommands, or run whatever follows, so their name alone would allow too much.
    const bool has_parts =
        is_word_in(
            "git gh npm npx pnpm yarn bun uv pip poetry cargo go docker kubectl dotnet bundle composer mvn gradle",
            name) ||
        is_word_in(any_code, name) || name.starts_with("python");
    const bool takes_module = words.size() > 2 && name.starts_with("python") && words[1] == "-m";
    const std::size_t count = !has_parts ? 1
                              : takes_module || name == "gh" || (words.size() > 2 && is_word_in("run exec", words[1]))
                                  ? 3
                                  : 2;
    const WordSpan start = words.first(std::min(count, words.size()));
    if (!std::ranges::all_of(start.subspan(takes_module ? 2 : 1), is_plain) ||
        (is_word_in(any_code, name) && !is_word_in("python python3 node ruby php perl", name)))
        return std::nullopt;
    return as_line(start) + (start.size() == count ? ":*" : "");
}

}  // namespace cordon::policy
