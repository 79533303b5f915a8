#include "supervisor/surveys.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workspace/diff/collect.hpp"

namespace cordon::supervisor {
namespace {

struct SurveyedCheckout {
    std::string path;
    std::vector<workspace::MaskedFolder> folders;
    workspace::GitFilesInside git_files;
};

// The index is large, and is masked for speed rather than secrecy.
void write_starting_point(int file, workspace::Survey& survey) {
    workspace::StartingPoint start{std::move(survey.listing)};
    for (const workspace::Mask& mask : survey.folders.front().masks) {
        if (!(mask.replacement && mask.path.ends_with(".git/index"))) start.masks.push_back(mask);
    }
    write_all(file, wire::encode(start), "the workspace's listing");
}

// The message's descriptors are the requests and, if a patch is to be made, the file for its starting point.
std::string survey_checkouts(const Message& message) {
    std::vector<SurveyedCheckout> findings;
    const std::string requests = read_whole(message.fds.at(0).get(), SIZE_MAX, "the survey's requests");
    for (const auto& request : wire::decode<std::vector<workspace::SurveyRequest>>(requests)) {
        workspace::Survey survey = workspace::survey(request);
        if (request.detail != workspace::ListingDetail::nothing) write_starting_point(message.fds.at(1).get(), survey);
        findings.push_back({request.folder, std::move(survey.folders), std::move(survey.git_files)});
    }
    return wire::encode(findings);
}

std::string serve_as_surveyor(const Channel& supervisor) {
    while (const auto request = supervisor.receive()) {
        if (request->kind == Say::survey) return survey_checkouts(*request);
        supervisor.send(Say::origin, 0, workspace::origin_url(request->text).value_or(""));
    }
    fail("the search for credentials was never started");
}

// A git folder outside a checkout gets the rights of the checkout that needs it.
void add_masked_folder(SandboxPlan& plan, workspace::MaskedFolder& folder, const std::string& checkout) {
    if (within(plan.caller.home, folder.path) && !plan.mounts.contains(folder.path))
        fail("the checkout's git folder, {}, holds your home folder", folder.path);
    const MountRights rights{.write = plan.mounts.at(checkout).rights.write};
    Mount& mount = plan.mounts.try_emplace(folder.path, Mount{Mount::Kind::checkout, rights}).first->second;
    for (workspace::Mask& mask : folder.masks) {
        if (contains("/" + mask.path + "/", "/../")) fail("the survey gave a bad path: {}", mask.path);
        mount.masks.push_back(std::move(mask));
    }
}

}  // namespace

Surveyor::Surveyor()
    : worker_(the_caller(), {.descriptors = {ends_.second.fd()}}, [this] { return serve_as_surveyor(ends_.second); }) {
    ends_.second.release();
}

// If the request cannot be sent, the worker must not wait for it: its result is then a failure.
void Surveyor::ask(Say kind, std::string_view text, const std::vector<int>& fds) const {
    if (!ends_.first.send(kind, 0, text, fds)) ::shutdown(ends_.first.fd(), SHUT_WR);
}

std::optional<std::string> Surveyor::origin_url(const std::string& workspace) {
    if (::access((workspace + "/.git").c_str(), F_OK) != 0) return std::nullopt;
    ask(Say::origin, workspace, {});
    const auto answer = ends_.first.receive();
    if (!answer) worker_.result();  // throws why it ended
    return answer && !answer->text.empty() ? std::optional(answer->text) : std::nullopt;
}

void Surveyor::start_survey(const SandboxPlan& plan, const policy::Policy& policy, const workspace::GitEnvironment& git,
                            int starting_point) {
    std::vector<workspace::SurveyRequest> requests;
    for (const auto& [path, mount] : plan.mounts) {
        if (mount.kind != Mount::Kind::checkout) continue;
        workspace::SurveyRequest request{.folder = path, .hide = policy.files.hide, .git = git};
        if (plan.agent.uid != plan.caller.ids.uid) request.shown_as = plan.agent;
        if (path == plan.workspace && starting_point >= 0) request.detail = workspace::ListingDetail::contents;
        requests.push_back(std::move(request));
    }
    const Fd file = make_memory_file();
    write_all(file.get(), wire::encode(requests), "a file in memory");
    ask(Say::survey, {}, starting_point < 0 ? std::vector{file.get()} : std::vector{file.get(), starting_point});
}

void add_survey(SandboxPlan& plan, std::string_view findings) {
    for (SurveyedCheckout& checkout : wire::decode<std::vector<SurveyedCheckout>>(findings)) {
        for (workspace::MaskedFolder& folder : checkout.folders) add_masked_folder(plan, folder, checkout.path);
        if (checkout.path != plan.workspace) continue;
        plan.files["/etc/gitconfig"] += checkout.git_files.config;
        if (!checkout.git_files.ignore_rules.empty())
            plan.files[workspace::ignore_file_inside] = checkout.git_files.ignore_rules;
        if (!checkout.git_files.attributes.empty())
            plan.files[workspace::attributes_file_inside] = checkout.git_files.attributes;
    }
}

}  // namespace cordon::supervisor
