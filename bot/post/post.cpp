#include "bot/post/post.hpp"

#include "base/text.hpp"
#include "bot/analyze/analyze.hpp"
#include "bot/commands/decide.hpp"
#include "bot/commands/table.hpp"
#include "bot/github/sandbox_policy.hpp"
#include "bot/lists.hpp"
#include "bot/log.hpp"
#include "bot/post/incoming.hpp"
#include "bot/post/perform.hpp"
#include "bot/post/pictures.hpp"
#include "bot/post/pins.hpp"
#include "bot/state/labels.hpp"

namespace cordon::bot {
namespace {

constexpr std::size_t largest_json = std::size_t{4} << 20;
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
        try {
            performer.perform(effects_of(job, {}, {}), job.item);
        } catch (const GitHubError& error) {
            tell(error.what());
            return performer.perform(on_failure(job, {}, error.what()), job.item);
        }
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
            if (const auto report = read_incoming(folder_, handoff::report, largest_json))
                facts_.report = Json::parse(*report, handoff::report);
            if (const auto claims = read_incoming(folder_, handoff::job, largest_json))
                claims_ = Json::parse(*claims, handoff::job);
            // A push can cancel the run before it has left anything, so the gate's commit stands in.
            facts_.start = claims_.is_null() ? environment_.get_or("CORDON_BOT_REF", "") : claims_["start"].text();
            if (is_commit_id(facts_.start) && has_moved()) return after_a_push();
            if (command_.is_confidential && facts_.report.is_null() && is_commit_id(facts_.start) && job_.on_pull() &&
                facts_.start != job_.start())
                return on_cut_scan(job_);
            if (claims_.is_null()) fail("analyze left no {}, so it was cancelled or could not start", handoff::job);
            if (claims_["key"].text() != job_.request.key) fail("{} holds the answer to another request", folder_);
            if (!is_commit_id(facts_.start)) fail("{} names no commit", handoff::job);
            if (command_.uses_model()) result = Json::parse(file(handoff::result, largest_json), handoff::result);
            if (command_.needs == Needs::pictures && facts_.report.is_null())
                fail("analyze left no {}, so it was cancelled", handoff::report);
        }
        if (!gather_facts(result)) return after_a_push();
        Effects effects = effects_of(job_, result, facts_);
        const auto is_put_off = [](const Effect& effect) {
            const auto* say = std::get_if<PostComment>(&effect.action);
            return say != nullptr && say->marker.kind == Mark::behind;
        };
        // A review's summary takes no reaction, so only a comment can show that its command was answered.
        const auto is_said = [](const Effect& effect) {
            return is_word_in("comment review open-pull open-issue", effect.name()) && effect.number == 0;
        };
        if (job_.request.origin == Origin::review && !job_.request.is_prelude && !any(effects, is_said))
            effects.push_back({job_.answer(fmt::format("`{}` is done.", command_.settings_name()))});
        if (!any(effects, is_put_off))
            append(effects, on_success(job_, pass_failed() ? reaction::failed : reaction::done));
        return effects;
    }

    // A pass of screenshots that fails still updates its comment.
    [[nodiscard]] bool pass_failed() const { return command_.needs == Needs::pictures && facts_.report.has("failure"); }

    // Most events may not write to the cache, so a run that missed it starts one that may.
    [[nodiscard]] bool missed_the_cache() const {
        const Json setup = facts_.report["setup"];
        return command_.needs != Needs::cache && !job_.run.empty() && setup["cached"].is_false() &&
               !setup["saved_for"].view().empty() && job_.settings().policy == job_.config.of("fix").policy;
    }

    [[nodiscard]] const Git* git() const { return git_ ? &*git_ : nullptr; }
    [[nodiscard]] const Facts& facts() const { return facts_; }

private:
    [[nodiscard]] std::string file(const char* name, std::size_t limit) const {
        auto text = read_incoming(folder_, name, limit);
        if (!text) fail("analyze left no {}, so it failed, was cancelled or ran out of time", name);
        return std::move(*text);
    }

    [[nodiscard]] bool has_moved() const {
        return command_.about_one_commit && (job_.on_pull() || job_.proposal() != nullptr) &&
               facts_.start != job_.start();
    }

    [[nodiscard]] Effects after_a_push() const {
        const Item& item = *job_.item;
        const Request& request = job_.request;
        tell("the branch moved while the model worked, so its result is dropped");
        const Push* push = item.pull && !item.pull->pushes->empty() ? &item.pull->pushes->back() : nullptr;
        // A clean rebase leaves no comment, so there the bot's own push shows that this has been posted before.
        const bool has_pushed = command_.needs == Needs::bundle && push != nullptr && push->actor.is_us() &&
                                push->time >= request.time && facts_.start != job_.start();
        if (item.answered(request.key) || has_pushed) return on_success(job_);
        // A trusted author's push starts a new run. An outsider gets a refusal, whose marker prevents another review.
        if (!request.by_person() && item.author.is_trusted()) return {};
        // That new run also takes up a request that only reads.
        if (request.can_wait() && !command_.runs_code() && !request.by_outside_author() && push != nullptr &&
            push->actor.is_trusted())
            return {};
        return on_refusal(job_, "the branch moved while the model worked; ask again");
    }

    workspace::PathRules path_rules() {
        const Json files = sandbox_policy(job_, reader_)["files"];
        return {files["hide"].texts(), files["protect"].texts()};
    }

    void gather_catalogue(const Json& result) {
        constexpr std::size_t most_named = 20;
        for (const Json& label : reader_.labels_for_model()) facts_.labels.push_back(label["name"].text());
        std::vector<Json> numbers{result["duplicate_of"], result["covered_by"]};
        append(numbers, result["related"].items());
        append(numbers, result["resolves"].items());
        numbers.resize(std::min(numbers.size(), most_named));
        for (const Json& number : numbers) {
            if (auto listed = reader_.listed(number.number())) facts_.named[listed->number] = *listed;
        }
    }

    void gather_diff(const Json& result) {
        const auto findings = result["findings"].items();
        if (findings.empty() && result["unread"].items().empty()) return;
        facts_.diff = reader_.diff(*job_.item);
        std::vector<std::string> elsewhere;
        for (const Json& finding : std::span(findings).first(std::min<std::size_t>(findings.size(), 100))) {
            const Id line = finding["line"].number();
            if (!can_anchor(facts_.diff, finding["path"].view(), line, line))
                elsewhere.push_back(finding["path"].text());
        }
        facts_.lengths = reader_.lengths(job_.item->head(), elsewhere);
    }

    void gather_patch() {
        // GitHub also serves a fork's commits under the parent's name, so check that this one is on the default branch.
        if (facts_.start != job_.start()) {
            const std::string status = reader_.compare(facts_.start, job_.start())["status"].text();
            if (status != "identical" && status != "ahead")
                fail("the patch is for a commit that is not on the default branch");
        }
        facts_.withheld = paths_in(read_incoming(folder_, handoff::withheld, largest_patch).value_or(""));
        // An earlier attempt's withheld edits are not in the last one's patch.
        for (const std::string& path :
             facts_.report["attempts"].count() > 1 ? facts_.report["withheld"].texts() : std::vector<std::string>()) {
            if (!has(facts_.withheld, path)) facts_.withheld.push_back(path);
        }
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
        if (!moves && (!job_.request.by_person() || job_.request.is_prelude))
            fail("the rebase changed nothing, although one was needed");
        Client far_sighted(environment_, read_token_variable);
        for (std::size_t at = 0; at < facts_.layers.size(); ++at) {
            RebasedLayer& layer = facts_.layers[at];
            layer.item = layer.number == job_.item->number ? *job_.item : reader_.item(layer.number);
            const bool has_layers_above = any(stack.layers, [&](const Layer& other) { return other.parent == at; });
            // An outside author's pins could ask about any of the owner's private repositories, and the answer is
            // public.
            Client& client = layer.item.author.is_trusted() ? far_sighted : reader_.client();
            if (job_.settings().pins) move_pins(layer, has_layers_above, job_.repository, client, *git_);
        }
        return true;
    }

    // Returns false if a branch of the stack has moved since analyze read it.
    bool gather_facts(const Json& result) {
        if (command_.needs == Needs::diff) gather_diff(result);
        if (command_.needs == Needs::catalogue) gather_catalogue(result);
        if (command_.needs == Needs::patch) gather_patch();
        if (command_.needs == Needs::due_items) facts_.due = sweep_items(reader_, job_.request);
        if (job_.request.key == "sweep") facts_.spent_branches = spent_branches(reader_);
        if (command_.needs == Needs::pictures) {
            facts_.changes = pictures_in(folder_ + "/" + handoff::pictures).files;
            git_.emplace(environment_, reader_.client().token());
        }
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
    const Needs needs = job.request.command->needs;
    const bool pushes_to_fork =
        (needs == Needs::patch || needs == Needs::bundle) && job.on_pull() && job.item->pull->from_fork;
    Performer performer(reader, environment, false);
    if (pushes_to_fork && !Git(environment, reader.client().token()).may_push(job.item->pull->head_repository)) {
        const std::string reason =
            "GitHub does not let the bot's token push to this fork, so nothing was spent. Ask for `review`, whose "
            "suggestions the author "
            "can commit, or copy the branch into this repository and ask there";
        return performer.perform(on_refusal(job, reason, true), job.item);
    }
    performer.perform(on_start(job), job.item);
}

void wind_up(const Decision& decision, const std::string& key, Reader& reader, const Environment& environment) {
    if (decision.number == 0) return;
    const Item item = reader.item(decision.number);
    Performer performer(reader, environment, false);
    for (const Comment* status : item.statuses()) {
        if (status->marker.key == key)
            performer.perform({{ended(*status, "was stopped: " + code_span(decision.reason))}}, item);
    }
    move_on(decision.number, key, reader, performer);
}

bool post(const Decision& decision, const std::string& folder, Reader& reader, const Environment& environment,
          bool dry_run) {
    const Job& job = *decision.job;
    Performer performer(reader, environment, dry_run);
    std::vector<Id> touched;
    if (job.item) touched.push_back(job.item->number);
    bool succeeded = true;
    Posting posting(job, folder, reader, environment);
    try {
        // An outside author's request that never began does not count towards their limit.
        const bool never_began = job.request.by_outside_author() && job.item->statuses().empty();
        const Effects effects = decision.runs ? posting.effects() : on_refusal(job, decision.reason, never_began);
        performer.perform(effects, job.item, posting.git());
        for (const Effect& effect : effects) {
            if (job.item && effect.number != 0 && !has(touched, effect.number)) touched.push_back(effect.number);
        }
        for (const RebasedLayer& layer : posting.facts().layers) {
            if (!has(touched, layer.number)) touched.push_back(layer.number);
        }
        append(touched, performer.others());
        succeeded = !posting.pass_failed();
    } catch (const std::exception& error) {
        succeeded = false;
        const std::string cause =
            job.request.command->is_confidential ? "the scan gave no usable answer" : valid_utf8(error.what());
        tell(cause);
        if (job.item) performer.perform(on_failure(job, posting.facts().report, cause), job.item);
        if (!job.item || job.request.command->is_step) return false;
    }
    if (posting.missed_the_cache()) performer.perform({{Wake{"prepare"}}}, std::nullopt);
    if (!job.config.mistake.empty()) return false;
    if (dry_run || job.request.command->jumps_queue) return succeeded;
    for (const Id number : touched) move_on(number, job.request.key, reader, performer);
    return succeeded;
}

}  // namespace cordon::bot
