#include "supervisor/surveys.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace cordon::supervisor {
namespace {

// Findings are three strings each: what it is, a path, and any text.
void note_finding(Strings& findings, const char* kind, const std::string& path, std::string text = {}) {
    findings.insert(findings.end(), {kind, path});
    findings.push_back(std::move(text));
}

}  // namespace

Strings survey_checkouts(const SandboxPlan& plan, const policy::Policy& policy) {
    Strings findings;
    for (const auto& [path, mount] : plan.mounts) {
        if (mount.kind != Mount::Kind::checkout) continue;
        workspace::SurveyRequest request{.folder = path, .hide = policy.files.hide};
        if (plan.agent.uid != plan.caller.ids.uid) request.shown_as = plan.agent;
        workspace::Survey survey = workspace::survey(request);
        if (path == plan.workspace && mount.rights.write)
            note_finding(findings, "listing", path, std::move(survey.listing));
        for (workspace::MaskedFolder& folder : survey.folders) {
            note_finding(findings, "folder", folder.path, path);
            for (workspace::Mask& mask : folder.masks) {
                const char* kind = mask.replacement ? "replace" : "hide";
                note_finding(findings, kind, mask.path, std::move(mask.replacement).value_or(""));
            }
        }
    }
    return findings;
}

std::optional<std::string> read_origin_url(const std::string& workspace, const Caller& caller) {
    if (::access((workspace + "/.git").c_str(), F_OK) != 0) return std::nullopt;
    const Strings urls = Worker(caller, {}, [&] {
                             const auto url = workspace::origin_url(workspace);
                             return url ? Strings{*url} : Strings{};
                         }).result();
    return urls.empty() ? std::nullopt : std::optional(urls.front());
}

std::string add_survey(SandboxPlan& plan, Strings findings) {
    std::string listing;
    Mount* mount = nullptr;
    for (std::size_t at = 0; at + 2 < findings.size(); at += 3) {
        const auto [kind, path, text] = std::tie(findings[at], findings[at + 1], findings[at + 2]);
        if (kind == "listing") {
            listing = std::move(text);
        } else if (kind == "folder") {
            if (within(plan.caller.home, path) && !plan.mounts.contains(path))
                fail("the checkout's git folder, {}, holds your home folder", path);
            const MountRights rights{.write = plan.mounts.at(text).rights.write};  // as the checkout that needs it
            mount = &plan.mounts.try_emplace(path, Mount{Mount::Kind::checkout, rights}).first->second;
        } else if (mount == nullptr || contains("/" + path + "/", "/../")) {
            fail("the survey gave a bad path: {}", path);
        } else {
            mount->masks.push_back({path, kind == "replace" ? std::optional(std::move(text)) : std::nullopt});
        }
    }
    return listing;
}

}  // namespace cordon::supervisor
