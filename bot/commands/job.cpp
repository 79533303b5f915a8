#include "bot/commands/job.hpp"

#include "bot/commands/table.hpp"
#include "bot/github/client.hpp"

namespace cordon::bot {

const CommandSettings& Job::settings() const {
    return config.of(request.command->settings_name());
}

const Thread* Job::thread() const {
    return item && request.origin == Origin::thread ? item->thread_with(request.comment) : nullptr;
}

std::string Job::base_branch() const {
    return on_pull() ? item->pull->base_branch : repository.default_branch;
}

Marker Job::marker(Mark kind, std::string subject, Id count) const {
    return {kind, request.key, item ? item->head() : "", std::move(subject), count};
}

PostComment Job::answer(std::string text, Mark kind) const {
    return {marker(kind), std::move(text), thread() != nullptr ? thread()->id() : 0};
}

const Proposal* Job::proposal() const {
    const bool adds =
        request.command->needs == Needs::patch && item && item->proposal && item->proposal->key != request.key;
    return adds ? &*item->proposal : nullptr;
}

std::string Job::start() const {
    return on_pull() ? item->head() : proposal() != nullptr ? proposal()->head : repository.default_head;
}

std::string Job::run_url() const {
    return run.empty() ? "" : repository.url + "/actions/runs/" + escape_part(run);
}

}  // namespace cordon::bot
