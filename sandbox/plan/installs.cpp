#include "sandbox/plan/installs.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "sandbox/linux/identity.hpp"

namespace cordon::sandbox {
namespace {

constexpr const char* stand_ins = "/run/cordon/bin";
constexpr const char* no_root =
#include "sandbox/plan/no_root.sh.inc"
    ;

// Whether the agent can write beside a program, as its caller could.
bool can_install_beside(const SandboxPlan& plan, const std::string& program) {
    const std::string real = trace(program).real;
    const auto holder = plan.mounts.find(plan.enclosing_mount(real));
    return holder != plan.mounts.end() && holder->second.is_overlay() && holder->second.rights.write &&
           (plan.caller.privileged || owner_of(real).uid == plan.caller.ids.uid);
}

}  // namespace

void plan_installs(SandboxPlan& plan) {
    Variables& variables = plan.environment;
    const std::string path = variables["PATH"];
    std::vector<std::string> folders{stand_ins};
    for (const char* name : {"sudo", "apt", "apt-get"}) {
        if (find_program(name, path))
            plan.mounts[fmt::format("{}/{}", stand_ins, name)] = {
                .kind = Mount::Kind::blank, .rights = {.run = true}, .text = no_root};
    }
    if (const auto node = find_program("node", path); node && !can_install_beside(plan, *node)) {
        const std::string prefix = plan.caller.home + "/.npm-for-the-run";
        if (variables.emplace("npm_config_prefix", prefix).second) folders.push_back(prefix + "/bin");
    }
    folders.push_back(path);
    // pip installs here by itself if it cannot write to its own folder. Nothing of the system's can break.
    const std::string pips = plan.caller.home + "/.local/bin";
    if (!contains(":" + path + ":", ":" + pips + ":")) folders.push_back(pips);
    variables.emplace("PIP_BREAK_SYSTEM_PACKAGES", "1");
    variables["PATH"] = join(folders, ":");
}

}  // namespace cordon::sandbox
