#pragma once

#include <optional>
#include <string>
#include <string_view>
#include "bot/config.hpp"
#include "bot/state/item.hpp"

namespace cordon::bot {

// Starts the key of a request that an outside author made about their own pull request.
inline constexpr std::string_view author_key_prefix = "author-";

// Says why the bot must take its merge-ready off, if it must.
std::optional<std::string> why_unfit(const Item& item, const Config& config);
// Says why the present head's review is not enough to put merge-ready on, although it may have found nothing.
std::optional<std::string> doubt_about_review(const Item& item);
// Says why the bot may not put merge-ready on. That takes more than keeping it: CI must also have finished.
std::optional<std::string> why_not_ready(const Item& item, const Config& config);
// Says why CI's result is still open, if it is.
std::optional<std::string> unfinished_ci(const Pull& pull);

// These give the item as it will be after an effect, so that a command can ask the above about its own outcome.
Item with_record(Item item, const Marker& marker);
Item with_closed(Item item, const Thread& thread);

}  // namespace cordon::bot
