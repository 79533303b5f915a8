#include <fmt/core.h>
#include "bot/commands/account.hpp"
#include "bot/commands/decide.hpp"
#include "bot/lists.hpp"
#include "bot/state/findings.hpp"
#include "bot/state/labels.hpp"

namespace cordon::bot {
namespace {

std::string pin_words(const MovedPin& pin) {
    const std::string name = code_span(pin.repository);
    if (pin.to.empty())
        return fmt::format(
            "{} could not be read, so its pin was not checked. Give the secret `CORDON_BOT_READ_TOKEN` access to it.",
            name);
    const std::string move = fmt::format("from `{}` to `{}`, as its pull request {} was rebased or merged",
                                         pin.from.substr(0, 12), pin.to, pin.pull);
    if (pin.blocker.empty()) return fmt::format("{} moved {}.", name, move);
    return fmt::format("{} should move {}. It was left for you, since {}.", name, move, pin.blocker);
}

std::string rebase_words(const Job& job, const Json& result, const Facts& facts, const RebasedLayer& layer) {
    Page page;
    if (!layer.judged.empty()) {
        page.add("## Rebased, with conflicts that took judgment").add(job.cleaner().block(result["choices"].text()));
        page.list("Not as git alone would merge them", path_list(layer.judged));
        page.section("cordon's check", verdict(facts.report));
        page.section("What the model says it ran", job.cleaner().block(result["testing"].text()));
    }
    std::vector<std::string> pins;
    for (const MovedPin& pin : layer.pins) pins.push_back(pin_words(pin));
    return page.list("Pins", pins).text();
}

// What was said of the old head holds for the new one, since git alone made it.
Effects carry_review(const RebasedLayer& layer) {
    Effects effects;
    if (doubt_about_review(layer.item)) return effects;
    for (const Comment* record : layer.item.records()) {
        Marker marker = record->marker;
        const std::array lasting{Mark::review, Mark::overridden, Mark::handover, Mark::screenshots};
        if (marker.head != layer.move.from || !record->author.is_us() || !has(lasting, marker.kind)) continue;
        // Editing a review that is void, as after a change of base, would make it look newer than that change.
        if (marker.kind != Mark::screenshots && judgement_of_head(layer.item) == nullptr) continue;
        marker.head = layer.move.to;
        effects.push_back({with_new_marker(*record, marker), layer.number});
    }
    return effects;
}

}  // namespace

Effects decide_rebase(const Job& job, const Json& result, const Facts& facts) {
    Effects before;
    Effects after;
    PushBranches push{job.item->pull->head_repository, {}};
    for (const RebasedLayer& layer : facts.layers) {
        const bool moves = layer.move.from != layer.move.to;
        const bool needs_review = !layer.judged.empty() || any(layer.pins, [](const MovedPin& pin) {
            return !pin.to.empty() && pin.blocker.empty();
        });
        if (moves) push.moves.push_back(layer.move);
        if (!layer.new_base_branch.empty()) after.push_back({Retarget{layer.new_base_branch}, layer.number});
        if (moves && !needs_review) append(after, carry_review(layer));
        Page page;
        page.add(rebase_words(job, result, facts, layer));
        if (needs_review) {
            append(before, {{StopAutoMerge{}, layer.number}, {remove_label(label::merge_ready), layer.number}});
            page.add(fmt::format("Auto-merge is off. Please review {} before this merges.", layer.move.to));
        }
        Marker marker = job.marker(Mark::note, std::string(needs_review ? judged_rebase : ""));
        marker.head = layer.move.to;
        if (!page.text().empty()) after.push_back({PostComment{marker, page.text()}, layer.number});
    }
    if (!push.moves.empty()) before.push_back({push});
    append(before, after);
    return before;
}

}  // namespace cordon::bot
