#include "audit/layout.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "audit/formats.hpp"
#include "audit/results.hpp"
#include "audit/wording.hpp"
#include "base/text.hpp"

namespace cordon::audit {
namespace {

using enum Column::Kind;
using std::to_string;

Table refusals_table(const Report& report) {
    Table table{"Refused", {{"What", name}, {"Times"}, {"Why", words}, {"To allow it, add", name}}};
    for (const RefusalRow& refusal : report.refusals) {
        table.rows.push_back(
            {refusal.what + refusal.in_phase(), to_string(refusal.count), refusal.reason, refusal.cure});
    }
    return table;
}

Table hosts_table(const Report& report) {
    Table table{"Hosts", {{"Host", name}, {"Allowed"}, {"Refused"}, {"Sent"}, {"Received"}}};
    // What was reached comes first, so that a short report cannot lose it among the rest.
    for (const bool reached : {true, false}) {
        for (const auto& [host, traffic] : report.hosts) {
            if ((traffic.requests.allowed > 0) != reached) continue;
            table.rows.push_back({host, to_string(traffic.requests.allowed), to_string(traffic.requests.refused),
                                  human_bytes(traffic.bytes_sent), human_bytes(traffic.bytes_received)});
        }
    }
    return table;
}

Table uses_table(std::string_view title, std::string_view noun, const Tally<Uses>& tally) {
    Table table{title, {{noun, name}, {"Allowed"}, {"Refused"}}};
    for (const auto& [what, uses] : tally)
        table.rows.push_back({what, to_string(uses.allowed), to_string(uses.refused)});
    return table;
}

Table times_table(std::string_view title, std::string_view noun, const Tally<std::uint64_t>& tally) {
    Table table{title, {{noun, name}, {"Times"}}};
    for (const auto& [what, times] : tally) table.rows.push_back({what, to_string(times)});
    return table;
}

Table models_table(const Report& report) {
    Table table{"Models",
                {{"Model", name}, {"Replies"}, {"Input"}, {"Output"}, {"Cache read"}, {"Cache write"}, {"Cost"}}};
    for (const auto& [model, spending] : report.models) {
        const Usage& usage = spending.usage;
        table.rows.push_back({model, to_string(spending.replies), to_string(usage.input_tokens),
                              to_string(usage.output_tokens), to_string(usage.cache_read_tokens),
                              to_string(usage.cache_write_tokens),
                              dollars(usage.cost_usd) + (usage.price_guessed ? " (a guess)" : "")});
    }
    return table;
}

Table changes_table(const Report& report) {
    Table table{"Changes", {{"Path", name}, {"Kind", words}, {"Fate", words}, {"Why", words}}};
    // What was withheld or flagged comes first, so that a short report cannot lose it among the rest.
    for (const bool notable : {true, false}) {
        for (const Change& change : report.changes) {
            if ((change.fate == "withheld" || !change.flag.empty()) != notable) continue;
            table.rows.push_back({change.path, change.kind, change.fate,
                                  change.flag.empty() ? change.reason : "flagged: " + change.flag});
        }
    }
    return table;
}

Table hidden_table(const Report& report) {
    Table table{"Kept from the agent", {{"Path", name}, {"How", words}, {"Why", words}, {"To change that", name}}};
    for (const Hidden& hidden : report.hidden)
        table.rows.push_back({hidden.path, hidden.how, hidden.reason, hidden.cure});
    return table;
}

Table missed_table(const Report& report) {
    Table table{"Missed", {{"What", name}, {"Why", words}, {"To change that", name}}};
    for (const MissedRow& missed : report.missed) table.rows.push_back({missed.name, missed.reason, missed.cure});
    return table;
}

Table log_table(std::string_view title, std::string_view tail) {
    Table table{title, {{"Line", name}}};
    for (const std::string_view line : split(tail, '\n')) {
        if (!line.empty() && table.rows.size() < most_rows) table.rows.push_back({std::string(line)});
    }
    return table;
}

std::vector<Warning> warnings_about(const Report& report) {
    std::vector<Warning> warnings;
    if (!report.end) warnings.push_back({"This log is incomplete: the run was killed, or is still going"});
    if (!report.broken_chain.empty()) warnings.push_back({"This log was altered", report.broken_chain});
    if (!report.altered_file.empty())
        warnings.push_back({"The run folder is not as the run left it", report.altered_file});
    const auto warn_of_unlisted = [&](std::uint64_t count, std::string_view noun) {
        if (count > 0) warnings.push_back({counted(count, noun) + " did not fit here; see the log itself"});
    };
    const Counts& counts = report.counts;
    warn_of_unlisted(report.unlisted_refusals, "more refusal");
    warn_of_unlisted(counts.accepted + counts.withheld + counts.dropped - report.changes.size(), "more change");
    warn_of_unlisted(counts.hidden - report.hidden.size(), "more hidden file");
    return warnings;
}

std::vector<Fact> figures_of(const Report& report) {
    const Counts& counts = report.counts;
    std::vector<Fact> figures{{"requests", to_string(counts.requests)},
                              {"refused", to_string(counts.refused)},
                              {"tool calls", to_string(counts.tools)},
                              {"programs", to_string(counts.programs)},
                              {"spent", dollars(report.cost_usd)}};
    if (report.mode == "fix") {
        figures.push_back({"changed", to_string(counts.accepted)});
        figures.push_back({"withheld", to_string(counts.withheld)});
    }
    return figures;
}

std::vector<Fact> facts_of(const Report& report) {
    std::vector<std::string> command;
    for (const std::string& argument : report.command) command.push_back(shell_word(argument));
    std::vector<std::string> tokens{report.model_credential, report.github_credential};
    std::erase(tokens, "");
    const auto span = milliseconds_between(report.started, report.last_time);
    const bool applied = report.end && report.end->applied;
    std::vector<Fact> facts{
        {"Outcome", ending_of(report)},
        {"Message", report.end ? report.end->message : ""},
        {"Command", join(command, " ")},
        {"Mode", report.mode},
        {"Workspace", report.workspace},
        {"Started", report.started + (span ? fmt::format(", for {:.1f} s", static_cast<double>(*span) / 1000) : "")},
        {"Proxy held", join(tokens, ", ")},
        {"Agent held", join(report.agent_held, ", ")},
        {"Patch", report.counts.accepted == 0 ? "" : (applied ? "applied" : "saved, not applied by the run")},
        {"Continues", report.continues},
        {"Set-up", report.end && report.end->setup ? describe(*report.end->setup) : ""}};
    if (report.end && report.end->check) {
        for (std::string& sentence : describe(*report.end->check)) facts.push_back({"Check", std::move(sentence)});
    }
    facts.push_back({"Digest", report.digest});
    std::erase_if(facts, [](const Fact& fact) { return fact.value.empty(); });
    return facts;
}

}  // namespace

Layout lay_out(const Report& report) {
    Layout layout{warnings_about(report), figures_of(report), facts_of(report)};
    const auto add = [&](Table table) {
        if (!table.rows.empty()) layout.tables.push_back(std::move(table));
    };
    if (report.end && report.end->setup) add(log_table("The end of setup.log", report.end->setup->log_tail));
    if (report.end && report.end->check) add(log_table("The end of check.log", report.end->check->log_tail));
    add(refusals_table(report));
    add(hosts_table(report));
    add(missed_table(report));
    add(changes_table(report));
    add(hidden_table(report));
    add(times_table("Secrets kept in", "Secret", report.blocked_from_leaving));
    add(times_table("Upstream faults", "Fault", report.faults));
    add(times_table("Secrets kept out of replies", "Secret", report.screened));
    add(models_table(report));
    add(uses_table("Tools", "Tool", report.tools));
    add(uses_table("Programs", "Program", report.programs));
    return layout;
}

}  // namespace cordon::audit
