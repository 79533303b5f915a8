#include "base/json.hpp"

#include <gmock/gmock.h>

namespace cordon {
namespace {

using testing::HasSubstr;

TEST(Json, TextThatTwoReadersCouldTakeDifferentlyIsRefused) {
    EXPECT_EQ(parse_json(R"({"a": {"b": 1}, "b": [{"b": 2}]})").problem, "");
    EXPECT_THAT(parse_json(R"({"a": [{"b": 1, "\u0062": 2}]})").problem, HasSubstr("\"b\" twice"));
    EXPECT_THAT(parse_json(std::string("{}\0{}", 5)).problem, HasSubstr("zero byte"));
    EXPECT_EQ(Json::parse_or_null(R"({"b": 1, "b": 2})")["b"].number(), 2);
}

TEST(Json, DepthIsLimited) {
    const auto nested = [](std::size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
    EXPECT_EQ(parse_json(nested(deepest_json)).problem, "");
    EXPECT_THAT(parse_json(nested(1'000'000)).problem, HasSubstr("nested"));
}

TEST(Json, WhatIsAbsentOrOfAnotherTypeIsEmpty) {
    const Json value = Json::parse(R"({"n": -1, "s": "x", "list": ["a"]})", "a test");
    EXPECT_EQ(value["s"]["deeper"]["still"].text(), "");
    EXPECT_EQ(value["n"].count(), 0);
    EXPECT_THAT(value["s"].items(), testing::IsEmpty());
    EXPECT_THAT(value["list"].texts(), testing::ElementsAre("a"));
}

}  // namespace
}  // namespace cordon
