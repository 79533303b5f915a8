#include <gmock/gmock.h>

#include "model/protocol.hpp"
#include "policy/config/resolve.hpp"
#include "policy/rules/network.hpp"
#include "policy/rules/tools.hpp"

namespace cordon::policy {
namespace {

model::Request judge_model_request(const Policy& policy, const std::string& body) {
    return model::protocol_named("anthropic").check_request(policy, "/v1/messages", body);
}

Policy with_tool_option(const Remedies& remedies) {
    return resolve({.workspace = "/w", .options = {.allow_tool = {remedies.at(0).value}}}, Environment({}));
}

TEST(Remedies, ThatForAToolInAnotherLetterCaseIsAcceptedAndWorks) {
    EXPECT_TRUE(judge_tool(with_tool_option(judge_tool({}, "bash").remedies), "bash").allowed);
    const std::string body = R"({"model": "m", "tools": [{"type": "bash_20250124"}]})";
    EXPECT_TRUE(
        judge_model_request(with_tool_option(judge_model_request({}, body).verdict.remedies), body).verdict.allowed);
}

TEST(Remedies, AModelsNameCannotWriteMoreOfThePolicy) {
    const auto cure = [](const std::string& name) {
        return judge_model_request({.model = {.allow = {"one"}}}, R"({"model": ")" + name + "\"}").verdict.cure();
    };
    EXPECT_EQ(cure("vendor/other:2"), R"("vendor/other:2" to "model.allow" in the policy)");
    EXPECT_EQ(cure("*"), "");
    EXPECT_EQ(cure(R"(a\", \"b)"), "");
}

TEST(Remedies, AMethodThatNoRuleCanNameHasNone) {
    EXPECT_THAT(cure_of(remedies_for({"PUT", {"a.example"}, "/"})), testing::HasSubstr(R"("methods": ["PUT"])"));
    EXPECT_EQ(cure_of(remedies_for({"TRACE", {"a.example"}, "/"})), "");
}

TEST(Remedies, NoneOpensAMetadataService) {
    EXPECT_NE(cure_of(remedies_for({"GET", {"10.0.0.1"}, "/"})), "");
    EXPECT_NE(private_address_refusal("a.example", "10.0.0.1").cure(), "");
    for (const char* address : {"169.254.169.254", "::ffff:169.254.169.254", "168.63.129.16", "fd00:ec2::254"}) {
        EXPECT_EQ(cure_of(remedies_for({"GET", {address}, "/"})), "") << address;
        EXPECT_EQ(private_address_refusal("a.example", address).cure(), "") << address;
    }
}

}  // namespace
}  // namespace cordon::policy
