#include "bot/github/sandbox_policy.hpp"

#include "bot/commands/table.hpp"
#include "bot/text/settings_json.hpp"
#include "policy/config/jsonc.hpp"

namespace cordon::bot {

Json sandbox_policy(const Job& job, Reader& reader) {
    const std::string& path = job.settings().policy;
    Json policy = Json::object({});
    if (!path.empty()) {
        const auto file = policy::Setting::parse(reader.configured_file(path), path);
        // texts() throws if "protect" is malformed. The list is rewritten below, so cordon would not see the mistake.
        if (const auto* files = file.find("files"); files != nullptr && files->find("protect") != nullptr) {
            std::ignore = files->find("protect")->texts();
        }
        policy = json_of(file);
    }
    if (!job.request.command->runs_code()) return policy;

    for (const std::string& phase : job.config.phases.keys()) {
        if (!policy.has(phase)) policy = policy.with(phase, job.config.phases[phase]);
    }
    auto protect = policy["files"]["protect"].texts();
    protect.push_back("/" + std::string(config_path));
    protect.push_back("/" + job.config.learnings);
    for (const auto& [name, settings] : job.config.commands) {
        if (!settings.policy.empty()) protect.push_back("/" + settings.policy);
        if (!settings.instructions.empty()) protect.push_back("/" + settings.instructions);
    }
    return policy.with("github", false).with("files", policy["files"].with("protect", protect));
}

}  // namespace cordon::bot
