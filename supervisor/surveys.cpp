#include "supervisor/surveys.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "supervisor/worker.hpp"

namespace cordon::supervisor {
namespace {

// The listing, then three strings an item: what it is, its path, and a replacement's text.
Strings flatten(workspace::Survey survey) {
    Strings strings{std::move(survey.listing)};
    for (workspace::MaskedFolder& folder : survey.folders) {
        strings.insert(strings.end(), {"folder", folder.path, ""});
        for (workspace::Mask& mask : folder.masks) {
            strings.insert(strings.end(), {mask.replacement ? "replace" : "hide", mask.path});
            strings.push_back(std::move(mask.replacement).value_or(""));
        }
    }
    return strings;
}

void add_findings(SandboxPlan& plan, MountRights rights, Strings& strings) {
    Mount* mount = nullptr;
    for (std::size_t at = 1; at + 2 < strings.size(); at += 3) {
        const std::string& path = strings[at + 1];
        if (strings[at] == "folder") {
            if (within(plan.caller.home, path)) fail("the checkout's git folder, {}, holds your home folder", path);
            mount = &plan.mounts.try_emplace(path, Mount{Mount::Kind::checkout, {.write = rights.write}}).first->second;
        } else if (mount == nullptr || contains("/" + path + "/", "/../")) {
            fail("the survey gave a bad path: {}", path);
        } else {
            mount->masks.push_back(
                {path, strings[at] == "replace" ? std::optional(std::move(strings[at + 2])) : std::nullopt});
        }
    }
}

}  // namespace

std::optional<std::string> read_origin_url(const std::string& workspace, const Caller& caller) {
    if (::access((workspace + "/.git").c_str(), F_OK) != 0) return std::nullopt;
    const Strings urls = Worker(caller, {}, [&] {
                             const auto url = workspace::origin_url(workspace);
                             return url ? Strings{*url} : Strings{};
                         }).result();
    return urls.empty() ? std::nullopt : std::optional(urls.front());
}

std::string survey_checkouts(SandboxPlan& plan, const policy::Policy& policy) {
    std::vector<std::pair<std::string, MountRights>> checkouts;
    for (const auto& [path, mount] : plan.mounts) {
        if (mount.kind == Mount::Kind::checkout) checkouts.emplace_back(path, mount.rights);
    }
    std::string listing;
    for (const auto& [path, rights] : checkouts) {
        workspace::SurveyRequest request{.folder = path, .hide = policy.files.hide};
        if (plan.agent.uid != plan.caller.ids.uid) request.shown_as = plan.agent;
        Strings strings = Worker(plan.caller, {}, [&] { return flatten(workspace::survey(request)); }).result();
        add_findings(plan, rights, strings);
        if (path == plan.workspace) listing = std::move(strings.at(0));
    }
    return listing;
}

}  // namespace cordon::supervisor
