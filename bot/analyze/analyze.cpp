#include "bot/analyze/analyze.hpp"

#include <fcntl.h>
#include <filesystem>
#include "base/fd.hpp"
#include "base/text.hpp"
#include "bot/analyze/review_passes.hpp"
#include "bot/analyze/runs.hpp"
#include "bot/commands/table.hpp"
#include "bot/github/sandbox_policy.hpp"
#include "bot/github/stack.hpp"
#include "bot/lists.hpp"
#include "bot/post/pictures.hpp"

namespace cordon::bot {
namespace {

namespace fs = std::filesystem;

constexpr int stopped_at_conflict = 3;

class Analysis {
public:
    Analysis(const Job& job, Reader& reader, const Environment& environment, const AnalyzeOptions& options, Runs& runs)
        : job_(job),
          command_(*job.request.command),
          reader_(reader),
          environment_(environment),
          options_(options),
          runs_(runs),
          git_(environment, reader.client().token(), "checkout") {
        runs_.use_policy(sandbox_policy(job, reader));
    }

    void run() {
        if (command_.needs == Needs::bundle) return rebase();
        record(get_workspace());
        if (command_.needs == Needs::cache) return prepare();
        if (command_.needs == Needs::pictures) return take_pictures();
        const Briefing briefing = brief();
        if (command_.needs != Needs::diff) return hand_over(ask(briefing));
        const Json result = review_in_passes(job_, briefing, git_, runs_);
        if (result.is_null()) fail("no part of the change could be reviewed");
        write_file(out(handoff::result), result.dump());
    }

private:
    [[nodiscard]] std::string out(std::string_view name) const { return fmt::format("{}/{}", options_.out, name); }

    void record(const std::string& start, const std::string& stack = "") const {
        write_file(out(handoff::job),
                   Json::object({{"key", job_.request.key}, {"start", start}, {"stack", stack}}).dump());
    }

    // Returns the commit that the sandbox gets. The bot's own repository is fetched either way, for the guidance.
    std::string get_workspace() {
        constexpr int history = 100;
        const bool needs_history = options_.workspace.empty() && (command_.reads_context || command_.runs_code());
        git_.fetch(job_.repository.name, {job_.start(), job_.base()}, needs_history ? history : 1);
        if (options_.workspace.empty()) {
            git_.run({"branch", "base", job_.base()});
            git_.run({"checkout", "--quiet", "--detach", job_.start()});
            runs_.use_workspace(git_.folder());
            return job_.start();
        }
        runs_.use_workspace(fs::absolute(options_.workspace));
        const auto commit = checked_out_commit(runs_.workspace());
        if (!commit)
            fail("{} is not the top of a git checkout; leave out --workspace to have one made", runs_.workspace());
        if ((job_.on_pull() || job_.proposal() != nullptr) && *commit != job_.start()) {
            fail("{} is at {}, but the head of #{} is {}; check out the gate's \"ref\", or leave out --workspace",
                 runs_.workspace(), *commit, job_.on_pull() ? job_.item->number : job_.proposal()->number,
                 job_.start());
        }
        return *commit;
    }

    // Only the files are passed on, so the sandbox has neither the token nor the repository's history.
    void fetch_skills() const {
        const Client client(environment_, read_token_variable);
        const Git git(environment_, client.token());
        try {
            git.check_out(job_.config.skills);
        } catch (const Error& error) {
            fail("cannot fetch the skills in {}; put a token that can read it in the secret {}. {}", job_.config.skills,
                 read_token_variable, error.what());
        }
        fs::remove_all(git.folder() + "/.git");
        fs::path skills = git.folder();
        for (const char* place : {"/.claude/skills", "/skills"}) {
            if (fs::is_directory(fs::symlink_status(git.folder() + place))) skills = git.folder() + place;
        }
        fs::copy(skills, runs_.briefing_folder() + "/skills",
                 fs::copy_options::recursive | fs::copy_options::copy_symlinks);
    }

    Briefing brief() {
        if (!job_.config.skills.empty() && !command_.is_confidential) fetch_skills();
        Briefing briefing = collect_briefing(job_, reader_, git_, runs_.briefing_folder());
        runs_.use_briefing(briefing);
        return briefing;
    }

    // A fix whose check fails goes back to the model, which keeps its conversation and its edits.
    Run ask(const Briefing& briefing) {
        Question question{std::string(command_.name), std::string(command_.prompt) + briefing.situation,
                          command_.schema, runs_.budget_left()};
        Run run = runs_.ask(question);
        question.prompt =
#include "bot/prompts/retry.md.inc"
            ;
        const int most = command_.needs == Needs::patch ? 1 + job_.settings().retries : 1;
        for (int attempt = 2; attempt <= most && run.check_failed() && run.has_patch() && runs_.has_room(); ++attempt) {
            question.name = fmt::format("{}-{}", command_.name, attempt);
            question.budget_usd = runs_.budget_left();
            question.options = {"--from", run.folder};
            Run next = runs_.ask(question);
            if (next.result.is_null()) break;
            runs_.note("attempts", attempt);
            run = std::move(next);
        }
        return run;
    }

    void adopt(const Run& run, bool succeeded) {
        runs_.adopt(run);
        if (succeeded) return;
        runs_.note_failure(run);
        fail("cordon ended with status {} and no result", run.status);
    }

    void hand_over(const Run& run) {
        adopt(run, !run.result.is_null());
        // Of a scan, only "clean" or "unclear" is kept, so that the job's output reveals no reason.
        const char* verdict = run.result["verdict"].view() == "clean" ? "clean" : "unclear";
        write_file(
            out(handoff::result),
            (command_.is_confidential ? Json::object({{"verdict", verdict}, {"reason", ""}}) : run.result).dump());
    }

    // Tries plain git first, and the model only at a conflict. The sandbox leaves the checkout unchanged in between.
    void rebase() {
        const Stack stack = read_stack(job_, reader_, git_);
        git_.run({"checkout", "--quiet", "--detach", stack.onto});
        runs_.use_workspace(git_.folder());
        record(job_.item->head(), stack.signature());
        std::string layers;
        for (const Layer& layer : stack.layers) {
            const std::string onto =
                layer.parent ? fmt::format("pr-{}", stack.layers[*layer.parent].number) : stack.onto;
            layers += fmt::format("pr-{} {} {} {}\n", layer.number, onto, layer.old_base, layer.head);
        }
        write_file(runs_.briefing_folder() + "/layers", layers);
        write_file(runs_.briefing_folder() + "/rebase.sh",
#include "bot/analyze/rebase.sh.inc"
        );
        Run run =
            runs_.command("git", {"--setup", "", "--check", "", "--", "bash", runs_.briefing_folder() + "/rebase.sh"});
        if (run.status == stopped_at_conflict) {
            git_.fetch(job_.repository.name, {job_.base()}, 0);
            run = ask(brief());
        } else if (run.status == 0) {
            run.result = Json::object({{"choices", ""}, {"testing", "Nothing was built or run."}});
        }
        hand_over(run);
        const std::string bundle = fmt::format("{}/output/{}", run.folder, handoff::bundle);
        if (!fs::exists(bundle)) fail("the model did not finish the rebase: {}", run.result["choices"].text());
        fs::copy_file(bundle, out(handoff::bundle));
    }

    void take_pictures() {
        std::string paths;
        for (const DiffFile& file : reader_.diff(*job_.item)) paths += printable(file.path) + "\n";
        const std::string list = runs_.briefing_folder() + "/changed-files";
        write_file(list, paths);
        // Given with --env, the variable would be the set-up's too, and the cache would not fit.
        const Run run = runs_.command("screenshots", {"--check", "", "--", "env", "CORDON_CHANGED_FILES=" + list,
                                                      "bash", "-c", job_.settings().run});
        adopt(run, run.status == 0);
        const Pictures pictures = pictures_in(run.folder + "/output");
        runs_.note("left_out", pictures.left_out);
        fs::create_directory(out(handoff::pictures));
        for (const FileChange& file : pictures.files) write_file(out(handoff::pictures) + "/" + file.path, file.bytes);
    }

    // This is the one run whose cache is saved. It has no model, and only the default branch's own tree.
    void prepare() {
        const Run run = runs_.command("prepare", {"--check", "", "--", "true"});
        adopt(run, run.status == 0);
        const fs::path entry = run.audit["setup"]["cache_entry"].text();
        const auto outputs = environment_.get("GITHUB_OUTPUT");
        if (run.audit["setup"]["saved_for"].view() != "all" || !outputs || !environment_.get("CORDON_CACHE_DIR"))
            return;
        for (const fs::directory_entry& other : fs::directory_iterator(entry.parent_path())) {
            std::error_code left;
            if (other.path() != entry) fs::remove_all(other.path(), left);
        }
        write_all(open_file(std::string(*outputs), O_WRONLY | O_APPEND | O_CREAT, 0644).get(), "save-cache=true\n",
                  *outputs);
    }

    const Job& job_;
    const CommandSpec& command_;
    Reader& reader_;
    const Environment& environment_;
    const AnalyzeOptions& options_;
    Runs& runs_;
    Git git_;
};

}  // namespace

void analyze(const Job& job, Reader& reader, const Environment& environment, const AnalyzeOptions& options) {
    fs::create_directories(options.out);
    if (!fs::is_empty(options.out)) fail("{} is not empty; give --out a new folder", options.out);
    if (job.request.command->mode == Mode::none) return;
    Runs runs(job, environment, options);
    const auto write_report = [&] { write_file(options.out + "/" + handoff::report, runs.report().dump(2)); };
    try {
        Analysis(job, reader, environment, options, runs).run();
    } catch (const std::exception& error) {
        if (!runs.report().has("failure")) runs.note("failure", Json::object({{"message", valid_utf8(error.what())}}));
        write_report();
        throw;
    }
    write_report();
}

}  // namespace cordon::bot
