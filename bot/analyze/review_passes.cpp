#include "bot/analyze/review_passes.hpp"

#include "base/paths.hpp"
#include "base/text.hpp"
#include "bot/commands/table.hpp"
#include "bot/lists.hpp"

namespace cordon::bot {
namespace {

constexpr std::size_t bytes_in_a_part = 60'000;
constexpr std::size_t runs_at_once = 4;
constexpr std::size_t findings_in_a_check = 6;
constexpr std::size_t most_findings = 50;
constexpr double share_for_finding = 0.7;  // of the budget; the rest is for verifying

constexpr std::string_view verify_prompt =
#include "bot/prompts/verify.md.inc"
    ;
constexpr std::string_view verify_schema =
#include "bot/schemas/verify.json.inc"
    ;
constexpr std::string_view second_view =
#include "bot/prompts/second-view.md.inc"
    ;

bool is_lockfile(std::string_view path) {
    return is_word_in(
        "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock Cargo.lock go.sum uv.lock poetry.lock "
        "Pipfile.lock Gemfile.lock composer.lock mix.lock pubspec.lock flake.lock",
        path.substr(path.rfind('/') + 1));
}

std::ptrdiff_t rank_of(const Json& finding) {
    const std::array<std::string_view, 4> order{"critical", "major", "minor", "advisory"};
    return std::ranges::find(order, finding["severity"].view()) - order.begin();
}

class ReviewPasses {
public:
    ReviewPasses(const Job& job, const Briefing& briefing, Runs& runs) : job_(job), briefing_(briefing), runs_(runs) {}

    Json run(const Git& git) {
        if (!find(split_diff(files_to_read(git), bytes_in_a_part))) return {};
        verify();
        sort_by(findings_, rank_of);
        unconfirmed_ += std::max<Id>(0, std::ssize(findings_) - Id{most_findings});
        findings_.resize(std::min(findings_.size(), most_findings));
        runs_.note("disproved", disproved_);
        runs_.note("unconfirmed", unconfirmed_);
        return Json::object(
            {{"summary", summary_}, {"findings", findings_}, {"threads", threads_}, {"unread", unread_}});
    }

private:
    // Whether a file is generated is the base branch's word, so that a change cannot exempt itself.
    Diff files_to_read(const Git& git) {
        std::vector<std::string> paths;
        for (const DiffFile& file : briefing_.diff) paths.push_back(file.path);
        auto skimmed = git.generated(job_.item->pull->base, paths);
        std::ranges::copy_if(paths, std::back_inserter(skimmed),
                             [&](const std::string& path) { return is_lockfile(path) && !has(skimmed, path); });
        runs_.note("skimmed", skimmed);
        Diff files = briefing_.diff;
        for (DiffFile& file : files) {
            if (has(skimmed, file.path))
                file.hunks = "@@ A lockfile, or generated. Search diff.txt for what matters in it. @@";
        }
        // If the budget runs out, it should be on a huge file and not on the ordinary ones.
        sort_by(files, [](const DiffFile& file) { return file.hunks.size() > bytes_in_a_part; });
        return files;
    }

    // Returns a result for each question, which is null if its run failed or there was no room for it.
    std::vector<Json> ask_in_waves(std::vector<Question> questions, double reserve) {
        std::vector<Json> results;
        bool is_hopeless = false;
        while (results.size() < questions.size() && !is_hopeless) {
            if (!runs_.has_room() || runs_.budget_left() <= reserve) {
                runs_.note("failure",
                           Json::object({{"outcome", runs_.budget_left() <= reserve ? "budget" : "timeout"}}));
                break;
            }
            const auto rest = std::span(questions).subspan(results.size());
            std::vector<Question> wave(rest.begin(),
                                       rest.begin() + std::min<std::ptrdiff_t>(std::ssize(rest), runs_at_once));
            for (Question& question : wave)
                question.budget_usd = (runs_.budget_left() - reserve) / static_cast<double>(wave.size());
            is_hopeless = true;
            for (const Run& run : runs_.ask_at_once(wave)) {
                if (results.empty() && reserve > 0) runs_.adopt(run);
                if (run.result.is_null()) runs_.note_failure(run);
                is_hopeless &= run.result.is_null();
                results.push_back(run.result);
            }
        }
        results.resize(questions.size());
        return results;
    }

    [[nodiscard]] std::string task_for(const std::vector<Diff>& parts, std::size_t at) const {
        std::string text = "\n# The change\n\n";
        if (parts.size() > 1) {
            text += fmt::format(
                "It is large, so {} reviewers share it. Yours is the part below; diff.txt has all of it, for "
                "reference. {}\n\n",
                parts.size(),
                at == 0 ? "You alone write the summary, of the whole change, and judge the threads."
                        : "Leave `summary` and `threads` empty.");
        }
        return text + briefing_.fence.around(show_diff(parts[at], true));
    }

    bool find(const std::vector<Diff>& parts) {
        std::vector<Question> questions;
        for (std::size_t view = 0; view < (is_deep(job_) ? 2 : 1); ++view) {
            for (std::size_t at = 0; at < parts.size(); ++at) {
                const std::string prompt = std::string(job_.request.command->prompt) +
                                           std::string(view == 0 ? "" : second_view) + briefing_.situation +
                                           task_for(parts, at);
                questions.push_back(
                    {fmt::format("find-{}", questions.size() + 1), prompt, job_.request.command->schema});
            }
        }
        const auto results = ask_in_waves(questions, runs_.budget_left() * (1 - share_for_finding));
        for (std::size_t at = 0; at < results.size(); ++at) {
            for (const Json& finding : results[at]["findings"].items())
                add_finding(finding.with("path", from_the_top(finding["path"].text())));
            if (at >= parts.size()) continue;  // the second view is an extra
            for (const std::string& path : results[at]["unread"].texts()) add_unread(from_the_top(path));
            for (const DiffFile& file : results[at].is_null() ? parts[at] : Diff()) add_unread(file.path);
        }
        summary_ = results.front()["summary"].text();
        threads_ = results.front()["threads"].items();
        return any(results, [](const Json& result) { return !result.is_null(); });
    }

    [[nodiscard]] std::string from_the_top(const std::string& path) const {
        return std::string(path_below(runs_.workspace(), path).value_or(path_below(".", path).value_or(path)));
    }

    void add_unread(const std::string& path) {
        if (!has(unread_, path)) unread_.push_back(path);
    }

    void add_finding(const Json& finding) {
        const auto is_same = [&](const Json& other) {
            return std::ranges::all_of(std::array{"path", "line", "title", "severity"},
                                       [&](const char* key) { return other[key].dump() == finding[key].dump(); });
        };
        if (!any(findings_, is_same)) findings_.push_back(finding);
    }

    void verify() {
        // Neighbours are checked together, so that two reports of one fault meet.
        sort_by(findings_,
                [](const Json& finding) { return std::pair(finding["path"].text(), finding["line"].number()); });
        std::vector<Question> questions;
        for (std::size_t first = 0; first < findings_.size(); first += findings_in_a_check) {
            std::string prompt = std::string(verify_prompt) + briefing_.situation + "\n# The claims\n\n";
            for (std::size_t at = first; at < std::min(findings_.size(), first + findings_in_a_check); ++at)
                prompt +=
                    fmt::format("## Claim {}\n\n{}", at - first + 1, briefing_.fence.around(findings_[at].dump(2)));
            questions.push_back({fmt::format("verify-{}", questions.size() + 1), prompt, verify_schema});
        }
        const auto results = ask_in_waves(questions, 0);
        std::vector<Json> survivors;
        for (std::size_t at = 0; at < findings_.size(); ++at) {
            const auto verdicts = results[at / findings_in_a_check]["verdicts"].items();
            const Json* verdict =
                last(verdicts, [&](const Json& one) { return one["claim"].count() == at % findings_in_a_check + 1; });
            if (verdict == nullptr || !(*verdict)["holds"].is_true()) {
                ++(verdict == nullptr ? unconfirmed_ : disproved_);
                continue;
            }
            Json finding = findings_[at];
            if (verdict->has("severity")) finding = finding.with("severity", (*verdict)["severity"]);
            if ((*verdict)["suggestion_is_wrong"].is_true()) finding = finding.with("suggestion", Json());
            survivors.push_back(finding);
        }
        findings_ = survivors;
    }

    const Job& job_;
    const Briefing& briefing_;
    Runs& runs_;
    std::string summary_;
    std::vector<Json> findings_;
    std::vector<Json> threads_;
    std::vector<std::string> unread_;
    Id disproved_ = 0;
    Id unconfirmed_ = 0;
};

}  // namespace

Json review_in_passes(const Job& job, const Briefing& briefing, const Git& git, Runs& runs) {
    return ReviewPasses(job, briefing, runs).run(git);
}

}  // namespace cordon::bot
