// Plays random histories against the real next_step, gate rules and commands. GitHub is an Item in memory, the model
// answers at random, and events arrive late, twice or never.
#include <random>

#include "base/text.hpp"
#include "bot/commands/decide.hpp"
#include "bot/commands/table.hpp"
#include "bot/gate/rules.hpp"
#include "bot/lists.hpp"
#include "bot/state/findings.hpp"
#include "bot/state/labels.hpp"
#include "bot/state/next_step.hpp"
#include "bot/state/readiness.hpp"
#include "tests/bot/project.hpp"

namespace cordon::bot {
namespace {

const User the_bot{"cordon[bot]", Role::none, User::Kind::us};
const User a_maintainer{"maya", Role::admin};
const User an_outsider{"olly", Role::read};
const User another_bot{"linter[bot]", Role::none, User::Kind::reviewer_bot};

Item approved_pull() {
    Item item{.number = 1,
              .author = the_bot,
              .labels = {"merge-ready"},
              .pull = Pull{.head = "a", .merging = Mergeability{false, true}}};
    item.pull->reviews = {{{.author = the_bot, .marker = {Mark::review, "k", "a"}}, "COMMENTED", "a"},
                          {{.author = a_maintainer}, "APPROVED", "a"}};
    return item;
}

TEST(BotNextStep, EachConditionOfAutoMergeIsNeeded) {
    const auto merges = [](void (*change)(Item&), const char* config = R"({"auto_merge": true})") {
        Item item = approved_pull();
        change(item);
        return next_step(item, parse_config(config), {}).kind == Step::Kind::merge;
    };
    EXPECT_TRUE(merges([](Item&) {}));
    EXPECT_FALSE(merges([](Item&) {}, "{}"));
    EXPECT_FALSE(merges([](Item& item) { item.labels.clear(); }));
    EXPECT_FALSE(merges([](Item& item) { item.labels.emplace_back("do not land"); }));
    EXPECT_FALSE(merges([](Item& item) { item.labels.emplace_back("needs-security-review"); }));
    EXPECT_FALSE(merges([](Item& item) { item.title = "[DO NOT LAND] Try"; }));
    EXPECT_FALSE(merges([](Item& item) { item.pull->draft = true; }));
    EXPECT_FALSE(merges([](Item& item) { item.pull->checks_pending = true; }));
    EXPECT_FALSE(merges([](Item& item) { item.pull->ci_has_not_run = true; }));
    EXPECT_FALSE(merges([](Item& item) { item.pull->reviews[0].marker.subject = partial_review; }));
    EXPECT_FALSE(merges([](Item& item) { item.pull->failed_checks = {{"tests"}}; }));
    EXPECT_FALSE(merges([](Item& item) { item.pull->onto_default_branch = false; }));
    EXPECT_FALSE(merges([](Item& item) { item.pull->reviews[0].marker.head = "older"; }));
    EXPECT_FALSE(merges([](Item& item) { item.pull->reviews[1].commit = "older"; }));
    EXPECT_FALSE(merges([](Item& item) { item.pull->reviews[1].state = "DISMISSED"; }));
    EXPECT_FALSE(merges([](Item& item) { item.pull->reviews[1].author = an_outsider; }));
    EXPECT_FALSE(
        merges([](Item& item) { item.pull->reviews[1].author = {"x[bot]", Role::admin, User::Kind::other_bot}; }));
    EXPECT_FALSE(merges(
        [](Item& item) { item.pull->reviews.push_back({{.author = {"wren", Role::write}}, "CHANGES_REQUESTED"}); }));
}

class History {
public:
    explicit History(unsigned seed) : random_(seed) {
        job_.repository = {"acme/shop", "https://github.com/acme/shop", "main", the_bot.login};
        job_.config = parse_config(R"({"loop": {"request": ["linter"]}, "auto_merge": true, "stale": true,
                                       "commands": {"rebase": true, "screenshots": {"run": "true"}}})");
        if (pick(2) == 0) job_.config.requested_reviewers.clear();
        job_.config.max_rounds = 1 + static_cast<int>(pick(4));
        job_.item = Item{.number = 1, .author = the_bot, .labels = {"ai-loop"}, .pull = Pull{}};
        strict_rules_ = pick(2) == 0;
        push(the_bot);
    }

    void play() {
        for (auto moves = pick(60); moves > 0 && item().open; --moves) {
            const auto move = pick(10);
            if (move < 4) outside_event();
            // An event only says "look again", so a lost one is no run and a repeated one is two.
            if (move >= 3 && !running_) begin_run();
            if (move >= 6) finish_run();
        }
        // Then people fall silent, CI finishes, and the sweep comes round.
        finish_run();
        for (int runs = 0; item().open; ++runs) {
            ASSERT_LT(runs, 40) << "the loop does not end";
            if (pull().checks_pending) finish_checks();
            if (!begin_run() && (clock_ += 2 * 60 * 60, !begin_run())) break;
            finish_run();
        }
        ASSERT_TRUE(!item().open || !item().has_label(label::loop) || item().has_label(label::paused) ||
                    item().has_label(label::needs_human));
        if (!item().open) return;
        if (item().has_label(label::merge_ready) && item().latest("labeled", label::merge_ready)->actor.is_us()) {
            EXPECT_TRUE(pull().failed_checks.empty() && open_findings(item()).empty() && has(reviewed_, pull().head));
        }
        if (in_loop(item(), job_.config, job_.repository)) {
            EXPECT_TRUE(item().head_has(Mark::screenshots) || item().failed("screenshots"));
        }
        EXPECT_LE(
            std::ranges::count(item().comments, Mark::screenshots, [](const Comment& one) { return one.marker.kind; }),
            1);
    }

    // With nobody left to act, it must go stale and close.
    void abandon() {
        for (int runs = 0; item().open && runs < 20; ++runs) {
            clock_ += 10 * one_day;
            if (begin_run()) finish_run();
        }
        EXPECT_FALSE(item().open);
    }

    Item& item() { return *job_.item; }
    bool went_stale = false;

private:
    Pull& pull() { return *item().pull; }
    unsigned pick(unsigned choices) { return random_() % choices; }
    Comment text_by(const User& author, const Marker& marker = {}) {
        if (author.is_person()) last_activity_ = clock_ + 1;
        return {++clock_, author, "Text", clock_, clock_, marker};
    }

    void set_label(std::string_view name, bool on, const User& by) {
        if (item().has_label(name) == on) return;
        std::erase(item().labels, name);
        if (on) item().labels.emplace_back(name);
        item().history.push_back(
            {std::to_string(++clock_), on ? "labeled" : "unlabeled", std::string(name), by, clock_});
        if (by.is_person()) last_activity_ = clock_;
        if (!on && name == label::paused && by.is_collaborator()) rounds_ = 0;
    }

    void push(const User& by, const std::string& commit = "") {
        ++clock_;
        pull().head = commit.empty() ? std::to_string(clock_) : commit;
        pushes_.push_back({by, clock_, pull().head});
        pull().pushes = pushes_;
        if (by.is_person()) last_activity_ = clock_;
        pull().checks_pending = true;
        pull().failed_checks.clear();
        for (Review& review : pull().reviews) {
            if (strict_rules_ && review.state == "APPROVED") review.state = "DISMISSED";
        }
        github_reacts();
    }

    void finish_checks() {
        pull().checks_pending = false;
        pull().failed_checks.resize(pick(3) == 0 ? 1 : 0);
        github_reacts();
    }

    void submit(const User& by, const char* state) {
        pull().reviews.push_back({text_by(by), state, pull().head});
        if (by.is_collaborator() && pull().reviews.back().state == "APPROVED") approved_.push_back(pull().head);
    }

    void outside_event() {
        const std::array people{a_maintainer, an_outsider, another_bot};
        const User& anyone = people.at(pick(3));
        const auto event = pick(19);
        if (event < 4) finish_checks();
        if (event >= 4 && event < 8) submit(anyone, "APPROVED");
        if (event == 8) submit(anyone, "CHANGES_REQUESTED");
        if (event == 9)
            pull().threads.push_back({std::to_string(++clock_), "cart.py", 4, false, {}, {text_by(anyone)}});
        if (event == 10) push(a_maintainer);
        if (event == 11) conflicts_ = true;
        if (event == 12) set_label(label::merge_ready, pick(2) == 0, a_maintainer);
        if (event == 13) set_label(label::paused, false, pick(2) == 0 ? a_maintainer : User{"tess", Role::triage});
        if (event == 14 && pick(4) == 0) set_label(label::loop, false, a_maintainer);
        if (event == 15 && !pull().threads.empty()) pull().threads.back().comments.push_back(text_by(anyone));
        if (event == 16) clock_ += pick(100) * one_day;
        if (event == 17 && !pull().threads.empty()) {
            pull().threads.back().resolved = true;
            pull().threads.back().resolver = anyone;
        }
        if (event == 18 && pick(3) == 0) cancel();
        github_reacts();
    }

    void cancel() {
        item().comments.push_back(text_by(a_maintainer));
        job_.request = {&command_named("cancel"), Origin::dispatch, std::to_string(clock_), "", a_maintainer, clock_};
        for (const Effect& effect : effects_of(job_, {}, {})) apply(effect.action);
    }

    void github_reacts() {
        // As on GitHub, an app's approval satisfies the rules.
        const bool approval = any(standing_verdicts(pull()), [](const Review* review) {
            return review->state == "APPROVED" && review->author.is_trusted();
        });
        const bool green = !pull().checks_pending && pull().failed_checks.empty();
        pull().merging = Mergeability{conflicts_, !conflicts_ && (!strict_rules_ || (green && approval))};
    }

    void merge() {
        EXPECT_TRUE(pull().failed_checks.empty() && !pull().checks_pending);
        EXPECT_THAT(approved_, Contains(pull().head)) << "merged without a person's approval of that commit";
        item().open = false;
    }

    bool begin_run() {
        item().read_at = clock_;
        running_ = step_request(item(), next_step(item(), job_.config, job_.repository));
        return running_.has_value();
    }

    // As post does, it gates again, and drops a result that is no longer due.
    void finish_run() {
        item().read_at = clock_;
        const auto began = std::exchange(running_, std::nullopt);
        const auto due = step_request(item(), next_step(item(), job_.config, job_.repository));
        if (!began || !due || due->key != began->key) return;
        job_.request = *due;
        const std::string_view name = due->command->name;
        EXPECT_FALSE(name == "review" && due->reason == "the loop has a commit to review" && has(carried_, pull().head))
            << "a clean rebase cost a review";
        rounds_ += name == "fix" ? 1 : 0;
        ASSERT_LE(rounds_, job_.config.max_rounds);
        const bool fails = name != "advance" && pick(15) == 0;
        Facts facts{.diff = {{"cart.py", "", "modified", "@@ -4 +4 @@\n+x"}}, .start = pull().head};
        const Json result = model_answers(name, facts);
        const Effects effects = fails ? on_failure(job_, {}, "") : due->command->decide(job_, result, facts);
        if (!fails) check_effects(job_, effects, facts);
        if (!fails && name == "review" && result["unread"].items().empty()) reviewed_.push_back(pull().head);
        if (!fails && name == "rebase" && facts.layers[0].judged.empty() && has(reviewed_, pull().head)) {
            reviewed_.push_back(facts.layers[0].move.to);
            if (item().has_label(label::merge_ready) && !doubt_about_review(item()))
                carried_.push_back(reviewed_.back());
        }
        for (const Effect& effect : effects) apply(effect.action);
    }

    Json model_answers(std::string_view command, Facts& facts) {
        std::vector<Json> answers;
        for (const Thread& thread : pull().threads) {
            if (pick(8) == 0) continue;
            answers.push_back(command == "fix" ? fix_reply(thread.id(), pick(3) == 0 ? "refuted" : "fixed")
                                               : thread_verdict(thread.id(), pick(3) == 0 ? "maintained" : "resolved"));
        }
        if (command == "review") {
            std::vector<Json> findings;
            while (pick(3) == 0) findings.push_back(finding(std::to_string(pick(9)), pick(4) == 0 ? 26 : 4));
            return review_result(findings, answers).with("unread", Texts(pick(12) == 0 ? 1 : 0, "cart.py"));
        }
        if (command == "rebase")
            facts.layers = {
                {1, {"b", pull().head, "r" + std::to_string(clock_)}, "", Texts(pick(2), "cart.py"), "", {}, item()}};
        facts.changes.resize(pick(4) == 0 ? 0 : 1);
        facts.withheld.resize(pick(20) == 0 ? 1 : 0);
        return fix_result(answers);
    }

    void apply(const Action& action) {
        if (const auto* say = std::get_if<PostComment>(&action)) {
            for (Thread& thread : pull().threads) {
                if (thread.id() == say->thread) thread.comments.push_back(text_by(the_bot, say->marker));
            }
            if (say->thread == 0) item().comments.push_back(text_by(the_bot, say->marker));
        } else if (const auto* review = std::get_if<PostReview>(&action)) {
            pull().reviews.push_back({text_by(the_bot, review->marker), "COMMENTED", pull().head});
            for (const LineComment& one : review->comments) {
                pull().threads.push_back(
                    {std::to_string(++clock_), one.path, one.line, false, {}, {text_by(the_bot, one.marker)}});
            }
        } else if (const auto* resolve = std::get_if<Resolve>(&action)) {
            for (Thread& thread : pull().threads) thread.resolved |= thread.node == resolve->thread_node;
        } else if (const auto* set = std::get_if<SetLabel>(&action)) {
            set_label(set->label, set->on, the_bot);
        } else {
            apply_other(action);
        }
    }

    void apply_other(const Action& action) {
        if (const auto* amend = std::get_if<Amend>(&action)) {
            const auto rewrite = [&](Comment& text) {
                if (text.id == amend->id) std::tie(text.marker, text.updated) = std::pair(amend->marker, ++clock_);
            };
            std::ranges::for_each(item().comments, rewrite);
            std::ranges::for_each(pull().reviews, rewrite);
        } else if (const auto* commit = std::get_if<Commit>(&action); commit != nullptr && !commit->parent.empty()) {
            push(the_bot);
        } else if (const auto* rebased = std::get_if<PushBranches>(&action)) {
            conflicts_ = false;
            push(the_bot, rebased->moves.at(0).to);
        } else if (std::holds_alternative<RequestReview>(action)) {
            EXPECT_FALSE(has(asked_, pull().head)) << "asked twice about one commit";
            asked_.push_back(pull().head);
        } else if (std::holds_alternative<Close>(action)) {
            EXPECT_GE(clock_ - last_activity_, (90 + 14) * one_day) << "closed too soon";
            item().open = false;
            went_stale = true;
        } else if (std::holds_alternative<Merge>(action)) {
            merge();
        }
    }

    std::mt19937 random_;
    Job job_;
    std::optional<Request> running_;
    bool strict_rules_ = false;  // a merge needs an approval and green checks, and a push dismisses approvals
    bool conflicts_ = false;
    std::vector<Push> pushes_;
    Time clock_ = 0;
    int rounds_ = 0;  // counted here, not from the bot's markers
    Time last_activity_ = 0;
    Texts approved_;  // these four are commits
    Texts reviewed_;
    Texts carried_;
    Texts asked_;
};

TEST(BotNextStep, TheLoopEndsWithinItsCapAndMergesOnlyWhatAPersonApproved) {
    std::map<std::string, int> endings;
    for (unsigned seed = 0; seed < 600 && !HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        History history(seed);
        history.play();
        const Item& item = history.item();
        ++endings[history.went_stale              ? "stale"
                  : !item.open                    ? "merged"
                  : item.has_label(label::paused) ? "paused"
                                                  : "other"];
        history.abandon();
    }
    for (const char* ending : {"merged", "paused", "other"}) EXPECT_GT(endings[ending], 20) << ending;
}

}  // namespace
}  // namespace cordon::bot
