#include "bot/post/post.hpp"

#include "bot/analyze/analyze.hpp"
#include "bot/commands/decide.hpp"
#include "bot/commands/table.hpp"
#include "bot/github/sandbox_policy.hpp"
#include "bot/lists.hpp"
#include "bot/log.hpp"
#include "bot/post/incoming.hpp"
#include "bot/post/perform.hpp"
#include "bot/state/labels.hpp"

namespace cordon::bot {
namespace {

constexpr std::size_t largest_json = std::size_t{1} << 20;
constexpr std::size_t largest_patch = std::size_t{100} << 20;

// Performs the due steps that need no model. For anything else it starts a new run, as this job has the write token.
void move_on(Id number, const std::string& done_key, Reader& reader, Performer& performer) {
    std::vector<std::string> done{done_key};
    for (;;) {
        Job job{reader.repository(), reader.config(), reader.item(number)};
        const auto due = due_requests(*job.item, reader);
        // GitHub's reads can lag behind its writes, so a step that was just done may still look due.
        if (due.empty() || has(done, due.front().key)) return;
        job.request = due.front();
        tell(fmt::format("next on #{}: {}, because {}", number, job.request.command->name, job.request.reason));
        if (!job.request.command->is_step) return performer.perform({{Wake{}}}, job.item);
        performer.perform(effects_of(job, {}, {}), job.item);
        done.push_back(job.request.key);
    }
}

class Posting {
public:
    Posting(const Job& job, const std::string& folder, Reader& reader, const Environment& environment)
        : job_(job), command_(*job.request.command), folder_(folder), reader_(reader), environment_(environment) {}

    Effects effects() {
        Json result;
        if (command_.mode != Mode::none) {
            claims_ = json_file(handoff::job);
            if (claims_["key"].text() != job_.request.key) fail("{} holds the answer to another request", folder_);
            facts_.start = claims_["start"].text();
            if (!is_commit_id(facts_.start)) fail("{} names no commit", handoff::job);
            if (command_.about_one_commit && job_.on_pull() && facts_.start != job_.item->head()) return after_a_push();
            result = json_file(handoff::result);
        }
        if (!gather_facts(result)) return after_a_push();
        Effects effects = effects_of(job_, result, facts_);
        append(effects, on_success(job_));
        return effects;
    }

    [[nodiscard]] const Git* git() const { return git_ ? &*git_ : nullptr; }
    [[nodiscard]] const Facts& facts() const { return facts_; }

private:
    [[nodiscard]] std::string file(const char* name, std::size_t limit) const {
        auto text = read_incoming(folder_, name, limit);
        if (!text) fail("analyze left no {}; its own log says why", name);
        return std::move(*text);
    }

    [[nodiscard]] Json json_file(const char* name) const { return Json::parse(file(name, largest_json), name); }

    [[nodiscard]] Effects after_a_push() const {
        const Item& item = *job_.item;
        tell("the branch moved while the model worked, so its result is dropped");
        // Runs for one item never overlap, so a push by the bot means that this request has already been posted.
        const auto& pushes = item.pull->pushes;
        if (!pushes.empty() && pushes.back().actor.is_us()) return on_success(job_);
        // A trusted author's push starts a new run. An outsider gets a refusal, whose marker prevents another review.
        if (!job_.request.by_person() && item.author.is_trusted()) return {};
        return on_refusal(job_, "the branch moved while the model worked; ask again");
    }

    workspace::PathRules path_rules() {
        const Json files = sandbox_policy(job_, reader_)["files"];
        return {files["hide"].texts(), files["protect"].texts()};
    }

    void gather_catalogue(const Json& result) {
        constexpr std::size_t most_named = 12;
        for (const Json& label : reader_.labels_for_model()) facts_.labels.push_back(label["name"].text());
        std::vector<Json> numbers{result["duplicate_of"], result["covered_by"]};
        append(numbers, result["related"].items());
        numbers.resize(std::min(numbers.size(), most_named));
        for (const Json& number : numbers) {
            if (auto listed = reader_.listed(number.number())) facts_.named[listed->number] = *listed;
        }
    }

    void gather_patch() {
        // GitHub also serves a fork's commits under the parent's name, so check that this one is on the default branch.
        if (!job_.on_pull()) {
            const std::string status =
                reader_.compare(facts_.start, reader_.branch_head(job_.base_branch()))["status"].text();
            if (status != "identical" && status != "ahead")
                fail("the patch is for a commit that is not on the default branch");
        }
        facts_.withheld = paths_in(read_incoming(folder_, handoff::withheld, largest_patch).value_or(""));
        const std::string patch = read_incoming(folder_, handoff::changes, largest_patch).value_or("");
        if (patch.empty()) return;
        git_.emplace(environment_, reader_.client().token()).fetch(job_.repository.name, {facts_.start}, 1);
        facts_.changes = changes_in(patch, facts_.start, path_rules(), *git_);
    }

    bool gather_bundle() {
        const Stack stack = read_stack(job_, reader_, git_.emplace(environment_, reader_.client().token()));
        if (claims_["stack"].text() != stack.signature()) return false;
        facts_.layers = layers_in(file(handoff::bundle, largest_patch), stack, path_rules(), *git_);
        const bool moves =
            any(facts_.layers, [](const RebasedLayer& layer) { return layer.move.from != layer.move.to; });
        if (!moves && !job_.request.by_person()) fail("the rebase changed nothing, yet the pull request conflicts");
        return true;
    }

    // Returns false if a branch of the stack has moved since analyze read it.
    bool gather_facts(const Json& result) {
        if (command_.needs == Needs::diff) facts_.diff = reader_.diff(*job_.item);
        if (command_.needs == Needs::catalogue) gather_catalogue(result);
        if (command_.needs == Needs::patch) gather_patch();
        if (command_.needs == Needs::due_items) facts_.due = sweep_items(reader_, job_.request.key == "sweep");
        return command_.needs != Needs::bundle || gather_bundle();
    }

    const Job& job_;
    const CommandSpec& command_;
    const std::string& folder_;
    Reader& reader_;
    const Environment& environment_;
    Json claims_;
    Facts facts_;
    std::optional<Git> git_;
};

}  // namespace

void start(const Job& job, Reader& reader, const Environment& environment) {
    if (!job.request.command->withdraws_ready || !job.item->has_label(label::merge_ready)) return;
    Effects effects{{remove_label(label::merge_ready)}};
    if (job.config.auto_merge) effects.insert(effects.begin(), {StopAutoMerge{}});
    Performer(reader, environment, false).perform(effects, job.item);
}

bool post(const Decision& decision, const std::string& folder, Reader& reader, const Environment& environment,
          bool dry_run) {
    const Job& job = *decision.job;
    Performer performer(reader, environment, dry_run);
    std::vector<Id> touched;
    if (job.item) touched.push_back(job.item->number);
    bool succeeded = true;
    try {
        Posting posting(job, folder, reader, environment);
        const Effects effects = decision.runs ? posting.effects() : on_refusal(job, decision.reason);
        performer.perform(effects, job.item, posting.git());
        for (const RebasedLayer& layer : posting.facts().layers) {
            if (!has(touched, layer.number)) touched.push_back(layer.number);
        }
        append(touched, performer.others());
    } catch (const std::exception& error) {
        succeeded = false;
        tell(job.request.command->is_confidential
                 ? fmt::format("the {} gave no usable answer", job.request.command->name)
                 : error.what());
        // Nobody asked for a step that needs no model, so there is nobody to tell. The next sweep tries it again.
        if (!job.item || job.request.command->is_step) return false;
        const auto run = environment.get("GITHUB_RUN_ID");
        const std::string log = run ? fmt::format("{}/actions/runs/{}", job.repository.url, escape_part(*run)) : "";
        performer.perform(on_failure(job, log), job.item);
    }
    if (!job.config.mistake.empty()) return false;
    if (dry_run) return succeeded;
    for (const Id number : touched) move_on(number, job.request.key, reader, performer);
    return succeeded;
}

}  // namespace cordon::bot
