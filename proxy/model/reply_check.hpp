#pragma once

#include <functional>
#include <string>

#include "policy/prices.hpp"

namespace cordon::proxy {

// What a reply has said about itself so far.
struct ReplyFacts {
    std::string model;
    policy::TokenCounts tokens;
    bool began = false;         // message_start
    bool input_known = false;   // it gave a count
    bool output_final = false;  // it gave the last count
    bool ended = false;         // message_stop, or an error
};

// Reads a model's reply, or its events in turn: meters it, and disarms the calls of tools that are not allowed.
class ReplyCheck {
public:
    // `allows` is asked once about each call of a tool that the client would run; `notes` hears of the API's own.
    ReplyCheck(std::function<bool(const std::string&)> allows, std::function<void(const std::string&)> notes)
        : allows_(std::move(allows)), notes_(std::move(notes)) {}

    // Returns true if it changed the JSON. Throws a Fault if it is not a JSON object.
    bool check(std::string& json);
    [[nodiscard]] const ReplyFacts& facts() const { return facts_; }

private:
    std::function<bool(const std::string&)> allows_;
    std::function<void(const std::string&)> notes_;
    ReplyFacts facts_;
};

}  // namespace cordon::proxy
