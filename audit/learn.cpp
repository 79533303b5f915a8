#include "audit/learn.hpp"

#include <algorithm>

#include "audit/report.hpp"
#include "audit/wording.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "policy/config/presets.hpp"
#include "policy/config/values.hpp"
#include "policy/rules/background.hpp"
#include "policy/rules/bundles.hpp"
#include "policy/rules/commands.hpp"
#include "policy/rules/git_requests.hpp"
#include "policy/rules/hosts.hpp"
#include "policy/rules/providers.hpp"
#include "policy/rules/tool_rules.hpp"

namespace cordon::audit {
namespace {

// A person has to read the proposal, and it has to fit in a policy file.
constexpr std::size_t most_entries = 200;
constexpr std::size_t most_exact_paths = 8;
constexpr std::size_t longest_entry = 255;

using Names = std::set<std::string, std::less<>>;

Names as_names(const std::vector<std::string>& list) {
    return {list.begin(), list.end()};
}

// Whether the text has only letters, digits and `punctuation`, and so has no special meaning in a policy or terminal.
bool is_literal(std::string_view text, std::string_view punctuation) {
    return !text.empty() && text.size() <= longest_entry && std::ranges::all_of(text, [&](unsigned char letter) {
        return (letter < 0x80 && std::isalnum(letter) != 0) || punctuation.find(static_cast<char>(letter)) != text.npos;
    });
}

bool is_plain_rule(std::string_view rule) {
    return is_literal(rule, "_-./:*()!@= ");
}

// The value that the record's remedies add to one list, or empty.
std::string remedy_in(const Json& entry, policy::Remedy::List list) {
    const policy::Remedies remedies = remedies_of(entry);
    const auto found = std::ranges::find(remedies, list, &policy::Remedy::list);
    return found == remedies.end() ? "" : found->value;
}

// Adds a path. Once there are too many, they are all replaced by one pattern for their common folder.
void add_path(std::set<std::string>& paths, const std::string& path) {
    const bool merged = !paths.empty() && paths.begin()->ends_with("/**");
    paths.insert(path);
    if (!merged && paths.size() <= most_exact_paths) return;
    const std::string& first = *paths.begin();
    const std::string shared(first.begin(), std::ranges::mismatch(first, *paths.rbegin()).in1);
    paths = {shared.substr(0, shared.rfind('/')) + "/**"};
}

class Learner {
public:
    explicit Learner(Needs& needs) : needs_(needs) {}

    void add(const Json& entry) {
        const std::string_view event = event_of(entry);
        if (event == "start") return start(entry["policy"]);
        if (event == "phase") phase_ = entry["name"].text();
        if (event == "exec" && phase_ != Phase::agent) return;
        if (event == "missed") return missed(entry);
        if (event == "tool") return tool(entry, entry["name"].view());
        if (event == "exec") return program(entry);
        if (event == "connect" && is_refused(entry)) return decline(entry, "traffic that is not HTTP; see \"forward\"");
        if (event == "end" && entry["setup"]["cached"].is_true())
            needs_.not_learned.insert("the hosts of a set-up that came from the cache");
        if (event != "request") return;
        if (const std::string provider = remedy_in(entry, policy::Remedy::List::providers); !provider.empty())
            return note_provider(provider);
        if (entry["route"].view() == "github") return github(entry);
        if (entry["route"].view() != "model") return host(entry);
        const std::string feature = remedy_in(entry, policy::Remedy::List::tools);
        if (!feature.empty()) tool(entry, feature);
    }

private:
    template <typename Key>
    bool note(std::map<Key, Evidence>& list, const Key& key, const Json& entry) {
        if (list.size() >= most_entries && !list.contains(key)) {
            decline(entry, "too many entries");
            return false;
        }
        Evidence& evidence = list[key];
        if (evidence.times++ == 0 && event_of(entry) == "request") evidence.example = shortened(subject_of(entry), 100);
        evidence.refused += is_refused(entry) ? 1 : 0;
        return true;
    }

    void decline(const Json& entry, const std::string& why) {
        Evidence& evidence = needs_.declined[why];
        if (evidence.times++ == 0) evidence.example = shortened(subject_of(entry), 100);
    }

    void start(const Json& policy) {
        ++needs_.runs;
        const auto mode = policy["mode"].view() == "fix" ? policy::Mode::fix : policy::Mode::review;
        needs_.mode = std::max(needs_.mode, mode);
        const Names& tools = tools_ = as_names(policy["tools"].texts());
        for (const std::string& tool : tools) {
            if (tool.starts_with('!') && is_sound(tool)) needs_.tools[tool];
        }
        for (const std::string& provider : policy["model"]["providers"].texts()) note_provider(provider);
        // Logs of format 1 can be older than git's tools.
        needs_.default_tools |= std::ranges::all_of(policy::default_tools(mode), [&](const std::string& name) {
            return tools.contains(name) || name.starts_with("mcp__git__");
        });
        programs_ = as_names(policy["programs"].texts());
        for (const char* group : {"@inspect", "@system", "@workspace"}) {
            if (programs_.contains(group)) needs_.programs[group];
        }
        const Json github = policy["github"];
        needs_.github_route |= github.is_object();
        repositories_ = as_names(github["repos"].texts());
        repositories_.erase(std::string(github["own_repository"].view()));
        if (const auto server = policy::parse_url(github["server_url"].view()))
            github_domains_.insert(server->origin.host);
        if (const auto api = policy::parse_url(github["api_url"].view())) github_domains_.insert(api->origin.host);
        for (const Json& rules : {policy["network"], policy["setup"]["network"]}) {
            for (const Json& rule : rules.items()) {
                if (rule["private"].is_true()) private_rules_.emplace(rule["host"].view());
                if (rule["tunnel"].is_true()) needs_.not_learned.insert("tunnels");
                if (rule["refused"].is_true()) needs_.not_learned.insert("refused hosts");
                if (rule.has("secret")) needs_.not_learned.insert("rules' secrets");
            }
        }
        if (policy.has("check")) needs_.check = policy["check"].text();
        if (policy.has("setup")) {
            needs_.setup = policy["setup"]["run"].text();
            needs_.setup_key = policy["setup"]["key"].texts();
        }
        note_settings(policy);
    }

    void note_provider(const std::string& name) {
        if (std::ranges::count(policy::provider_names, name) > 0) needs_.providers.insert(name);
    }

    void note_settings(const Json& policy) {
        const auto note_if = [&](bool set, const char* name) {
            if (set) needs_.not_learned.insert(name);
        };
        note_if(!policy["env"].texts().empty(), "env");
        note_if(!policy["forward"].texts().empty(), "forward");
        note_if(policy.has("publish"), "publish");
        for (const char* list : {"read", "scratch", "hide", "protect"}) {
            note_if(!policy["files"][list].texts().empty(), "files");
        }
    }

    void tool(const Json& entry, std::string_view name) {
        if (!is_literal(name, "_-.")) return decline(entry, "a name that is not plain");
        if (const policy::KnownTool known = policy::known_tool(name); known.is_alias) name = known.claudes_name;
        if (is_refused(entry) && !entry.has("cure") && !entry.has("overrules") &&
            entry["reason"].view() != "tool not allowed")
            return decline(entry, "no setting allows it");
        if (!entry.has("overrules") && note_rules(entry, name)) return;
        if (entry.has("overrules") && policy::known_tool(name).kind == policy::ToolKind::shell) return;
        if (remedy_in(entry, policy::Remedy::List::mode) == "fix") needs_.mode = policy::Mode::fix;
        note(needs_.tools, std::string(name), entry);
        if (const std::string needed = remedy_in(entry, policy::Remedy::List::programs); !needed.empty())
            note_program(entry, needed);
    }

    // Returns false unless rules on its arguments cover the call, in place of the whole tool.
    bool note_rules(const Json& entry, std::string_view name) {
        const auto is_limited = [&](const std::string& text) {
            const auto rule = policy::ToolRule::read(text);
            return rule.argument && !rule.refuses && rule.covers(name);
        };
        if (std::ranges::any_of(tools_, is_limited) && !tools_.contains(name)) {
            for (const std::string& rule : tools_) {
                if (!is_limited(rule) || !is_sound(rule)) continue;
                needs_.tools[rule];
                if (!is_refused(entry) && contains(entry["reason"].view(), rule)) note_rule(entry, rule);
            }
            for (const policy::Remedy& remedy : remedies_of(entry)) {
                if (remedy.list == policy::Remedy::List::tools) note_rule(entry, remedy.value);
            }
            return true;
        }
        std::vector<std::string> rules;
        if (policy::known_tool(entry["name"].view()).kind == policy::ToolKind::shell && !tools_.contains(name)) {
            const policy::ShellScript script = policy::read_shell(entry["input"].view());
            if (script.writes || script.has_variables) return false;
            for (const policy::Words& command : script.commands) {
                const auto pattern = policy::pattern_for(command);
                if (!pattern) return false;
                rules.push_back(fmt::format("{}({})", name, *pattern));
            }
        }
        for (const std::string& rule : rules) note_rule(entry, rule);
        return !rules.empty();
    }

    // The operator's own rules may hold any character. One that comes from what the agent tried must be plain.
    [[nodiscard]] bool is_sound(const std::string& rule) const {
        return (tools_.contains(rule) || is_plain_rule(rule)) && !policy::ToolRule::read(rule).problem();
    }

    void note_rule(const Json& entry, const std::string& rule) {
        if (!is_sound(rule)) return decline(entry, "a name that is not plain");
        note(needs_.tools, rule, entry);
    }

    // Returns the entry in the run's "programs" that allowed this program: its path, a folder above it, or its name.
    [[nodiscard]] std::string listed_as(const Json& entry) const {
        const std::string_view path = entry["name"].view();
        for (std::string_view above = path; above.starts_with('/'); above = above.substr(0, above.rfind('/'))) {
            if (programs_.contains(above)) return std::string(above);
        }
        const auto arguments = entry["arguments"].texts();
        const std::string_view called = arguments.empty() ? "" : std::string_view(arguments.front());
        for (const std::string_view name :
             {called, called.substr(called.rfind('/') + 1), path.substr(path.rfind('/') + 1)}) {
            if (programs_.contains(name)) return std::string(name);
        }
        return "";
    }

    void program(const Json& entry) {
        const std::string name =
            is_refused(entry) ? remedy_in(entry, policy::Remedy::List::programs) : listed_as(entry);
        if (name.empty()) return is_refused(entry) ? decline(entry, "no setting allows it") : void();
        note_program(entry, name);
    }

    void note_program(const Json& entry, const std::string& name) {
        // A name that could mean a group or a folder is declined, as it would allow far more than one program.
        if (!is_literal(name, "_-.+/@") || name.starts_with('@') || name.ends_with('.') || name.ends_with('/')) {
            return decline(entry, "a name that is not plain");
        }
        note(needs_.programs, name, entry);
    }

    void missed(const Json& entry) {
        const std::string path = remedy_in(entry, policy::Remedy::List::read);
        if (path.empty()) return;
        if (!path.starts_with('/') || !is_literal(path, "_-.+/@ ")) return decline(entry, "a name that is not plain");
        note(needs_.readable, path, entry);
    }

    void github(const Json& entry) {
        const std::string path = lower(entry["path"].view());
        if (is_refused(entry) && !entry.has("cure")) return decline(entry, "GitHub is read-only, or its route is off");
        if (path.ends_with("git-upload-pack")) note(needs_.github_switches, std::string("git"), entry);
        if (path.ends_with("/graphql") && entry["method"].view() == "POST") {
            note(needs_.github_switches, std::string("graphql"), entry);
        }
        // Only repositories that the operator named are proposed, as the token may reach others the agent guessed.
        const auto parts = split(std::string_view(path).substr(0, path.find('?')), '/');
        for (std::size_t i = 1; i + 1 < parts.size(); ++i) {
            std::string name = fmt::format("{}/{}", parts[i], parts[i + 1]);
            if (name.ends_with(".git")) name.resize(name.size() - 4);
            if (repositories_.contains(name) && is_literal(parts[i], "_-") && is_literal(name, "_-./") &&
                !name.ends_with('.') && !name.ends_with('/')) {
                note(needs_.repositories, name, entry);
            }
        }
    }

    // Whether `name`, or a domain above it written after `prefix`, is in the list.
    static bool has_domain_of(const Names& list, std::string_view name, const std::string& prefix) {
        if (list.contains(name)) return true;
        for (std::size_t dot; (dot = name.find('.')) != name.npos;) {
            name.remove_prefix(dot + 1);
            if (list.contains(prefix + std::string(name))) return true;
        }
        return false;
    }

    [[nodiscard]] bool in_setup() const { return phase_ == Phase::setup || phase_ == Phase::setup_again; }

    [[nodiscard]] bool was_proposed(const std::string& name) const {
        const auto next = needs_.hosts.lower_bound({name, 0});
        return next != needs_.hosts.end() && next->first.host == name;
    }

    void host(const Json& entry) {
        if (phase_ == Phase::setup_again && is_refused(entry))
            return decline(entry, "the patch made the set-up try it");
        const std::string name(entry["host"].view());
        if (is_refused(entry) && policy::is_background_call(name, entry["path"].view())) return;
        const std::uint64_t port = entry["port"].count();
        if (policy::normal_host(name) != name || port == 0 || port > 65535)
            return decline(entry, "no setting allows it");
        if (policy::is_private(name) || contains(entry["reason"].view(), "private address") ||
            has_domain_of(private_rules_, name, "*.")) {
            if (needs_.private_hosts.size() < most_rows || was_proposed(name)) needs_.private_hosts.insert(name);
            return decline(entry, "a private address");
        }
        const policy::HttpRequest request{std::string(entry["method"].view()),
                                          {name, static_cast<std::uint16_t>(port), port != 80},
                                          std::string(entry["path"].view())};
        const bool reads = request.method == "GET" || request.method == "HEAD";
        if (!reads && has_domain_of(github_domains_, name, "")) return decline(entry, "a write to GitHub");
        if (is_refused(entry) && !entry.has("cure")) return decline(entry, "no setting allows it");
        const bool is_git = policy::is_part_of_a_fetch(policy::git_request_of(request.method, request.target));
        if (is_git || entry["websocket"].is_true()) {
            note(needs_.hosts, HostNeed{name, request.origin.port, "", in_setup(), is_git ? "git" : "websocket"},
                 entry);
        } else if (const auto bundle = is_bundled(name) ? policy::bundle_allowing(request) : std::nullopt) {
            note(needs_.hosts, HostNeed{.host = *bundle, .for_setup = in_setup()}, entry);
        } else if (reads) {
            note(needs_.hosts, HostNeed{name, request.origin.port, "", in_setup()}, entry);
        } else {
            write(entry, request);
        }
    }

    void write(const Json& entry, const policy::HttpRequest& request) {
        const std::string path = request.target.substr(0, request.target.find('?'));
        if (std::ranges::find(policy::http_methods, request.method) == policy::http_methods.end() ||
            !is_literal(path, "_-./~@%+:=,") || policy::path_pattern_problem(path)) {
            return decline(entry, "a method or path that is not plain");
        }
        const HostNeed need{request.origin.host, request.origin.port, request.method, in_setup()};
        if (note(needs_.hosts, need, entry)) add_path(needs_.paths[need], path);
    }

    // Whether any bundle has this host. This cheap test spares most requests the slower bundle_allowing().
    bool is_bundled(std::string_view name) {
        if (bundled_hosts_.empty()) {
            for (const std::string& bundle : policy::bundle_names()) {
                for (const policy::NetworkRule& rule : policy::bundle_rules(bundle)) bundled_hosts_.insert(rule.host);
            }
        }
        return has_domain_of(bundled_hosts_, name, "*.");
    }

    Needs& needs_;
    std::string phase_ = Phase::agent;
    Names tools_;
    Names programs_;
    Names repositories_;
    Names private_rules_;
    Names bundled_hosts_;
    Names github_domains_{"github.com", "githubusercontent.com", "ghcr.io", "ghe.com"};
};

}  // namespace

void learn_from(int log, Needs& needs) {
    Learner learner(needs);
    const std::size_t runs_before = needs.runs;
    read_log(log, [&](const Line& line) { learner.add(line.entry); });
    if (needs.runs == runs_before) fail("the audit log has no start record");
}

}  // namespace cordon::audit
