// Whatever a log holds, each report is inert, and the learned policy is valid and opens nothing private.
#include <sys/mman.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "audit/formats.hpp"
#include "audit/learn.hpp"
#include "audit/summary.hpp"
#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"
#include "policy/config/resolve.hpp"
#include "policy/rules/hosts.hpp"

namespace {

using namespace cordon;

void require_inert_lines(const std::string& text) {
    for (const std::string_view line : split(text, '\n')) {
        if (printable(line) != line || trim(line).starts_with("::")) std::abort();
    }
}

void require_modest_policy(const std::string& text) {
    const auto learned = policy::resolve({"/w", policy::PolicyFile{"/p", text}}, Environment({}));
    for (const policy::NetworkRule& rule : learned.network) {
        if (rule.allow_private || policy::is_private(rule.host) || (rule.bundle.empty() && contains(rule.host, "*")))
            std::abort();
        if (rule.host.ends_with(".github.com") && rule.methods.front() != "GET") std::abort();
    }
    if (contains(join(learned.tools, ""), "*")) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const Fd log(::memfd_create("log", 0));
    write_all(log.get(), {reinterpret_cast<const char*>(data), size}, "the log");
    audit::Timeline timeline;
    audit::Report report;
    audit::Needs needs;
    try {
        report = audit::tally_and_check_log(log.get(), [&](const audit::Line& line) { timeline.add(line); });
        audit::learn_from(log.get(), needs);
    } catch (const Error&) {
        return 0;
    }
    const std::string json = audit::as_json(report);
    if (!nlohmann::json::accept(json)) std::abort();
    const std::string html = audit::as_html(report, timeline, {});
    if (html.find("<script") != html.rfind("<script") || contains(html, "<img")) std::abort();
    const std::string proposal = audit::propose(needs);
    for (const std::string& text : {json, html, proposal, audit::as_text(report), audit::as_markdown(report),
                                    audit::close_run(log.get(), {}).summary}) {
        require_inert_lines(text);
    }
    require_modest_policy(proposal);
    return 0;
}
