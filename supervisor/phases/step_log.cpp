#include "supervisor/phases/step_log.hpp"

#include <unistd.h>

#include <array>
#include <chrono>

#include "audit/wording.hpp"
#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/say.hpp"
#include "base/text.hpp"

namespace cordon::supervisor {
namespace {

constexpr std::size_t log_start_bytes = 32 << 20;
constexpr std::size_t log_end_bytes = 1 << 20;
constexpr std::chrono::seconds between_progress_lines{3};

// Gives what a terminal would show of a line: no colours, and only what follows the last carriage return.
std::string as_shown(std::string_view line) {
    line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
    line.remove_prefix(line.rfind('\r') + 1);
    std::string text;
    for (std::size_t at = 0; at < line.size(); ++at) {
        if (line.substr(at).starts_with("\033[")) {
            at = std::min(line.find_first_not_of("0123456789;?", at + 2), line.size());
        } else {
            text += line[at] == '\t' ? ' ' : line[at];
        }
    }
    return audit::shortened(text, 200);
}

std::string last_lines_in(std::string_view text, std::size_t most) {
    std::vector<std::string> lines;
    for (const std::string_view line : split(text, '\n')) {
        if (std::string shown = as_shown(line); !shown.empty()) lines.push_back(std::move(shown));
    }
    lines.erase(lines.begin(), lines.end() - static_cast<std::ptrdiff_t>(std::min(most, lines.size())));
    return join(lines, "\n");
}

}  // namespace

Ending write_step_log(const AgentOutput& output, bool quiet) {
    using Clock = std::chrono::steady_clock;
    StreamScreen screen(output.secrets);
    SecretNames found;
    std::size_t written = 0;
    std::string end;
    auto next_progress = Clock::now() + between_progress_lines;
    std::array<char, 65536> chunk;
    for (bool last = false; !last;) {
        std::string piece(chunk.data(),
                          check(::read(output.output, chunk.data(), chunk.size()), "cannot read the output"));
        last = piece.empty();
        screen.pass(piece, last, found);
        if (written < log_start_bytes) {
            write_all(output.result, piece, "the log");
            written += piece.size();
        } else if ((end += piece).size() > 2 * log_end_bytes) {
            end.replace(0, end.size() - log_end_bytes, "\n[cordon left out the middle of this log]\n");
        }
        if (const std::string line = quiet || Clock::now() < next_progress ? "" : last_lines_in(piece, 1);
            !line.empty()) {
            say("  | " + line);
            next_progress = Clock::now() + between_progress_lines;
        }
    }
    write_all(output.result, end, "the log");
    return {};
}

std::string last_lines_of(int log) {
    constexpr std::size_t bytes = 16 << 10;
    const std::size_t size = size_of(log);
    return last_lines_in(read_part(log, size - std::min(size, bytes), bytes, "the log"), 20);
}

}  // namespace cordon::supervisor
