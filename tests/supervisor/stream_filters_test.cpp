#include <gmock/gmock.h>

#include <random>

#include "base/screen.hpp"
#include "supervisor/streams/runner_filter.hpp"
#include "supervisor/streams/terminal_filter.hpp"

namespace cordon::supervisor {
namespace {

// A byte at a time, so that every split is tried.
std::string for_terminal(std::string_view text, bool keyboard = false) {
    TerminalFilter filter(keyboard);
    std::string out;
    for (const char byte : text) {
        std::string piece(1, byte);
        filter.pass(piece);
        out += piece;
    }
    return out;
}

std::string for_runner(std::string_view text) {
    RunnerFilter filter;
    std::string out;
    for (std::size_t at = 0; at < text.size(); ++at) {
        std::string piece(1, text[at]);
        filter.pass(piece, at + 1 == text.size());
        out += piece;
    }
    return out;
}

TEST(TerminalFilters, TextAndDrawingPass) {
    const std::string text =
        "Größe 日本 😀\t\r\n\x1b[1;38:2::1:2:3m\x1b[2J\x1b[?25l\x1b[?1049h\x1b(0\x1b"
        "7\x1b[2 q\a";
    EXPECT_EQ(for_terminal(text), text);
}

TEST(TerminalFilters, WhatDoesMoreIsDropped) {
    for (const char* sequence : {"\x1b]52;c;eA==\a", "\x1b]0;title\x1b\\", "\x1b]1337;File=x\a", "\x1bP+q544e\x1b\\",
                                 "\x1b_Ga=T\x1b\\", "\x1bPtmux;\x1b\x1b]52;c;eA==\a\x1b\\", "\x1b[21t", "\x1b[5i",
                                 "\x05", "\x1bZ", "\x1b[?3h", "\xc2\x9d", "\xc2\x9b", "\x1b%@"}) {
        for (const bool keyboard : {false, true})
            EXPECT_EQ(for_terminal(std::string("a") + sequence + "b", keyboard), "ab") << sequence + 1;
    }
    EXPECT_EQ(for_terminal("\x9d\xe0\x82\x9d"), "\xef\xbf\xbd\xef\xbf\xbd");
}

TEST(TerminalFilters, OnlyAnAgentWithTheKeyboardMayAskOrChangeKeys) {
    for (const char* sequence : {"\x1b[6n", "\x1b[c", "\x1b[?u", "\x1b[>1u", "\x1b[?2004h", "\x1b[?1000;1006h"}) {
        EXPECT_EQ(for_terminal(sequence), "");
        EXPECT_EQ(for_terminal(sequence, true), sequence);
    }
}

TEST(StreamFilters, DroppingOrAddingAPartNeverMakesAnotherSequence) {
    const std::vector<std::string> parts{"\x1b", "]", "[",  "52;", "\a",  "\\",    "\xc2", "\x9d", "\n",
                                         "\r",   ":", "::", "#",   "vso", "error", " ",    "t",    "\x05"};
    std::mt19937 random(13);
    for (int round = 0; round < 5000; ++round) {
        std::string text;
        for (int count = 0; count < 12; ++count) text += parts[random() % parts.size()];
        const std::string drawn = for_terminal(text);
        EXPECT_EQ(for_terminal(drawn), drawn);
        EXPECT_THAT(drawn, testing::Not(testing::ContainsRegex("\x1b]|\xc2\x9d")));
        EXPECT_THAT("\n" + for_runner(text), testing::Not(testing::ContainsRegex("[\r\n] *::error( |::)|##(vso)?\\[")));
    }
}

TEST(StreamScreens, HoldOnlyTheStartOfASecretAndFindItAtEverySplit) {
    const std::string secret = "made-up-secret-0123456789";
    Screen screen(Screen::Spellings::of_files);
    screen.add("KEY", secret);
    for (std::size_t split = 1; split < secret.size(); ++split) {
        StreamScreen stream(screen);
        SecretNames found;
        std::string first = "> " + secret.substr(0, split);
        std::string second = secret.substr(split) + " made";
        std::string third = " no";
        for (std::string* piece : {&first, &second, &third}) stream.pass(*piece, false, found);
        const std::size_t shown = split < 4 ? split : 0;
        EXPECT_EQ(first + second + third,
                  "> " + secret.substr(0, shown) + std::string(secret.size() - shown, '*') + " made no");
    }
}

}  // namespace
}  // namespace cordon::supervisor
