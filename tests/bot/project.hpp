#pragma once

#include <gmock/gmock.h>

#include <deque>
#include <memory>

#include "base/json.hpp"
#include "base/process.hpp"
#include "bot/state/item.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/scripted_model.hpp"

namespace cordon::bot {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::UnorderedElementsAre;
using Texts = std::vector<std::string>;

Json json(std::string_view text);

// A webhook, as the stand-in sent it.
struct Hook {
    std::string name;
    std::string run;
    Json payload;
};

// What the scripted model does in one run: a shell command if there is one, and then its answer.
struct Turn {
    std::string command;  // of the bot, which the test expects to run
    Json answer;
    std::string shell;
    std::string search;  // for the Grep tool, in the briefing
    Json verdicts;       // of a review's second pass; by default every finding holds
    Texts retries;       // a shell command for each time that a failed check comes back
};

// The repository acme/shop on the GitHub stand-in. maya is an admin, wren can write, tess can triage, and anyone else
// is an outsider. Its main branch has cart.py, whose total() is on lines 1 to 5.
class Project : public testing::Test {
protected:
    Project();
    ~Project() override;

    // Commits the configuration, and any other files that `script` makes, to main.
    void configure(const std::string& config, const std::string& script = "");
    Json control(const std::string& name, const Json& body = Json::object({}));
    // Calls the API as a person. `path` follows /repos/acme/shop.
    Json as(const std::string& login, const std::string& method, const std::string& path, const Json& body = {});
    void graphql_as(const std::string& login, const std::string& document);

    // Runs `script` on the branch (a new one starts at `from`), commits and pushes. An outsider pushes to a fork.
    std::string push(const std::string& login, const std::string& branch, const std::string& script,
                     const std::string& from = "main");
    // Runs git in the server's own copy.
    std::string server_git(const std::string& arguments, const std::string& owner = "acme");
    Id open_issue(const std::string& login, const std::string& title = "Total is wrong",
                  const std::string& body = "See.");
    // By default it changes line 4 of cart.py.
    Id open_pull(const std::string& login, const std::string& branch = "change", const std::string& script = "",
                 const Json& fields = Json::object({}));
    Hook comment(const std::string& login, Id number, const std::string& text);
    Hook reply(const std::string& login, Id number, Id thread, const std::string& text);
    Hook add_label(const std::string& login, Id number, const std::string& name);
    Hook review(const std::string& login, Id number, const std::string& event, const Json& comments = json("[]"));
    Hook dispatch(const std::string& login, const Json& inputs);
    Hook finish_checks(Id number, const std::string& conclusion, const std::string& log = "");
    // Takes all waiting webhooks, and returns the last of that name.
    Hook take(const std::string& name);
    std::vector<Hook> take_all();

    Finished bot(const Hook& hook, const Texts& arguments, const std::string& token);
    Json gate(const Hook& hook);
    std::string command_for(const Hook& hook) { return gate(hook)["command"].text(); }
    // Makes the folder that analyze would have left, without running a model. The report is `report`.
    std::string stage(const Hook& hook, const Json& result);
    // As if the model had run `script`, and had tried `withheld` too.
    std::string stage_fix(const Hook& hook, const Json& result, const std::string& script,
                          const std::string& withheld = "");
    // stage_fix() and post(), which must succeed.
    void fix(const Hook& hook, const Json& result, const std::string& script, const std::string& withheld = "");
    void start(const Hook& hook);
    Finished sweep();
    void pass_days(int days) { control("wait", Json::object({{"seconds", days * one_day}})); }
    // Presses GitHub's own button.
    void resolve(const std::string& login, Id thread);
    // The patch that `script` makes to a commit.
    std::string patch_of(const std::string& commit, const std::string& script);
    Finished post(const Hook& hook, const std::string& folder = "/nonexistent");
    // stage() and post(), which must succeed.
    void answer(const Hook& hook, const Json& result = {});

    // The real analyze, with the real cordon and Claude Code. Returns the folder.
    std::string analyze(const Hook& hook, const Turn& turn, int status = 0);
    void script_model(const Turn& turn);
    test::Scripted& model();
    // All that the model has been sent.
    std::string model_input();
    Variables with_model(Variables others);
    // Runs the workflow for each webhook in turn, until none is left or one more model run is due than `turns` has.
    // All the turns must be used. Returns the command that is due, or "".
    std::string run_workflows(std::deque<Turn> turns = {});

    // The server's own record.
    Json record(Id number) { return control("item", Json::object({{"number", number}})); }
    Texts labels(Id number) { return record(number)["labels"].texts(); }
    std::string head(Id number) { return record(number)["pull"]["head"].text(); }
    // The bot's texts in a list of comments or reviews.
    static Texts said_in(const Json& list);
    Texts comments(Id number) { return said_in(record(number)["comments"]); }
    Texts reviews(Id number) { return said_in(record(number)["pull"]["reviews"]); }
    Texts line_comments(Id number) { return said_in(record(number)["pull"]["lineComments"]); }
    std::vector<Id> threads(Id number);
    std::size_t resolved_threads(Id number);
    // The bot's requests that could change something, since the last call.
    Texts writes() { return control("writes").texts(); }
    void use_github_token();

    test::TempFolder folder;
    Variables variables;
    std::string write_token = "app";
    Texts analysis_options;
    Json report = json(R"({"commands": 1, "check": {"command": "make test", "verdict": "verified", "exit": 0}})");
    const std::string multiply = "sed -i 's/+= price/+= price * count/' cart.py";
    Finished last_analysis;

private:
    struct Servers;
    std::unique_ptr<Servers> servers_;
    std::deque<Hook> queued_;
    int serial_ = 0;
};

// Results for the model to give.
Json finding(const std::string& title, int line = 4, const std::string& severity = "major");
Json review_result(const std::vector<Json>& findings = {}, const std::vector<Json>& threads = {});
Json claim_verdict(int claim, bool holds);
Json thread_verdict(Id thread, const std::string& verdict);
Json fix_result(const std::vector<Json>& replies = {});
Json fix_reply(Id thread, const std::string& outcome);
Json triage_result();

}  // namespace cordon::bot
