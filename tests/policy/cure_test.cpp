#include <gmock/gmock.h>

#include "policy/model.hpp"
#include "policy/network.hpp"
#include "policy/resolve.hpp"

namespace cordon::policy {
namespace {

Policy with_tool_option(const std::string& cure) {
    return resolve({.workspace = "/w", .options = {.allow_tool = {cure.substr(cure.find(' ') + 1)}}}, Environment({}));
}

TEST(Cure, ThatForAToolInAnotherLetterCaseIsAcceptedAndWorks) {
    EXPECT_TRUE(judge_tool(with_tool_option(judge_tool({}, "bash").cure), "bash").allowed);
    const std::string body = R"({"model": "m", "tools": [{"type": "bash_20250124"}]})";
    EXPECT_TRUE(
        judge_model_request(with_tool_option(judge_model_request({}, body).verdict.cure), body).verdict.allowed);
}

TEST(Cure, AModelsNameCannotWriteMoreOfThePolicy) {
    const auto cure = [](const std::string& name) {
        return judge_model_request({.model = {.allow = {"one"}}}, R"({"model": ")" + name + "\"}").verdict.cure;
    };
    EXPECT_EQ(cure("vendor/other:2"), R"("vendor/other:2" to "model.allow" in the policy)");
    EXPECT_EQ(cure("*"), "");
    EXPECT_EQ(cure(R"(a\", \"b)"), "");
}

TEST(Cure, AMethodThatNoRuleCanNameHasNone) {
    EXPECT_THAT(cure_for({"PUT", {"a.example"}, "/"}), testing::HasSubstr(R"("methods": ["PUT"])"));
    EXPECT_EQ(cure_for({"TRACE", {"a.example"}, "/"}), "");
}

TEST(Cure, NoneOpensAMetadataService) {
    EXPECT_NE(cure_for({"GET", {"10.0.0.1"}, "/"}), "");
    EXPECT_NE(private_address("a.example", "10.0.0.1").cure, "");
    for (const char* address : {"169.254.169.254", "::ffff:169.254.169.254", "168.63.129.16", "fd00:ec2::254"}) {
        EXPECT_EQ(cure_for({"GET", {address}, "/"}), "") << address;
        EXPECT_EQ(private_address("a.example", address).cure, "") << address;
    }
}

}  // namespace
}  // namespace cordon::policy
