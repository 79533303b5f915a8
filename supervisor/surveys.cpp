#include "supervisor/surveys.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "supervisor/kernel/proc_files.hpp"

namespace cordon::supervisor {
namespace {

// Requests and findings are rows of three strings: what it is, a path, and any text.
void add_row(Strings& rows, const char* kind, const std::string& path, std::string text = {}) {
    rows.insert(rows.end(), {kind, path});
    rows.push_back(std::move(text));
}

void survey_checkout(const workspace::SurveyRequest& request, bool wants_listing, Strings& findings) {
    workspace::Survey survey = workspace::survey(request);
    if (wants_listing) add_row(findings, "listing", request.folder, std::move(survey.listing));
    for (workspace::MaskedFolder& folder : survey.folders) {
        add_row(findings, "folder", folder.path, request.folder);
        for (workspace::Mask& mask : folder.masks) {
            const char* kind = mask.replacement ? "replace" : "hide";
            add_row(findings, kind, mask.path, std::move(mask.replacement).value_or(""));
        }
    }
}

Strings survey_checkouts(const Strings& rows) {
    workspace::SurveyRequest request;
    Strings findings;
    for (std::size_t at = 0; at + 2 < rows.size(); at += 3) {
        const auto [kind, first, second] = std::tie(rows[at], rows[at + 1], rows[at + 2]);
        if (kind == "hide") {
            request.hide.push_back(first);
        } else if (kind == "shown as") {
            request.shown_as = {static_cast<uid_t>(number_after(first, "")),
                                static_cast<gid_t>(number_after(second, ""))};
        } else {
            request.folder = first;
            survey_checkout(request, kind == "writable workspace", findings);
        }
    }
    return findings;
}

Strings serve_as_surveyor(const Channel& supervisor) {
    while (const auto request = supervisor.receive()) {
        if (request->kind == Say::survey) return survey_checkouts(unpack(request->fds.at(0).get(), 0));
        supervisor.send(Say::origin, 0, workspace::origin_url(request->text).value_or(""));
    }
    fail("the search for credentials was never started");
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

void Surveyor::start_survey(const SandboxPlan& plan, const policy::Policy& policy) {
    Strings rows;
    for (const std::string& pattern : policy.files.hide) add_row(rows, "hide", pattern);
    if (plan.agent.uid != plan.caller.ids.uid)
        add_row(rows, "shown as", std::to_string(plan.agent.uid), std::to_string(plan.agent.gid));
    for (const auto& [path, mount] : plan.mounts) {
        if (mount.kind != Mount::Kind::checkout) continue;
        add_row(rows, path == plan.workspace && mount.rights.write ? "writable workspace" : "checkout", path);
    }
    const Fd request = make_memory_file();
    if (!pack(request.get(), rows)) throw SystemError(errno, "cannot write to a file in memory");
    ask(Say::survey, {}, {request.get()});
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
