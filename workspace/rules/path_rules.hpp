#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/rules/path_patterns.hpp"
#include "workspace/patch/patch.hpp"

namespace cordon::workspace {

enum class Fate : std::uint8_t { accepted, withheld, dropped };

// Why a change was not accepted. Later steps use this to decide, for example, whether to save it for the user.
enum class Ground : std::uint8_t { other, ignored, hidden, stray_symlink, too_large, loss, parked, no_change };

struct Ruling {
    Fate fate = Fate::accepted;
    std::string reason;  // empty if accepted
    Ground ground = Ground::other;

    static Ruling ignored() { return {Fate::dropped, "ignored by git", Ground::ignored}; }
    static Ruling hidden() { return {Fate::dropped, "hidden path", Ground::hidden}; }
};

inline constexpr const char* not_editable_reason = "no Edit rule covers it";
inline constexpr const char* new_worktree_reason = "a new worktree does not come back";
inline constexpr const char* new_repository_reason = "git would take its folder for a repository";

// Judges a change by its path alone, without looking at any file.
class PathRules {
public:
    // `hide` and `protect` are the policy's patterns, which are applied after the defaults.
    PathRules(const std::vector<std::string>& hide, const std::vector<std::string>& protect);

    // Drops a path that may never be carried back, and withholds one that is protected.
    // `tracked` is whether git tracks the path; `is_link`, whether it is a symlink before or after the change.
    [[nodiscard]] Ruling judge(std::string_view path, bool tracked, bool is_link) const;
    [[nodiscard]] std::optional<Ruling> never_carried(std::string_view path, bool tracked, bool is_folder) const;
    [[nodiscard]] bool protects(std::string_view path, bool is_link) const;
    [[nodiscard]] bool protects_folder(std::string_view path) const;
    [[nodiscard]] bool is_editable(std::string_view path, bool is_folder) const;
    // Whether a "!" pattern in the policy lifts the protection of this path, or of a folder above it.
    [[nodiscard]] bool is_unprotected_by_policy(std::string_view path) const;
    [[nodiscard]] const policy::PathPatterns& hidden() const { return hidden_; }

private:
    policy::PathPatterns hidden_;
    policy::PathPatterns protected_;
    std::vector<policy::PathPattern> editable_;  // if there are any, all else is withheld
};

// Whether some file system takes this name for ".git".
bool is_dot_git(std::string_view name);

// Throws an Error, naming the path and the reason, unless all of the patch may be carried back.
// This is for a caller with no checkout. It assumes that git tracks every file that the patch does not add, and it
// cannot check ignore rules or existing symlinks as apply_patch does.
void check_patch(const Patch& patch, const PathRules& rules);

// Throws if the patch has an obstacle or, unless it is forced, if it was held.
void refuse_obstacles(const PatchNotes& patch, bool forced = false);
void refuse_unless_accepted(std::string_view path, const Ruling& ruling);

}  // namespace cordon::workspace
