#include "bot/analyze/analyze.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "base/fd.hpp"
#include "base/text.hpp"
#include "bot/analyze/briefing.hpp"
#include "bot/commands/table.hpp"
#include "bot/github/git.hpp"
#include "bot/github/sandbox_policy.hpp"
#include "bot/github/stack.hpp"
#include "bot/lists.hpp"

namespace cordon::bot {
namespace {

namespace fs = std::filesystem;

constexpr int stopped_at_conflict = 3;

class Analysis {
public:
    Analysis(const Job& job, Reader& reader, const Environment& environment, const AnalyzeOptions& options)
        : job_(job), reader_(reader), environment_(environment), options_(options), scratch_(environment) {
        fs::create_directory(briefing_folder());
        write_file(scratch_ / "policy.json", sandbox_policy(job, reader).dump(2));
    }

    void run() {
        if (job_.request.command->needs == Needs::bundle) return rebase();
        record(options_.workspace.empty() ? fetch_workspace() : adopt_workspace());
        ask_model();
        if (job_.request.command->needs != Needs::patch) return;
        keep(handoff::changes, handoff::changes);
        keep(handoff::withheld, handoff::withheld);
    }

private:
    [[nodiscard]] std::string briefing_folder() const { return scratch_ / "briefing"; }
    [[nodiscard]] std::string out(std::string_view name) const { return fmt::format("{}/{}", options_.out, name); }
    // Logs and artifacts are public, and a scan's reasons would teach an attacker what to change.
    [[nodiscard]] bool is_secret() const { return job_.request.command->is_confidential; }

    const Git& new_checkout() {
        git_.emplace(environment_, reader_.client().token());
        workspace_ = git_->folder();
        return *git_;
    }

    std::string fetch_workspace() {
        constexpr int history = 50;
        const std::string commit = job_.on_pull() ? job_.item->head() : reader_.branch_head(job_.base_branch());
        new_checkout().fetch(job_.repository.name, {commit}, job_.request.command->runs_code() ? history : 1);
        git_->run({"checkout", "--quiet", "--detach", commit});
        return commit;
    }

    std::string adopt_workspace() {
        workspace_ = fs::absolute(options_.workspace);
        const auto commit = checked_out_commit(workspace_);
        if (!commit) fail("{} is not the top of a git checkout; leave out --workspace to have one made", workspace_);
        if (job_.on_pull() && *commit != job_.item->head()) {
            fail("{} is at {}, but the head of #{} is {}; check out the gate's \"ref\", or leave out --workspace",
                 workspace_, *commit, job_.item->number, job_.item->head());
        }
        return *commit;
    }

    void record(const std::string& start, const std::string& stack = "") const {
        write_file(out(handoff::job),
                   Json::object({{"key", job_.request.key}, {"start", start}, {"stack", stack}}).dump());
    }

    void keep(const std::string& name, const std::string& as) const {
        if (fs::exists(run_folder_ + "/" + name)) fs::copy_file(run_folder_ + "/" + name, out(as));
    }

    [[nodiscard]] Variables cordon_variables() const {
        Variables variables;
        for (char** entry = environ; *entry != nullptr; ++entry) {
            const std::string_view text = *entry;
            if (const auto equals = text.find('='); equals != std::string_view::npos) {
                variables.emplace(text.substr(0, equals), text.substr(equals + 1));
            }
        }
        variables["GITHUB_REPOSITORY"] = job_.repository.name;
        if (job_.request.command->runs_code()) {
            variables.erase("GH_TOKEN");
            variables.erase("GITHUB_TOKEN");
        }
        if (is_secret()) variables.erase("GITHUB_STEP_SUMMARY");
        return variables;
    }

    int start_cordon(const std::string& subcommand, const std::vector<std::string>& rest) {
        const fs::path beside = fs::read_symlink("/proc/self/exe").replace_filename("cordon");
        run_folder_ = scratch_ / subcommand;
        Command cordon{{fs::exists(beside) ? beside.string() : "cordon", subcommand, "--mode",
                        std::string(name_of(job_.request.command->mode)), "--workspace", workspace_, "--out",
                        run_folder_, "--policy", scratch_ / "policy.json", "--read", briefing_folder()},
                       cordon_variables(),
                       workspace_};
        const CommandSettings& settings = job_.settings();
        if (job_.request.command->runs_code()) cordon.arguments.emplace_back("--no-apply");
        if (options_.sudo) cordon.arguments.emplace_back("--sudo");
        if (settings.budget_usd) append(cordon.arguments, {"--budget", fmt::format("{}", *settings.budget_usd)});
        if (!settings.timeout.empty()) append(cordon.arguments, {"--timeout", settings.timeout});
        append(cordon.arguments, rest);

        const Fd nowhere = open_file("/dev/null", O_RDWR);
        const int log = is_secret() ? nowhere.get() : STDERR_FILENO;
        return wait_for(spawn(cordon, {nowhere.get(), log, log}));
    }

    void keep_record() const {
        keep("run.json", "run.json");
        keep("audit.jsonl", "audit.jsonl");
    }

    void ask_model() {
        const Briefing briefing = collect_briefing(job_, reader_, environment_, briefing_folder());
        for (const auto& [name, text] : briefing.files) write_file(briefing_folder() + "/" + name, text);
        write_file(scratch_ / "prompt.md", briefing.prompt);
        write_file(scratch_ / "instructions.md", briefing.instructions);
        write_file(scratch_ / "schema.json", job_.request.command->schema);

        const CommandSettings& settings = job_.settings();
        std::vector<std::string> arguments{"--prompt-file",  scratch_ / "prompt.md",
                                           "--instructions", scratch_ / "instructions.md",
                                           "--schema",       scratch_ / "schema.json"};
        // The briefing has the change already, without the text that a reader cannot see.
        append(arguments, {"--base", ""});
        const std::string& model = job_.request.deep ? settings.deep_model : settings.model;
        if (!model.empty()) append(arguments, {"--model", model});
        if (!settings.effort.empty()) append(arguments, {"--", "--effort", settings.effort});

        const int status = start_cordon("claude", arguments);
        const bool answered = status == 0 && fs::exists(run_folder_ + "/" + handoff::result);
        if (is_secret()) return keep_verdict_only(answered);
        keep_record();
        if (!answered) fail("cordon ended with status {} and no result", status);
        keep(handoff::result, handoff::result);
    }

    // Keeps only "clean" or "unclear", so that the job's output reveals neither a reason nor a failure.
    void keep_verdict_only(bool answered) const {
        const std::string result = answered ? read_file(run_folder_ + "/" + handoff::result, 1 << 20) : "{}";
        const bool clean = Json::parse(result, "the result")["verdict"].text() == "clean";
        write_file(out(handoff::result),
                   Json::object({{"verdict", clean ? "clean" : "unclear"}, {"reason", ""}}).dump());
    }

    // Tries plain git first, and the model only at a conflict. The sandbox leaves the checkout unchanged in between.
    void rebase() {
        const Stack stack = read_stack(job_, reader_, new_checkout());
        git_->run({"checkout", "--quiet", "--detach", stack.onto});
        record(job_.item->head(), stack.signature());
        std::string layers;
        for (const Layer& layer : stack.layers) {
            const std::string onto =
                layer.parent ? fmt::format("pr-{}", stack.layers[*layer.parent].number) : stack.onto;
            layers += fmt::format("pr-{} {} {} {}\n", layer.number, onto, layer.old_base, layer.head);
        }
        write_file(briefing_folder() + "/layers", layers);
        write_file(briefing_folder() + "/rebase.sh",
#include "bot/analyze/rebase.sh.inc"
        );
        const int status = start_cordon("run", {"--", "bash", briefing_folder() + "/rebase.sh"});
        if (status == stopped_at_conflict) {
            ask_model();
        } else {
            keep_record();
            if (status != 0) fail("git could not rebase: cordon ended with status {}", status);
            write_file(out(handoff::result), R"({"choices": "", "testing": "Nothing was built or run."})");
        }
        keep(fmt::format("output/{}", handoff::bundle), handoff::bundle);
        if (!fs::exists(out(handoff::bundle))) fail("the model did not finish the rebase; its answer is above");
    }

    const Job& job_;
    Reader& reader_;
    const Environment& environment_;
    const AnalyzeOptions& options_;
    Scratch scratch_;
    std::optional<Git> git_;
    std::string workspace_;
    std::string run_folder_;
};

}  // namespace

void analyze(const Job& job, Reader& reader, const Environment& environment, const AnalyzeOptions& options) {
    fs::create_directories(options.out);
    if (!fs::is_empty(options.out)) fail("{} is not empty; give --out a new folder", options.out);
    if (job.request.command->mode != Mode::none) Analysis(job, reader, environment, options).run();
}

}  // namespace cordon::bot
