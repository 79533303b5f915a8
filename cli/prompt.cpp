#include "cli/prompt.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include <array>
#include <utility>
#include "agents/inputs.hpp"
#include "base/error.hpp"
#include "base/say.hpp"
#include "base/text.hpp"
#include "sandbox/linux/proc_files.hpp"

namespace cordon::cli {

using agents::checked_text;
using agents::longest_prompt;

namespace {

// Whether standard input is another process's standard output, as in a shell's pipeline.
bool is_in_pipeline() {
    struct stat input{};
    ::fstat(STDIN_FILENO, &input);
    return std::ranges::any_of(sandbox::names_in(AT_FDCWD, "/proc"), [&](const std::string& process) {
        struct stat output{};
        return S_ISFIFO(input.st_mode) && ::stat(fmt::format("/proc/{}/fd/1", process).c_str(), &output) == 0 &&
               output.st_dev == input.st_dev && output.st_ino == input.st_ino;
    });
}

// Reads piped text, as in `make test 2>&1 | tail | cordon claude "explain this"`. Some programs leave a child's
// input open and never write to it, so this gives up with an error rather than hang or run with half a prompt.
std::string read_input(std::chrono::milliseconds time_limit) {
    using namespace std::chrono_literals;
    const auto comes_within = [](std::chrono::milliseconds time) {
        pollfd input{STDIN_FILENO, POLLIN};
        return ::poll(&input, 1, static_cast<int>(std::min<std::chrono::milliseconds>(time, 24h).count())) > 0;
    };
    std::string text;
    std::array<char, 1 << 16> piece;
    if (!comes_within(3s)) {
        say("waiting for standard input, which is part of the prompt; if there is none, add < /dev/null");
        if (!comes_within(is_in_pipeline() ? time_limit : std::min<std::chrono::milliseconds>(time_limit, 12s)))
            fail("standard input is open, but silent; add < /dev/null, or give the text with --prompt-file");
    }
    for (bool has_said = false; text.size() <= longest_prompt;) {
        if (!comes_within(3s)) {
            if (!std::exchange(has_said, true) && !is_in_pipeline())
                say("waiting for the end of standard input, which is part of the prompt");
            if (!comes_within(time_limit)) fail("standard input is open, but silent; close it after the prompt");
        }
        const ssize_t count = check(::read(STDIN_FILENO, piece.data(), piece.size()), "cannot read standard input");
        if (count == 0) return text;
        text.append(piece.data(), count);
    }
    fail("standard input is larger than {}", human_bytes(longest_prompt));
}

}  // namespace

std::optional<std::string> read_prompt(const AgentArguments& arguments, const policy::Policy& policy,
                                       std::string_view otherwise) {
    std::vector<std::string> parts;
    if (arguments.prompt) parts.push_back(checked_text(*arguments.prompt, "the prompt"));
    if (arguments.prompt_file) parts.push_back(agents::read_text(*arguments.prompt_file, policy, longest_prompt));
    if (::isatty(STDIN_FILENO) != 0) {
        if (parts.empty() && ::isatty(STDOUT_FILENO) != 0 && !arguments.options.schema) return std::nullopt;
    } else if (!arguments.prompt_file) {
        parts.push_back(checked_text(read_input(policy.limits.time), "standard input"));
        if (parts.back().empty()) parts.pop_back();
    }
    const std::string prompt = join(parts, "\n\n");
    if (trim(prompt).empty() && !otherwise.empty()) return std::string(otherwise);
    if (trim(prompt).empty())
        fail("there is no prompt; give it as an argument, with --prompt-file, or on standard input");
    return prompt;
}

}  // namespace cordon::cli
