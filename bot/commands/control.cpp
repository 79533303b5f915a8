// The commands that are about the bot itself. No model runs.
#include <fmt/core.h>
#include "bot/commands/decide.hpp"
#include "bot/commands/table.hpp"
#include "bot/state/labels.hpp"
#include "bot/state/next_step.hpp"

namespace cordon::bot {

Effects decide_help(const Job& job, const Json&, const Facts&) {
    std::string table = "| Command | What it does |\n|---|---|";
    for (const CommandSpec& command : all_commands()) {
        if (!command.internal && job.config.of(command.name).enabled)
            table += fmt::format("\n| `/{}` | {} |", command.name, command.summary);
    }
    const std::string ways = fmt::format(
        "Start a comment with one of these, or start a sentence with `@{0} COMMAND`. What follows is your request, as "
        "in "
        "`@{0} fix: keep the old name`. Add `--deep` for a more thorough and costly run.",
        job.config.mention);
    return {{job.answer(Page().add(table).add(ways).text())}};
}

Effects decide_clarify(const Job& job, const Json&, const Facts&) {
    return {
        {job.answer(fmt::format("Nothing was done, since that may not have been an order. To run `{0}`, start a "
                                "comment with `/{0}`. To ask a question, end it with a question mark.",
                                job.request.text))}};
}

Effects decide_cancel(const Job& job, const Json&, const Facts&) {
    const Item& item = *job.item;
    const std::string& who = job.request.asker.login;
    const bool pauses = in_loop(item, job.config, job.repository);
    Effects effects;
    if (pauses) effects.push_back({add_label(label::paused)});
    for (const std::string& name : item.labels) {
        if (command_for_label(name, job.config) != nullptr) effects.push_back({remove_label(name)});
    }
    PostComment say = job.answer(fmt::format("Whatever was running or waiting here is cancelled, as {} asked.", who));
    say.marker = job.marker(Mark::cancelled, "", job.request.time);
    if (pauses) say.text += fmt::format(" The loop is paused; remove `{}` to go on.", label::paused);
    effects.push_back({say});
    for (const Comment* status : item.statuses()) {
        if (status->created <= job.request.time) effects.push_back({ended(*status, "was cancelled by " + who)});
    }
    effects.push_back({CancelRuns{}});
    return effects;
}

Effects decide_abort(const Job&, const Json&, const Facts&) {
    return {{CancelRuns{}}};
}

Effects decide_requeue(const Job&, const Json&, const Facts&) {
    return {{Wake{}}};
}

}  // namespace cordon::bot
