#include "policy/rules/remedy.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace cordon::policy {
namespace {

// How a remedy is worded. If the list has no command-line option, the value is printed between `before` and `after`.
struct ListWording {
    Remedy::List list;
    std::string_view name;
    std::string_view option;
    std::string_view before;
    std::string_view after;
};

constexpr std::array list_wordings{
    ListWording{Remedy::List::mode, "mode", "--mode"},
    ListWording{Remedy::List::tools, "tools", "--allow-tool"},
    ListWording{Remedy::List::programs, "programs", "--allow-program"},
    ListWording{Remedy::List::hosts, "hosts", "--allow-host"},
    ListWording{Remedy::List::network, "network", "", "", R"( to "network" in the policy)"},
    ListWording{Remedy::List::setup_hosts, "setup_hosts", "--setup-host"},
    ListWording{Remedy::List::setup_network, "setup_network", "", "", R"( to "setup.network" in the policy)"},
    ListWording{Remedy::List::private_hosts, "private_hosts", "", R"("private": true to the policy's rule for )"},
    ListWording{Remedy::List::forward, "forward", "--forward"},
    ListWording{Remedy::List::github, "github", "", R"("github": {")", R"(": true} to the policy)"},
    ListWording{Remedy::List::models, "models", "", R"(")", R"(" to "model.allow" in the policy)"},
    ListWording{Remedy::List::budget, "budget", "", "a larger --budget"},
    ListWording{Remedy::List::hide, "hide", "--hide"},
    ListWording{Remedy::List::env, "env", "--env"},
    ListWording{Remedy::List::read, "read", "--read"},
    ListWording{Remedy::List::scratch, "scratch", "--scratch"},
    ListWording{Remedy::List::providers, "providers", "--provider"},
};

const ListWording& wording_of(Remedy::List list) {
    return *std::ranges::find(list_wordings, list, &ListWording::list);
}

std::optional<Remedy::List> list_with(std::string_view ListWording::* column, std::string_view text) {
    const auto* found = std::ranges::find(list_wordings, text, column);
    return text.empty() || found == list_wordings.end() ? std::nullopt : std::optional(found->list);
}

}  // namespace

std::string cure_of(const Remedies& remedies) {
    std::vector<std::string> parts;
    for (const auto& [list, value] : remedies) {
        const ListWording& wording = wording_of(list);
        parts.push_back(wording.option.empty() ? std::string(wording.before) + value + std::string(wording.after)
                                               : std::string(wording.option) + " " + shell_word(value));
    }
    return join(parts, " ");
}

std::string_view name_of(Remedy::List list) {
    return wording_of(list).name;
}

std::optional<Remedy::List> list_named(std::string_view name) {
    return list_with(&ListWording::name, name);
}

std::optional<Remedy::List> list_of_option(std::string_view option) {
    return list_with(&ListWording::option, option);
}

}  // namespace cordon::policy
