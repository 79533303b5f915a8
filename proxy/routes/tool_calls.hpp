#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "model/protocol.hpp"
#include "proxy/recorder.hpp"

namespace cordon::proxy {

// Puts a run's tool calls on record, and remembers the allowed ones until the client has run or refused them.
class ToolCalls {
public:
    explicit ToolCalls(Recorder& recorder) : recorder_(recorder) {}

    void record(const model::ToolCall& call);
    // Records that the client did not run an allowed call. An unknown or already refused id is ignored.
    void record_clients_refusal(const std::string& id);

private:
    struct Allowed {
        std::uint64_t seq;
        audit::Tool record;
    };

    Recorder& recorder_;
    std::map<std::string, Allowed> allowed_;  // by id
};

}  // namespace cordon::proxy
