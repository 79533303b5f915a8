#include "tests/bot/project.hpp"

#include <filesystem>

#include "base/fd.hpp"
#include "base/text.hpp"
#include "bot/github/client.hpp"
#include "bot/lists.hpp"

namespace cordon::bot {
namespace {

bool is_outsider(const std::string& login) {
    return login != "maya" && login != "wren";
}

Client client_for(const std::string& url, const std::string& login) {
    const std::string address = "GITHUB_API_URL=" + url;
    const std::string token = "GH_TOKEN=user-" + login;
    return Client(Environment({address, token}));
}

}  // namespace

struct Project::Servers {
    explicit Servers(const std::string& root)
        : github({"node", test::source_path("tests/bot/github/server.mjs"), root},
                 {{"PATH", test::system_path + ":" + test::callers_path()}, {"NODE_ENV", "production"}}) {}

    test::Server github;
    std::optional<test::Scripted> model;
};

Json json(std::string_view text) {
    return Json::parse(text, "a test's JSON");
}

Project::Project() : servers_(std::make_unique<Servers>(folder / "server")) {
    folder.shell("mkdir home tmp && git init -q -b main clone");
    variables = {{"PATH", test::system_path + ":" + test::tool_path("node_modules/.bin")},
                 {"HOME", folder / "home"},
                 {"RUNNER_TEMP", folder / "tmp"},
                 {"GITHUB_API_URL", servers_->github.url()},
                 {"GITHUB_SERVER_URL", servers_->github.url()},
                 {"GITHUB_REPOSITORY", "acme/shop"},
                 {"CORDON_BOT_ENABLED", "true"},
                 {"CORDON_BOT_LOGIN", "cordon[bot]"}};
    folder.write("clone/cart.py",
                 "def total(items):\n    amount = 0\n    for price, count in items:\n        amount += price\n"
                 "    return amount\n" +
                     std::string(20, '\n') + "TAX = 0\n");
    folder.shell("cd clone && git add -A && git commit -qm Start && git push -q ../server/acme/shop.git main");
    control("settle");
    take_all();
}

Project::~Project() {
    EXPECT_THAT(control("violations").texts(), IsEmpty());
}

void Project::use_github_token() {
    write_token = "actions";
    variables.erase("CORDON_BOT_LOGIN");
}

void Project::configure(const std::string& config, const std::string& script) {
    push("maya", "main",
         "mkdir -p .github; cp " + folder.write("config", config) + " .github/cordon-bot.json\n" + script);
    take_all();
}

Json Project::control(const std::string& name, const Json& body) {
    return client_for(servers_->github.url(), "maya").send("POST", "/_/" + name, body);
}

Json Project::as(const std::string& login, const std::string& method, const std::string& path, const Json& body) {
    return client_for(servers_->github.url(), login).send(method, "/repos/acme/shop" + path, body);
}

void Project::graphql_as(const std::string& login, const std::string& document) {
    client_for(servers_->github.url(), login).graphql(document);
}

std::string Project::push(const std::string& login, const std::string& branch, const std::string& script,
                          const std::string& from) {
    if (is_outsider(login)) as(login, "POST", "/forks", Json::object({}));
    const std::string owner = is_outsider(login) ? login : "acme";
    return std::string(trim(folder.shell(fmt::format(
        R"(cd clone
           git fetch -q ../server/{owner}/shop.git {branch} 2>/dev/null || git fetch -q ../server/acme/shop.git {from}
           git checkout -qf --detach FETCH_HEAD
           {script}
           git add -A; git commit -q --allow-empty -m "#{serial} Change"
           git -c http.extraHeader="Authorization: Bearer user-{login}" push -qf {url}/{owner}/shop.git HEAD:refs/heads/{branch}
           git rev-parse HEAD)",
        fmt::arg("owner", owner), fmt::arg("branch", branch), fmt::arg("from", from), fmt::arg("script", script),
        fmt::arg("serial", ++serial_), fmt::arg("login", login), fmt::arg("url", servers_->github.url())))));
}

std::string Project::server_git(const std::string& arguments, const std::string& owner) {
    return std::string(trim(folder.shell(fmt::format("git -C server/{}/shop.git {}", owner, arguments))));
}

Id Project::open_issue(const std::string& login, const std::string& title, const std::string& body) {
    return as(login, "POST", "/issues", Json::object({{"title", title}, {"body", body}}))["number"].number();
}

Id Project::open_pull(const std::string& login, const std::string& branch, const std::string& script,
                      const Json& fields) {
    const std::string base = fields["base"].is_null() ? "main" : fields["base"].text();
    push(login, branch, script.empty() ? "sed -i 's/+= price/+= price + count/' cart.py" : script, base);
    const Json body = fields.with("title", "Count the items")
                          .with("base", base)
                          .with("head", is_outsider(login) ? login + ":" + branch : branch);
    return as(login, "POST", "/pulls", body)["number"].number();
}

Hook Project::comment(const std::string& login, Id number, const std::string& text) {
    as(login, "POST", fmt::format("/issues/{}/comments", number), Json::object({{"body", text}}));
    return take("issue_comment");
}

Hook Project::reply(const std::string& login, Id number, Id thread, const std::string& text) {
    as(login, "POST", fmt::format("/pulls/{}/comments/{}/replies", number, thread), Json::object({{"body", text}}));
    return take("pull_request_review_comment");
}

Hook Project::add_label(const std::string& login, Id number, const std::string& name) {
    as(login, "POST", fmt::format("/issues/{}/labels", number), Json::object({{"labels", Texts{name}}}));
    return take_all().back();
}

Hook Project::review(const std::string& login, Id number, const std::string& event, const Json& comments) {
    as(login, "POST", fmt::format("/pulls/{}/reviews", number),
       Json::object({{"event", event}, {"body", "My view."}, {"comments", comments}}));
    return take("pull_request_review");
}

Hook Project::dispatch(const std::string& login, const Json& inputs) {
    as(login, "POST", "/actions/workflows/cordon-bot.yml/dispatches",
       Json::object({{"ref", "main"}, {"inputs", inputs}}));
    return take("workflow_dispatch");
}

Hook Project::finish_checks(Id number, const std::string& conclusion, const std::string& log) {
    control("check", Json::object({{"number", number}, {"conclusion", conclusion}, {"log", log}}));
    return take("workflow_run");
}

std::vector<Hook> Project::take_all() {
    std::vector<Hook> hooks;
    for (const Json& hook : control("webhooks").items()) {
        hooks.push_back({hook["name"].text(), hook["run"].text(), hook["payload"]});
    }
    return hooks;
}

Hook Project::take(const std::string& name) {
    const auto hooks = take_all();
    const Hook* found = last(hooks, [&](const Hook& hook) { return hook.name == name; });
    if (found == nullptr) fail("no {} webhook is waiting", name);
    return *found;
}

Finished Project::bot(const Hook& hook, const Texts& arguments, const std::string& token) {
    Command command{{test::build_path("bin/cordon-bot")}, variables, folder / "home"};
    append(command.arguments, arguments);
    command.environment.insert({{"GH_TOKEN", token},
                                {"GITHUB_EVENT_NAME", hook.name},
                                {"GITHUB_RUN_ID", hook.run},
                                {"GITHUB_EVENT_PATH", folder.write("event.json", hook.payload.dump())}});
    return run_command(command);
}

Json Project::gate(const Hook& hook) {
    const Finished finished = bot(hook, {"gate"}, "read");
    if (finished.status != 0) fail("the gate failed: {}", finished.err);
    return json(finished.out);
}

std::string Project::stage(const Hook& hook, const Json& result) {
    const Json decision = gate(hook);
    if (decision["command"].is_null()) fail("the gate said no: {}", decision.dump());
    const std::string name = fmt::format("out{}", ++serial_);
    const std::string start = server_git("rev-parse " + decision["ref"].text());
    folder.write(name + "/job.json", Json::object({{"key", decision["key"]}, {"start", start}}).dump());
    folder.write(name + "/result.json", result.dump());
    folder.write(name + "/report.json", report.dump());
    return folder / name;
}

std::string Project::stage_fix(const Hook& hook, const Json& result, const std::string& script,
                               const std::string& withheld) {
    const std::string out = stage(hook, result);
    const std::string start = json(read_file(out + "/job.json", 999))["start"].text();
    if (!script.empty()) write_file(out + "/changes.patch", patch_of(start, script));
    if (!withheld.empty()) write_file(out + "/withheld.patch", patch_of(start, withheld));
    return out;
}

void Project::fix(const Hook& hook, const Json& result, const std::string& script, const std::string& withheld) {
    const Finished finished = post(hook, stage_fix(hook, result, script, withheld));
    EXPECT_EQ(finished.status, 0) << finished.err;
}

void Project::start(const Hook& hook) {
    const Finished finished = bot(hook, {"start"}, write_token);
    EXPECT_EQ(finished.status, 0) << finished.err;
}

Finished Project::sweep() {
    control("schedule");
    return post(take("schedule"));
}

void Project::resolve(const std::string& login, Id thread) {
    graphql_as(
        login,
        fmt::format(R"(mutation {{ resolveReviewThread(input: {{threadId: "PRRT_{}"}}) {{ clientMutationId }} }})",
                    thread));
}

std::string Project::patch_of(const std::string& commit, const std::string& script) {
    return folder.shell(
        fmt::format("cd clone; git fetch -q ../server/acme/shop.git {}; git checkout -qf --detach FETCH_HEAD\n{}\n"
                    "git add -A; git diff --cached --binary --full-index --no-renames; git reset -q --hard",
                    commit, script));
}

Finished Project::post(const Hook& hook, const std::string& out) {
    return bot(hook, {"post", out}, write_token);
}

void Project::answer(const Hook& hook, const Json& result) {
    const Finished finished = result.is_null() ? post(hook) : post(hook, stage(hook, result));
    EXPECT_EQ(finished.status, 0) << finished.err;
}

test::Scripted& Project::model() {
    if (!servers_->model) servers_->model.emplace("tests/providers/providers.py", nlohmann::json::array());
    return *servers_->model;
}

void Project::script_model(const Turn& turn) {
    const auto call = [](const char* tool, const Json& input) {
        return Json(std::vector{Json::object({{"tool", tool}, {"input", input}})});
    };
    std::vector<Json> script;
    if (!turn.shell.empty()) script.push_back(call("Bash", Json::object({{"command", turn.shell}})));
    if (!turn.search.empty()) {
        script.push_back(call("Grep", Json::object({{"pattern", turn.search},
                                                    {"path", folder / "tmp"},
                                                    {"glob", "diff.txt"},
                                                    {"output_mode", "content"}})));
    }
    if (!turn.answer.is_null()) script.push_back(call("StructuredOutput", turn.answer));
    for (const std::string& shell : turn.retries) {
        // Claude Code adds a turn of its own when it goes on from an answer.
        append(script,
               {Json(), call("Bash", Json::object({{"command", shell}})), call("StructuredOutput", turn.answer)});
    }
    std::vector<Json> all_hold;
    for (int claim = 1; claim <= 6; ++claim) all_hold.push_back(claim_verdict(claim, true));
    const Json verdicts = Json::object({{"verdicts", turn.verdicts.is_null() ? Json(all_hold) : turn.verdicts}});
    const std::vector choices{
        Json::object({{"when", "try to disprove"}, {"turns", std::vector{call("StructuredOutput", verdicts)}}}),
        Json::object({{"when", ""}, {"turns", script}})};
    model().play(Json(choices).raw());
}

Variables Project::with_model(Variables others) {
    others.insert({{"ANTHROPIC_BASE_URL", servers_->model->url()}, {"ANTHROPIC_API_KEY", "sk-ant-made-up-for-tests"}});
    for (const char* cloud : {"BEDROCK", "VERTEX", "FOUNDRY"})
        others.emplace(fmt::format("ANTHROPIC_{}_BASE_URL", cloud), servers_->model->url());
    return others;
}

std::string Project::analyze(const Hook& hook, const Turn& turn, int status) {
    script_model(turn);
    const std::string out = folder / fmt::format("out{}", ++serial_);
    Texts arguments{"analyze", "--out", out};
    append(arguments, analysis_options);
    const Variables without_model = std::exchange(variables, with_model(variables));
    last_analysis = bot(hook, arguments, "read");
    variables = without_model;
    EXPECT_EQ(last_analysis.status, status) << last_analysis.err;
    return out;
}

std::string Project::model_input() {
    std::string text;
    for (const auto& request : servers_->model->requests()) text += request["body"].get<std::string>();
    return text;
}

std::string Project::run_workflows(std::deque<Turn> turns) {
    for (;; queued_.pop_front()) {
        for (const Hook& hook : take_all()) queued_.push_back(hook);
        if (queued_.empty()) break;
        const Hook hook = queued_.front();
        const Json decision = gate(hook);
        const std::string command = decision["command"].text();
        if (decision["key"].is_null()) continue;
        if (!decision["mode"].is_null() && turns.empty()) return command;

        variables["CORDON_BOT_KEY"] = decision["key"].text();
        std::string out = "/nonexistent";
        if (!decision["mode"].is_null()) {
            start(hook);
            if (command != turns.front().command) fail("expected {}, not {}", turns.front().command, decision.dump());
            out = analyze(hook, turns.front());
            turns.pop_front();
        }
        const Finished posted = post(hook, out);
        variables.erase("CORDON_BOT_KEY");
        if (posted.status != 0) fail("post failed: {}", posted.err);
    }
    if (!turns.empty()) fail("{} never ran", turns.front().command);
    return "";
}

Texts Project::said_in(const Json& list) {
    Texts texts;
    for (const Json& one : list.items()) {
        if (one["user"]["type"].text() == "Bot") texts.push_back(one["body"].text());
    }
    return texts;
}

std::vector<Id> Project::threads(Id number) {
    std::vector<Id> ids;
    for (const Json& one : record(number)["pull"]["lineComments"].items()) {
        if (one["in_reply_to_id"].is_null()) ids.push_back(one["id"].number());
    }
    return ids;
}

std::size_t Project::resolved_threads(Id number) {
    const auto all = record(number)["pull"]["threads"].items();
    return std::count_if(all.begin(), all.end(), [](const Json& thread) { return !thread["resolver"].is_null(); });
}

Json finding(const std::string& title, int line, const std::string& severity) {
    return Json::object(
        {{"severity", severity}, {"path", "cart.py"}, {"line", line}, {"title", title}, {"detail", "Why."}});
}

Json review_result(const std::vector<Json>& findings, const std::vector<Json>& threads) {
    return Json::object(
        {{"summary", "It counts the items."}, {"findings", findings}, {"threads", threads}, {"unread", Texts()}});
}

Json claim_verdict(int claim, bool holds) {
    return Json::object({{"claim", claim}, {"reason", "See line 4."}, {"holds", holds}});
}

Json thread_verdict(Id thread, const std::string& verdict) {
    return Json::object({{"id", thread}, {"verdict", verdict}, {"reason", "See line 4."}});
}

Json fix_result(const std::vector<Json>& replies) {
    return Json::object({{"title", "Multiply by the count"},
                         {"summary", "The count was ignored."},
                         {"testing", "Ran it."},
                         {"replies", replies}});
}

Json fix_reply(Id thread, const std::string& outcome) {
    return Json::object({{"id", thread}, {"outcome", outcome}, {"text", "As asked."}});
}

Json triage_result() {
    return json(R"({"summary": "The count is ignored.", "labels": [], "cause": null, "duplicate_of": null,
                    "related": [], "ready_for_pr": false, "unsettled": [], "close": "none",
                    "reproducible": "yes", "resolution": "Multiply."})");
}

}  // namespace cordon::bot
