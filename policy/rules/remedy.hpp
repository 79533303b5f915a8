#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cordon::policy {

// One change to the policy that would allow what was refused. The option in a message, the cure in the log and the
// policy that `audit learn` proposes are all printed from it.
struct Remedy {
    enum class List : std::uint8_t {
        mode,
        tools,
        programs,
        hosts,          // a host to read from, or a bundle
        network,        // a whole rule, as JSON
        private_hosts,  // a host whose rule must allow private addresses
        forward,
        github,  // a switch to turn on
        models,
        budget,  // it has no value, since any larger one would do
        hide,
        env,
    };
    List list = List::mode;
    std::string value;

    bool operator==(const Remedy&) const = default;
};

// All of them are needed together.
using Remedies = std::vector<Remedy>;

// The words that follow "add" in a message, such as "--allow-host @pypi". Options are ready to paste into a shell.
std::string cure_of(const Remedies& remedies);

// A list's name in the audit log.
std::string_view name_of(Remedy::List list);
std::optional<Remedy::List> list_named(std::string_view name);
// The list that an option such as "--allow-tool" adds to.
std::optional<Remedy::List> list_of_option(std::string_view option);

}  // namespace cordon::policy
