// Writes what learn.cpp found as a policy file.
#include <fmt/core.h>

#include <algorithm>

#include <nlohmann/json.hpp>
#include "audit/learn.hpp"
#include "audit/wording.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "policy/config/presets.hpp"

namespace cordon::audit {
namespace {

struct Proposed {
    std::string json;
    std::string comment;
};

using Proposal = std::vector<Proposed>;

std::string escaped_json(const Json& value) {
    std::string text = inert_json(value.raw().dump(-1, ' ', true));
    text.pop_back();
    return text;
}

std::string json_name(std::string_view text) {
    return escaped_json(std::string(text));
}

std::string comment_on(const Evidence& evidence) {
    if (evidence.times == 0) return "as the runs had it";
    return fmt::format("tried {}{}{}", counted(evidence.times, "time"),
                       evidence.refused > 0 ? fmt::format(", refused {}", evidence.refused) : "",
                       evidence.example.empty() ? "" : ", first " + printable(evidence.example));
}

// Entries go one to a line, two blanks further in than `indent`.
std::string block(char open, const Proposal& entries, char close, const std::string& indent) {
    std::string text(1, open);
    for (const Proposed& entry : entries) {
        if (!entry.comment.empty()) text += fmt::format("\n{}  // {}", indent, entry.comment);
        text += fmt::format("\n{}  {}{}", indent, entry.json, &entry == &entries.back() ? "" : ",");
    }
    return text + (entries.empty() ? "" : "\n" + indent) + close;
}

// Leaves the key out if the mode's own list is enough.
void add_allowlist(Proposal& policy, std::string_view key, std::map<std::string, Evidence> needed,
                   const std::vector<std::string>& defaults, bool keep_defaults) {
    Proposal entries;
    if (keep_defaults) {
        for (const std::string& name : defaults) needed.erase(name);
        if (needed.empty()) return;
        entries.push_back({json_name("@default"), "the mode's own list"});
    }
    for (const auto& [name, evidence] : needed) entries.push_back({json_name(name), comment_on(evidence)});
    policy.push_back({json_name(key) + ": " + block('[', entries, ']', "  ")});
}

Proposed network_entry(const HostNeed& need, const Evidence& evidence, const Needs& needs) {
    if (need.port == 443 && need.method.empty() && need.use.empty())
        return {json_name(need.host), comment_on(evidence)};
    std::string rule = R"({ "host": )" + json_name(need.host);
    if (need.port != 443) rule += fmt::format(R"(, "port": {})", need.port);
    if (!need.use.empty()) rule += fmt::format(R"(, "{}": true)", need.use);
    if (need.method.empty()) return {rule + " }", comment_on(evidence)};
    std::vector<std::string> paths;
    for (const std::string& path : needs.paths.at(need)) paths.push_back(json_name(path));
    return {fmt::format(R"({}, "methods": ["{}"], "paths": [{}] }})", rule, need.method, join(paths, ", ")),
            "lets the agent send data there; " + comment_on(evidence)};
}

Proposal network_entries(const Needs& needs, bool for_setup) {
    Proposal entries;
    for (const auto& [need, evidence] : needs.hosts) {
        // A host that one run found to be private is left out, even if another run only saw it refused by name.
        if (need.for_setup == for_setup && !needs.private_hosts.contains(need.host))
            entries.push_back(network_entry(need, evidence, needs));
    }
    return entries;
}

void add_network(Proposal& policy, const Needs& needs) {
    const Proposal entries = network_entries(needs, false);
    if (!entries.empty()) policy.push_back({R"("network": )" + block('[', entries, ']', "  ")});
}

void add_commands(Proposal& policy, const Needs& needs) {
    if (!needs.setup.empty()) {
        Proposal setup{{R"("run": )" + escaped_json(needs.setup)},
                       {R"("network": )" + block('[', network_entries(needs, true), ']', "    ")}};
        if (!needs.setup_key.empty()) setup.push_back({R"("key": )" + escaped_json(needs.setup_key)});
        policy.push_back({R"("setup": )" + block('{', setup, '}', "  "), "these hosts are open to the set-up alone"});
    }
    if (!needs.check.empty()) policy.push_back({R"("check": )" + escaped_json(needs.check), "as the runs had it"});
}

void add_files(Proposal& policy, const Needs& needs) {
    Proposal paths;
    for (const auto& [path, evidence] : needs.readable)
        paths.push_back({json_name(path), "exists only outside; " + comment_on(evidence)});
    if (!paths.empty())
        policy.push_back({R"("files": )" + block('{', {{R"("read": )" + block('[', paths, ']', "    ")}}, '}', "  ")});
}

void add_github(Proposal& policy, const Needs& needs) {
    if (!needs.github_route) return policy.push_back({R"("github": false)", "as the runs had it"});
    Proposal repositories;
    for (const auto& [name, evidence] : needs.repositories)
        repositories.push_back({json_name(name), comment_on(evidence)});
    Proposal entries;
    if (!repositories.empty()) entries.push_back({R"("repos": )" + block('[', repositories, ']', "    ")});
    for (const auto& [name, evidence] : needs.github_switches) {
        const char* reach = name == "git" ? "clone and fetch; " : "queries, on all that the token can see; ";
        entries.push_back({json_name(name) + ": true", reach + comment_on(evidence)});
    }
    if (!entries.empty()) policy.push_back({R"("github": )" + block('{', entries, '}', "  ")});
}

}  // namespace

std::string propose(const Needs& needs) {
    Proposal policy{
        {R"("mode": )" + json_name(policy::name_of(needs.mode)), "fix if any run was a fix, or tried to edit"}};
    const auto default_programs = policy::default_programs(needs.mode);
    add_allowlist(policy, "tools", needs.tools, policy::default_tools(needs.mode), needs.default_tools);
    add_allowlist(
        policy, "programs", needs.programs, default_programs,
        std::ranges::all_of(default_programs, [&](const std::string& name) { return needs.programs.contains(name); }));
    add_commands(policy, needs);
    add_files(policy, needs);
    add_network(policy, needs);
    add_github(policy, needs);
    if (!needs.providers.empty() && needs.providers != std::set<std::string>{"anthropic"})
        policy.push_back({R"("model": { "providers": )" +
                              escaped_json(std::vector(needs.providers.begin(), needs.providers.end())) + " }",
                          "the routes that the runs had or tried"});

    std::string text =
        fmt::format("// Learned from {}. The agent chose what to try, so read each entry before you keep it.\n",
                    counted(needs.runs, "run"));
    std::vector<std::string> settings(needs.not_learned.begin(), needs.not_learned.end());
    settings.insert(settings.end(), {"model", "limits"});
    text += fmt::format("// Not learned, so carry over your own: {}.\n", join(settings, ", "));
    for (const auto& [why, evidence] : needs.declined)
        text += fmt::format("// Left out ({}): {}\n", why, comment_on(evidence));
    return text + block('{', policy, '}', "") + "\n";
}

}  // namespace cordon::audit
