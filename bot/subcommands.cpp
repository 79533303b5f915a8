#include "bot/subcommands.hpp"

#include <fcntl.h>

#include <filesystem>
#include "base/fd.hpp"
#include "bot/commands/table.hpp"
#include "bot/gate/event.hpp"
#include "bot/gate/gate.hpp"
#include "bot/github/git.hpp"
#include "bot/log.hpp"
#include "bot/post/post.hpp"
#include "bot/text/mention.hpp"
#include "policy/config/jsonc.hpp"

namespace cordon::bot {
namespace {

// Every job runs the gate again for itself. From an earlier job it takes only the key of the request.
class Gated {
public:
    explicit Gated(const Environment& environment) {
        if (environment.get("CORDON_BOT_ENABLED") != "true") {
            decision.reason = "CORDON_BOT_ENABLED is not true";
            return;
        }
        const auto name = environment.get("GITHUB_EVENT_NAME");
        const std::string path = environment.get_or("GITHUB_EVENT_PATH", "");
        if (!name || path.empty()) {
            fail("GITHUB_EVENT_NAME and GITHUB_EVENT_PATH are not set; outside a workflow, use cordon-bot try");
        }
        const Webhook webhook{std::string(*name), Json::parse(read_file(path, 32 << 20), path),
                              environment.get_or("GITHUB_RUN_ID", ""), environment.get_or("CORDON_BOT_KEY", "")};
        reader.emplace(environment,
                       environment.get_or("GITHUB_REPOSITORY", webhook.payload["repository"]["full_name"].text()),
                       number_in(webhook.payload));
        decision = gate(webhook, *reader);
    }

    // Also logs the decision and its reason.
    [[nodiscard]] bool passes() const {
        tell(fmt::format("{}: {}", decision.runs ? decision.job->request.command->name : "skipped", decision.reason));
        return decision.runs;
    }

    std::optional<Reader> reader;
    Decision decision;
};

const CommandSpec& command_to_try(const std::string& word) {
    std::vector<std::string_view> names{"sweep", "advance"};
    if (word == names[0] || word == names[1]) return command_named(word);
    if (const CommandSpec* command = command_called(lower(word))) return *command;
    for (const CommandSpec& command : all_commands()) {
        if (!command.internal) names.push_back(command.name);
    }
    fail("{}", policy::unknown_word("command", word, names));
}

// Nothing that was said or found later is left, so that a trial on a closed item shows what the bot finds by itself.
Item as_when_opened(Item item) {
    item.open = true;
    item.labels.clear();
    item.comments.clear();
    if (!item.pull) return item;
    item.pull->reviews.clear();
    item.pull->threads.clear();
    item.pull->failed_checks.clear();
    return item;
}

Decision trial_decision(const TrialOptions& options, const CommandSpec& command, Reader& reader) {
    Job job{reader.repository(), reader.config()};
    if (options.number != 0) job.item = reader.item(options.number);
    if (job.item && options.fresh) job.item = as_when_opened(*job.item);
    if (command.target == Target::repository) {
        job.request = {.command = &command, .key = "sweep"};
        return {std::move(job), true};
    }
    if (command.is_step && job.item) {
        const auto due = due_requests(*job.item, reader);
        if (due.empty()) return {.reason = "nothing is due"};
        job.request = due.front();
        return admit(std::move(job), reader);
    }
    const Call call = make_call(command.name, options.request);
    job.request = {.command = &command,
                   .origin = options.thread != 0 && job.item ? Origin::thread : Origin::dispatch,
                   .key = "trial",
                   .asker = {reader.viewer(), Role::admin},
                   .time = reader.client().now() + 1,
                   .text = call.request,
                   .deep = call.deep || options.deep,
                   .comment = options.thread};
    if (job.item) job.request = narrowed(job.request, *job.item, job.config);
    // A trial ignores "enabled", since people try a command to decide whether to turn it on.
    job.config.commands.at(std::string(command.name)).enabled = true;
    if (command.needs == Needs::pictures && job.settings().run.empty())
        fail("the settings have no commands.screenshots.run");
    return admit(std::move(job), reader);
}

}  // namespace

int run_gate(const Environment& environment, const std::string& outputs) {
    const Json decision = Gated(environment).decision.to_json();
    print_json(decision);
    if (outputs.empty()) return 0;
    const Fd file = open_file(outputs, O_WRONLY | O_APPEND | O_CREAT, 0644);
    for (const char* name : {"command", "reason", "mode", "number", "ref", "key"}) {
        const Json value = decision[name];
        write_all(file.get(),
                  fmt::format("{}={}\n", name, value.number() != 0 ? value.dump() : printable(value.text())), outputs);
    }
    return 0;
}

int run_start(const Environment& environment) {
    Gated gated(environment);
    if (gated.passes()) start(*gated.decision.job, *gated.reader, environment);
    return 0;
}

int run_analyze(const Environment& environment, const AnalyzeOptions& options) {
    Gated gated(environment);
    if (gated.passes()) analyze(*gated.decision.job, *gated.reader, environment, options);
    return 0;
}

int run_post(const Environment& environment, const std::string& folder, bool dry_run) {
    Gated gated(environment);
    if (!gated.passes() && !gated.decision.job) {
        const std::string key = environment.get_or("CORDON_BOT_KEY", "");
        if (gated.reader && !key.empty() && !dry_run) wind_up(gated.decision, key, *gated.reader, environment);
        return 0;
    }
    return post(gated.decision, folder, *gated.reader, environment, dry_run) ? 0 : 1;
}

int run_trial(const Environment& environment, TrialOptions options) {
    const CommandSpec& command = command_to_try(options.command);
    std::optional<Config> config;
    if (!options.config.empty())
        config = parse_config(read_file(options.config, policy::max_settings_bytes), options.config);
    if (options.repository.empty()) options.repository = environment.get_or("GITHUB_REPOSITORY", "");
    Reader reader(environment, options.repository, options.number, std::move(config));
    if (!reader.config().mistake.empty()) fail("{}", reader.config().mistake);
    const Decision decision = trial_decision(options, command, reader);
    if (!decision.runs) fail("{} would not run: {}", command.name, decision.reason);

    const Scratch scratch(environment);
    if (options.analyze.out.empty()) options.analyze.out = scratch.path();
    const bool was_empty =
        !std::filesystem::exists(options.analyze.out) || std::filesystem::is_empty(options.analyze.out);
    try {
        analyze(*decision.job, reader, environment, options.analyze);
    } catch (const Error& error) {
        // With a report, the trial goes on to show what the asker would be told.
        if (!std::filesystem::exists(options.analyze.out + "/" + handoff::report) || !was_empty) throw;
        tell(error.what());
    }
    return post(decision, options.analyze.out, reader, environment, true) ? 0 : 1;
}

}  // namespace cordon::bot
