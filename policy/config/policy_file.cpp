// Reads the policy file's keys. policy/policy.schema.json lists them for editors, and a test checks that both agree.
#include <algorithm>

#include "base/text.hpp"
#include "policy/config/draft.hpp"
#include "policy/rules/github.hpp"
#include "policy/rules/hosts.hpp"
#include "policy/rules/network.hpp"

namespace cordon::policy {
namespace {

constexpr std::uint64_t most_processes = 1U << 22;  // the kernel's own limit

// The proxy sets these itself, and a secret in one would change where a request goes or ends.
constexpr std::array<std::string_view, 9> framing_headers{"host",       "content-length", "transfer-encoding",
                                                          "connection", "upgrade",        "te",
                                                          "trailer",    "expect",         "accept-encoding"};

const std::vector<Setting>& items_under(const Setting& object, std::string_view key) {
    static const std::vector<Setting> none;
    const Setting* list = object.find(key);
    return list == nullptr ? none : list->items();
}

void add_each(const Setting& object, std::string_view key, Draft& draft, void (Draft::*add)(std::string_view)) {
    for (const Setting& item : items_under(object, key)) {
        item.read_with([&](std::string_view text) { (draft.*add)(text); });
    }
}

std::vector<std::string> read_each(const Setting& list, std::string (*parse)(std::string_view)) {
    std::vector<std::string> values;
    for (const Setting& item : list.items()) values.push_back(item.read_with(parse));
    return values;
}

// Refuses an empty list, because it could be read as allowing everything or nothing.
std::vector<std::string> read_non_empty(const Setting& list, std::string (*parse)(std::string_view)) {
    if (list.items().empty()) list.reject(in_quotes(list.key()) + " cannot be empty; leave it out for the default");
    return read_each(list, parse);
}

std::string parse_path_pattern(std::string_view text) {
    if (const auto problem = path_pattern_problem(text)) throw Error(*problem);
    return std::string(text);
}

std::string parse_header_name(std::string_view text) {
    const std::string name = lower(text);
    if (name.empty() || name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos) {
        fail("a header's name has only letters, digits, \"-\" and \"_\"");
    }
    if (std::ranges::find(framing_headers, name) != framing_headers.end()) fail("{} cannot carry a secret", text);
    return std::string(text);
}

std::string parse_secret_format(std::string_view text) {
    if (!contains(text, "{}") || text.find("{}") != text.rfind("{}")) {
        fail("the format must hold {{}} once, where the secret goes");
    }
    return parse_one_line(text);
}

std::string parse_user(std::string_view text) {
    if (contains(text, ":")) fail("a user's name cannot hold \":\"; the password goes in \"env\" or \"file\"");
    return parse_one_line(text);
}

std::string parse_parameter_name(std::string_view text) {
    if (!is_plain_name(text)) fail(R"(a parameter's name has only letters, digits, "-", "_" and ".")");
    return std::string(text);
}

// Refuses each of the `others` that the object has beside `key`.
void refuse_beside(const Setting& object, std::string_view key, std::initializer_list<std::string_view> others) {
    for (const std::string_view other : others) {
        if (const Setting* found = object.find(other))
            found->reject(fmt::format("{} cannot go with {}", in_quotes(other), in_quotes(key)));
    }
}

SecretSource read_secret_source(const Setting& object, Draft& draft) {
    object.allow_keys({"env", "file", "header", "format", "user", "query"});
    const Setting* env = object.find("env");
    const Setting* file = object.find("file");
    if ((env == nullptr) == (file == nullptr)) object.reject(R"(a secret needs either "env" or "file")");
    SecretSource secret;
    if (env) secret.env = env->read_with([&](std::string_view text) { return draft.claim_secret_variable(text); });
    if (file) secret.file = file->read_with([&](std::string_view text) { return draft.claim_secret_file(text); });
    if (const Setting* header = object.find("header")) secret.header = header->read_with(parse_header_name);
    // Headers such as x-api-key take the bare token.
    if (lower(secret.header) != "authorization") secret.format = "{}";
    if (const Setting* format = object.find("format")) secret.format = format->read_with(parse_secret_format);
    if (const Setting* user = object.find("user")) {
        refuse_beside(object, "user", {"header", "format", "query"});
        secret.user = user->read_with(parse_user);
    }
    if (const Setting* query = object.find("query")) {
        refuse_beside(object, "query", {"header", "format"});
        secret.query = query->read_with(parse_parameter_name);
    }
    return secret;
}

NetworkRule read_rule(const Setting& object, Draft& draft) {
    object.allow_keys({"host", "port", "methods", "paths", "private", "secret", "git", "websocket", "tunnel"});
    const Setting* host = object.find("host");
    if (host == nullptr) object.reject(R"(a rule needs a "host")");
    NetworkRule rule{.host = host->read_with(parse_host)};
    if (const Setting* port = object.find("port")) rule.port = static_cast<std::uint16_t>(port->integer(1, 65535));
    const auto is_on = [&](std::string_view key) { return object.find(key) != nullptr && object.find(key)->boolean(); };
    rule.git = is_on("git");
    rule.websocket = is_on("websocket");
    rule.tunnel = is_on("tunnel");
    if (rule.tunnel) {
        refuse_beside(object, "tunnel", {"methods", "paths", "secret", "git", "websocket"});
        if (rule.host.starts_with('*') || is_address(rule.host) || is_loopback(rule.host))
            host->reject("a tunnel needs one exact name, which the client gives in TLS");
    }
    // With a token, GET on every path of a git server would read far more than repositories.
    if (rule.git || rule.tunnel) rule.methods.clear();
    if (const Setting* methods = object.find("methods")) rule.methods = read_non_empty(*methods, parse_method);
    if (const Setting* paths = object.find("paths")) rule.paths = read_non_empty(*paths, parse_path_pattern);
    rule.allow_private = is_on("private");
    if (const Setting* secret = object.find("secret")) rule.secret = read_secret_source(*secret, draft);
    return rule;
}

void read_network(const Setting& object, Draft& draft, std::vector<NetworkRule>& rules,
                  void (Draft::*add_hosts)(std::string_view)) {
    for (const Setting& item : items_under(object, "network")) {
        if (item.is(Setting::Kind::object)) {
            rules.push_back(read_rule(item, draft));
        } else {
            item.read_with([&](std::string_view text) { (draft.*add_hosts)(text); });
        }
    }
}

void read_setup(const Setting& value, Draft& draft) {
    Setup& setup = draft.policy.setup;
    if (!value.is(Setting::Kind::object)) {
        setup.command.text = value.read_with(parse_command);
        return;
    }
    value.allow_keys({"run", "network", "key", "secrets_after_patch"});
    const Setting* run = value.find("run");
    if (run == nullptr) value.reject(R"(a set-up needs "run", its command)");
    setup.command.text = run->read_with(parse_command);
    draft.setup_has_own_network = value.find("network") != nullptr;
    read_network(value, draft, setup.network, &Draft::add_setup_hosts);
    if (const Setting* key = value.find("key")) setup.key = read_non_empty(*key, parse_key_pattern);
    if (const Setting* secrets = value.find("secrets_after_patch")) setup.secrets_after_patch = secrets->boolean();
}

void add_ports(const Setting& file, std::string_view key, Draft& draft, void (Draft::*add)(std::string_view)) {
    for (const Setting& item : items_under(file, key)) {
        const std::string text = item.is(Setting::Kind::number) ? std::to_string(item.integer(1, 65535)) : item.text();
        item.located([&] { (draft.*add)(text); });
    }
}

void read_files(const Setting& object, Draft& draft) {
    object.allow_keys({"read", "scratch", "hide", "protect"});
    add_each(object, "read", draft, &Draft::add_read);
    add_each(object, "scratch", draft, &Draft::add_scratch);
    add_each(object, "hide", draft, &Draft::add_hide);
    add_each(object, "protect", draft, &Draft::add_protect);
}

GitHub read_github(const Setting& value) {
    if (value.is(Setting::Kind::boolean)) return {.enabled = value.boolean()};
    value.allow_keys({"repos", "git", "graphql"});
    GitHub github;
    if (const Setting* repos = value.find("repos")) github.repos = read_each(*repos, parse_repository);
    if (const Setting* git = value.find("git")) github.git = git->boolean();
    if (const Setting* graphql = value.find("graphql")) github.graphql = graphql->boolean();
    return github;
}

double read_dollars(const Setting& value) {
    if (value.number() < 0) value.reject(in_quotes(value.key()) + " cannot be negative");
    return value.number();
}

Price read_price(const Setting& object) {
    object.allow_keys({"input", "output", "cache_read"});
    const Setting* input = object.find("input");
    const Setting* output = object.find("output");
    const Setting* cache_read = object.find("cache_read");
    if (input == nullptr || output == nullptr) object.reject(R"(a price needs "input" and "output")");
    return {read_dollars(*input), read_dollars(*output),
            cache_read ? read_dollars(*cache_read) : read_dollars(*input) / 10};
}

Model read_model(const Setting& object) {
    object.allow_keys({"budget_usd", "allow", "prices", "providers"});
    Model model{.providers = {}};
    for (const Setting& item : items_under(object, "providers"))
        model.providers.push_back(item.read_with(parse_provider));
    if (const Setting* list = object.find("providers"); list && model.providers.empty())
        list->reject(R"("providers" cannot be empty; leave it out for the default)");
    if (const Setting* budget = object.find("budget_usd")) model.budget_usd = read_dollars(*budget);
    if (const Setting* allow = object.find("allow")) model.allow = read_non_empty(*allow, parse_one_line);
    if (const Setting* prices = object.find("prices")) {
        for (const Setting& price : prices->members()) model.prices[price.key()] = read_price(price);
    }
    return model;
}

// Reads a time or a size. A bare number is refused, because its unit would have to be guessed.
template <typename Parse>
auto read_quantity(const Setting& value, std::string_view example, Parse parse) {
    if (value.is(Setting::Kind::number)) {
        value.reject(fmt::format("{} needs a unit, as in \"{}\"", in_quotes(value.key()), example));
    }
    return value.read_with(parse);
}

Limits read_limits(const Setting& object) {
    object.allow_keys({"time", "memory", "processes", "disk"});
    Limits limits;
    if (const Setting* time = object.find("time")) limits.time = read_quantity(*time, "30m", parse_duration);
    limits.time_was_chosen = object.find("time") != nullptr;
    if (const Setting* memory = object.find("memory")) limits.memory = read_quantity(*memory, "8G", parse_size);
    if (const Setting* processes = object.find("processes")) limits.processes = processes->integer(1, most_processes);
    if (const Setting* disk = object.find("disk")) limits.disk = read_quantity(*disk, "20G", parse_size);
    return limits;
}

}  // namespace

void add_policy_file(const Setting& file, Draft& draft) {
    file.allow_keys({"$schema", "mode", "tools", "programs", "env", "files", "network", "forward", "publish", "github",
                     "model", "limits", "setup", "check"});
    Policy& policy = draft.policy;
    if (file.find("tools")) draft.forget_default_tools();
    if (file.find("programs")) policy.programs.clear();
    add_each(file, "tools", draft, &Draft::add_tool);
    add_each(file, "programs", draft, &Draft::add_program);
    read_network(file, draft, policy.network, &Draft::add_hosts);
    if (const Setting* setup = file.find("setup")) read_setup(*setup, draft);
    if (const Setting* check = file.find("check")) policy.check.text = check->read_with(parse_command);
    add_ports(file, "forward", draft, &Draft::add_forward);
    add_ports(file, "publish", draft, &Draft::add_publish);
    add_each(file, "env", draft, &Draft::add_variable);
    if (const Setting* files = file.find("files")) read_files(*files, draft);
    if (const Setting* github = file.find("github")) policy.github = read_github(*github);
    if (const Setting* model = file.find("model")) policy.model = read_model(*model);
    if (const Setting* limits = file.find("limits")) policy.limits = read_limits(*limits);
}

}  // namespace cordon::policy
