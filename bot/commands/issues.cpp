// The commands that end in a comment, labels or a new issue.
#include <fmt/core.h>

#include "base/text.hpp"
#include "bot/commands/account.hpp"
#include "bot/commands/decide.hpp"
#include "bot/lists.hpp"
#include "bot/state/labels.hpp"

namespace cordon::bot {
namespace {

// Returns the model's labels as the repository spells them, without any that it may not choose.
std::vector<std::string> chosen_labels(const Json& result, const Facts& facts) {
    std::vector<std::string> chosen;
    const auto wanted = result["labels"].texts();
    for (const std::string& name : facts.labels) {
        if (any(wanted, [&](const std::string& one) { return lower(one) == lower(name); })) chosen.push_back(name);
    }
    return chosen;
}

void add_chosen_labels(Effects& effects, const Json& result, const Facts& facts) {
    for (const std::string& name : chosen_labels(result, facts)) effects.push_back({add_label(name)});
}

const Listed* other_item(const Job& job, const Json& number, const Facts& facts) {
    const auto found = facts.named.find(number.number());
    return found == facts.named.end() || found->first == job.item->number ? nullptr : &found->second;
}

std::string cause_text(const Job& job, const Json& cause, const Facts& facts) {
    if (cause.is_null()) return "";
    return Page()
        .add(place(job, facts.start, cause["path"].text(), cause["line"].number()))
        .add(job.cleaner().block(cause["explanation"].text()))
        .text();
}

std::vector<std::string> lines_of(const Job& job, const Json& texts, std::string_view lead) {
    std::vector<std::string> lines;
    for (const std::string& text : texts.texts()) lines.push_back(std::string(lead) + job.cleaner().line(text));
    return lines;
}

std::vector<std::string> other_items(const Job& job, const Json& numbers, const Facts& facts) {
    std::vector<std::string> names;
    for (const Json& number : numbers.items()) {
        if (other_item(job, number, facts) != nullptr) names.push_back(fmt::format("#{}", number.number()));
    }
    return names;
}

// An issue can only duplicate an older one, so that two can never close each other.
const Listed* original_of(const Job& job, const Json& result, const Facts& facts) {
    const Listed* original = other_item(job, result["duplicate_of"], facts);
    const bool fits = original != nullptr && original->is_pull == job.on_pull() &&
                      (job.on_pull() || original->number < job.item->number);
    return fits ? original : nullptr;
}

// Returns how to close the item, if the model's grounds are allowed by the configuration and apply to this item.
std::optional<Close> closing(const Job& job, const Json& result, const Listed* original) {
    const Item& item = *job.item;
    const std::string grounds = result["close"].text();
    const bool reopened = any(item.history, [](const HistoryEvent& past) { return past.kind == "reopened"; });
    if (!item.open || reopened || !has(job.settings().close, grounds)) return std::nullopt;
    if (grounds == "spam") return Close{"not_planned"};
    if (grounds == "fixed" && !item.pull) return Close{"completed"};
    if (grounds == "duplicate" && !item.pull && original != nullptr) return Close{"duplicate"};
    if (grounds == "superseded" && item.pull && (original != nullptr || result["already_on_default"].is_true()))
        return Close{"not_planned"};
    return std::nullopt;
}

std::string closing_words(const Json& result) {
    return fmt::format("Closing as {}. If that is wrong, say so here.", result["close"].text());
}

std::string reproducibility(const Json& answer) {
    if (answer.view() == "yes")
        return "**Can it be reproduced?** Yes, going by the report and the code. Nothing was run.";
    if (answer.view() == "no")
        return "**Can it be reproduced?** No: the code does not behave as reported. Nothing was run.";
    return answer.view() == "unknown" ? "**Can it be reproduced?** The report does not give enough to tell." : "";
}

// The model's word alone is not enough to label an issue, so this goes by what cordon saw.
std::string why_it_could_not_tell(const Json& result, const Json& report) {
    const Json check = report["check"];
    const bool passes_as_it_is = check["exit"].dump() == "0" || check["exit_without_patch"].dump() == "0";
    if (!result.has("reproduced")) return "The model could not run what it needed.";
    if (report["commands"].count() == 0) return "The model ran no command.";
    if (result["reproduced"].is_true() || check.is_null() || passes_as_it_is) return "";
    return fmt::format(
        "The model saw no failure, but {} does not pass here even without edits, so that proves nothing.",
        code_span(check["command"].view()));
}

}  // namespace

Effects decide_triage(const Job& job, const Json& result, const Facts& facts) {
    const Item& item = *job.item;
    const Listed* original = original_of(job, result, facts);
    const auto close = closing(job, result, original);
    const bool flagged = original != nullptr && !item.pull && !close;
    const auto unsettled = lines_of(job, result["unsettled"], "Open: ");
    const bool ready = result["ready_for_pr"].is_true() && unsettled.empty() && original == nullptr && !close;

    Page page;
    page.add("## Triage").add(job.cleaner().block(result["summary"].text()));
    if (!item.pull) page.add(reproducibility(result["reproducible"]));
    if (item.pull && result["already_on_default"].is_true())
        page.add(code_span(job.repository.default_branch) + " seems to have this change already.");
    page.section("Likely cause", cause_text(job, result["cause"], facts));
    page.section("Proposed resolution", job.cleaner().block(result["resolution"].text()));
    if (original != nullptr) {
        page.add(
            fmt::format("This looks {} #{}.", item.pull ? "superseded by" : "like a duplicate of", original->number));
    }
    if (flagged && job.config.close_duplicates == Switch::on) {
        page.add("It will be closed in 14 days, unless someone comments or gives this comment a thumbs-down.");
    }
    if (item.pull) page.list("Issues that it would settle", other_items(job, result["resolves"], facts));
    page.list(item.pull ? "Overlapping" : "Related", other_items(job, result["related"], facts))
        .list("Still unsettled", unsettled);
    if (ready && !item.pull) page.add("This is settled enough for a pull request.");
    if (close) page.add(closing_words(result));

    Effects effects{{PostComment{job.marker(Mark::triage, "", flagged ? original->number : 0), page.text()}}};
    add_chosen_labels(effects, result, facts);
    if (!item.pull) {
        effects.push_back({SetLabel{std::string(label::ready_for_pr), ready}});
        effects.push_back({SetLabel{std::string(label::duplicate), flagged}});
    }
    if (close) effects.push_back({*close});
    return effects;
}

Effects decide_scan(const Job&, const Json& result, const Facts&) {
    Effects effects;
    if (result["verdict"].text() != "clean") effects.push_back({add_label(label::security)});
    effects.push_back({React{std::string(reaction::scanned)}});
    return effects;
}

Effects decide_answer(const Job& job, const Json& result, const Facts&) {
    return {{job.answer(job.cleaner().block(result["answer"].text()))}};
}

Effects decide_repro(const Job& job, const Json& result, const Facts&) {
    Page page;
    page.add("## Drafted test").add(job.cleaner().block(result["explanation"].text()));
    if (const Json test = result["test"]; !test.is_null()) {
        page.add("For " + code_span(test["path"].text()) + ":");
        page.add(code_block(test["code"].text(), test["language"].text()));
        page.add("To run it: " + code_span(test["command"].text()));
    }
    return {{job.answer(page.add("<sub>Written by reading the code; it was never run.</sub>").text())}};
}

Effects decide_issue(const Job& job, const Json& result, const Facts& facts) {
    if (const Listed* existing = other_item(job, result["covered_by"], facts)) {
        return {{job.answer(fmt::format("#{} already covers this.", existing->number))}};
    }
    Page page;
    page.add(fmt::format("A follow-up to #{}, asked for by {}.", job.item->number, job.request.asker.login));
    page.add(job.cleaner().block(result["body"].text()));
    auto labels = chosen_labels(result, facts);
    labels.emplace_back(label::ai_made);
    return {{OpenIssue{job.marker(Mark::note, "issue"), plain_title(result["title"].text()), page.text(), labels}}};
}

Effects decide_investigate(const Job& job, const Json& result, const Facts& facts) {
    const std::string obstacle = why_it_could_not_tell(result, facts.report);
    const bool reproduced = obstacle.empty() && result["reproduced"].is_true();
    const Listed* original = original_of(job, result, facts);
    const bool contradicts = reproduced && result["close"].view() == "fixed";
    const auto close = obstacle.empty() && !contradicts ? closing(job, result, original) : std::nullopt;
    const bool hands_on = reproduced && !close && result["ready_for_pr"].is_true() && job.settings().then_fix &&
                          job.config.of("fix").enabled && !job.on_pull() && !job.item->proposal;
    Page page;
    page.add(!obstacle.empty() ? "## Could not tell"
             : reproduced      ? "## Reproduced"
                               : "## Not reproduced")
        .add(obstacle);
    if (!obstacle.empty() && !facts.report.has("setup"))
        page.add(fmt::format("No dependencies were installed, since `{}` has no `setup`.", config_path));
    page.add(obstacle.empty() ? "" : refused_hosts(facts.report)).add(job.cleaner().block(result["summary"].text()));
    page.section(reproduced ? "Minimal reproduction" : "The model's attempt",
                 job.cleaner().block(result["reproduction"].text()));
    page.section("Cause", cause_text(job, result["cause"], facts));
    page.list("What was tried", lines_of(job, result["tried"], "Tried: "));
    if (original != nullptr) page.add(fmt::format("This looks like a duplicate of #{}.", original->number));
    page.add(close ? closing_words(result) : hands_on ? "This is settled enough, so `fix` goes on from here." : "");
    page.add(fmt::format("<sub>Run in a sandbox at {}; no edit was kept.</sub>", facts.start));

    PostComment say = job.answer(page.text());
    if (hands_on) say.marker = job.marker(Mark::ready, job.request.asker.login, job.request.time);
    Effects effects{{say}};
    if (!obstacle.empty()) return effects;
    add_chosen_labels(effects, result, facts);
    effects.push_back({SetLabel{std::string(label::reproduced), reproduced}});
    effects.push_back({SetLabel{std::string(label::not_reproduced), !reproduced}});
    if (close) effects.push_back({*close});
    return effects;
}

}  // namespace cordon::bot
