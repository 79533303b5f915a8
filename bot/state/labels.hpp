#pragma once

#include <array>
#include <string_view>

// The labels that carry the bot's state. The model can never choose one.
namespace cordon::bot::label {

inline constexpr std::string_view merge_ready = "merge-ready";
inline constexpr std::string_view security = "needs-security-review";
inline constexpr std::string_view ready_for_pr = "ready-for-pr";
inline constexpr std::string_view duplicate = "possible-duplicate";
inline constexpr std::string_view reproduced = "reproduced";
inline constexpr std::string_view not_reproduced = "not-reproduced";
inline constexpr std::string_view ai_made = "ai-generated";
inline constexpr std::string_view loop = "ai-loop";
inline constexpr std::string_view paused = "ai-loop-paused";
inline constexpr std::string_view needs_human = "needs-human-review";
inline constexpr std::string_view do_not_land = "do not land";
inline constexpr std::string_view ai_assisted = "ai-assisted";
inline constexpr std::string_view stale = "stale";
inline constexpr std::string_view never_stale = "neverstale";
inline constexpr std::string_view command_prefix = "bot-";

struct Described {
    std::string_view name;
    std::string_view meaning;
    bool is_for_stale = false;  // the bot uses it only with that setting
};

inline constexpr std::array<Described, 14> all{{
    {merge_ready, "The latest commit was reviewed, no finding is open and no check fails"},
    {security, "The bot does nothing here until a maintainer removes this"},
    {ready_for_pr, "Settled enough to write the change"},
    {duplicate, "Triage found an earlier report of this"},
    {reproduced, "The bot reproduced this"},
    {not_reproduced, "The bot tried to reproduce this and could not"},
    {ai_made, "Written by a model"},
    {loop, "The bot keeps fixing and reviewing this; remove to stop it"},
    {paused, "The loop gave up; remove to let it go on"},
    {needs_human, "The loop has done what it can"},
    {do_not_land, "Never merged automatically"},
    {ai_assisted, "A coding agent wrote some of this", true},
    {stale, "Will be closed unless someone acts", true},
    {never_stale, "Never marked stale", true},
}};

}  // namespace cordon::bot::label
