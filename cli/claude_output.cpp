#include "cli/claude_output.hpp"

#include <unistd.h>

#include <array>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "base/checked_json.hpp"
#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"
#include "cli/say.hpp"

namespace cordon::cli {
namespace {

using nlohmann::json;
using supervisor::Ending;

constexpr std::size_t longest_event = 64 << 20;

json not_too_deep(json value) {
    if (is_deeper_than(100, value)) fail("the JSON is nested more than 100 deep");
    return value;
}

std::string text_at(const json& value, const char* key) {
    const auto found = value.find(key);
    return found != value.end() && found->is_string() ? found->get<std::string>() : "";
}

void show_progress(const json& event, const Screen& secrets) {
    const json::json_pointer content("/message/content");
    if (!event.contains(content)) return;
    for (const json& block : event[content]) {
        if (text_at(block, "type") != "tool_use") continue;
        std::string line = text_at(block, "name");
        constexpr std::string_view refused = "cordon_denied_";
        if (line.starts_with(refused)) line = "refused " + line.substr(refused.size());
        for (const char* key : {"command", "file_path", "pattern", "path", "skill"}) {
            const std::string detail = block.contains("input") ? text_at(block["input"], key) : "";
            if (detail.empty()) continue;
            line += " " + secrets.masked(detail);
            break;
        }
        say("> " + (line.size() > 160 ? line.substr(0, 157) + "..." : line));
    }
}

// The last "result" event, or null.
json follow_events(const supervisor::Reading& reading, bool quiet) {
    const int output = reading.output;
    json result;
    std::string pending;
    std::array<char, 65536> chunk;
    for (ssize_t count = 0;
         (count = check(::read(output, chunk.data(), chunk.size()), "cannot read Claude Code's output")) > 0;) {
        std::size_t start = 0;
        pending.append(chunk.data(), count);
        for (auto end = pending.find('\n', pending.size() - count); end != std::string::npos;
             end = pending.find('\n', start)) {
            json event = not_too_deep(json::parse(pending.substr(start, end - start), nullptr, false));
            start = end + 1;
            if (text_at(event, "type") == "assistant" && !quiet) show_progress(event, reading.secrets);
            if (text_at(event, "type") == "result") result = std::move(event);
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

std::string checked_schema(const std::string& text, const std::string& file) {
    try {
        const auto document = not_too_deep(json::parse(text));
        if (text_at(document, "type") != "object") fail(R"(its top level needs "type": "object")");
        first_misfit(json(), document);  // throws if it is no schema
        return document.dump();
    } catch (const std::exception& error) {
        const std::string_view cause = error.what();
        fail("{} is not a usable JSON Schema: {}", file,
             cause.starts_with("[json.") ? cause.substr(cause.find(' ') + 1) : cause);
    }
}

Ending read_claude_output(const supervisor::Reading& reading, const Showing& showing) {
    const auto& schema = showing.schema;
    const auto no_result = [](std::string message) {
        return Ending{supervisor::outcome::no_result, 1, std::move(message)};
    };
    const json closing = follow_events(reading, showing.quiet);
    if (closing.is_null()) return no_result("Claude Code ended without an answer");
    if (closing.value("is_error", json()) == true) {
        const std::string words = reading.secrets.masked(text_at(closing, "result"));
        return {supervisor::outcome::failed, 1,
                "Claude Code failed: " + (words.empty() ? text_at(closing, "subtype") : words).substr(0, 2000)};
    }
    if (!schema) {
        print_answer(text_at(closing, "result"), showing.on_terminal);
        return {};
    }
    const auto answer = closing.find("structured_output");
    if (answer == closing.end()) return no_result("the model gave no structured answer");
    if (const auto misfit = first_misfit(*answer, json::parse(*schema)))
        return no_result("the structured answer does not fit the schema: " + *misfit);
    write_all(reading.result, reading.secrets.masked(answer->dump(2)) + "\n", "result.json");
    print_answer(answer->dump(2), showing.on_terminal);
    return {};
}

}  // namespace cordon::cli
