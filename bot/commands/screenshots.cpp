#include <fmt/core.h>
#include <map>
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "bot/commands/account.hpp"
#include "bot/commands/decide.hpp"
#include "bot/github/client.hpp"

namespace cordon::bot {
namespace {

struct View {
    std::string light;  // each is a cell of the table
    std::string dark;
};

// "cart-light.png" and "cart-dark.png" are two themes of one view. A name with neither counts as light.
std::string table_of(const Job& job, const std::string& branch, std::vector<FileChange>& files) {
    std::map<std::string, View> views;
    bool has_dark = false;
    for (FileChange& file : files) {
        std::string name = file.path.substr(0, file.path.rfind('.'));
        const std::size_t cut = name.find_last_of("-_.");
        const std::string theme = cut == std::string::npos ? "" : lower(name.substr(cut + 1));
        if (theme == "light" || theme == "dark") name.resize(cut);
        // GitHub caches a picture by its address, so new content needs a new one.
        file.path = fmt::format("{}/{}", sha256(file.bytes).substr(0, 12), file.path);
        (theme == "dark" ? views[name].dark : views[name].light) +=
            fmt::format("![{}]({}/raw/refs/heads/{}/{})", theme == "dark" ? "dark" : "light", job.repository.url,
                        branch, escape_path(file.path));
        has_dark |= theme == "dark";
    }
    std::string table = has_dark ? "| View | Light | Dark |\n|---|---|---|" : "| View | Picture |\n|---|---|";
    for (const auto& [name, view] : views)
        table += fmt::format("\n| {} | {} |{}", code_span(name), view.light, has_dark ? " " + view.dark + " |" : "");
    return table;
}

}  // namespace

Effects decide_screenshots(const Job& job, const Json&, const Facts& facts) {
    const bool failed = facts.report.has("failure");
    Effects effects;
    Page page;
    page.add("## Screenshots");
    if (failed) {
        page.add("**The pass failed**, so this says nothing about how the change looks.")
            .add(cause_and_cure(job, facts.report, ""));
    } else if (facts.changes.empty()) {
        page.add("**Nothing to show.** The command ran, and left no picture of this change.");
    } else {
        const std::string branch = fmt::format("{}{}", pictures_branch_prefix, job.item->number);
        auto files = facts.changes;
        page.add(table_of(job, branch, files));
        effects.push_back({Commit{job.repository.name, branch, false, "", "Screenshots", files}});
    }
    page.list("Left out, as not a PNG or JPEG within the limits", path_list(facts.report["left_out"].texts()));
    page.add(
        fmt::format("<sub>Of {}{}.</sub>", job.item->head(),
                    job.run.empty() ? "" : fmt::format(", also in [the run's artifact]({}#artifacts)", job.run_url())));

    const Comment* earlier = job.item->latest(Mark::screenshots);
    const Marker marker = job.marker(Mark::screenshots);
    if (earlier != nullptr && earlier->author.is_us()) {
        effects.push_back({Amend{earlier->id, earlier->place, marker, page.text()}});
    } else {
        effects.push_back({PostComment{marker, page.text()}});
    }
    return effects;
}

}  // namespace cordon::bot
