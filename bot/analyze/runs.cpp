#include "bot/analyze/runs.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <filesystem>
#include <future>
#include "base/fd.hpp"
#include "base/text.hpp"
#include "bot/commands/table.hpp"
#include "bot/lists.hpp"
#include "bot/log.hpp"
#include "policy/policy.hpp"

namespace cordon::bot {
namespace {

namespace fs = std::filesystem;

void add_once(std::vector<std::string>& list, const std::string& entry) {
    if (!entry.empty() && !has(list, entry)) list.push_back(entry);
}

// Gives the value that the cure adds to a list of hosts, with the host itself if that is a bundle's name.
std::string host_refused_in(const Json& refusal) {
    const auto cure = split(refusal["cure"].view(), ' ');
    if (cure.size() != 2 || !is_word_in("--allow-host --setup-host", cure[0])) return "";
    const auto url = split(refusal["what"].view(), '/');
    return cure[1].starts_with('@') && url.size() > 2 ? fmt::format("{} ({})", url[2], cure[1]) : std::string(cure[1]);
}

// Passes cordon's output on line by line, so that runs side by side do not garble it.
void relay(int output, Run& run, bool is_secret) {
    constexpr std::size_t most_kept = 3000;
    std::string pending;
    std::array<char, 4096> chunk{};
    for (ssize_t count = 0; (count = ::read(output, chunk.data(), chunk.size())) > 0;) {
        pending.append(chunk.data(), count);
        for (std::size_t end = 0; (end = pending.find('\n')) != std::string::npos; pending.erase(0, end + 1)) {
            if (end == 0 || pending.starts_with("::")) continue;
            // Nobody can repeat one of the bot's runs by hand.
            if (pending.starts_with("cordon: to carry on from here")) continue;
            std::string line = pending.substr(0, end);
            if (line.starts_with("cordon: ")) {
                run.last_words = line.erase(0, std::string_view("cordon: ").size());
            } else {
                run.output += line + "\n";
                run.output.erase(0, run.output.size() - std::min(run.output.size(), most_kept));
            }
            if (!is_secret) tell(fmt::format("{}: {}", run.name, line));
        }
    }
}

void copy_if_there(const fs::path& from, const fs::path& to) {
    if (!fs::is_regular_file(fs::symlink_status(from))) return;
    fs::create_directories(to.parent_path());
    fs::copy_file(from, to, fs::copy_options::overwrite_existing);
}

}  // namespace

bool Run::has_patch() const {
    std::error_code missing;
    return fs::file_size(folder + "/" + handoff::changes, missing) > 0 && !missing;
}

bool is_deep(const Job& job) {
    return job.request.deep || (job.request.origin == Origin::step && job.request.command->needs == Needs::diff);
}

std::string effort_of(const Job& job) {
    const std::string& chosen = job.settings().effort;
    if (!is_deep(job)) return chosen.empty() && job.request.command->settings_name() == "review" ? "high" : chosen;
    // One level above both the command's usual effort and the fixer's.
    const auto rank = [](std::string_view effort) {
        return std::ranges::find(effort_levels, effort.empty() ? "high" : effort) - effort_levels.begin();
    };
    const auto usual = std::max({rank(chosen), rank(job.config.of("fix").effort), rank("high")});
    return std::string(effort_levels.at(std::min<std::size_t>(usual + 1, effort_levels.size() - 1)));
}

Runs::Runs(const Job& job, const Environment& environment, const AnalyzeOptions& options)
    : job_(job), options_(options), scratch_(environment, "run") {
    fs::create_directory(briefing_folder());
}

void Runs::use_policy(const Json& policy) {
    write_file(scratch_ / "policy.json", policy.dump(2));
    const Json budget = policy["model"]["budget_usd"];
    budget_usd_ =
        job_.settings().budget_usd.value_or(budget.is_number() ? budget.amount() : policy::Policy().model.budget_usd);
}

void Runs::use_briefing(const Briefing& briefing) {
    for (const auto& [name, text] : briefing.files) write_file(briefing_folder() + "/" + name, text);
    write_file(scratch_ / "instructions.md", briefing.instructions);
}

Command Runs::cordon(const std::vector<std::string>& arguments) const {
    const fs::path beside = fs::read_symlink("/proc/self/exe").replace_filename("cordon");
    Command command{{fs::exists(beside) ? beside.string() : "cordon"}, {}, workspace_};
    append(command.arguments, arguments);
    Variables& variables = command.environment;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        if (const auto equals = text.find('='); equals != std::string_view::npos)
            variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
    variables["GITHUB_REPOSITORY"] = job_.repository.name;
    variables["CORDON_DEFAULT_BRANCH"] = job_.repository.default_head;
    variables.erase(std::string(read_token_variable));
    if (job_.request.command->runs_code()) {
        variables.erase("GH_TOKEN");
        variables.erase("GITHUB_TOKEN");
    }
    if (job_.request.command->is_confidential) variables.erase("GITHUB_STEP_SUMMARY");
    return command;
}

Run Runs::start(const std::string& name, const std::string& subcommand, const std::vector<std::string>& rest) const {
    const CommandSpec& spec = *job_.request.command;
    Run run{name, scratch_ / name};
    Command command = cordon({subcommand, "--mode", std::string(name_of(spec.mode)), "--workspace", workspace_, "--out",
                              run.folder, "--policy", scratch_ / "policy.json", "--read", briefing_folder()});
    if (spec.runs_code()) command.arguments.emplace_back("--no-apply");
    if (options_.sudo) command.arguments.emplace_back("--sudo");
    if (!job_.settings().timeout.empty()) append(command.arguments, {"--timeout", job_.settings().timeout});
    append(command.arguments, rest);

    Pipe output = make_pipe();
    const pid_t child =
        spawn(command, {open_file("/dev/null", O_RDONLY).get(), output.write.get(), output.write.get()});
    output.write.reset();
    // Logs and artifacts are public, and a scan's reasons would teach an attacker what to change.
    relay(output.read.get(), run, spec.is_confidential);
    run.status = wait_for(child);
    run.audit = Json::parse_or_null(run_command(cordon({"audit", "show", run.folder, "--format", "json"})).out);
    const std::string answer = run.folder + "/" + handoff::result;
    if ((run.status == 0 || run.check_failed()) && fs::exists(answer))
        run.result = Json::parse(read_file(answer, 16 << 20), answer);
    return run;
}

std::vector<std::string> Runs::model_options() const {
    // The briefing has the change already, without the text that a reader cannot see.
    std::vector<std::string> options{"--instructions", scratch_ / "instructions.md", "--base", ""};
    if (!job_.config.skills.empty() && !job_.request.command->is_confidential)
        append(options, {"--skills", briefing_folder() + "/skills"});
    const std::string& model = is_deep(job_) ? job_.settings().deep_model : job_.settings().model;
    if (!model.empty()) append(options, {"--model", model});
    if (const std::string effort = effort_of(job_); !effort.empty()) append(options, {"--", "--effort", effort});
    return options;
}

Run Runs::command(const std::string& name, const std::vector<std::string>& words) {
    Run run = start(name, "run", words);
    count(run);
    return run;
}

std::vector<Run> Runs::ask_at_once(const std::vector<Question>& questions) {
    std::vector<std::future<Run>> started;
    for (const Question& question : questions) {
        const std::string files = scratch_ / question.name;
        write_file(files + ".md", question.prompt);
        write_file(files + ".json", question.schema);
        std::vector<std::string> options{"--prompt-file", files + ".md",
                                         "--schema",      files + ".json",
                                         "--budget",      fmt::format("{:.6f}", std::max(question.budget_usd, 1e-6))};
        append(options, question.options);
        append(options, model_options());
        started.push_back(std::async(std::launch::async,
                                     [this, &question, options] { return start(question.name, "claude", options); }));
    }
    std::vector<Run> runs;
    for (auto& run : started) count(runs.emplace_back(run.get()));
    return runs;
}

void Runs::count(const Run& run) {
    cost_usd_ += run.audit["cost_usd"].amount();
    for (const Json& model : run.audit["models"].items()) add_once(models_, model["name"].text());
    if (job_.request.command->is_confidential) return;
    for (const Json& tool : run.audit["tools"].items())
        commands_ += tool["name"].view() == "Bash" ? tool["allowed"].number() : 0;
    for (const Json& refusal : run.audit["refusals"].items()) add_once(refused_hosts_, host_refused_in(refusal));
    for (const std::string& path : run.audit["withheld"].texts()) add_once(withheld_, path);
    for (const char* file : {"run.json", "audit.jsonl", "result.json", "changes.patch", "withheld.patch", "setup.log",
                             "check.log", "check-without-patch.log"})
        copy_if_there(fs::path(run.folder) / file, fs::path(options_.out) / "runs" / run.name / file);
}

bool Runs::has_room() const {
    return budget_left() > 0 && std::chrono::steady_clock::now() - began_ < std::chrono::minutes(55);
}

void Runs::adopt(const Run& run) {
    if (job_.request.command->is_confidential) return;
    note("setup", run.audit["setup"]);
    note("check", run.audit["check"]);
    for (const char* file : {"run.json", "audit.jsonl"})
        copy_if_there(fs::path(run.folder) / file, fs::path(options_.out) / file);
    if (job_.request.command->needs != Needs::patch) return;
    note("has_patch", run.has_patch());
    for (const char* file : {handoff::changes, handoff::withheld})
        copy_if_there(fs::path(run.folder) / file, fs::path(options_.out) / file);
}

void Runs::note_failure(const Run& run) {
    const std::string outcome = run.audit["outcome"].text();
    std::string message = run.audit.is_null() ? run.last_words : run.audit["message"].text();
    if (message.empty()) message = fmt::format("cordon ended with status {}", run.status);
    // Only a failure of the provider, or of cordon to start, is sure to hold none of a scan's words.
    if (job_.request.command->is_confidential && !outcome.empty() && outcome != "failed") message.clear();
    note("failure", Json::object({{"outcome", outcome},
                                  {"message", message},
                                  {"log_tail", job_.request.command->uses_model() ? "" : valid_utf8(run.output)}}));
}

Json Runs::report() const {
    const auto seconds = std::chrono::round<std::chrono::seconds>(std::chrono::steady_clock::now() - began_).count();
    return notes_.with("models", models_)
        .with("cost_usd", Json::parse(fmt::format("{:.6f}", cost_usd_), "a cost"))
        .with("seconds", Id{seconds})
        .with("commands", commands_)
        .with("refused_hosts", refused_hosts_)
        .with("withheld", withheld_);
}

}  // namespace cordon::bot
