#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "base/text.hpp"
#include "tests/support/scene.hpp"
#include "tests/support/scripted_model.hpp"

namespace cordon::test {

inline const std::string providers_key = "made-up-key-of-a-provider-0123456789";

// A caller with a small repository, and a stand-in for every provider.
struct Stage {
    Stage() {
        scene.environment["PATH"] += ":" + tool_path("node_modules/.bin");
        scene.shell(
            R"x(git init -q -b main; echo 'echo wrong' > app.sh; echo '[ "$(sh app.sh)" = right ] && echo tests-pass' > t.sh
                       git add -A; git commit -qm start)x");
    }

    // Sets what someone who uses this provider without cordon would have set.
    void use(std::string_view provider) {
        const std::string url = api.url();
        const std::map<std::string_view, Variables> settings{
            {"anthropic", {{"ANTHROPIC_BASE_URL", url}, {"ANTHROPIC_API_KEY", providers_key}}},
            {"bedrock",
             {{"CLAUDE_CODE_USE_BEDROCK", "1"},
              {"ANTHROPIC_BEDROCK_BASE_URL", url},
              {"AWS_REGION", "eu-west-1"},
              {"AWS_ACCESS_KEY_ID", "AKIAMADEUP0123456789"},
              {"AWS_SECRET_ACCESS_KEY", "made-up-signing-key-9876543210"},
              {"AWS_SESSION_TOKEN", providers_key}}},
            {"mantle",
             {{"CLAUDE_CODE_USE_MANTLE", "1"},
              {"ANTHROPIC_BEDROCK_MANTLE_BASE_URL", url + "/anthropic"},
              {"AWS_BEARER_TOKEN_BEDROCK", providers_key}}},
            {"vertex",
             {{"CLAUDE_CODE_USE_VERTEX", "1"},
              {"ANTHROPIC_VERTEX_BASE_URL", url + "/v1"},
              {"ANTHROPIC_VERTEX_PROJECT_ID", "shop"},
              {"CLAUDE_CODE_SKIP_VERTEX_AUTH", "1"},
              {"ANTHROPIC_AUTH_TOKEN", providers_key}}},
            {"foundry",
             {{"CLAUDE_CODE_USE_FOUNDRY", "1"},
              {"ANTHROPIC_FOUNDRY_BASE_URL", url + "/anthropic"},
              {"ANTHROPIC_FOUNDRY_API_KEY", providers_key}}},
            {"openai", {{"OPENAI_BASE_URL", url + "/v1"}, {"OPENAI_API_KEY", providers_key}}},
            {"gemini", {{"GOOGLE_GEMINI_BASE_URL", url}, {"GEMINI_API_KEY", providers_key}}}};
        for (const auto& [name, value] : settings.at(provider)) scene.environment[name] = value;
    }

    [[nodiscard]] std::string policy(const std::string& text) const {
        return scene.write(scene.top / "policy.json", text);
    }

    // The requests whose path has this part.
    [[nodiscard]] std::vector<nlohmann::json> requests(std::string_view part = "") const {
        auto all = api.requests();
        std::erase_if(all, [&](const nlohmann::json& one) { return !contains(one.value("path", ""), part); });
        return all;
    }

    // Each as "allow Read".
    [[nodiscard]] std::vector<std::string> tool_verdicts() const {
        std::vector<std::string> verdicts;
        for (const nlohmann::json& record : scene.records("tool"))
            verdicts.push_back(record.value("verdict", "") + " " + record.value("name", ""));
        return verdicts;
    }

    [[nodiscard]] double cost() const {
        double sum = 0;
        for (const nlohmann::json& record : scene.records("response")) sum += record.value("cost_usd", 0.0);
        return sum;
    }

    Scripted api{"tests/providers/providers.py", nlohmann::json::array()};
    Scene scene{::geteuid() == 0 ? Caller::root : Caller::rootless};
};

inline nlohmann::json call_of(const std::string& tool, const nlohmann::json& input) {
    return {{"tool", tool}, {"input", input}};
}

// A script with one step in each turn.
inline nlohmann::json one_by_one(const std::vector<nlohmann::json>& steps) {
    nlohmann::json turns = nlohmann::json::array();
    for (const nlohmann::json& step : steps) turns.push_back(nlohmann::json::array({step}));
    return turns;
}

}  // namespace cordon::test
