#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cordon::policy {

// One change to the policy that would allow what was refused. The hints in messages and in the log, and the policy
// that `audit learn` proposes, are all made from remedies.
struct Remedy {
    enum class List : std::uint8_t {
        mode,
        tools,
        programs,
        hosts,    // a host to read from, or a bundle
        network,  // a whole rule, as JSON
        setup_hosts,
        setup_network,
        private_hosts,  // a host whose rule must allow private addresses
        forward,
        github,  // "git" or "graphql", to be turned on
        models,
        budget,  // has no value, since any larger budget would do
        hide,
        env,
        read,
        scratch,
        providers,
    };
    List list = List::mode;
    std::string value;

    bool operator==(const Remedy&) const = default;
};

// The changes that one refusal needs. They are not alternatives: all must be made.
using Remedies = std::vector<Remedy>;

// Returns the "cure", the words after "add" in a message, such as "--allow-host @pypi". Options are shell-quoted.
std::string cure_of(const Remedies& remedies);

// A list's name in the audit log.
std::string_view name_of(Remedy::List list);
std::optional<Remedy::List> list_named(std::string_view name);
// The list that an option such as "--allow-tool" adds to.
std::optional<Remedy::List> list_of_option(std::string_view option);

}  // namespace cordon::policy
