#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "base/fd.hpp"

struct seccomp_notif;

namespace cordon::sandbox {

// What init notices that could explain a failure. In the file, each clue is its kind's letter, a text and a zero byte.
class Clues {
public:
    enum class Kind : char {
        missing_path = 'p',
        own_sandbox = 's',      // a program that makes namespaces, which is forbidden
        browser_sandbox = 'b',  // Chromium, started with its own
    };

    explicit Clues(Fd file) : file_(std::move(file)) {}

    // `path` is as as_seen_by() gives it.
    void note_missing(const std::string& path);
    // Each argument in `arguments` ends in a zero byte.
    void note_program(const std::string& path, const std::string& arguments);
    // Returns false unless the call is one that only --trace-files watches.
    bool note_look_up(const seccomp_notif& call);

private:
    void add(Kind kind, const std::string& text);

    Fd file_;
    std::set<std::string> known_;
    std::size_t size_ = 0;
};

}  // namespace cordon::sandbox
