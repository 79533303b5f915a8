#include "base/screen.hpp"

#include <random>

#include "base/secret_text.hpp"
#include "tests/proxy/rig.hpp"

namespace cordon::test {
namespace {

std::string in_base64(std::string_view text) {
    return std::string(cordon::base64(text).reveal());
}

class Screening : public testing::Test {
protected:
    Screening() { screen.add("RULE_TOKEN", rule_token); }

    std::string in_pieces(const std::vector<std::string>& pieces) {
        cordon::BodyScreen body(screen);
        std::string out;
        for (const std::string& given : pieces) {
            std::string piece = given;
            body.pass(piece, &given == &pieces.back(), found);
            out += piece;
        }
        return out;
    }

    cordon::Screen screen;
    cordon::SecretNames found;
};

TEST_F(Screening, FindsEveryFormAtEverySplit) {
    std::string all_escaped;
    for (const char c : rule_token) all_escaped += fmt::format("%{:02X}", c);
    std::string wrapped = in_base64(std::string(40, '?') + rule_token);
    std::string wrapped_in_json = wrapped;
    wrapped.insert(64, "\r\n");
    wrapped_in_json.insert(60, "\\n");
    for (const std::string& form :
         {rule_token, all_escaped, std::string("rule%2fmade%2Bup%3D0123456789abcdef"), wrapped, wrapped_in_json,
          std::string("rule\\/made\\u002bup=0123456789abcdef"), in_base64(rule_token),
          in_base64("a" + rule_token + "z"), in_base64("ab" + rule_token)}) {
        const std::string text = "{\"echo\": \"" + form + "\"}";
        const std::string masked = in_pieces({text});
        EXPECT_THAT(masked, HasSubstr("********")) << form;
        EXPECT_EQ(masked.size(), text.size());
        std::vector<std::string> bytes;
        for (const char byte : text) bytes.emplace_back(1, byte);
        EXPECT_EQ(in_pieces(bytes), masked) << form;
        for (std::size_t at = 0; at <= text.size(); ++at) {
            EXPECT_EQ(in_pieces({text.substr(0, at), text.substr(at)}), masked) << form << " split at " << at;
        }
    }
    EXPECT_THAT(found, ElementsAre("RULE_TOKEN"));
}

TEST_F(Screening, FindsATokenAtAnyOffsetAndLeavesOtherBytesAlone) {
    std::mt19937 random(7);
    for (int round = 0; round < 300; ++round) {
        std::string noise(random() % 200, 0);
        for (char& byte : noise) byte = static_cast<char>(random());
        std::string spelled;
        for (const char c : rule_token) {
            const auto way = random() % 6;
            spelled += way == 0 ? fmt::format("%{:02x}", c) : way == 1 ? fmt::format("\\u{:04x}", c) : std::string{c};
        }
        EXPECT_EQ(in_pieces({noise + spelled + noise}), noise + std::string(spelled.size(), '*') + noise);
    }
}

TEST_F(Screening, HoldsBackNoWholeEvent) {
    for (const char* event : {"data: rule\n\n", "{\"text\":\"rule/made\"}", "rule\n", "tick"}) {
        std::string piece = event;
        cordon::BodyScreen(screen).pass(piece, false, found);
        EXPECT_EQ(piece, event);
    }
}

TEST_F(Screening, WhatIsHeldBackDoesNotTellAGoodGuessFromABadOne) {
    EXPECT_EQ(screen.possible_prefix_length("say rule/made+up=01"), 15);
    EXPECT_EQ(screen.possible_prefix_length("say rule/made+up=0X"), 15);
}

TEST_F(Screening, IgnoresAShortValue) {
    screen.add("SHORT", "dev");
    EXPECT_EQ(in_pieces({"a developer"}), "a developer");
}

TEST_F(Screening, ASecretThatStartsWithAnotherIsMaskedWholeAtEverySplit) {
    const std::string longer = rule_token + ":and-its-own-tail";
    screen.add("LONGER", longer);
    for (std::size_t split = 4; split <= longer.size(); ++split) {
        EXPECT_EQ(in_pieces({longer.substr(0, split), longer.substr(split)}), std::string(longer.size(), '*')) << split;
        cordon::StreamScreen stream(screen);
        std::string first = longer.substr(0, split);
        std::string second = longer.substr(split) + " " + rule_token + ":a!";
        stream.pass(first, true, found);
        stream.pass(second, true, found);
        EXPECT_THAT(second, testing::MatchesRegex(R"(\** \*+:a!)")) << split;
    }
}

TEST(ScreeningFiles, QuotesAndAccentsAreFoundAsEachFormatWritesThem) {
    cordon::Screen screen(cordon::Screen::Spellings::of_files);
    screen.add("QUOTE", "made'up\"0123456789");
    screen.add("ACCENT", "made-üp-0123456789");
    for (const char* start : {R"(made'\''up")", R"(made'"'"'up")", "made''up\"", "made&#39;up&quot;",
                              "made&#x27;up&quot;", "made&#39;up&#34;", R"(made-\u00fcp-)", R"(made-\u00FCp-)"}) {
        EXPECT_NE(screen.find(fmt::format("a = {}0123456789;", start)), "") << start;
        EXPECT_EQ(screen.find(fmt::format("a = {}9876543210;", start)), "") << start;
    }
}

}  // namespace
}  // namespace cordon::test
