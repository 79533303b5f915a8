#pragma once

#include <string>

#include "base/json.hpp"
#include "bot/commands/job.hpp"

namespace cordon::bot {

// What a webhook asks of the bot, before anything is known about its sender or its item.
struct Event {
    enum class Kind {
        nothing,
        request,  // a person named a command
        opened,   // a new item, a draft made ready, or a pull request reopened
        pushed,
        change,     // something else happened to an item, and a step may be due
        checks,     // CI finished, and a step may be due; any bot may send this
        wake,       // `advance` was dispatched; the bot itself may send this
        withdrawn,  // a label that starts or sustains work was removed; it is in `request`
        sweep,      // with a head in `request`, only of the pull requests at that commit
        prepare,
    };

    Kind kind = Kind::nothing;
    std::string reason;  // why the kind is `nothing`
    Id number = 0;
    Request request;  // without its asker
};

// `run` is the workflow run's id, which becomes the key of a dispatched request.
Event read_event(const std::string& name, const Json& payload, const Config& config, const std::string& run);

// The number of the issue or pull request that the payload itself holds, or 0.
Id number_in(const Json& payload);

// The request in a comment, if it has one.
std::optional<Request> request_in(const Comment& comment, Origin origin, const Config& config);

}  // namespace cordon::bot
