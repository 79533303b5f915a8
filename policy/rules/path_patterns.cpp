#include "policy/rules/path_patterns.hpp"

#include <fnmatch.h>
#include <strings.h>

#include <algorithm>

#include "base/paths.hpp"
#include "base/text.hpp"

namespace cordon::policy {
namespace {

constexpr std::string_view default_hidden_paths =
#include "policy/rules/hidden_paths.txt.inc"
    ;
constexpr std::string_view default_protected_paths =
#include "policy/rules/protected_paths.txt.inc"
    ;

std::string_view without_trailing_spaces(std::string_view line) {
    std::size_t end = 0;
    for (std::size_t at = 0; at < line.size(); ++at) {
        if (line[at] == ' ') continue;
        if (line[at] == '\\' && at + 1 < line.size()) ++at;
        end = at + 1;
    }
    return line.substr(0, end);
}

// Returns the path component that starts at `at`, and moves `at` to the next component or past the end.
std::string_view next_path_name(std::string_view path, std::size_t& at) {
    const std::string_view name = path.substr(at, path.find('/', at) - at);
    at += name.size() + 1;
    return name;
}

}  // namespace

std::optional<PathPattern> PathPattern::parse(std::string_view line, LetterCase letter_case) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    line = without_trailing_spaces(line.substr(0, line.find('\0')));
    if (line.starts_with('#')) return std::nullopt;

    PathPattern pattern;
    pattern.letter_case_ = letter_case;
    pattern.exception_ = line.starts_with('!');
    if (pattern.exception_) line.remove_prefix(1);
    pattern.folders_only_ = line.ends_with('/');
    if (pattern.folders_only_) line.remove_suffix(1);
    if (line.empty()) return std::nullopt;

    if (!contains(line, "/")) pattern.add_part("**");
    if (line.starts_with('/')) line.remove_prefix(1);
    for (const std::string_view glob : split(line, '/')) pattern.add_part(glob);
    // "a/**" is everything in a, but not a itself.
    if (pattern.parts_.back().any_depth) pattern.add_part("*");
    return pattern;
}

void PathPattern::add_part(std::string_view glob) {
    constexpr std::string_view special = "*?[]\\";
    const bool any_depth = glob.size() >= 2 && glob.find_first_not_of('*') == std::string_view::npos;
    if (any_depth && !parts_.empty() && parts_.back().any_depth) return;
    const std::size_t head = std::min(glob.find_first_of(special), glob.size());
    const std::size_t tail = head == glob.size() ? 0 : glob.size() - glob.find_last_of(special) - 1;
    parts_.push_back({std::string(glob), head, tail, any_depth});
}

bool PathPattern::part_matches(const Part& part, std::string_view name) const {
    const bool exact = letter_case_ == LetterCase::exact;
    const auto same = [exact](const char* left, const char* right, std::size_t size) {
        if (size == 0) return true;
        return exact ? *left == *right && std::equal(left, left + size, right) : ::strncasecmp(left, right, size) == 0;
    };
    // Comparing the literal prefix and suffix first rejects nearly every name without the slower fnmatch().
    const std::size_t tail = part.plain_tail;
    if (name.size() < part.plain_head + tail || !same(part.glob.data(), name.data(), part.plain_head)) return false;
    if (part.plain_head == part.glob.size()) return name.size() == part.plain_head;
    if (!same(part.glob.data() + part.glob.size() - tail, name.data() + name.size() - tail, tail)) return false;
    return ::fnmatch(part.glob.c_str(), std::string(name).c_str(), exact ? 0 : FNM_CASEFOLD) == 0;
}

bool PathPattern::matches(std::string_view path, bool is_folder) const {
    if (folders_only_ && !is_folder) return false;
    if (!part_matches(parts_.back(), path.substr(path.rfind('/') + 1))) return false;
    if (parts_.size() == 2 && !is_anchored()) return true;

    // On a mismatch, only the latest "**" is retried with one more component, so the time is never exponential.
    std::size_t part = 0;
    std::size_t at = 0;
    std::size_t retry_part = 0;
    std::size_t retry_at = 0;
    while (at <= path.size()) {
        if (part < parts_.size() && parts_[part].any_depth) {
            retry_part = ++part;
            retry_at = at;
        } else if (part < parts_.size() && part_matches(parts_[part], next_path_name(path, at))) {
            ++part;
        } else if (retry_part != 0) {
            next_path_name(path, retry_at);
            part = retry_part;
            at = retry_at;
        } else {
            return false;
        }
    }
    return part == parts_.size();
}

bool PathPattern::may_start_with(char byte) const {
    const Part& last = parts_.back();
    return last.plain_head == 0 || ::strncasecmp(last.glob.data(), &byte, 1) == 0;
}

bool PathPattern::may_match_below(std::string_view folder) const {
    std::size_t at = 0;
    for (const Part& part : parts_) {
        if (part.any_depth || at > folder.size()) return true;
        if (!part_matches(part, next_path_name(folder, at))) return false;
    }
    return false;
}

std::optional<std::string> pattern_below(std::string_view folder, std::string_view pattern) {
    const std::string_view mark = pattern.substr(0, pattern.starts_with('!') ? 1 : 0);
    const auto below = path_below(folder, pattern.substr(mark.size()));
    if (!below) return std::nullopt;
    return std::string(mark) + "/" + std::string(below->empty() ? "*" : *below);
}

std::vector<PathPattern> parse_patterns(std::string_view text, LetterCase letter_case) {
    std::vector<PathPattern> patterns;
    for (const std::string_view line : split(without_bom(text), '\n')) {
        if (auto pattern = PathPattern::parse(line, letter_case)) patterns.push_back(std::move(*pattern));
    }
    return patterns;
}

PathPatterns::PathPatterns(std::string_view defaults, const std::vector<std::string>& from_policy,
                           LetterCase letter_case)
    : patterns_(parse_patterns(defaults, letter_case)), defaults_(patterns_.size()) {
    for (const std::string& line : from_policy) {
        if (auto pattern = PathPattern::parse(line, letter_case)) patterns_.push_back(std::move(*pattern));
    }
}

PathPatterns PathPatterns::hidden(const std::vector<std::string>& from_policy) {
    return {default_hidden_paths, from_policy, LetterCase::exact};
}

PathPatterns PathPatterns::protected_paths(const std::vector<std::string>& from_policy) {
    return {default_protected_paths, from_policy, LetterCase::any};
}

Cover PathPatterns::cover(std::string_view path, bool is_folder, Cover parent) const {
    const std::string_view name = path.substr(path.rfind('/') + 1);
    const char first = name.empty() ? '\0' : name.front();
    auto& candidates = by_first_byte_.at(static_cast<unsigned char>(first));
    if (!candidates) {
        candidates.emplace();
        for (std::size_t index = patterns_.size(); index-- > 0;) {
            if (patterns_[index].may_start_with(first)) candidates->push_back(index);
        }
    }
    for (const std::size_t index : *candidates) {
        const PathPattern& pattern = patterns_[index];
        if (!pattern.matches(path, is_folder)) continue;
        if (pattern.is_exception()) return pattern.is_anchored() ? Cover::none : parent;
        return std::max(parent, index < defaults_ ? Cover::by_default : Cover::by_policy);
    }
    return parent;
}

Cover PathPatterns::cover(std::string_view path, bool is_folder) const {
    Cover parent = Cover::none;
    for (auto slash = path.find('/'); slash != std::string_view::npos; slash = path.find('/', slash + 1)) {
        parent = cover(path.substr(0, slash), true, parent);
    }
    return cover(path, is_folder, parent);
}

bool PathPatterns::excepts(std::string_view path, bool is_folder) const {
    for (std::size_t index = patterns_.size(); index-- > defaults_;) {
        if (patterns_[index].matches(path, is_folder)) return patterns_[index].is_exception();
    }
    return false;
}

bool PathPatterns::policy_may_cover_below(std::string_view folder) const {
    return std::any_of(
        patterns_.begin() + static_cast<std::ptrdiff_t>(defaults_), patterns_.end(),
        [&](const PathPattern& pattern) { return !pattern.is_exception() && pattern.may_match_below(folder); });
}

bool PathPatterns::may_except_below(std::string_view folder) const {
    return std::ranges::any_of(patterns_, [&](const PathPattern& pattern) {
        return pattern.is_exception() && pattern.is_anchored() && pattern.may_match_below(folder);
    });
}

bool PathPatterns::leads_through(std::string_view path) const {
    return std::ranges::any_of(patterns_, [&](const PathPattern& pattern) {
        return !pattern.is_exception() && pattern.is_anchored() && pattern.may_match_below(path);
    });
}

bool PathPattern::covers(std::string_view path, bool is_folder) const {
    for (auto end = path.find('/'); end != std::string_view::npos; end = path.find('/', end + 1)) {
        if (matches(path.substr(0, end), true)) return true;
    }
    return matches(path, is_folder);
}

}  // namespace cordon::policy
