#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bot/state/item.hpp"

namespace cordon::bot {

// One file of a pull request, as GitHub shows it.
struct DiffFile {
    std::string path;
    std::string old_path;
    std::string status;
    std::string hunks;    // empty if it is binary, too large or only moved
    bool is_cut = false;  // lines may have changed that GitHub does not show
};

using Diff = std::vector<DiffFile>;

// Whether GitHub would take a review comment on these lines of the new file, which must be in one hunk.
bool can_anchor(const Diff& diff, std::string_view path, Id first, Id last_line);
// Cuts a diff into parts of about `bytes` each, keeping files whole where they fit. The lines keep their numbers.
std::vector<Diff> split_diff(const Diff& diff, std::size_t bytes);
// With `numbered`, each line of the new file starts with its number, because models count lines badly. Without it, the
// text has no line numbers at all, so it stays the same when a rebase only moves the hunks.
std::string show_diff(const Diff& diff, bool numbered);

}  // namespace cordon::bot
