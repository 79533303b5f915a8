#include <unistd.h>

#include <nlohmann/json.hpp>
#include <set>

#include "audit/wording.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/load_policy.hpp"
#include "supervisor/order.hpp"

namespace cordon::cli {
namespace {

using sandbox::Mount;

std::string describe_mount(const Mount& mount) {
    if (mount.kind == Mount::Kind::blank) return mount.text.empty() ? "hidden" : "replaced";
    if (mount.kind == Mount::Kind::keystore) return "the run's CA";
    if (mount.kind == Mount::Kind::loader) return "read-only; cannot be started by itself";
    if (!mount.source.empty()) return "the files of /etc that are as their packages installed them";
    std::string text = mount.kind == Mount::Kind::scratch ? "empty and writable"
                       : mount.rights.write               ? "copy-on-write"
                                                          : "read-only";
    return text + (mount.rights.run ? "" : ", noexec");
}

nlohmann::ordered_json describe_sandbox(const sandbox::SandboxPlan& plan) {
    std::map<std::string, std::string> files{{"/dev", "null, zero, full, random, urandom, and terminals of its own"},
                                             {"/proc", "the agent's own processes"},
                                             {sandbox::ca_bundle, "the run's CA"},
                                             {sandbox::java_keystore, "the run's CA"}};
    for (const auto& [path, text] : plan.files) files[path] = "made for the run";
    for (const auto& [path, mount] : plan.mounts) {
        files[path] = describe_mount(mount);
        for (const workspace::Mask& mask : mount.masks)
            files[path + "/" + mask.path] = mask.replacement ? "replaced" : "hidden";
    }
    std::set<std::string> programs;
    for (const std::string& path : plan.programs.paths()) {
        if (::access(path.c_str(), F_OK) == 0 || plan.mounts.contains(path)) programs.insert(path);
    }
    return {{"environment", plan.environment}, {"files", files}, {"programs", programs}};
}

}  // namespace

int policy_show(const PolicyArguments& arguments, const std::vector<std::string>& command) {
    const policy::Policy policy = load_policy(arguments);
    auto shown = nlohmann::ordered_json::parse(policy::to_json(policy));
    supervisor::Job job{.command = command};
    agents::prepare_for_every_agent(job);
    shown["sandbox"] = describe_sandbox(supervisor::preview(policy, job));
    // Some of these file names come from the untrusted checkout, so the JSON is escaped for terminals and CI runners.
    write_all(STDOUT_FILENO, audit::inert_json(shown.dump(2, ' ', true, nlohmann::json::error_handler_t::replace)),
              "standard output");
    return 0;
}

}  // namespace cordon::cli
