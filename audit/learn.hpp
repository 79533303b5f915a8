#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "policy/policy.hpp"

// Proposes the smallest policy that would have allowed what some runs tried. The agent chose what to try, so no name
// of its choosing becomes a wildcard, a GitHub write or a private address.
namespace cordon::audit {

// How often something was tried.
struct Evidence {
    std::uint64_t times = 0;
    std::uint64_t refused = 0;
    std::string example;
};

struct HostNeed {
    std::string host;  // or a bundle's name
    std::uint16_t port = 443;
    std::string method;  // empty for GET and HEAD
    bool for_setup = false;
    std::string use;  // "git" or "websocket", if it needs that switch

    auto operator<=>(const HostNeed&) const = default;
};

struct Needs {
    std::size_t runs = 0;
    policy::Mode mode = policy::Mode::review;
    bool default_tools = false;  // whether some run allowed all of its mode's default tools
    std::map<std::string, Evidence> tools;
    std::map<std::string, Evidence> programs;  // also has the groups, such as "@system", that the runs allowed
    std::map<std::string, Evidence> readable;
    std::set<std::string> providers;
    std::map<HostNeed, Evidence> hosts;
    std::map<HostNeed, std::set<std::string>> paths;  // for the methods that write
    std::set<std::string> private_hosts;
    std::string setup;  // the commands and the key, as the last run that had them
    std::vector<std::string> setup_key;
    std::string check;
    bool github_route = false;
    std::map<std::string, Evidence> github_switches;  // "git" and "graphql"
    std::map<std::string, Evidence> repositories;
    std::map<std::string, Evidence> declined;  // by the reason for not proposing it
    std::set<std::string> not_learned;         // settings that the runs used, but whose need a log cannot show
};

void learn_from(int log, Needs& needs);
// A policy file, with a comment on each entry.
std::string propose(const Needs& needs);

}  // namespace cordon::audit
