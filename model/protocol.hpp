#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "model/prices.hpp"
#include "policy/rules/routes.hpp"
#include "policy/rules/verdict.hpp"

// What the proxy needs to know of a model's API. Nothing in this folder touches a socket. To serve another API, add a
// folder with a class that implements Protocol, and a row in protocols.cpp.
namespace cordon::model {

// What a request asks the API to do.
enum class Operation : std::uint8_t { refused, generate, count_tokens, list_models };

// What the check of a request's body found.
struct Request {
    policy::Verdict verdict;
    bool malformed = false;
    std::string model;
    std::uint64_t most_input_tokens = 0;
    std::uint64_t most_output_tokens = 0;
    std::uint64_t likely_input_tokens = 0;
    Premiums premiums;
    std::vector<std::string> refused_calls;  // the ids of earlier tool calls that the client says it did not run
    bool unbounded = false;                  // the API may take many turns by itself, so the cost has no known limit
    std::string endpoint;                    // for a protocol whose replies have more than one form
    std::string new_body;                    // if set, it is sent instead, to ask for the usage that the client did not
    bool hides_usage = false;                // in that case
};

// A refused tool call is renamed with this prefix, so that the client finds no such tool and cannot run it.
inline constexpr std::string_view refused_tool_prefix = "cordon_denied_";

struct ToolCall {
    std::string id;
    std::string name;
    policy::Verdict verdict;
    std::string input;  // as JSON; cut short if it is very long
};

struct ToolCallHandlers {
    // Whether a call of this tool must be held back until its input is whole.
    std::function<bool(const std::string& name)> needs_input;
    // Decides whether the client may run a call. The input is empty if it was not needed.
    std::function<policy::Verdict(const std::string& name, std::string_view input)> judge;
    // Called for each tool call, also one that the API runs, once its input is whole and before the client can run it.
    std::function<void(const ToolCall&)> record;
};

// What a reply has said about itself so far.
struct ReplyFacts {
    std::string model;
    TokenCounts tokens;
    std::map<std::string, TokenCounts> other_models;  // such as an advisor; not included in `tokens`
    bool is_stream = false;
    bool began = false;         // the stream has begun its message
    bool ended = false;         // the stream has ended its message, or reported an error
    bool input_known = false;   // the input tokens were reported
    bool output_final = false;  // the final count of output tokens was reported
};

// A reply that cannot be checked, and so must not pass.
struct BadReply : std::runtime_error {
    explicit BadReply(const std::string& why, bool stopped_early = false)
        : std::runtime_error(why), cut_short(stopped_early) {}
    bool cut_short;
};

// Follows one successful reply. It counts the usage, and renames each refused tool call so that no client can run it.
class ReplyReader {
public:
    virtual ~ReplyReader() = default;

    // Replaces the piece with what may go on to the client, or throws a BadReply. A reply that is not a stream comes in
    // one piece.
    virtual void pass(std::string& piece, bool last) = 0;
    // Records the tool calls whose input was still coming. Call it however the reply ends.
    virtual void finish() = 0;
    [[nodiscard]] virtual const ReplyFacts& facts() const = 0;
    // The bytes that end a stream with an error.
    [[nodiscard]] virtual std::string stream_error(const std::string& message) const = 0;
};

// Each `target` is a path and query, less the prefix of the API's address.
class Protocol {
public:
    virtual ~Protocol() = default;

    [[nodiscard]] virtual Operation operation(std::string_view method, std::string_view target) const = 0;
    // Lists the allowed requests in words, for the message that refuses any other.
    [[nodiscard]] virtual std::string_view served_requests() const = 0;
    // Patterns for the only header fields that may pass. Others could give a gateway a key or a different upstream.
    [[nodiscard]] virtual std::span<const std::string_view> request_fields() const = 0;
    [[nodiscard]] virtual Request check_request(const policy::Policy& policy, std::string_view target,
                                                std::string_view body) const = 0;
    [[nodiscard]] virtual std::unique_ptr<ReplyReader> read_reply(const Request& request, std::string_view content_type,
                                                                  ToolCallHandlers handlers) const = 0;
    // The target to send, without any parameter that could change the reply's form.
    [[nodiscard]] virtual std::string upstream_target(std::string_view target) const { return std::string(target); }
    // An error of cordon's own, in the JSON that the API's clients expect.
    [[nodiscard]] virtual std::string error_body(unsigned status, const std::string& message) const = 0;
};

const Protocol& protocol_named(std::string_view name);

// Whether the route is open, and serves this method and target.
policy::Verdict judge_route(const policy::Routed& routed, std::string_view method);

}  // namespace cordon::model
