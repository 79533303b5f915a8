#pragma once

#include <boost/json/value.hpp>
#include <functional>
#include <map>
#include <string>

#include "policy/prices.hpp"
#include "proxy/model/tool_calls.hpp"

namespace cordon::proxy {

// What a reply has said about itself so far.
struct ReplyFacts {
    std::string model;
    policy::TokenCounts tokens;
    std::map<std::string, policy::TokenCounts> other_models;  // such as an advisor; not among `tokens`
    bool began = false;                                       // message_start
    bool input_known = false;                                 // it gave a count
    bool output_final = false;                                // it gave the last count
    bool ended = false;                                       // message_stop, or an error
};

// Reads a model's reply, or its events in turn: meters it, and disarms the calls of tools that are not allowed.
class ReplyCheck {
public:
    using Judge = std::function<policy::Verdict(const std::string& name)>;
    using Record = std::function<void(const ToolCall&)>;

    // `judge` is asked once about each call of a tool that the client would run. `record` hears of those and of the
    // API's own, once their input is whole and before the client can start them.
    ReplyCheck(Judge judge, Record record) : judge_(std::move(judge)), record_(std::move(record)) {}

    // Returns true if it changed the JSON. Throws a Fault if it is not a JSON object.
    bool check(std::string& json);
    // Records the calls whose input is still coming.
    void finish_calls();
    [[nodiscard]] const ReplyFacts& facts() const { return facts_; }

private:
    void add_input(const boost::json::value& event);

    Judge judge_;
    Record record_;
    std::map<std::string, ToolCall> open_calls_;  // by the index of their block
    ReplyFacts facts_;
};

}  // namespace cordon::proxy
