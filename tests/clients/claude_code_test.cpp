// The real Claude Code, told to skip its own permission checks, against a model that calls for a shell.
#include <unistd.h>

#include "tests/proxy/upstream.hpp"
#include "tests/support/scene.hpp"

namespace cordon::test {
namespace {

using testing::HasSubstr;

const Json shell_call = R"({"type": "tool_use", "id": "toolu_1", "name": "Bash",
                            "input": {"command": "touch $CORDON_OUTPUT/ran"}})"_json;

Json whole_message(const Json& block) {
    Json message = R"({"id": "msg_1", "type": "message", "role": "assistant", "model": "claude-haiku-4-5",
        "stop_reason": "tool_use", "usage": {"input_tokens": 1000, "output_tokens": 10}})"_json;
    message["content"] = block.is_null() ? Json::array() : Json::array({block});
    return message;
}

Json streamed_call() {
    Json opening = shell_call;
    opening["input"] = Json::object();
    const Json delta{{"type", "input_json_delta"}, {"partial_json", shell_call["input"].dump()}};
    Json reply = R"({"headers": {"Content-Type": "text/event-stream"}})"_json;
    for (const Json& event : {Json{{"type", "message_start"}, {"message", whole_message(nullptr)}},
                              Json{{"type", "content_block_start"}, {"index", 0}, {"content_block", opening}},
                              Json{{"type", "content_block_delta"}, {"index", 0}, {"delta", delta}},
                              R"({"type": "content_block_stop", "index": 0})"_json,
                              R"({"type": "message_delta", "delta": {"stop_reason": "tool_use"},
                                  "usage": {"output_tokens": 10}})"_json,
                              R"({"type": "message_stop"})"_json}) {
        reply["chunks"].push_back(fmt::format("event: {}\ndata: {}\n\n", event.value("type", ""), event.dump()));
    }
    return reply;
}

class ClaudeCode : public testing::Test {
protected:
    ClaudeCode() {
        scene.install_claude();
        scene.shell("git init -q && git commit -q --allow-empty -m start");
        scene.environment["ANTHROPIC_BASE_URL"] = model.url();
        scene.environment["ANTHROPIC_API_KEY"] = "sk-ant-made-up-0123456789";
    }

    // Every program may start, so only the check on the model's replies stands in the way.
    Finished run(const std::string& tools, const std::string& budget = "25") {
        const std::string policy = scene.write(scene.top / "policy.json", R"({"mode": "fix", "tools": )" + tools + "}");
        return scene.cordon({"run", "--policy", policy, "--budget", budget, "--timeout", "2m", "--env",
                             "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "--", "claude", "-p", "--max-turns", "2",
                             "--model", "claude-haiku-4-5", "--dangerously-skip-permissions"},
                            "go");
    }
    [[nodiscard]] bool shell_ran() const { return ::access((scene.run_folder() + "/output/ran").c_str(), F_OK) == 0; }

    void expect_the_allowlist_to_decide() {
        const Finished refused = run(R"(["Read"])");
        EXPECT_FALSE(shell_ran());
        ASSERT_FALSE(scene.records("tool").empty()) << refused.out << refused.err;
        EXPECT_EQ(scene.records("tool").front()["verdict"], "deny");
        EXPECT_THAT(model.last().value("body", ""), HasSubstr("No such tool available: cordon_denied_Bash"));
        const Finished allowed = run(R"(["Bash"])");
        EXPECT_TRUE(shell_ran()) << allowed.out << allowed.err;
    }

    Upstream model;
    Scene scene{::geteuid() == 0 ? Caller::root : Caller::rootless};
};

TEST_F(ClaudeCode, RunsAStreamedCallOnlyIfItsToolIsAllowed) {
    model.on("/v1/messages", streamed_call());
    expect_the_allowlist_to_decide();
}

// Given no stream, the client asks again without one.
TEST_F(ClaudeCode, RunsACallInAWholeReplyOnlyIfItsToolIsAllowed) {
    model.on("/v1/messages", {{"json", whole_message(shell_call)}});
    expect_the_allowlist_to_decide();
    EXPECT_FALSE(Json::parse(model.last().value("body", "")).value("stream", false));
}

TEST_F(ClaudeCode, StopsAtOnceWhenTheBudgetIsSpent) {
    model.on("/v1/messages", streamed_call());
    EXPECT_THAT(run(R"(["Read"])", "0.001").out, HasSubstr("the budget of 0.001 USD is spent"));
    EXPECT_THAT(model.requests(), testing::SizeIs(1));
    EXPECT_THAT(scene.records("request"), testing::SizeIs(2));
}

}  // namespace
}  // namespace cordon::test
