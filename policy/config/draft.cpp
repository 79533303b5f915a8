#include "policy/config/draft.hpp"

#include <algorithm>

#include "base/paths.hpp"
#include "base/text.hpp"
#include "policy/config/presets.hpp"
#include "policy/rules/path_patterns.hpp"
#include "policy/rules/tool_rules.hpp"

namespace cordon::policy {
namespace {

bool is_managed_variable(std::string_view name) {
    return std::ranges::find(managed_variables, name) != managed_variables.end();
}

void add_or_expand(std::vector<std::string>& list, std::string item, const std::vector<std::string>& defaults) {
    if (item == "@default") {
        list.insert(list.end(), defaults.begin(), defaults.end());
    } else {
        list.push_back(std::move(item));
    }
}

void drop_repeats(std::vector<std::string>& list) {
    std::set<std::string> seen;
    std::erase_if(list, [&](const std::string& item) { return !seen.insert(item).second; });
}

// The gitignore-style pattern for just this path.
std::string pattern_for_path(std::string_view relative) {
    std::string pattern = "/";
    for (const char letter : relative) {
        if (contains("\\*?[ ", {&letter, 1})) pattern += '\\';
        pattern += letter;
    }
    return pattern;
}

}  // namespace

Draft::Draft(Mode mode, PathBases bases)
    : policy{.mode = mode,
             .workspace = bases.workspace,
             .programs = default_programs(mode),
             .model = {.providers = {}}},
      bases_(std::move(bases)) {}

void Draft::add_tool(std::string_view text) {
    std::string tool = parse_tool(text);
    if (tool == "@default") {
        has_default_tools_ = true;
    } else {
        policy.tools.push_back(std::move(tool));
    }
}

// A rule on a tool's arguments takes the place of the mode's own entry, and brings what it needs.
void Draft::finish_tools() {
    std::vector<std::string> defaults = has_default_tools_ ? default_tools(policy.mode) : std::vector<std::string>();
    std::vector<std::string> editable;
    const bool may_start_anything = std::ranges::count(policy.programs, "@system") > 0;
    for (const std::string& text : policy.tools) {
        const ToolRule rule = ToolRule::read(text);
        if (!rule.argument) continue;
        if (rule.refuses) {
            if (rule.limits_edits()) policy.files.protect.push_back(rule.path_pattern(bases_.workspace, bases_.home));
            continue;
        }
        std::erase_if(defaults, [&](const std::string& name) { return rule.covers(name); });
        if (rule.limits_edits())
            editable.push_back(std::string(only_prefix) + rule.path_pattern(bases_.workspace, bases_.home));
        for (const std::string& program : may_start_anything ? std::vector<std::string>() : rule.programs())
            add_program(program);
    }
    if (std::ranges::count(policy.tools, "Edit") == 0)
        policy.files.protect.insert(policy.files.protect.end(), editable.begin(), editable.end());
    policy.tools.insert(policy.tools.begin(), defaults.begin(), defaults.end());
}

void Draft::add_program(std::string_view text) {
    add_or_expand(policy.programs, parse_program(text, bases_), default_programs(policy.mode));
}

void Draft::add_hosts(std::string_view text) {
    if (!hosts_.insert(lower(text)).second) return;
    for (NetworkRule& rule : parse_hosts(text)) policy.network.push_back(std::move(rule));
}

void Draft::add_setup_hosts(std::string_view text) {
    std::ranges::move(parse_hosts(text), std::back_inserter(policy.setup.network));
}

void Draft::add_forward(std::string_view text) {
    const Forward forward = parse_forward(text);
    const Forward& kept = forwards_.emplace(forward.port, forward).first->second;
    if (kept.target_host != forward.target_host || kept.target_port != forward.target_port) {
        fail("port {} is already forwarded to {}:{}", kept.port, kept.target_host, kept.target_port);
    }
}

void Draft::add_publish(std::string_view text) {
    const Published wanted = parse_published(text);
    const auto kept = std::ranges::find(policy.publish, wanted.port, &Published::port);
    if (kept == policy.publish.end()) return policy.publish.push_back(wanted);
    if (kept->inner_port != wanted.inner_port) fail("port {} already leads to port {}", kept->port, kept->inner_port);
}

void Draft::add_hide(std::string_view text) {
    const std::size_t start = text.starts_with('!') ? 1 : 0;
    std::string pattern(text);
    if (text.substr(start).starts_with("~/")) pattern.replace(start, 1, parse_path("~", bases_));
    policy.files.hide.push_back(parse_file_pattern(pattern));
}

void Draft::add_protect(std::string_view text) {
    policy.files.protect.push_back(parse_file_pattern(text));
}

std::string Draft::path_without_secrets(std::string_view text) const {
    std::string path = parse_path(text, bases_);
    const std::string folder = path.ends_with('/') ? path : path + "/";
    const auto next = secret_files_.lower_bound(folder);
    if (secret_files_.contains(path) || (next != secret_files_.end() && next->starts_with(folder))) {
        fail("{} would show the agent a rule's secret file; keep that file elsewhere", in_quotes(text));
    }
    return path;
}

void Draft::add_read(std::string_view text) {
    policy.files.read.push_back(path_without_secrets(text));
}

void Draft::add_scratch(std::string_view text) {
    policy.files.scratch.push_back(path_without_secrets(text));
}

void Draft::add_variable(std::string_view text) {
    PassedVariable variable = parse_variable(text);
    if (is_managed_variable(variable.name) || secret_variables_.contains(variable.name)) {
        fail(
            "{} is a token that cordon manages, so it cannot be passed in; leave it out, and the proxy adds it to the "
            "agent's requests",
            variable.name);
    }
    variables_[variable.name] = std::move(variable.value);
}

std::string Draft::claim_secret_variable(std::string_view text) {
    if (is_managed_variable(text)) {
        fail("{} holds the model's or GitHub's token, which a rule cannot send elsewhere; use a token of its own",
             text);
    }
    return *secret_variables_.insert(parse_variable_name(text)).first;
}

std::string Draft::claim_secret_file(std::string_view text) {
    return *secret_files_.insert(parse_path(text, bases_)).first;
}

Policy Draft::finish(std::string_view policy_path) && {
    finish_tools();
    for (auto* list :
         {&policy.tools, &policy.programs, &policy.files.read, &policy.files.scratch, &policy.github.repos}) {
        drop_repeats(*list);
    }
    for (auto& [name, value] : variables_) policy.env.push_back({name, std::move(value)});
    for (auto& [port, forward] : forwards_) policy.forward.push_back(std::move(forward));
    policy.files.secrets.assign(secret_files_.begin(), secret_files_.end());
    if (!setup_has_own_network) std::ranges::copy(policy.network, std::back_inserter(policy.setup.network));
    if (!policy.setup.command) policy.setup = {};
    if (policy.mode != Mode::fix) policy.check = {};
    // These patterns are added last, so that no "!" pattern can override them.
    const auto shield = [&](std::vector<std::string>& patterns, std::string_view path) {
        if (const auto relative = path_below(policy.workspace, path)) patterns.push_back(pattern_for_path(*relative));
    };
    for (const std::string& file : secret_files_) shield(policy.files.hide, file);
    if (!policy_path.empty()) shield(policy.files.protect, parse_path(policy_path, bases_));
    return std::move(policy);
}

}  // namespace cordon::policy
