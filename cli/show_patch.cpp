#include "cli/show_patch.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/say.hpp"
#include "base/text.hpp"
#include "cli/run_folder.hpp"
#include "supervisor/streams/runner_filter.hpp"
#include "workspace/patch/syntax.hpp"
#include "workspace/rules/limits.hpp"

namespace cordon::cli {
namespace {

std::string line_for_terminal(std::string_view line, bool coloured) {
    std::vector<std::string> between_tabs;
    for (const std::string_view part : split(line, '\t')) between_tabs.push_back(printable(part));
    const char* colour = line.starts_with('+')       ? "32"
                         : line.starts_with('-')     ? "31"
                         : line.starts_with("diff ") ? "1"
                                                     : nullptr;
    const std::string text = join(between_tabs, "\t");
    return coloured && colour != nullptr ? fmt::format("\033[{}m{}\033[m\n", colour, text) : text + '\n';
}

void list_changes(const std::vector<audit::Change>& changes) {
    constexpr std::size_t most_listed = 40;
    std::size_t count = 0;
    std::string text;
    for (const audit::Change& change : changes) {
        if (change.fate == "accepted" && ++count <= most_listed)
            text += fmt::format("  {:<6}  {}\n", change.kind, printable(change.path));
    }
    if (count > most_listed) text += fmt::format("  and {} more\n", count - most_listed);
    if (count < changes.size()) text += fmt::format("  ({} withheld or left out)\n", changes.size() - count);
    // The agent may have left the terminal writing in an unreadable style.
    print_result(fmt::format("\033[m\ncordon: the run changed {}:\n{}", counted(count, "file"), text));
}

}  // namespace

void print_patch(int patch) {
    std::string text = read_whole(patch, workspace::limits::patch_bytes, "the patch");
    if (supervisor::is_under_runner(Environment::of_process()) && !is_plain_file(STDOUT_FILENO)) {
        const std::size_t size = text.size();
        supervisor::RunnerFilter().pass(text, true);
        if (text.size() != size)
            say("the CI runner's command markers in this patch are broken up; to get it unchanged, write it to a file");
    }
    if (::isatty(STDOUT_FILENO) == 0) return print_result(text);
    const bool coloured = !Environment::of_process().get("NO_COLOR");
    bool in_binary_data = false;
    for (std::string_view rest = text; !rest.empty();) {
        const std::string_view line = rest.substr(0, rest.find('\n'));
        rest.remove_prefix(std::min(line.size() + 1, rest.size()));
        if (line.starts_with(workspace::entry_mark)) in_binary_data = false;
        if (!in_binary_data) print_result(line_for_terminal(line, coloured));
        if (line == workspace::binary_mark) in_binary_data = true;
    }
}

bool confirm_patch(const supervisor::SavedPatch& patch, const std::function<std::optional<std::string>()>& read_line) {
    list_changes(patch.collected.changes);
    for (;;) {
        print_result(fmt::format("Apply this to {}? [y]es, [N]o, show the [d]iff: ", printable(patch.run.workspace)));
        const auto line = read_line();
        if (!line) print_result("\n");
        const std::string answer = lower(trim(line.value_or("")));
        if (answer == "y" || answer == "yes") return true;
        if (answer.empty() || answer == "n" || answer == "no") return false;
        if (answer == "d" || answer == "diff") print_patch(open_run_file(patch.run.folder, "changes.patch").get());
    }
}

}  // namespace cordon::cli
