#pragma once

#include "tests/end_to_end/helpers.hpp"
#include "tests/support/scripted_model.hpp"

namespace cordon::test {

// The real Claude Code, with a scripted model.
class WithClaude : public AsEachCaller {
protected:
    WithClaude() {
        scene.install_claude();
        scene.environment.insert({{"ANTHROPIC_API_KEY", made_up_model_token}, {"ANTHROPIC_BASE_URL", model.url()}});
    }

    static nlohmann::json turn(const std::string& tool, const nlohmann::json& input) {
        return nlohmann::json::array({{{"tool", tool}, {"input", input}}});
    }
    static nlohmann::json words(const std::string& text) { return nlohmann::json::array({{{"text", text}}}); }
    // All that the model has been told, as of its last request.
    [[nodiscard]] std::string conversation() const { return model.requests().back()["body"]; }

    ScriptedModel model;
};

}  // namespace cordon::test
