#include "audit/summary.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "audit/formats.hpp"
#include "audit/results.hpp"
#include "audit/wording.hpp"
#include "base/text.hpp"

namespace cordon::audit {
namespace {

// The summary is a few lines; `cordon audit show` has the rest.
constexpr std::size_t most_refusal_lines = 10;
constexpr std::size_t longest_subject = 160;

using Lines = std::vector<std::string>;

void say_reached(const Report& report, Lines& lines) {
    std::vector<std::string> hosts;
    for (const auto& [host, traffic] : report.hosts) {
        if (traffic.requests.allowed == 0) continue;
        hosts.push_back(fmt::format("{} ({}, {})", host, counted(traffic.requests.allowed, "request"),
                                    human_bytes(traffic.bytes_sent + traffic.bytes_received)));
    }
    if (!hosts.empty()) lines.push_back("reached " + first_few(hosts, hosts.size()));
    std::vector<std::string> faults;
    for (const auto& [fault, count] : report.faults) faults.push_back(shortened(fault, longest_subject));
    if (!faults.empty()) lines.push_back("trouble with " + first_few(faults, faults.size()));
    for (const auto& [secret, count] : report.screened) lines.push_back(fmt::format("kept {} out of a reply", secret));
}

// Adds one line for all files that were hidden in the way `how`. It shows only the first cure, as an example.
void say_hidden(const Report& report, std::string_view how, std::string_view opening, Lines& lines) {
    std::vector<std::string> paths;
    std::string cure;
    for (const Hidden& hidden : report.hidden) {
        if (hidden.how != how) continue;
        paths.push_back(shortened(hidden.path, longest_subject) + (how == "blanked" ? " (" + hidden.reason + ")" : ""));
        if (cure.empty()) cure = hidden.cure;
    }
    if (paths.empty()) return;
    const char* to = how == "stashed"   ? "to keep it from the agent, use"
                     : paths.size() > 1 ? "to show one, add for example"
                                        : "to show it, add";
    lines.push_back(fmt::format("{} {}{}", opening, first_few(paths, report.hidden_totals.find(how)->second),
                                cure.empty() ? "" : fmt::format("; {} {}", to, cure)));
}

void say_secrets(const Report& report, Lines& lines) {
    say_hidden(report, "hidden", "hid", lines);
    say_hidden(report, "blanked", "blanked a secret in", lines);
    say_hidden(report, "stashed", "the agent could read your stash, which holds", lines);
    if (!report.agent_held.empty())
        lines.push_back("the agent held " + first_few(report.agent_held) + ", which you passed in");
    std::vector<std::string> kept;
    for (const auto& [what, count] : report.blocked_from_leaving) kept.push_back(what);
    if (!kept.empty()) lines.push_back("kept " + first_few(kept));
}

void say_refused(const Report& report, Lines& lines) {
    std::uint64_t unsaid = report.unlisted_refusals;
    std::size_t said = 0;
    for (const RefusalRow& refusal : report.refusals) {
        if (++said > most_refusal_lines) {
            unsaid += refusal.count;
            continue;
        }
        lines.push_back(fmt::format("refused {}{}{}: {}{}{}", shortened(refusal.what, longest_subject),
                                    refusal.in_phase(),
                                    refusal.count > 1 ? fmt::format(" (and {} like it)", refusal.count - 1) : "",
                                    refusal.reason, refusal.cure.empty() ? "" : "; add ", refusal.cure));
    }
    if (unsaid > 0) lines.push_back(fmt::format("refused {} more; see cordon audit show", unsaid));
}

void say_missed(const Report& report, Lines& lines) {
    constexpr std::size_t most_lines = 5;
    for (std::size_t at = 0; at < std::min(report.missed.size(), most_lines); ++at) {
        const auto& [name, reason, cure] = report.missed[at];
        lines.push_back(
            fmt::format("{} {}{}{}", shortened(name, longest_subject), reason, cure.empty() ? "" : "; add ", cure));
    }
    if (report.missed.size() > most_lines)
        lines.push_back(fmt::format("missed {} more; see cordon audit show", report.missed.size() - most_lines));
}

// A build needs many programs, and allowing them one at a time would take as many runs.
void say_mode_if_too_narrow(const Report& report, Lines& lines) {
    const auto is_work = [](const RefusalRow& refusal) {
        return contains(refusal.cure, "--allow-program") || contains(refusal.cure, "--allow-tool Edit") ||
               contains(refusal.cure, "--allow-tool Write");
    };
    const auto names_the_mode = [](const std::string& line) { return contains(line, "--mode fix"); };
    if (report.mode == "review" && std::ranges::any_of(report.refusals, is_work) &&
        std::ranges::none_of(lines, names_the_mode))
        lines.emplace_back("this was a review, which only reads; to build, test or edit, add --mode fix");
}

void say_spent(const Report& report, Lines& lines) {
    std::vector<std::string> models;
    for (const auto& [model, spending] : report.models) models.push_back(shortened(model, longest_subject));
    const std::string credential = report.model_credential.empty() ? "" : ", using " + report.model_credential;
    if (!models.empty()) {
        lines.push_back(
            fmt::format("spent {} on {}{}", dollars(report.cost_usd), first_few(models, models.size()), credential));
    } else if (!credential.empty()) {
        lines.push_back("spent nothing" + credential);
    }
    std::vector<std::string> guessed;
    for (const auto& [model, spending] : report.models) {
        if (spending.usage.price_guessed) guessed.push_back(shortened(model, longest_subject));
    }
    if (!guessed.empty())
        lines.push_back(fmt::format(
            "the price of {} is a guess, the highest that cordon knows; set it in the policy's model.prices",
            first_few(guessed)));
}

std::string changes_with_fate(const Report& report, std::string_view fate, std::uint64_t total) {
    std::vector<std::string> paths;
    for (const Change& change : report.changes) {
        if (change.fate != fate) continue;
        paths.push_back(shortened(change.path, longest_subject) +
                        (change.reason.empty() ? "" : " (" + change.reason + ")"));
    }
    return first_few(paths, total);
}

void say_changed(const Report& report, Lines& lines) {
    const Counts& counts = report.counts;
    if (counts.accepted > 0) {
        lines.push_back(fmt::format("changed {}: {}", counted(counts.accepted, "file"),
                                    changes_with_fate(report, "accepted", counts.accepted)));
    } else if (report.mode == "fix" &&
               !(report.end && (report.end->outcome == "error" || report.end->outcome == "setup_failed"))) {
        lines.emplace_back("changed nothing");
    }
    std::vector<std::string> flagged;
    for (const Change& change : report.changes) {
        if (!change.flag.empty())
            flagged.push_back(fmt::format("{} ({})", shortened(change.path, longest_subject), change.flag));
    }
    if (!flagged.empty()) lines.push_back("before you install, look at " + first_few(flagged));
    if (counts.withheld > 0) {
        lines.push_back("withheld " + changes_with_fate(report, "withheld", counts.withheld) + "; see withheld.patch");
    }
    if (counts.dropped > 0) lines.push_back("left out " + changes_with_fate(report, "dropped", counts.dropped));
}

void say_log_tail(std::string_view name, std::string_view tail, Lines& lines) {
    if (tail.empty()) return;
    lines.push_back(fmt::format("the end of {}:", name));
    for (const std::string_view line : split(tail, '\n')) lines.push_back("  | " + std::string(line));
}

void say_results(const End& end, Lines& lines) {
    if (end.setup) say_log_tail("setup.log", end.setup->log_tail, lines);
    if (!end.check || end.outcome == "setup_failed") return;
    say_log_tail("check.log", end.check->log_tail, lines);
    std::ranges::move(describe(*end.check), std::back_inserter(lines));
}

}  // namespace

Closing close_run(int log, const RunFacts& facts) {
    Report report = tally_log(log);
    report.digest = facts.digest;
    Lines lines;
    say_secrets(report, lines);
    say_reached(report, lines);
    say_refused(report, lines);
    say_spent(report, lines);
    say_changed(report, lines);
    if (report.end) say_results(*report.end, lines);
    say_missed(report, lines);
    say_mode_if_too_narrow(report, lines);
    std::ranges::copy(facts.advice, std::back_inserter(lines));
    lines.push_back(fmt::format("{}; run folder {}", ending_of(report), facts.folder));
    lines.push_back("audit digest " + facts.digest);

    Closing closing{.run_json = as_run_json(report)};
    for (const std::string& line : lines) closing.summary += "cordon: " + printable(line) + "\n";
    return closing;
}

bool holds_refusal(int log) {
    const Counts counts = tally_log(log).counts;
    return counts.refused + counts.withheld > 0;
}

}  // namespace cordon::audit
