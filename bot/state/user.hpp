#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include "bot/state/lazy.hpp"

namespace cordon::bot {

enum class Role { none, read, triage, write, maintain, admin };
inline constexpr std::array<std::string_view, 6> role_names{"none", "read", "triage", "write", "maintain", "admin"};

inline std::string_view name_of(Role role) {
    return role_names.at(static_cast<std::size_t>(role));
}

inline std::optional<Role> role_named(std::string_view name) {
    for (std::size_t rank = 0; rank < role_names.size(); ++rank) {
        if (role_names.at(rank) == name) return static_cast<Role>(rank);
    }
    return std::nullopt;
}

// Who GITHUB_TOKEN acts as.
inline constexpr std::string_view actions_login = "github-actions[bot]";

// Copilot's reviews come from this login, and its line comments from "Copilot".
inline constexpr std::string_view copilot_login = "copilot-pull-request-reviewer[bot]";

struct User {
    // `former` is an account that the bot wrote as before. Others may write as it too, so it is not trusted.
    enum class Kind { person, us, former, reviewer_bot, other_bot };

    std::string login;
    Lazy<Role> role = Role::none;
    Kind kind = Kind::person;

    [[nodiscard]] bool is_us() const { return kind == Kind::us; }
    [[nodiscard]] bool is_or_was_us() const { return is_us() || kind == Kind::former; }
    [[nodiscard]] bool is_person() const { return kind == Kind::person; }
    [[nodiscard]] bool is_collaborator() const { return is_person() && *role >= Role::write; }
    // Whether this user is trusted enough for their words to steer a run that nobody asked for.
    [[nodiscard]] bool is_trusted() const { return is_collaborator() || is_us() || kind == Kind::reviewer_bot; }
};

}  // namespace cordon::bot
