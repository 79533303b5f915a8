// The workflow that init writes, and the steps of its actions, on a runner that needs sudo as GitHub's Ubuntu does.
#include <sys/mount.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "tests/bot/project.hpp"
#include "tests/support/machine.hpp"
#include "tests/support/sudo.hpp"

namespace cordon::bot {
namespace {

Json object_of(const Variables& variables) {
    Json object = Json::object({});
    for (const auto& [name, value] : variables) object = object.with(name, value);
    return object;
}

class BotWorkflow : public Project {
protected:
    void SetUp() override {
        SKIP_UNLESS_ROOT();
        sudoer_.emplace(scene_);
        // With part of /proc covered, only root may mount a new one. This is in the Sudoer's own mount namespace.
        check(::mount("/dev/null", "/proc/uptime", nullptr, MS_BIND, nullptr), "cannot cover /proc/uptime");
        scene_.install(test::build_path("bin/cordon-bot"), "cordon-bot");
        scene_.install_claude();
        scene_.top.shell(fmt::format("mkdir cordon; tar -C '{}' -c action action.yml bot/actions | tar -x -C cordon",
                                     test::source_path("")));
        scene_.environment["RUNNER_TOOL_CACHE"] = scene_.top / "toolcache";
        // As if cordon and Claude Code were in the runner's tool cache.
        scene_.shell(R"sh(
            chmod 750 ~; git init -q; cordon-bot init
            eval "$(RUNNER_TEMP=/nonexistent ../cordon/action/install.sh plan)"; cd ..
            for folder in toolcache/cordon/{$key,claude-$(grep -m1 -oP 'default: \K\d+\.\d+\.\d+' cordon/action.yml)}; do
                mkdir -p "$folder/bin"; ln -s "$PWD"/bin/* "$folder/bin"; touch "$folder/complete"
            done)sh");
        scene_.environment["PATH"] = test::system_path;
        for (const char* name : {"GITHUB_API_URL", "GITHUB_SERVER_URL", "GITHUB_REPOSITORY"}) {
            scene_.environment[name] = variables[name];
        }
    }

    void TearDown() override {
        if (sudoer_) ::umount2("/proc/uptime", MNT_DETACH);
    }

    // The results of gate, analyze and post.
    std::string run_workflow(const Hook& hook, const Turn& turn = {}) {
        script_model(turn);
        scene_.environment["ANTHROPIC_BASE_URL"] = with_model({})["ANTHROPIC_BASE_URL"];
        const Json github = Json::object(
            {{"event_name", hook.name}, {"event", hook.payload}, {"run_id", hook.run}, {"repository", "acme/shop"}});
        const Json run = Json::object({{"workflow", scene_.workspace() + "/.github/workflows/cordon-bot.yml"},
                                       {"actions", scene_.top / "cordon"},
                                       {"github", github},
                                       {"vars", object_of(settings)},
                                       {"secrets", object_of(secrets)},
                                       {"environment", object_of(scene_.environment)},
                                       {"prefix", scene_.command({}).arguments}});
        const Command node{{"node", test::source_path("tests/bot/github/runner.mjs")},
                           {{"PATH", test::system_path + ":" + test::callers_path()}}};
        last_run = json(test::output_of(run_command(node, run.dump()), "run the workflow"));
        Texts results;
        for (const char* job : {"gate", "analyze", "post"}) {
            results.push_back(last_run["jobs"][job]["result"].text());
        }
        return join(results, " ");
    }

    Variables settings{{"CORDON_BOT_ENABLED", "true"}};
    Variables secrets{{"ANTHROPIC_API_KEY", "sk-ant-made-up-for-tests"}};
    Json last_run;

private:
    test::Scene scene_{test::Caller::rootless};
    std::optional<test::Sudoer> sudoer_;
};

TEST_F(BotWorkflow, ItsJobsFixReviewRebaseAndReportAFailureThroughSudo) {
    configure(
        R"({"commands": {"rebase": true}, "setup": {"run": "date +%N > deps", "key": ["lock"]}, "check": "test -s deps"})",
        "echo deps > .gitignore; touch lock");
    const Id issue = open_issue("olly");
    const Turn fix{"fix", fix_result(), "sed -i 's/+= price/+= price + count/' cart.py"};
    ASSERT_EQ(run_workflow(comment("maya", issue, "/fix"), fix), "success success success") << last_run.dump();
    EXPECT_EQ(last_run["group"].text(), "cordon-bot-1");
    const Id pull = issue + 1;
    EXPECT_EQ(record(pull)["user"]["login"].text(), "github-actions[bot]");
    EXPECT_THAT(server_git("show " + head(pull) + ":cart.py"), HasSubstr("price + count"));
    EXPECT_EQ(last_run["jobs"].keys().size(), 3U);

    // A comment's run cannot save the cache, so it starts one that can. A pull request's run then finds it.
    ASSERT_EQ(run_workflow(take("workflow_dispatch")), "success success success") << last_run.dump();
    ASSERT_EQ(run_workflow(comment("maya", pull, "/fix"), {"fix", fix_result(), "touch more"}),
              "success success success")
        << last_run.dump();
    EXPECT_THAT(last_run["jobs"]["analyze"]["log"].text(), testing::ContainsRegex("set-up[^\n]*cache"));
    EXPECT_THAT(last_run["jobs"]["post"]["log"].text(), Not(HasSubstr("dispatches")));

    settings.insert({{"CORDON_BOT_APP_ID", "7"}, {"CORDON_BOT_LOGIN", "cordon[bot]"}});
    secrets["CORDON_BOT_APP_KEY"] = "made-up";
    add_label("maya", pull, "merge-ready");
    ASSERT_EQ(run_workflow(add_label("maya", pull, "bot-review"), {"review", review_result({finding("Adds it")})}),
              "success success success")
        << last_run.dump();
    EXPECT_THAT(last_run["jobs"]["gate"]["log"].text(), HasSubstr("DELETE /issues/2/labels/merge-ready"));
    EXPECT_THAT(line_comments(pull), ElementsAre(HasSubstr("Adds it")));
    EXPECT_EQ(record(pull)["pull"]["reviews"].items().at(0)["user"]["login"].text(), "cordon[bot]");

    const std::string main = push("maya", "main", "touch news");
    EXPECT_EQ(run_workflow(comment("maya", pull, "/rebase")), "success success success") << last_run.dump();
    EXPECT_EQ(server_git("rev-parse " + head(pull) + "~2"), main);

    // The bot's own comment starts no job, and displaces no waiting run.
    const Hook own = comment("cordon[bot]", pull, "/review");
    EXPECT_EQ(run_workflow(own), "skipped skipped skipped");
    EXPECT_EQ(last_run["group"].text(), "cordon-bot-" + own.run);

    // The model gives no answer.
    EXPECT_EQ(run_workflow(comment("maya", issue, "@cordon why?")), "success failure failure");
    EXPECT_THAT(last_run["jobs"]["analyze"]["log"].text(), HasSubstr("no result"));
    EXPECT_THAT(comments(issue).back(), AllOf(HasSubstr("@maya `ask` failed."), HasSubstr("/actions/runs/")));
}

}  // namespace
}  // namespace cordon::bot
