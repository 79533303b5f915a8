// Reads Claude Code's stream-json to its end. With a schema, the answer must fit it, and also goes to result.json.
#include <unistd.h>

#include <array>

#include "agents/claude_code/claude_code.hpp"
#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/json_schema.hpp"
#include "base/say.hpp"
#include "base/text.hpp"
#include "model/protocol.hpp"

namespace cordon::agents::claude_code {
namespace {

using supervisor::Ending;

constexpr std::size_t longest_event = 64 << 20;

void show_progress(const Json& event, const Screen& secrets) {
    for (const Json& block : event["message"]["content"].items()) {
        if (block["type"].text() != "tool_use") continue;
        std::string line = block["name"].text();
        constexpr std::string_view refused = model::refused_tool_prefix;
        if (line.starts_with(refused)) line = "refused " + line.substr(refused.size());
        for (const char* key : {"command", "file_path", "pattern", "path", "skill"}) {
            const std::string detail = block["input"][key].text();
            if (detail.empty()) continue;
            line += " " + secrets.masked(detail);
            break;
        }
        say("> " + (line.size() > 160 ? line.substr(0, 157) + "..." : line));
    }
}

// Returns null for a line that is not JSON, such as a wrapper script's greeting.
Json event_in(std::string_view line) {
    const auto [event, problem] = parse_json(line, RepeatedKeys::last_wins);
    if (problem == nested_too_deep) fail("a line of Claude Code's output {}", problem);
    return problem.empty() ? Json(event) : Json();
}

// Shows progress until the output ends, and returns the last "result" event, or null.
Json follow_events(const supervisor::AgentOutput& agent, bool quiet) {
    const int output = agent.output;
    Json result;
    std::string pending;
    std::array<char, 65536> chunk;
    for (ssize_t count = 0;
         (count = check(::read(output, chunk.data(), chunk.size()), "cannot read Claude Code's output")) > 0;) {
        std::size_t start = 0;
        pending.append(chunk.data(), count);
        for (auto end = pending.find('\n', pending.size() - count); end != std::string::npos;
             end = pending.find('\n', start)) {
            Json event = event_in(std::string_view(pending).substr(start, end - start));
            start = end + 1;
            if (event["type"].text() == "assistant" && !quiet) show_progress(event, agent.secrets);
            if (event["type"].text() == "result") result = std::move(event);
        }
        pending.erase(0, start);
        if (pending.size() > longest_event)
            fail("Claude Code printed a line of more than {}", human_bytes(longest_event));
    }
    return result;
}

// A file or pipe gets the answer byte for byte; a terminal gets no escape codes.
void print_answer(std::string answer, bool on_terminal) {
    if (on_terminal) {
        std::vector<std::string> lines;
        for (const std::string_view line : split(answer, '\n')) {
            std::vector<std::string> cells;
            for (const std::string_view cell : split(line, '\t')) cells.push_back(printable(cell));
            lines.push_back(join(cells, "\t"));
        }
        answer = join(lines, "\n");
    }
    write_all(STDOUT_FILENO, answer.ends_with('\n') ? answer : answer + "\n", "standard output");
}

}  // namespace

Ending read_answer(const supervisor::AgentOutput& agent, const AnswerSettings& settings) {
    const auto& schema = settings.schema;
    const auto no_result = [](std::string message) {
        return Ending{supervisor::outcome::no_result, 1, std::move(message)};
    };
    const Json closing = follow_events(agent, settings.quiet);
    if (closing.is_null()) return no_result("Claude Code ended without an answer");
    if (closing["is_error"].is_true()) {
        const std::string words = agent.secrets.masked(closing["result"].text());
        return {supervisor::outcome::failed, 1,
                "Claude Code failed: " + (words.empty() ? closing["subtype"].text() : words).substr(0, 2000)};
    }
    if (!schema) {
        print_answer(closing["result"].text(), settings.on_terminal);
        return {};
    }
    const Json answer = closing["structured_output"];
    if (answer.is_null()) return no_result("the model gave no structured answer");
    if (const auto misfit = first_misfit(answer, Json::parse(*schema, "the schema")))
        return no_result("the structured answer does not fit the schema: " + *misfit);
    write_all(agent.result, agent.secrets.masked(answer.dump(2)) + "\n", "result.json");
    print_answer(answer.dump(2), settings.on_terminal);
    return {};
}

}  // namespace cordon::agents::claude_code
