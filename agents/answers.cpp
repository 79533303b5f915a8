#include "agents/answers.hpp"

#include <unistd.h>
#include <array>
#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/json_schema.hpp"
#include "base/say.hpp"
#include "base/text.hpp"
#include "model/protocol.hpp"

namespace cordon::agents {
namespace {

constexpr std::size_t longest_event = 64 << 20;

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

void follow_events(int output, std::string_view title, const std::function<void(Json event)>& handle) {
    std::string pending;
    std::array<char, 65536> chunk;
    for (ssize_t count = 0;
         (count = check(::read(output, chunk.data(), chunk.size()), "cannot read {}'s output", title)) > 0;) {
        std::size_t start = 0;
        pending.append(chunk.data(), count);
        for (auto end = pending.find('\n', pending.size() - count); end != std::string::npos;
             end = pending.find('\n', start)) {
            const auto [event, problem] =
                parse_json(std::string_view(pending).substr(start, end - start), RepeatedKeys::last_wins);
            start = end + 1;
            if (problem == nested_too_deep) fail("a line of {}'s output {}", title, problem);
            // Any other line may be a wrapper script's greeting.
            if (problem.empty()) handle(Json(event));
        }
        pending.erase(0, start);
        if (pending.size() > longest_event)
            fail("{} printed a line of more than {}", title, human_bytes(longest_event));
    }
}

void show_call(std::string name, const Json& input, const Screen& secrets) {
    constexpr std::string_view refused = model::refused_tool_prefix;
    std::string line = name.starts_with(refused) ? "refused " + name.substr(refused.size()) : std::move(name);
    for (const char* key : {"command", "file_path", "pattern", "path", "dir_path", "url", "skill"}) {
        const std::string detail = input[key].text();
        if (detail.empty()) continue;
        line += " " + secrets.masked(detail);
        break;
    }
    say("> " + (line.size() > 160 ? line.substr(0, 157) + "..." : line));
}

supervisor::Ending no_result(std::string message) {
    return {supervisor::outcome::no_result, 1, std::move(message)};
}

supervisor::Ending failure_of(std::string_view title, const std::string& words, const Screen& secrets) {
    // A client puts its own guess at the cause before the proxy's words, and that guess is about the placeholder.
    const std::size_t ours = words.find("cordon: refused");
    const std::string cause = secrets.masked(ours == std::string::npos ? words : words.substr(ours + 8));
    return {supervisor::outcome::failed, 1, fmt::format("{} failed: {}", title, cause.substr(0, 2000))};
}

supervisor::Ending give_answer(const std::string& text, const Json& structured, const supervisor::AgentOutput& agent,
                               const AnswerSettings& settings) {
    if (!settings.schema) {
        print_answer(text, settings.on_terminal);
        return {};
    }
    if (structured.is_null()) return no_result("the model gave no structured answer");
    if (const auto misfit = first_misfit(structured, Json::parse(*settings.schema, "the schema")))
        return no_result("the structured answer does not fit the schema: " + *misfit);
    write_all(agent.result, agent.secrets.masked(structured.dump(2)) + "\n", "result.json");
    print_answer(structured.dump(2), settings.on_terminal);
    return {};
}

Json json_in(std::string_view text) {
    text = text.substr(0, text.rfind('}') + 1);
    // The words before the answer may have a brace too, so a few later lines are tried as its start.
    std::size_t start = text.find('{');
    for (int tries = 0; tries < 20 && start != std::string_view::npos; ++tries) {
        if (Json found = Json::parse_or_null(text.substr(start)); !found.is_null()) return found;
        start = text.find("\n{", start + 1);
    }
    return {};
}

}  // namespace cordon::agents
