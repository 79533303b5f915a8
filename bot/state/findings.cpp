#include "bot/state/findings.hpp"

#include <cctype>
#include <map>

#include "base/sha256.hpp"
#include "base/text.hpp"
#include "bot/lists.hpp"

namespace cordon::bot {
namespace {

bool bears(const Thread& thread, Mark kind) {
    return any(thread.comments, [&](const Comment& comment) { return comment.marker.kind == kind; });
}

// A pull request's author can resolve its threads without being a collaborator, which must not count.
bool is_closed(const Thread& thread) {
    if (!thread.resolved || thread.resolver.is_trusted()) return thread.resolved;
    const Comment* closing = last(thread.comments, [](const Comment& comment) {
        return comment.marker.kind == Mark::closed || comment.marker.kind == Mark::dismissed;
    });
    // GitHub names no app as the resolver. It goes on naming a person who came before the bot, which the marker notes.
    const bool is_by_person = thread.resolver.is_person() && thread.resolver.login != "ghost";
    return closing != nullptr && (!is_by_person || closing->marker.count > 0);
}

}  // namespace

Standing standing_of(const Thread& thread) {
    if (is_closed(thread)) return Standing::closed;
    Standing standing = Standing::needs_fix;
    bool refuted_before = false;
    for (const Comment& comment : thread.comments) {
        const Mark kind = comment.marker.kind;
        if (kind == Mark::fixed) standing = Standing::claimed_fixed;
        if (kind == Mark::refuted) standing = refuted_before ? Standing::disputed : Standing::claimed_wrong;
        if (kind == Mark::disputed) standing = Standing::disputed;
        if (kind == Mark::maintained || kind == Mark::closed) standing = Standing::needs_fix;
        if (standing == Standing::disputed && comment.author.is_collaborator()) standing = Standing::needs_fix;
        refuted_before |= kind == Mark::refuted;
    }
    return standing;
}

bool awaits_review(const Thread& thread) {
    const Standing standing = standing_of(thread);
    return standing == Standing::claimed_fixed || standing == Standing::claimed_wrong;
}

bool is_finding(const Thread& thread) {
    return thread.comments.front().marker.kind == Mark::finding || is_remark(thread);
}

bool is_remark(const Thread& thread) {
    return thread.comments.front().marker.kind == Mark::remark;
}

bool is_dismissed(const Thread& thread) {
    return thread.resolved && bears(thread, Mark::dismissed);
}

std::string headline_of(const Thread& thread) {
    return std::string(trim(split(without_marker(thread.comments.front().body), '\n').front()));
}

std::string fingerprint(std::string_view path, std::string_view title) {
    std::string letters = lower(title);
    std::erase_if(letters, [](unsigned char letter) { return letter < 0x80 && std::isalnum(letter) == 0; });
    return sha256(std::string(path) + '\n' + letters).substr(0, 16);
}

std::vector<const Thread*> blocking_threads(const Item& item) {
    std::vector<const Thread*> found;
    for (const Thread& thread : item.pull->threads) {
        const bool blocks = is_finding(thread) ? !is_remark(thread) : thread.comments.front().author.is_trusted();
        if (blocks && !is_closed(thread)) found.push_back(&thread);
    }
    return found;
}

std::vector<const Thread*> open_findings(const Item& item) {
    auto found = blocking_threads(item);
    std::erase_if(found, [](const Thread* thread) { return !is_finding(*thread); });
    return found;
}

const Review* last_review(const Item& item) {
    return last(item.pull->reviews, [](const Review& review) { return review.marker.kind == Mark::review; });
}

Id loose_findings(const Item& item) {
    const Review* review = last_review(item);
    if (review == nullptr) return 0;
    const bool overridden = any(item.comments, [&](const Comment& comment) {
        return comment.marker.kind == Mark::overridden && comment.marker.subject == review->marker.key;
    });
    return overridden ? 0 : review->marker.count;
}

const Comment* judgement_of_head(const Item& item) {
    const Comment* found = nullptr;
    for (const Comment* record : item.records()) {
        const bool judges = record->marker.kind == Mark::review || record->marker.kind == Mark::overridden;
        if (judges) found = record;
    }
    // An older one is void even if its commit comes back, since the later one may have closed its findings.
    return found != nullptr && found->marker.head == item.head() && found->updated > retargeted_at(item) ? found
                                                                                                         : nullptr;
}

std::vector<const Review*> standing_verdicts(const Pull& pull) {
    std::map<std::string, const Review*> latest;
    for (const Review& review : pull.reviews) {
        if (review.state != "COMMENTED") latest[review.author.login] = &review;
    }
    std::vector<const Review*> verdicts;
    for (const auto& [login, review] : latest) {
        if (review->state != "DISMISSED") verdicts.push_back(review);
    }
    return verdicts;
}

}  // namespace cordon::bot
