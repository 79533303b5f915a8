#include "supervisor/phases/check.hpp"

#include <algorithm>

#include "audit/phases.hpp"
#include "base/text.hpp"
#include "workspace/diff/manifests.hpp"
#include "workspace/layers/test_files.hpp"

namespace cordon::supervisor {
namespace {

using audit::CheckResult;
using LowerLayers = std::vector<workspace::LowerLayer>;

// The patch's files that the check started, or gave to an interpreter as its script.
std::vector<std::string> changed_scripts(const RunContext& run, const std::vector<std::string>& paths) {
    const int log = run.record.log().fd();
    return in_worker({.descriptors = {log}}, [&] {
        audit::Started started = audit::started_in_phase(log, audit::Phase::check);
        started.scripts.merge(started.programs);
        std::vector<std::string> changed;
        std::ranges::copy_if(paths, std::back_inserter(changed), [&](const std::string& path) {
            const std::string whole = run.order.policy.workspace + "/" + path;
            return std::ranges::any_of(started.scripts, [&](std::string_view script) {
                if (script.starts_with("./")) script.remove_prefix(2);
                return whole == script ||
                       (whole.ends_with(script) && whole.substr(0, whole.size() - script.size()).ends_with('/'));
            });
        });
        return changed;
    });
}

class Check {
public:
    Check(const RunContext& run, const LowerLayers& set_up, CheckResult& result)
        : run_(run), policy_(run.order.policy), set_up_(set_up), result_(result) {}

    bool passes_as_it_is() {
        const bool passed = passes_on(set_up_);
        result_.verdict = CheckResult::empty;
        return passed;
    }

    bool passes_with(const workspace::LaidPatch& patch) {
        result_.changed_tests = first_paths(patch.changed_tests);
        result_.changed_command = first_paths(patch.changed_test_settings);
        const auto layers = layers_with(patch);
        const bool passed = layers && passes_on(*layers);
        std::set<std::string> changed(patch.changed_test_settings.begin(), patch.changed_test_settings.end());
        std::ranges::move(changed_scripts(run_, patch.paths), std::inserter(changed, changed.end()));
        result_.changed_command = first_paths({changed.begin(), changed.end()});
        result_.verdict = passed ? CheckResult::verified : CheckResult::failed;
        if (passed || !layers) return passed;

        if (run_.order.setup && policy_.setup.key.empty() && std::ranges::any_of(patch.paths, workspace::is_manifest)) {
            run_.notes.emplace_back(
                "the check had the dependencies from before the patch; to have the set-up run "
                "again when they change, name their files in the policy's setup.key");
        }
        const Step before(run_, *run_.order.check,
                          {audit::Phase::check_before, "check, without the patch", "check-without-patch.log"}, set_up_);
        result_.exit_without_patch = before.ending().exit;
        if (!before.ending().succeeded()) result_.verdict = CheckResult::already_failing;
        return false;
    }

private:
    [[nodiscard]] std::vector<std::string> first_paths(std::vector<std::string> paths) const {
        paths.resize(std::min<std::size_t>(paths.size(), 100));
        return paths.empty() ? paths : run_.order.secrets.masked(std::move(paths));
    }

    bool succeeded(const Step& step, std::string_view what) {
        if (step.ending().succeeded()) return true;
        result_.log_tail = step.log_tail();
        if (!step.ending().message.empty()) run_.notes.push_back(fmt::format("{} {}", what, step.ending().message));
        return false;
    }

    bool passes_on(const LowerLayers& layers) {
        const Step step(run_, *run_.order.check, {audit::Phase::check, "check", "check.log"}, layers);
        result_.exit = step.ending().exit;
        return succeeded(step, "the check");
    }

    void note_changes_beside_patch(const workspace::Sealed& sealed) {
        std::vector<std::string> paths;
        for (const workspace::ShownChange& change : sealed.shown) {
            paths.push_back(change.path);
            if (workspace::changes_tests(change.path, "", "")) result_.changed_tests.push_back(change.path);
        }
        result_.changed_tests = first_paths(result_.changed_tests);
        if (!paths.empty())
            run_.notes.push_back("run on the patch, the set-up changed " + first_few(paths) +
                                 ", which the check saw and which is no part of the patch");
    }

    // Returns nothing if the set-up had to run again, and failed.
    std::optional<LowerLayers> layers_with(const workspace::LaidPatch& patch) {
        const auto keeps_key = [&] {
            return workspace::key_files_among(patch.paths, policy_.workspace, policy_.setup.key, run_.order.git)
                .empty();
        };
        LowerLayers layers{patch.layer};
        if (policy_.setup.key.empty() || in_worker({}, keeps_key)) {
            layers.insert(layers.end(), set_up_.begin(), set_up_.end());
            return layers;
        }
        const Step step(run_, run_.order.setup->after_patch,
                        {audit::Phase::setup_again, "set-up again, as the patch changes its key", "check.log"}, layers);
        if (succeeded(step, "the set-up")) {
            const std::string folder = make_folder_for_layers(run_, "setup-again");
            const workspace::Sealed sealed = step.seal(workspace::Keeping::everything, folder);
            note_changes_beside_patch(sealed);
            layers = layers_in(folder, sealed);
            layers.push_back(patch.layer);
            return layers;
        }
        const auto has_secret = [](const policy::NetworkRule& rule) { return rule.secret.has_value(); };
        if (!policy_.setup.secrets_after_patch && std::ranges::any_of(policy_.setup.network, has_secret)) {
            run_.notes.emplace_back(
                R"(the set-up ran the agent's code, so its rules had no secrets; to allow them, add )"
                R"("secrets_after_patch": true to the policy's "setup")");
        }
        return std::nullopt;
    }

    const RunContext& run_;
    const policy::Policy& policy_;
    const LowerLayers& set_up_;
    CheckResult& result_;
};

}  // namespace

void run_check(const RunContext& run, const LowerLayers& set_up, const workspace::LaidPatch* patch,
               CheckResult& result) {
    Check check(run, set_up, result);
    if (patch != nullptr ? check.passes_with(*patch) : check.passes_as_it_is()) return;
    throw Ending{outcome::check_failed, exit_status::check_failed};
}

}  // namespace cordon::supervisor
