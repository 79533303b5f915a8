#include "bot/analyze/briefing.hpp"

#include "base/fd.hpp"
#include "base/text.hpp"
#include "bot/analyze/guidance.hpp"
#include "bot/commands/table.hpp"
#include "bot/github/git.hpp"
#include "bot/lists.hpp"
#include "bot/state/findings.hpp"

namespace cordon::bot {
namespace {

std::string_view standing_name(const Thread& thread) {
    constexpr std::array<std::string_view, 5> names{"resolved", "open", "claimed-fixed", "claimed-wrong", "disputed"};
    return is_dismissed(thread) ? "dismissed" : names.at(static_cast<std::size_t>(standing_of(thread)));
}

// Each role that GitHub's list left open costs a request, so only the first few are asked for. The rest are outsiders.
void settle_roles(const Item& item, Reader& reader) {
    std::vector<User> speakers{item.author};
    for (const Comment* text : item.texts()) speakers.push_back(text->author);
    reader.roles().settle(speakers, 3);
}

std::string speaker(User user) {
    if (!user.role.is_known()) user.role = Role::read;
    const std::string_view role = user.is_us()                                          ? "you"
                                  : user.is_collaborator() && *user.role == Role::admin ? "owner"
                                  : user.is_collaborator()                              ? "collaborator"
                                  : user.is_trusted()                                   ? "reviewer-bot"
                                  : user.is_person()                                    ? "outsider"
                                                                                        : "bot";
    return fmt::format(R"(author="{}" role="{}" access="{}")", printable(user.login), role, name_of(*user.role));
}

// Makes the briefing's files for one item. Only the bot's own text, and GitHub's numbers and ids, are unfenced.
class Collector {
public:
    Collector(const Job& job, Reader& reader, const Git& git, const Fence& fence, Item item)
        : job_(job), reader_(reader), git_(git), fence_(fence), item_(std::move(item)) {}

    std::map<std::string, std::string> files(const Diff& diff) {
        std::map<std::string, std::string> files{{"item.md", description()}, {"discussion.md", discussion()}};
        if (job_.request.command->needs == Needs::catalogue) files["labels.md"] = labels();
        // Anyone can write an item's title, so a command that runs code is not given the list of other items.
        if (job_.request.command->needs == Needs::catalogue && !job_.request.command->runs_code()) {
            files["other-items.md"] = other_items();
        }
        if (item_.pull) {
            files["diff.txt"] = fence_.around(show_diff(diff, true));
            files["threads.md"] = threads();
            files["ci.md"] = failed_checks();
            files["commits.md"] = commits();
            files["linked-issues.md"] = linked_issues();
            if (const Review* review = last_review(item_)) {
                files["last-review.md"] = fmt::format("Of commit {}:\n\n{}", review->marker.head, quoted(*review));
                files["since-last-review.txt"] = review->marker.subject == partial_review
                                                     ? "Your last review was incomplete. Review all of the diff.\n"
                                                     : changes_since(review->marker.head, diff);
            }
        }
        std::erase_if(files, [](const auto& file) { return file.second.empty(); });
        return files;
    }

private:
    [[nodiscard]] std::string quoted(const Comment& comment, const std::string& more = "") const {
        return fence_.around(
            comment.author.is_or_was_us() ? without_marker(comment.body) : comment.body,
            fmt::format(R"({} time="{}"{})", speaker(comment.author), timestamp_of(comment.created), more));
    }

    [[nodiscard]] std::string description() const {
        std::string text = fmt::format("Title: {}\nLabels: {}\n", item_.title, join(item_.labels, ", "));
        if (item_.pull) text += fmt::format("Branch: {}, into {}\n", item_.pull->branch, item_.pull->base_branch);
        return fmt::format(
            "{} #{}, {}, opened {}\n\n{}", item_.pull ? "Pull request" : "Issue", item_.number,
            item_.open ? "open" : "closed", timestamp_of(item_.created),
            fence_.around(
                text + "\n" + std::string(item_.author.is_or_was_us() ? without_marker(item_.body) : item_.body),
                speaker(item_.author)));
    }

    [[nodiscard]] std::string discussion() const {
        std::multimap<Time, std::string> in_order;
        for (const Comment& comment : item_.comments) {
            if (comment.marker.kind != Mark::status) in_order.emplace(comment.created, quoted(comment));
        }
        for (const Review& review : item_.pull ? item_.pull->reviews : std::vector<Review>()) {
            if (review.body.empty() && review.state == "COMMENTED") continue;
            in_order.emplace(review.created, quoted(review, fmt::format(R"( review="{}")", review.state)));
        }
        std::string text;
        for (const auto& [time, comment] : in_order) text += comment;
        return text;
    }

    [[nodiscard]] std::string threads() const {
        std::string text;
        for (const Thread& thread : item_.pull->threads) {
            text += fmt::format("## Thread {}: {}, {}\n\n", thread.id(),
                                is_finding(thread) ? "your finding" : "someone else's", standing_name(thread));
            text += fence_.around(thread.line > 0 ? fmt::format("At {}:{}", thread.path, thread.line)
                                                  : fmt::format("In {}, on lines that have changed", thread.path));
            for (const Comment& comment : thread.comments) text += quoted(comment);
        }
        return text;
    }

    [[nodiscard]] std::string commits() const {
        std::string text;
        for (const PullCommit& commit : item_.pull->commits)
            text += fmt::format("## {}\n\n{}", commit.id, fence_.around(commit.message));
        return text;
    }

    std::string linked_issues() {
        constexpr std::size_t most = 3;
        std::string text;
        for (const Id number : std::span(item_.pull->closes).first(std::min(most, item_.pull->closes.size()))) {
            if (!job_.request.command->reads_context) break;
            const auto issue = visible_issue(job_, reader_.item(number));
            if (!issue) {
                text +=
                    fmt::format("Issue #{} is left out, since it was edited after the work was asked for.\n\n", number);
                continue;
            }
            const Collector collector(job_, reader_, git_, fence_, *issue);
            text += collector.description() + collector.discussion();
        }
        return text;
    }

    std::string failed_checks() {
        // The jobs of a matrix mostly fail alike.
        int logs_left = 3;
        constexpr std::size_t log_tail = 30'000;
        std::string text;
        for (const FailedCheck& check : item_.pull->failed_checks) {
            std::string log;
            if (check.job != 0 && job_.request.command->reads_context && logs_left-- > 0) {
                log = reader_.client()
                          .find_raw(reader_.path(fmt::format("/actions/jobs/{}/logs", check.job)))
                          .value_or("");
                log.erase(0, log.size() - std::min(log.size(), log_tail));
            }
            text +=
                "## A failing check\n\n" + fence_.around(valid_utf8(check.name + ": " + check.summary + "\n" + log));
        }
        return text;
    }

    // After a rebase the two heads differ by all that the base gained, so the two diffs are compared instead.
    std::string changes_since(const std::string& reviewed, const Diff& now) {
        constexpr std::size_t most_compared = 300;
        if (reviewed == item_.head()) return "No commit was pushed since your last review.\n";
        const Json onward = reader_.compare(reviewed, item_.head());
        const bool merged_in =
            any(onward["commits"].items(), [](const Json& one) { return one["parents"].items().size() > 1; });
        const bool plain = onward["status"].text() == "ahead" && !merged_in;
        const Json compared = plain ? onward : reader_.compare("refs/heads/" + item_.pull->base_branch, reviewed);
        const Diff diff = diff_of(compared["files"].items());
        if (compared.is_null() || diff.size() >= most_compared)
            return "GitHub cannot show this. Review all of the diff.\n";
        if (plain) return "New commits made these changes:\n\n" + fence_.around(show_diff(diff, true));

        write_file(git_.folder() + "/.git/then", show_diff(diff, false));
        write_file(git_.folder() + "/.git/now", show_diff(now, false));
        const Finished between = git_.attempt({"-C", ".git", "diff", "--no-index", "--text", "then", "now"});
        if (between.status > 1) fail("git diff failed: {}", between.err);
        if (between.out.empty()) return "The branch was rebased, and its diff is the same as before.\n";
        return "The branch was rebased. This is a diff of two diffs: the first column says how the pull request's "
               "diff changed since your review.\n\n" +
               fence_.around(between.out);
    }

    std::string labels() {
        std::string text;
        for (const Json& label : reader_.labels_for_model()) {
            text += fmt::format("{}: {}\n", label["name"].text(), label["description"].text());
        }
        return "The labels that you may choose, each with its description:\n\n" + fence_.around(text);
    }

    std::string other_items() {
        std::string text;
        for (const Listed& other : reader_.newest_items(500)) {
            if (other.number == item_.number) continue;
            text += fmt::format("#{} {} {}: {}\n", other.number, other.open ? "open" : "closed",
                                other.is_pull ? "pull request" : "issue", other.title);
        }
        return "The newest issues and pull requests:\n\n" + fence_.around(text);
    }

    const Job& job_;
    Reader& reader_;
    const Git& git_;
    const Fence& fence_;
    Item item_;
};

// GitHub shows no text for a file whose change is large, so git supplies it.
Diff whole_diff(const Job& job, Reader& reader, const Git& git) {
    Diff diff = reader.diff(*job.item);
    if (!any(diff, [](const DiffFile& file) { return file.is_cut; })) return diff;
    const Finished fork = git.attempt({"merge-base", job.base(), job.start()});
    const std::string from = fork.status == 0 ? std::string(trim(fork.out)) : job.base();
    for (DiffFile& file : diff) {
        if (!std::exchange(file.is_cut, false)) continue;
        const std::string text =
            git.run({"--literal-pathspecs", "diff", "--no-ext-diff", from, job.start(), "--", file.path});
        file.hunks = valid_utf8(text.substr(std::min(text.find("\n@@"), text.size())));
    }
    return diff;
}

std::string instructions_for(const Job& job, Reader& reader, const Git& git, const Briefing& briefing) {
    const Fence& fence = briefing.fence;
    std::string text =
#include "bot/prompts/common.md.inc"
        ;
    text += fmt::format("\nIn this run the tag is `<{}>`. Only `</{}>` ends it.\n", fence.tag(), fence.tag());
    text += guidance_for(job, briefing.diff, git);
    if (const std::string& path = job.settings().instructions; !path.empty())
        text += guidance_section(path, reader.configured_file(path));
    return text;
}

std::string situation(const Job& job, const Fence& fence) {
    const Request& request = job.request;
    std::string text = fmt::format("\n# This run\n\nThe repository is {}. ", job.repository.name);
    text +=
        !job.item       ? "There is no issue: the request below is the whole task.\n"
        : job.on_pull() ? fmt::format("The working folder holds the head of pull request #{}.\n", job.item->number)
        : job.proposal() != nullptr
            ? fmt::format(
                  "The issue is #{}. The working folder holds your open pull request for it, to which you now add.\n",
                  job.item->number)
            : fmt::format("The working folder holds the default branch. The issue is #{}.\n", job.item->number);
    if (job.thread() != nullptr) text += fmt::format("You were called in thread {}.\n", job.thread()->id());
    if (!request.by_person())
        return text + fmt::format("Nobody asked for this run; it began because {}.\n", request.reason);
    if (request.origin == Origin::handed)
        return text + "An investigation that a collaborator asked for found this. Check it as you go:\n\n" +
               fence.around(request.text, R"(role="you")");
    if (request.text.empty()) return text + fmt::format("{} asked for it, and added nothing.\n", request.asker.login);
    if (!request.asker.is_collaborator()) {
        return text + "The request:\n\n" + fence.around(request.text, speaker(request.asker));
    }
    return text + fmt::format("The request, from the {} {}:\n\n{}\n",
                              *request.asker.role == Role::admin ? "owner" : "collaborator", request.asker.login,
                              request.text);
}

}  // namespace

Briefing collect_briefing(const Job& job, Reader& reader, const Git& git, const std::string& folder) {
    Briefing briefing;
    if (job.on_pull()) briefing.diff = whole_diff(job, reader, git);
    if (job.item) settle_roles(*job.item, reader);
    if (job.item) briefing.files = Collector(job, reader, git, briefing.fence, visible_item(job)).files(briefing.diff);
    briefing.instructions = instructions_for(job, reader, git, briefing);
    briefing.situation = situation(job, briefing.fence);
    briefing.situation +=
        fmt::format("\nThe briefing folder is {}. A file that is not listed would be empty.\n", folder);
    for (const auto& [name, text] : briefing.files) {
        briefing.situation += fmt::format("- {}/{} ({})\n", folder, name, human_bytes(text.size()));
    }
    return briefing;
}

}  // namespace cordon::bot
