#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Paths here are relative, with single slashes and none at either end.
namespace cordon::policy {

enum class LetterCase : std::uint8_t { exact, any };

// One line of a gitignore file.
class PathPattern {
public:
    // A blank line or a comment gives nothing.
    static std::optional<PathPattern> parse(std::string_view line, LetterCase letter_case = LetterCase::exact);

    // Looks at the path itself, not at its parents.
    [[nodiscard]] bool matches(std::string_view path, bool is_folder) const;
    // The same for the path or any of its parents.
    [[nodiscard]] bool covers(std::string_view path, bool is_folder) const;
    [[nodiscard]] bool may_match_below(std::string_view folder) const;
    // Whether it can match a file or folder whose name starts with this byte.
    [[nodiscard]] bool may_start_with(char byte) const;
    [[nodiscard]] bool is_exception() const { return exception_; }
    // Whether the pattern is tied to the top folder, as "/a" and "a/b" are, rather than matching at any depth.
    [[nodiscard]] bool is_anchored() const { return !parts_.front().any_depth; }

private:
    struct Part {
        std::string glob;
        std::size_t plain_head = 0;  // how many bytes at each end have no special meaning
        std::size_t plain_tail = 0;
        bool any_depth = false;
    };

    void add_part(std::string_view glob);
    [[nodiscard]] bool part_matches(const Part& part, std::string_view name) const;

    std::vector<Part> parts_;
    LetterCase letter_case_ = LetterCase::exact;
    bool exception_ = false;
    bool folders_only_ = false;
};

// In a list of protected paths, a pattern after this prefix protects all that no such pattern matches.
inline constexpr std::string_view only_prefix = "only:";

// Which kind of pattern covers a path.
enum class Cover : std::uint8_t { none, by_default, by_policy };

// A default table followed by a policy's patterns. As in git, the last match wins and a folder covers all below it.
// Unlike in git, an anchored exception such as "!.github/labels.yml" reaches into a covered folder.
class PathPatterns {
public:
    // Covers credential files. Those covered `by_default` are hidden only while git does not track them.
    static PathPatterns hidden(const std::vector<std::string>& from_policy);
    // Covers the protected paths: files that later CI steps, tools or agents obey. It ignores letter case, as some
    // file systems do.
    static PathPatterns protected_paths(const std::vector<std::string>& from_policy);

    [[nodiscard]] Cover cover(std::string_view path, bool is_folder) const;
    // The same, for a walk that already knows the answer for the parent.
    [[nodiscard]] Cover cover(std::string_view path, bool is_folder, Cover parent) const;
    // Whether the last of the policy's own patterns that matches this path is a "!" exception.
    [[nodiscard]] bool excepts(std::string_view path, bool is_folder = false) const;
    [[nodiscard]] bool policy_may_cover_below(std::string_view folder) const;
    [[nodiscard]] bool may_except_below(std::string_view folder) const;
    // Whether `path` could be a parent folder in an anchored pattern, so that a symlink there would redirect it.
    [[nodiscard]] bool leads_through(std::string_view path) const;

private:
    PathPatterns(std::string_view defaults, const std::vector<std::string>& from_policy, LetterCase letter_case);

    std::vector<PathPattern> patterns_;
    std::size_t defaults_ = 0;
    // For speed, this lists the patterns that can match a name, by the name's first byte. Lists are filled on demand.
    mutable std::array<std::optional<std::vector<std::size_t>>, 256> by_first_byte_;
};

// Turns a pattern that is an absolute path in `folder` into one anchored at `folder`. Returns nothing for others.
std::optional<std::string> pattern_below(std::string_view folder, std::string_view pattern);

// The patterns in the text of a gitignore file.
std::vector<PathPattern> parse_patterns(std::string_view text, LetterCase letter_case = LetterCase::exact);

}  // namespace cordon::policy
