// cordon runs, and cordon runs clean.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <nlohmann/json.hpp>
#include <set>

#include "audit/wording.hpp"
#include "base/error.hpp"
#include "base/say.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/run_folder.hpp"
#include "policy/config/values.hpp"
#include "sandbox/plan/paths.hpp"
#include "supervisor/phases/setup_cache.hpp"
#include "supervisor/state/state.hpp"

namespace cordon::cli {
namespace {

struct ListedRun {
    RunEntry entry;
    bool has_folder = false;  // its folder exists, and no later run has reused it
};

std::vector<ListedRun> list_runs(const supervisor::RunIndex& index) {
    std::vector<ListedRun> runs;
    std::set<std::string> folders;
    for (const std::string& id : index.ids()) {
        const RunEntry run = index.find(id).value_or(RunEntry{id});
        runs.push_back({run, folders.insert(run.folder).second && sandbox::is_folder(run.folder)});
    }
    return runs;
}

std::time_t time_of(const RunEntry& run) {
    std::tm utc{};
    return ::strptime(run.id.c_str(), "%Y%m%d-%H%M%S", &utc) != nullptr ? ::timegm(&utc) : std::time(nullptr);
}

std::string formatted_time(const std::tm* time, const char* format) {
    std::array<char, 32> text{};
    return {text.data(), std::strftime(text.data(), text.size(), format, time)};
}

nlohmann::ordered_json describe(const RunEntry& run, const supervisor::RunIndex& index,
                                const std::map<std::string, std::uint64_t>& kept) {
    RunOverview overview = read_overview(run.folder);
    const bool has_patch = has_run_file(run.folder, "changes.patch");
    if (index.is_running(run.id)) overview.outcome = "running";
    if (overview.outcome.empty()) overview = {.mode = has_patch ? "fix" : "", .outcome = "incomplete"};
    const std::time_t time = time_of(run);
    std::tm utc{};
    return {{"id", valid_utf8(run.id)},
            {"time", formatted_time(::gmtime_r(&time, &utc), "%FT%TZ")},
            {"workspace", valid_utf8(run.workspace.empty() ? overview.workspace : run.workspace)},
            {"mode", overview.mode},
            {"outcome", overview.outcome},
            {"cost_usd", overview.cost_usd},
            {"has_patch", has_patch},
            {"applied", is_applied(run)},
            {"can_continue", kept.contains(run.id)},
            {"kept_bytes", kept.contains(run.id) ? kept.at(run.id) : 0},
            {"folder", valid_utf8(run.folder)}};
}

std::string as_table(const std::vector<std::array<std::string, 8>>& rows) {
    std::array<std::size_t, 8> widths{};
    for (const auto& row : rows) {
        for (std::size_t column = 0; column + 1 < row.size(); ++column)
            widths.at(column) = std::max(widths.at(column), row.at(column).size() + 2);
    }
    std::string text;
    for (const auto& row : rows) {
        for (std::size_t column = 0; column < row.size(); ++column)
            text += fmt::format("{:<{}}", row.at(column), widths.at(column));
        text += '\n';
    }
    return text;
}

bool has_unapplied_work(const ListedRun& run, const supervisor::RunIndex& index) {
    const auto keeps = [&](const char* folder) {
        return ::access((index.state() + folder + run.entry.id).c_str(), F_OK) == 0;
    };
    if (keeps("/kept/") || keeps("/notices/")) return true;
    const std::string& folder = run.entry.folder;
    return run.has_folder && (has_run_file(folder, "withheld.patch") ||
                              ((has_run_file(folder, "changes.patch") || has_run_file(folder, "commits.bundle")) &&
                               !is_applied(run.entry)));
}

// A run makes its folder, then takes its lock, and only then begins its audit.
bool is_starting(const ListedRun& run) {
    return run.has_folder && std::time(nullptr) - time_of(run.entry) < 60 &&
           !has_run_file(run.entry.folder, "audit.jsonl");
}

std::chrono::seconds age_from(const std::string& text) {
    if (text.starts_with('0') && text.find_first_not_of("0smhd") == std::string::npos) return {};
    try {
        return std::chrono::duration_cast<std::chrono::seconds>(policy::parse_duration(text));
    } catch (const Error&) {
        fail("--older-than takes an age such as 12h or 30d, from 0 to 365d");
    }
}

}  // namespace

int runs(bool as_json) {
    const supervisor::RunIndex index = callers_runs();
    auto all = nlohmann::ordered_json::array();
    std::vector<std::array<std::string, 8>> rows{
        {"ID", "TIME", "MODE", "OUTCOME", "COST", "PATCH", "KEPT", "WORKSPACE"}};
    supervisor::expire_kept_runs(index.state());
    const auto kept = supervisor::sizes_of_kept_runs(index.state());
    for (const ListedRun& listed : list_runs(index)) {
        if (!listed.has_folder) continue;
        const auto& run = all.emplace_back(describe(listed.entry, index, kept));
        const auto text = [&](const char* key) { return printable(run[key].get<std::string>()); };
        const std::time_t time = time_of(listed.entry);
        std::tm local{};
        rows.push_back({text("id"), formatted_time(::localtime_r(&time, &local), "%F %R"), text("mode"),
                        text("outcome"), audit::dollars(run["cost_usd"]),
                        run["applied"]     ? "applied"
                        : run["has_patch"] ? "not applied"
                                           : "-",
                        run["can_continue"] ? human_bytes(run["kept_bytes"]) : "-", text("workspace")});
    }
    if (as_json) {
        print_result(audit::inert_json(all.dump(2, ' ', true, nlohmann::json::error_handler_t::replace)));
    } else if (all.empty()) {
        say("there are no runs yet");
    } else {
        print_result(as_table(rows));
    }
    return 0;
}

int runs_clean(const std::string& older_than, bool forced) {
    const std::time_t newest = std::time(nullptr) - age_from(older_than).count();
    const supervisor::RunIndex index = callers_runs();
    std::size_t removed = 0;
    std::size_t left_in_place = 0;
    std::vector<std::string> kept;
    for (const ListedRun& run : list_runs(index)) {
        if (time_of(run.entry) > newest || is_starting(run) || index.is_running(run.entry.id)) continue;
        if (!forced && has_unapplied_work(run, index)) {
            kept.push_back(run.entry.id);
            continue;
        }
        if (run.has_folder && !index.owns_folder(run.entry)) ++left_in_place;
        index.remove(run.entry);
        supervisor::remove_kept_run(index.state(), run.entry.id);
        ++removed;
    }
    supervisor::expire_private_files(index.state());
    supervisor::expire_kept_runs(index.state());
    supervisor::LayerStore::Bounds bounds = supervisor::setup_cache_bounds;
    bounds.unused_for = age_from(older_than);
    supervisor::LayerStore(supervisor::setup_cache_folder(Environment::of_process())).expire(bounds);
    say(fmt::format(
        "removed {}{}", counted(removed, "run"),
        left_in_place > 0 ? fmt::format(", but not the {} that you had named", counted(left_in_place, "folder")) : ""));
    if (!kept.empty())
        say(fmt::format("kept {} with unapplied or withheld work, which --force removes too: {}",
                        counted(kept.size(), "run"), first_few(kept)));
    return 0;
}

}  // namespace cordon::cli
