// cordon audit show, verify and learn. A run folder may be a downloaded CI artifact, so it is not trusted.
#include <unistd.h>

#include <algorithm>
#include <array>

#include "audit/formats.hpp"
#include "audit/learn.hpp"
#include "audit/seal.hpp"
#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/say.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/run_folder.hpp"
#include "policy/config/jsonc.hpp"

namespace cordon::cli {
namespace {

constexpr std::size_t most_patch_bytes_shown = 512U << 10;
constexpr std::array<std::string_view, 4> report_formats{"text", "markdown", "html", "json"};

std::string find_run_folder(const std::optional<std::string>& run) {
    return find_run(run, Having::audit).folder;
}

Fd open_audit_log(const std::string& folder) {
    Fd log = open_run_file(folder, "audit.jsonl");
    if (!log) fail("{} holds no plain file audit.jsonl; name the folder that a run printed", printable(folder));
    return log;
}

std::vector<audit::PatchText> read_patch_beginnings(const std::string& folder) {
    std::vector<audit::PatchText> patches;
    for (const char* name : {"changes.patch", "withheld.patch"}) {
        const Fd file = open_run_file(folder, name);
        if (!file) continue;
        std::string text(most_patch_bytes_shown, '\0');
        text.resize(check(::read(file.get(), text.data(), text.size()), "cannot read {}", name));
        if (!text.empty()) patches.push_back({name, text, text.size() == most_patch_bytes_shown});
    }
    return patches;
}

std::string render_report(const std::string& folder, std::string_view format) {
    const Fd log = open_audit_log(folder);
    audit::Timeline timeline;
    auto report = audit::tally_and_check_log(log.get(), [&](const audit::Line& line) {
        if (format == "html") timeline.add(line);
    });
    if (report.end && report.broken_chain.empty()) report.altered_file = audit::first_altered_file(folder, report);
    if (format == "html") return audit::as_html(report, timeline, read_patch_beginnings(folder));
    return format == "json"       ? audit::as_json(report)
           : format == "markdown" ? audit::as_markdown(report)
                                  : audit::as_text(report);
}

std::optional<std::string> digest_in_run_json(const std::string& folder) {
    const Fd file = open_run_file(folder, "run.json");
    const Json run = Json::parse_or_null(file ? read_all(file.get(), 16U << 20, "run.json") : "");
    return run.has("digest") ? std::optional(run["digest"].text()) : std::nullopt;
}

}  // namespace

int audit_show(const std::optional<std::string>& run_folder, const std::string& format) {
    if (std::ranges::find(report_formats, format) == report_formats.end()) {
        throw Error(policy::unknown_word("format", format, report_formats));
    }
    print_result(render_report(find_run_folder(run_folder), format));
    return 0;
}

int audit_verify(const std::optional<std::string>& run_folder, const std::optional<std::string>& digest) {
    const std::string folder = find_run_folder(run_folder);
    const std::optional<std::string> expected = digest ? typed_digest(*digest) : digest_in_run_json(folder);
    const audit::CheckedLog checked = audit::check_log(open_audit_log(folder).get(), expected);
    const audit::Report& report = checked.report;
    const std::string fault = checked.fault.empty() ? audit::first_altered_file(folder, report) : checked.fault;
    if (!fault.empty()) {
        print_result(fmt::format("not intact: {}\n", fault));
        return 1;
    }
    print_result(fmt::format("intact: {} records, digest {}\n", report.counts.records, report.digest));
    if (!report.covers_files)
        print_result("An older cordon wrote this log, so it does not cover the patches, result.json or output/.\n");
    if (!digest) print_result("Whoever can write the folder can rewrite all of it: to rule that out, give --digest.\n");
    return 0;
}

int audit_learn(const std::vector<std::string>& run_folders) {
    audit::Needs needs;
    if (run_folders.empty()) audit::learn_from(open_audit_log(find_run_folder(std::nullopt)).get(), needs);
    for (const std::string& named : run_folders) audit::learn_from(open_audit_log(find_run_folder(named)).get(), needs);
    print_result(audit::propose(needs));
    return 0;
}

}  // namespace cordon::cli
