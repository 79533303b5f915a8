#include "workspace/rules/path_rules.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workspace/git/checkout.hpp"
#include "workspace/rules/conflict.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/rules/symlinks.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::workspace {
namespace {

// HFS+ skips U+200C to U+200F, U+202A to U+202E, U+206A to U+206F and U+FEFF in names.
bool starts_with_skipped_letter(std::string_view text) {
    const std::string_view letter = text.substr(0, 3);
    const auto within = [&](std::string_view first, std::string_view last) {
        return letter >= first && letter <= last;
    };
    return letter.size() == 3 && (within("\xe2\x80\x8c", "\xe2\x80\x8f") || within("\xe2\x80\xaa", "\xe2\x80\xae") ||
                                  within("\xe2\x81\xaa", "\xe2\x81\xaf") || letter == "\xef\xbb\xbf");
}

}  // namespace

bool is_dot_git(std::string_view name) {
    std::string plain;
    while (!name.empty()) {
        const bool skipped = starts_with_skipped_letter(name);
        if (!skipped) plain += name.front();
        name.remove_prefix(skipped ? 3 : 1);
    }
    plain = lower(plain);
    // NTFS splits at backslashes, drops trailing dots and spaces, and has streams and short names.
    return std::ranges::any_of(split(plain, '\\'), [](std::string_view part) {
        part = part.substr(0, part.find(':'));
        part = part.substr(0, part.find_last_not_of(". ") + 1);
        return part == ".git" || part == "git~1";
    });
}

PathRules::PathRules(const std::vector<std::string>& hide, const std::vector<std::string>& protect)
    : hidden_(policy::PathPatterns::hidden(hide)), protected_(policy::PathPatterns::protected_paths(protect)) {
    for (const std::string_view pattern : protect) {
        if (!pattern.starts_with(policy::only_prefix)) continue;
        std::ranges::move(policy::parse_patterns(pattern.substr(policy::only_prefix.size())),
                          std::back_inserter(editable_));
    }
}

bool PathRules::is_editable(std::string_view path, bool is_folder) const {
    return editable_.empty() || std::ranges::any_of(editable_, [&](const policy::PathPattern& pattern) {
               return pattern.covers(path, is_folder) ||
                      (is_folder && pattern.is_anchored() && pattern.may_match_below(path));
           });
}

Ruling PathRules::judge(std::string_view path, bool tracked, bool is_link) const {
    // A path that is both hidden by default and protected, such as .envrc, is withheld so that the user can read it.
    const bool is_protected = protects(path, is_link);
    if (auto ruling = never_carried(path, tracked || is_protected, is_link)) return std::move(*ruling);
    if (is_protected) return {Fate::withheld, "protected path"};
    if (!is_editable(path, false)) return {Fate::withheld, not_editable_reason};
    return {};
}

std::optional<Ruling> PathRules::never_carried(std::string_view path, bool tracked, bool is_folder) const {
    if (limits::too_deep(path)) return Ruling{Fate::dropped, "path too long or too deep"};
    if (std::ranges::any_of(split(path, '/'), is_dot_git)) return Ruling{Fate::dropped, "part of a .git"};
    const policy::Cover cover = hidden_.cover(path, is_folder);
    if (cover == policy::Cover::by_policy || (cover == policy::Cover::by_default && !tracked)) {
        return Ruling::hidden();
    }
    return std::nullopt;
}

// A symlink can stand in for a folder: a protected one, or one on the way to a protected path.
bool PathRules::protects(std::string_view path, bool is_link) const {
    return protected_.cover(path, is_link) != policy::Cover::none || (is_link && protected_.leads_through(path));
}

bool PathRules::protects_folder(std::string_view path) const {
    return protected_.cover(path, true) != policy::Cover::none;
}

bool PathRules::is_unprotected_by_policy(std::string_view path) const {
    for (bool is_folder = false; !path.empty(); path = parent_of(path), is_folder = true) {
        if (protected_.excepts(path, is_folder)) return true;
    }
    return false;
}

void check_patch(const Patch& patch, const PathRules& rules) {
    refuse_obstacles(patch);
    if (!patch.blanks.empty())
        fail("the patch edits {}, which holds a secret and so is not as committed",
             printable(patch.blanks.begin()->first));
    for (const auto& folders : {patch.folders, patch.removed_folders}) {
        for (const std::string& path : folders)
            refuse_unless_accepted(path, rules.never_carried(path, true, true).value_or(Ruling()));
    }
    for (const auto& [path, permissions] : patch.permissions)
        refuse_unless_accepted(path, rules.judge(path, true, false));
    std::set<std::string_view> present;
    std::map<std::string, std::string> links;
    for (const PatchEntry& entry : patch.entries) {
        if (entry.new_mode == FileMode::absent) continue;
        for (std::string_view path = entry.path; !path.empty(); path = parent_of(path)) present.insert(path);
        if (entry.new_mode == FileMode::symlink) links[entry.path] = entry.link_target;
    }
    const auto link_at = [&](const std::string& path) {
        const auto link = links.find(path);
        return link == links.end() ? std::nullopt : std::optional(link->second);
    };
    for (const PatchEntry& entry : patch.entries) {
        const bool is_link = entry.old_mode == FileMode::symlink || entry.new_mode == FileMode::symlink;
        refuse_unless_accepted(entry.path, rules.judge(entry.path, entry.old_mode != FileMode::absent, is_link));
        if (entry.new_mode == FileMode::symlink) {
            const auto route = follow_path(entry.path, link_at);
            refuse_unless_accepted(entry.path, judge_route(route, rules, [](const std::string&) { return false; }));
        }
        const std::string_view folder = parent_of(entry.path);
        if (looks_like_git_folder([&](std::string_view name) { return present.contains(child_of(folder, name)); })) {
            refuse_unless_accepted(entry.path, {Fate::dropped, new_repository_reason});
        }
    }
}

void refuse_obstacles(const PatchNotes& patch, bool forced) {
    const auto first_of = [](const std::vector<std::string>& sentences) {
        constexpr std::size_t most_said = 5;
        const std::size_t said = std::min(sentences.size(), most_said);
        const std::string text = printable(join({sentences.begin(), sentences.begin() + said}, "; "));
        return said == sentences.size() ? text : fmt::format("{} (and {} more)", text, sentences.size() - said);
    };
    if (!patch.obstacles.empty()) {
        const std::string message =
            first_of(patch.obstacles) +
            "; nothing was overwritten. The agent's work is saved in the patch, to be merged by hand";
        if (patch.obstacles.front().ends_with(outside_reason)) throw Conflict(message);
        throw Error(message);
    }
    if (!patch.holds.empty() && !forced) {
        const char* why = is_about_lost_work(patch.holds.front()) ? ", because applying it could lose work" : "";
        throw Held(fmt::format("the patch is held{}: {}", why, first_of(patch.holds)));
    }
    if (!patch.kept_private.empty()) {
        fail(
            "the patch lacks its changes to {}, which hold a secret. Only the user who made the run has them, on that "
            "machine, for 30 days",
            first_of({patch.kept_private.begin(), patch.kept_private.end()}));
    }
}

void refuse_unless_accepted(std::string_view path, const Ruling& ruling) {
    if (ruling.fate != Fate::accepted) fail("the patch may not change {}: {}", printable(path), ruling.reason);
}

}  // namespace cordon::workspace
