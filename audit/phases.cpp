#include "audit/phases.hpp"

#include <algorithm>

#include "audit/reader.hpp"
#include "audit/report.hpp"
#include "base/text.hpp"

namespace cordon::audit {
namespace {

bool is_interpreter(std::string_view path) {
    std::string_view name = path.substr(path.rfind('/') + 1);
    name = name.substr(0, name.find_last_not_of("0123456789.") + 1);
    return is_word_in("sh dash bash zsh node nodejs deno bun python ruby perl php lua", name);
}

}  // namespace

Started started_in_phase(int log, std::string_view phase) {
    Started started;
    bool in_phase = false;
    const auto add = [](std::set<std::string>& set, std::string text) {
        if (set.size() < most_rows) set.insert(std::move(text));
    };
    read_log(log, [&](const Line& line) {
        if (event_of(line.entry) == "phase") in_phase = line.entry["name"].view() == phase;
        if (!in_phase || event_of(line.entry) != "exec" || is_refused(line.entry)) return;
        const std::string program = line.entry["name"].text();
        const auto arguments = line.entry["arguments"].texts();
        add(started.programs, program);
        if (arguments.empty()) return;
        // A program that is started by its whole path may have been found on the PATH first.
        add(started.names, arguments.front().substr(arguments.front().rfind('/') + 1));
        const auto is_operand = [](const std::string& word) { return !word.starts_with('-'); };
        const auto script = std::find_if(arguments.begin() + 1, arguments.end(), is_operand);
        if (is_interpreter(program) && script != arguments.end()) add(started.scripts, *script);
    });
    return started;
}

}  // namespace cordon::audit
