#include "bot/commands/account.hpp"

#include <fmt/core.h>
#include <array>
#include "base/text.hpp"
#include "bot/commands/decide.hpp"
#include "bot/commands/table.hpp"
#include "bot/lists.hpp"
#include "bot/text/replace.hpp"

namespace cordon::bot {
namespace {

struct KnownFailure {
    std::string_view outcome;
    std::string_view words;  // in the message, in lower case; alternatives are separated by "|"
    std::string_view cause_and_cure;
};

// The first row that fits is used. COMMAND stands for the command's place in the settings.
constexpr auto known_failures = std::to_array<KnownFailure>({
    {"budget", "", "It spent its budget. Raise `COMMAND.budget_usd` in SETTINGS, or ask for less at once."},
    {"timeout", "", "It ran out of time. Raise `COMMAND.timeout` in SETTINGS, or ask for less at once."},
    {"memory_limit", "",
     "It ran out of memory. Raise `limits` in a policy, and name that as `COMMAND.policy` in SETTINGS."},
    {"setup_failed", "", "The set-up failed, so nothing else ran and nothing was spent. Correct `setup` in SETTINGS."},
    {"cancelled", "", "It was cancelled, or its job ran out of time. Ask again."},
    {"no_result", "", "The model gave no usable answer. Ask again."},
    {"", "credit balance|billing|quota|usage limit|hit your limit",
     "The model's account has no credit left. Add credit, and ask again."},
    {"", "--timeout:", "Correct `COMMAND.timeout` in SETTINGS."},
    {"", "/policy.json:",
     "Correct `setup` in SETTINGS, or the command's `policy`. The bot joins them in the file named below."},
    {"", "no model token",
     "It has no key for the model. Set the secret `ANTHROPIC_API_KEY`, or another that the workflow names."},
    {"", "api key|authenticat|/login|error: 401|error: 403",
     "The model's provider refused the key. Replace it in the repository's secrets."},
    {"", "rate limit|overloaded|error: 429|error: 5", "The model's provider is busy or down. Ask again later."},
    {"", "protected path", "A person has to make this change."},
});

std::string duration(std::uint64_t seconds) {
    return seconds < 60 ? fmt::format("{} s", seconds) : fmt::format("{} min {} s", seconds / 60, seconds % 60);
}

std::string log_tail(const Json& phase) {
    const std::string_view log = phase["log_tail"].view();
    if (trim(log).empty()) return "";
    const std::string_view end = log.substr(log.size() - std::min<std::size_t>(log.size(), 3000));
    return "<details><summary>The end of its output</summary>\n\n" + code_block(end) + "\n\n</details>";
}

std::string verdict_in_one_line(const Json& report) {
    const Json check = report["check"];
    const std::string command = code_span(check["command"].view());
    const std::string_view word = check["verdict"].view();
    const std::string attempts =
        report["attempts"].count() > 1 ? ", after " + counted(report["attempts"].count(), "attempt") : "";
    if (check.is_null())
        return fmt::format("**Not checked.** Nothing was verified, since `{}` has no `check`.", config_path);
    if (word == "verified")
        return fmt::format("**Passed.** {} succeeded with these edits, in a fresh sandbox{}.", command, attempts);
    if (word != "failed" && word != "already_failing")
        return fmt::format("**Not checked.** {} did not run on these edits.", command);
    return fmt::format("**Failed.** {} ended with status {}{}. It {} without these edits.", command,
                       check["exit"].number(), attempts, word == "failed" ? "passes" : "also fails");
}

}  // namespace

std::string footer(const Job& job, const Json& report) {
    std::vector<std::string> parts;
    for (const std::string& model : report["models"].texts()) parts.push_back(code_span(model.substr(0, 80)));
    if (parts.empty()) return "";
    parts.resize(std::min<std::size_t>(parts.size(), 4));
    parts.push_back(fmt::format("${:.2f}", report["cost_usd"].amount()));
    parts.push_back(duration(report["seconds"].count()));
    if (!job.run.empty()) parts.push_back(fmt::format("[audit]({}#artifacts)", job.run_url()));
    return "<sub>" + join(parts, " · ") + "</sub>";
}

void sign(Effects& effects, const std::string& footer) {
    std::string* main_text = nullptr;
    int rank = 0;
    const auto consider = [&](auto* action, int its_rank) {
        if (action != nullptr && its_rank >= rank) std::tie(main_text, rank) = std::pair(&action->text, its_rank);
    };
    for (Effect& effect : effects) {
        auto* say = std::get_if<PostComment>(&effect.action);
        consider(say, say != nullptr && say->thread == 0 ? 1 : 0);
        consider(std::get_if<PostReview>(&effect.action), 2);
        consider(std::get_if<OpenPull>(&effect.action), 2);
        consider(std::get_if<OpenIssue>(&effect.action), 2);
    }
    if (main_text != nullptr) *main_text = Page().add(*main_text).add(footer).text();
}

bool is_verified(const Json& report) {
    return report["check"]["verdict"].view() == "verified";
}

std::string verdict(const Json& report) {
    const Json check = report["check"];
    Page page;
    page.add(verdict_in_one_line(report));
    auto changed = check["changed_tests"].texts();
    append(changed, check["changed_command"].texts());
    if (!changed.empty())
        page.add("The edits also change what the check runs: " + join(path_list(changed), ", ") + ".");
    if (!is_verified(report)) page.add(log_tail(check)).add(refused_hosts(report));
    return page.text();
}

std::string refused_hosts(const Json& report) {
    const auto hosts = report["refused_hosts"].texts();
    if (hosts.empty()) return "";
    return fmt::format(
        "The sandbox refused to reach {}. If you trust that and the set-up needs it, add it to `setup.network` in "
        "`{}`. Later phases get hosts from the command's `policy`.",
        join(path_list(hosts), ", "), config_path);
}

std::string cause_and_cure(const Job& job, const Json& report, const std::string& error) {
    const Json failure = report["failure"];
    const std::string message = failure.is_null() ? error : failure["message"].text();
    const auto fits = [&](const KnownFailure& known) {
        if (!known.outcome.empty()) return known.outcome == failure["outcome"].view();
        return any(split(known.words, '|'), [&](std::string_view words) { return contains(lower(message), words); });
    };
    const auto* known = std::ranges::find_if(known_failures, fits);
    Page page;
    if (known != known_failures.end()) {
        const std::string place = fmt::format("commands.{}", job.request.command->settings_name());
        page.add(replaced(replaced(known->cause_and_cure, "COMMAND", place), "SETTINGS", code_span(config_path)));
    }
    // What a scan's model said would teach an attacker what to change.
    if (job.request.command->is_confidential) return page.text();
    if (known == known_failures.end() || known->outcome.empty()) page.add(code_block(message.substr(0, 1000)));
    page.add(log_tail(failure)).add(log_tail(report["setup"])).add(refused_hosts(report));
    if (report["has_patch"].is_true() && !job.run.empty())
        page.add(fmt::format("Its edits are not lost: `changes.patch` is in [the run's artifact]({}#artifacts).",
                             job.run_url()));
    return page.text();
}

}  // namespace cordon::bot
