#include "cli/carry_on.hpp"

#include <algorithm>

#include "audit/results.hpp"
#include "base/say.hpp"
#include "base/text.hpp"
#include "cli/run_folder.hpp"
#include "sandbox/plan/agent_environment.hpp"
#include "supervisor/phases/carry_on.hpp"
#include "workspace/git/look_up.hpp"

namespace cordon::cli {
namespace {

// Each run in a chain adds layers, of which one mount can name only so many.
constexpr std::size_t longest_chain = 100;

// Agents end by printing a command such as "claude --resume ID". Returns that id, which may be empty.
std::optional<std::string> take_own_resume_option(std::vector<std::string>& words) {
    const auto option = std::ranges::find_if(words, [](const std::string& word) {
        return word == "--continue" || word == "-c" || word == "--resume" || word == "-r" ||
               word.starts_with("--resume=");
    });
    if (option == words.end()) return std::nullopt;
    const bool has_value =
        (*option == "--resume" || *option == "-r") && option + 1 != words.end() && !option[1].starts_with('-');
    std::string id = has_value ? option[1] : contains(*option, "=") ? option->substr(option->find('=') + 1) : "";
    words.erase(option, option + (has_value ? 2 : 1));
    return id;
}

std::string conversation_in(const supervisor::EarlierRun& run, const agents::Agent* agent, const std::string& wanted) {
    const std::string home = sandbox::trace(sandbox::the_caller().home).real;
    for (const workspace::LowerLayer& layer : run.layers) {
        if (agent == nullptr || layer.path != home) continue;
        for (const std::string& id : agent->conversations(layer.folder)) {
            if (wanted.empty() || id == wanted) return id;
        }
    }
    return "";
}

Continuation from_named_run(const std::string& named, const policy::Policy& policy, const agents::Agent* agent) {
    const supervisor::RunIndex index = callers_runs();
    const auto by_id = index.find(named);
    const RunEntry entry = by_id ? *by_id : find_run(named, Having::audit);
    if (!entry.workspace.empty() && entry.workspace != policy.workspace)
        fail("that run was in {}, not in {}; go there", entry.workspace, policy.workspace);
    Continuation found{supervisor::open_kept_run(index.state(), policy.workspace, entry.id)};
    if (!found.run) {
        fail(
            "there is nothing to continue: that run left nothing, ran elsewhere, or has expired, as runs do after {} "
            "days",
            supervisor::kept_runs_lifetime.count());
    }
    found.conversation = conversation_in(*found.run, agent, "");
    return found;
}

Continuation from_latest_run(const policy::Policy& policy, const agents::Agent* agent,
                             const std::string& conversation) {
    const std::string state = callers_runs().state();
    Continuation latest;
    for (const std::string& id : supervisor::kept_runs_in(state, policy.workspace)) {
        Continuation found{supervisor::open_kept_run(state, policy.workspace, id)};
        if (!found.run) break;
        found.conversation = conversation_in(*found.run, agent, conversation);
        if (agent == nullptr || !found.conversation.empty()) return found;
        if (!latest.run) latest = std::move(found);
    }
    if (!conversation.empty()) fail("there is nothing to continue: no run here has the conversation {}", conversation);
    if (!latest.run) {
        fail("there is nothing to continue: no run in {} has left anything in the last {} days; leave out --continue",
             policy.workspace, supervisor::kept_runs_lifetime.count());
    }
    return latest;
}

// What an earlier run learned or planted must not cross to another branch or a stricter policy by accident.
void require_same_footing(const supervisor::KeptRun& run, const policy::Policy& policy) {
    const std::string path = sandbox::path_to_trusted_git(Environment::of_process(), policy.workspace);
    const std::string place =
        supervisor::in_worker({}, [&] { return workspace::what_is_checked_out(policy.workspace, path); });
    if (run.place != place)
        fail("the latest run here was on {}, and this is {}; to carry on from it all the same: --from {}", run.place,
             place, run.id);
    const auto lost = policy::lost_reach(run.reach, policy::reach_of(policy));
    if (lost.empty()) return;
    fail(
        "the latest run here had a wider policy, with {}; give the same options again, or to carry on under this one: "
        "--from {}",
        first_few(lost), run.id);
}

// Otherwise a forgotten option would apply the very edits that the check had refused.
void require_check_again(const supervisor::EarlierRun& run, const policy::Policy& policy) {
    if (policy.mode != policy::Mode::fix || policy.check || !run.edited.had_check) return;
    if (!supervisor::has_unapplied_edits(run, callers_runs(), policy.workspace)) return;
    fail(
        "the latest run here had a check, and its edits are not applied; give the same check again, or to go on "
        "without one: --from {}",
        run.kept.id);
}

}  // namespace

Continuation find_continuation(const RunArguments& arguments, const policy::Policy& policy, const agents::Agent* agent,
                               std::vector<std::string>* passed_on) {
    const auto resumed = passed_on != nullptr ? take_own_resume_option(*passed_on) : std::nullopt;
    if (!arguments.carry_on && !arguments.from && !resumed) return {};
    Continuation found = arguments.from ? from_named_run(*arguments.from, policy, agent)
                                        : from_latest_run(policy, agent, resumed.value_or(""));
    const supervisor::KeptRun& run = found.run->kept;
    if (!arguments.from) {
        require_same_footing(run, policy);
        require_check_again(*found.run, policy);
    }
    if (run.earlier.size() >= longest_chain)
        fail("that run has been continued {} times, which is the limit; start without --continue", longest_chain);
    if (agent != nullptr && found.conversation.empty())
        say(fmt::format("the run {} had no conversation, so this one starts with only its files", run.id));
    return found;
}

std::string news_since(const supervisor::EarlierRun& run) {
    const auto entry = callers_runs().find(run.kept.id);
    return supervisor::in_worker({}, [&]() -> std::string {
        const Fd file = entry ? open_run_file(entry->folder, "run.json") : Fd();
        const Json ended = Json::parse_or_null(file ? read_all(file.get(), 16U << 20, "run.json") : "");
        if (ended["outcome"].view() != supervisor::outcome::check_failed) return "";
        const audit::CheckResult check = audit::check_from(ended["check"]);
        return fmt::format("Your edits were not applied: {}. The end of its output:\n\n{}",
                           audit::describe(check).front(), check.log_tail);
    });
}

}  // namespace cordon::cli
