#include "supervisor/sandboxes/survey.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "sandbox/plan/settings_files.hpp"
#include "supervisor/layers/packages_settings.hpp"
#include "supervisor/state/state.hpp"
#include "workspace/diff/collect.hpp"
#include "workspace/git/look_up.hpp"
#include "workspace/rules/limits.hpp"
#include "workspace/scan/settings_text.hpp"
#include "workspace/scan/tool_folders.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::supervisor {
namespace {

struct SurveyedCheckout {
    std::string path;
    std::vector<workspace::MaskedFolder> folders;
    workspace::GitFilesInside git_files;
};

struct SurveyFindings {
    std::vector<SurveyedCheckout> checkouts;
    std::vector<workspace::Mask> single_files;  // with absolute paths
    std::vector<workspace::Mask> settings;      // the same
    std::vector<std::string> secret_variables;  // those that were passed on unasked, and hold a secret
    std::vector<audit::Hidden> hidden;
    std::string place;
};

// The replacement for git's index is left out, because it is large and hides no secret.
void write_starting_point(int file, workspace::Survey& survey, const std::string& place) {
    workspace::StartingPoint start{.listing = std::move(survey.listing), .place = place};
    for (const workspace::Mask& mask : survey.folders.front().masks) {
        if (!(mask.replacement && mask.path.ends_with(".git/index"))) start.masks.push_back(mask);
    }
    write_all(file, wire::encode(start), "the workspace's listing");
}

// All workspaces share 256 cache files, which bounds the folder's size. Without its file, a run searches everything.
Fd open_list_of_clean_files(const std::string& state, const std::string& workspace) {
    const std::string path = make_private_folder(state, "searched") + "/" + sha256(workspace).substr(0, 2);
    const sandbox::CreateFilesAs owner(sandbox::the_caller().ids);
    return Fd(::open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
}

void survey_checkout(const std::string& path, const sandbox::SandboxPlan& plan, const SurveyTask& task,
                     workspace::Search& search, SurveyFindings& findings) {
    workspace::SurveyRequest request{.folder = path,
                                     .hide = task.policy.files.hide,
                                     .git = task.git,
                                     .is_workspace = path == plan.workspace,
                                     .search_path = task.search_path};
    for (const std::string& named : task.policy.files.read) request.granted.push_back(sandbox::trace(named).real);
    if (plan.agent.uid != plan.caller.ids.uid) request.shown_as = plan.agent;
    if (request.is_workspace && task.starting_point >= 0) request.detail = workspace::ListingDetail::contents;
    workspace::Survey survey = workspace::survey(request, &search);
    if (request.detail != workspace::ListingDetail::nothing)
        write_starting_point(task.starting_point, survey, findings.place);
    findings.checkouts.push_back({path, std::move(survey.folders), std::move(survey.git_files)});
    std::ranges::move(survey.hidden, std::back_inserter(findings.hidden));
}

void search_tools(const sandbox::SandboxPlan& plan, workspace::Search& search, SurveyFindings& findings) {
    for (const auto& [path, mount] : plan.mounts) {
        if (mount.kind != sandbox::Mount::Kind::tool) continue;
        std::vector<std::string> left_out;
        for (const workspace::Mask& mask : mount.masks) left_out.push_back(path + "/" + mask.path);
        for (workspace::FoundSecret& found : workspace::search_tool_folder(path, plan.path_folders, left_out, search)) {
            if (!found.blanked) findings.hidden.push_back({found.path, "hidden", found.why_hidden});
            findings.single_files.push_back({found.path, std::move(found.blanked)});
        }
    }
}

void clean_callers_settings(const sandbox::SandboxPlan& plan, const SurveyTask& task, const Screen& secrets,
                            SurveyFindings& findings) {
    const auto hidden = policy::PathPatterns::hidden(task.policy.files.hide);
    for (const std::string& path : plan.settings) {
        const auto text = workspace::read_following(path, workspace::limits::settings_bytes);
        const bool is_wanted = hidden.cover(path.substr(1), false) != policy::Cover::by_policy &&
                               std::ranges::count(task.policy.files.secrets, path) == 0;
        const std::string first = plan.settings_first.contains(path) ? plan.settings_first.at(path) : "";
        if ((text || !first.empty()) && is_wanted)
            findings.settings.push_back(
                {path, first + secrets.masked(workspace::clean_settings(path, text.value_or("")))});
    }
    for (const auto& [name, value] : plan.environment) {
        if (!secrets.find(value).empty()) findings.secret_variables.push_back(name);
    }
}

SurveyFindings survey_all(const sandbox::SandboxPlan& plan, const SurveyTask& task, int clean_files) {
    const auto secrets = task.secrets.screen(KnownSecrets::Which::kept_from_agent);
    workspace::Search search(*secrets, clean_files);
    SurveyFindings findings{.place = workspace::what_is_checked_out(plan.workspace, task.search_path)};
    for (const auto& [path, mount] : plan.mounts) {
        if (mount.kind == sandbox::Mount::Kind::checkout) survey_checkout(path, plan, task, search, findings);
    }
    for (const auto& [path, mount] : plan.mounts) {
        // The operator asked for this file by name, so it is not hidden merely for looking like a credential file.
        if (mount.kind == sandbox::Mount::Kind::file)
            search.add({sandbox::parent_of(path), nullptr, {{std::string(workspace::name_of(path)), false}}});
    }
    search_tools(plan, search, findings);
    clean_callers_settings(plan, task, *secrets, findings);
    for (workspace::FoundSecret& found : search.finish()) {
        findings.hidden.push_back(workspace::record_of(found, found.path));
        findings.single_files.push_back({found.path, std::move(found.blanked)});
    }
    search.remember();
    const auto all_secrets = findings.hidden.empty() ? nullptr : task.secrets.screen();
    for (audit::Hidden& hidden : findings.hidden) {
        for (std::string* text : {&hidden.path, &hidden.cure}) *text = all_secrets->masked(*text);
    }
    return findings;
}

// A git folder outside a checkout gets the rights of the checkout that needs it.
void add_masked_folder(sandbox::SandboxPlan& plan, workspace::MaskedFolder& folder, const std::string& checkout) {
    if (!plan.mounts.contains(folder.path)) {
        // The path comes from a worker, which has read hostile files.
        if (sandbox::trace(folder.path).real != folder.path) fail("the survey gave a bad path: {}", folder.path);
        if (within(plan.caller.home, folder.path))
            fail("the checkout's git folder, {}, holds your home folder", folder.path);
        sandbox::refuse_reserved(folder.path, plan.caller.home);
    }
    const sandbox::MountRights rights{.write = plan.mounts.at(checkout).rights.write};
    sandbox::Mount& mount =
        plan.mounts.try_emplace(folder.path, sandbox::Mount{sandbox::Mount::Kind::checkout, rights}).first->second;
    mount.rights.write |= rights.write;
    std::ranges::move(folder.masks, std::back_inserter(mount.masks));
}

}  // namespace

FinishedPlan survey_and_finish(sandbox::SandboxPlan plan, const SurveyTask& task) {
    const Fd clean_files = open_list_of_clean_files(task.state, plan.workspace);
    Worker<SurveyFindings> worker(task.secrets.added_to({.descriptors = {task.starting_point, clean_files.get()}}),
                                  [&] { return survey_all(plan, task, clean_files.get()); });
    Fd packaged = plan.has_system_view ? add_packages_settings(plan, task.state) : Fd();
    while (!worker.ends_within(std::chrono::milliseconds(100))) task.throw_if_cancelled();
    SurveyFindings findings = worker.result();

    for (workspace::Mask& mask : findings.single_files) {
        if (!plan.shows(mask.path) && !plan.mounts.contains(mask.path)) continue;
        auto& [holder_path, holder] = *plan.mounts.find(plan.enclosing_mount(mask.path));
        if (holder_path != mask.path) {
            holder.masks.push_back({mask.path.substr(holder_path.size() + 1), std::move(mask.replacement)});
            continue;
        }
        holder.kind = sandbox::Mount::Kind::blank;
        holder.text = std::move(mask.replacement).value_or("");
    }
    for (workspace::Mask& file : findings.settings) {
        if (std::ranges::count(plan.settings, file.path) > 0)
            sandbox::show_settings(plan, file.path, std::move(*file.replacement));
    }
    for (const std::string& name : findings.secret_variables) plan.environment.erase(name);
    for (SurveyedCheckout& checkout : findings.checkouts) {
        for (workspace::MaskedFolder& folder : checkout.folders) add_masked_folder(plan, folder, checkout.path);
        if (checkout.path != plan.workspace) continue;
        plan.files["/etc/gitconfig"] += checkout.git_files.config;
        if (!plan.environment.contains("GIT_CONFIG_COUNT"))
            plan.environment.insert(checkout.git_files.variables.begin(), checkout.git_files.variables.end());
        if (!checkout.git_files.ignore_rules.empty())
            plan.files[workspace::ignore_file_inside] = checkout.git_files.ignore_rules;
        if (!checkout.git_files.attributes.empty())
            plan.files[workspace::attributes_file_inside] = checkout.git_files.attributes;
    }
    return {std::move(plan), std::move(findings.hidden), std::move(findings.place), std::move(packaged)};
}

}  // namespace cordon::supervisor
