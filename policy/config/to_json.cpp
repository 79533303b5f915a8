#include <nlohmann/json.hpp>

#include "policy/config/presets.hpp"
#include "policy/config/resolve.hpp"
#include "policy/rules/providers.hpp"

namespace cordon::policy {
namespace {

using OrderedJson = nlohmann::ordered_json;

OrderedJson rule_as_json(const NetworkRule& rule) {
    OrderedJson json;
    json["host"] = rule.host;
    if (rule.refuses) return {{"host", rule.host}, {"refused", true}};
    json["port"] = rule.port;
    json["methods"] = rule.methods;
    json["paths"] = rule.paths;
    if (rule.allow_private) json["private"] = true;
    if (rule.git) json["git"] = true;
    if (rule.websocket) json["websocket"] = true;
    if (rule.tunnel) json["tunnel"] = true;
    if (!rule.bundle.empty()) json["bundle"] = rule.bundle;
    if (const auto& secret = rule.secret) {
        json["secret"][secret->env.empty() ? "file" : "env"] = secret->env + secret->file;
        if (!secret->user.empty() || !secret->query.empty()) {
            json["secret"][secret->user.empty() ? "query" : "user"] = secret->user + secret->query;
        } else {
            json["secret"]["header"] = secret->header;
            json["secret"]["format"] = secret->format;
        }
    }
    return json;
}

OrderedJson github_as_json(const GitHub& github) {
    if (!github.enabled) return false;
    OrderedJson json;
    json["repos"] = github.repos;
    json["own_repository"] = github.own_repository;
    json["git"] = github.git;
    json["graphql"] = github.graphql;
    json["api_url"] = github.api_url;
    json["server_url"] = github.server_url;
    return json;
}

OrderedJson model_as_json(const Model& model) {
    OrderedJson json;
    json["budget_usd"] = model.budget_usd;
    json["allow"] = model.allow;
    for (const Provider provider : model.providers) json["providers"].push_back(name_of(provider));
    for (const auto& [name, price] : model.prices) {
        // The names are unique already, and ordered_json's own insertion would search them all each time.
        auto& prices = json.emplace("prices", OrderedJson::object()).first->get_ref<OrderedJson::object_t&>();
        OrderedJson& entry = prices.emplace_back(name, nullptr).second;
        entry["input"] = price.input;
        entry["output"] = price.output;
        entry["cache_read"] = price.cache_read;
    }
    return json;
}

}  // namespace

std::string to_json(const Policy& policy) {
    OrderedJson json;
    json["mode"] = name_of(policy.mode);
    json["workspace"] = policy.workspace;
    json["tools"] = policy.tools;
    json["programs"] = policy.programs;
    json["env"] = OrderedJson::array();
    for (const PassedVariable& variable : policy.env) json["env"].push_back(variable.name);
    json["files"]["read"] = policy.files.read;
    json["files"]["scratch"] = policy.files.scratch;
    json["files"]["hide"] = policy.files.hide;
    json["files"]["protect"] = policy.files.protect;
    json["network"] = OrderedJson::array();
    for (const NetworkRule& rule : policy.network) json["network"].push_back(rule_as_json(rule));
    json["forward"] = OrderedJson::array();
    for (const Forward& forward : policy.forward) {
        json["forward"].push_back(std::to_string(forward.port) + "=" + forward.target_host + ":" +
                                  std::to_string(forward.target_port));
    }
    for (const auto& [port, inner_port] : policy.publish)
        json["publish"].push_back(std::to_string(port) + ":" + std::to_string(inner_port));
    json["github"] = github_as_json(policy.github);
    json["model"] = model_as_json(policy.model);
    json["limits"]["time_ms"] = policy.limits.time.count();
    json["limits"]["memory_bytes"] = policy.limits.memory;
    json["limits"]["processes"] = policy.limits.processes;
    json["limits"]["disk_bytes"] = policy.limits.disk;
    if (const Setup& setup = policy.setup; setup.command) {
        json["setup"] = {{"run", setup.command.text},
                         {"network", OrderedJson::array()},
                         {"key", setup.key},
                         {"secrets_after_patch", setup.secrets_after_patch}};
        for (const NetworkRule& rule : setup.network) json["setup"]["network"].push_back(rule_as_json(rule));
    }
    if (policy.check) json["check"] = policy.check.text;
    return json.dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
}

}  // namespace cordon::policy
