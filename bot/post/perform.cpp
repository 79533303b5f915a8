#include "bot/post/perform.hpp"

#include "base/text.hpp"
#include "bot/lists.hpp"
#include "bot/log.hpp"
#include "bot/post/commits.hpp"

namespace cordon::bot {
namespace {

// GITHUB_WORKFLOW_REF is OWNER/NAME/.github/workflows/FILE@REF.
std::string workflow_file(const Environment& environment) {
    const std::string ref = environment.get_or("GITHUB_WORKFLOW_REF", "cordon-bot.yml");
    return std::string(split(split(ref, '@').front(), '/').back());
}

Json line_comment_json(const LineComment& comment) {
    const Json fields = Json::object({{"path", comment.path},
                                      {"line", comment.line},
                                      {"side", "RIGHT"},
                                      {"body", with_marker(comment.marker, comment.text)}});
    return comment.first_line == 0 ? fields : fields.with("start_line", comment.first_line).with("start_side", "RIGHT");
}

std::string path_of_comment(Id id, Place place) {
    return fmt::format("/{}/comments/{}", place == Place::thread ? "pulls" : "issues", id);
}

// One entry of a Markdown list.
std::string list_entry(std::string_view rule) {
    return "- " + replaced(rule, "\n", "\n  ") + "\n";
}

}  // namespace

Performer::Performer(Reader& reader, const Environment& environment, bool dry_run)
    : reader_(reader),
      dry_run_(dry_run),
      workflow_(workflow_file(environment)),
      run_(environment.get_or("GITHUB_RUN_ID", "")) {}

// The bot trusts only markers from its own login, so under another login it would forget everything that it posted.
void Performer::check_identity() const {
    const std::string& viewer = reader_.viewer();
    const std::string expected = lower(reader_.repository().bot_login);
    if (lower(viewer) != expected && lower(viewer) + "[bot]" != expected) {
        fail(
            "the token acts as {}, but the bot is {}; use GITHUB_TOKEN, or an app's token with CORDON_BOT_LOGIN set to "
            "the app's name",
            viewer, reader_.repository().bot_login);
    }
}

void Performer::perform(const Effects& effects, const std::optional<Item>& item, const Git* git) {
    git_ = git;
    if (item) items_.insert_or_assign(item->number, *item);
    for (const Effect& effect : effects) {
        if (dry_run_) {
            print_json(describe(effect));
            continue;
        }
        check_identity();
        const Id own = item ? item->number : 0;
        number_ = effect.number != 0 ? effect.number : own;
        std::visit([this](const auto& action) { this->act(action); }, effect.action);
    }
}

Item& Performer::item() {
    if (!items_.contains(number_)) items_.emplace(number_, reader_.item(number_));
    return items_.at(number_);
}

bool Performer::is_posted(const Marker& marker) {
    // Heads are not compared, because the bot's own commit may have moved the head since the marker was posted.
    return any(item().texts(), [&](const Comment* text) {
        Marker posted = text->marker;
        posted.head = marker.head;
        posted.count = marker.count;
        return posted == marker;
    });
}

const Comment* Performer::status_for(const std::string& key) {
    for (const Comment* status : item().statuses()) {
        if (status->marker.key == key && !has(spent_statuses_, status->id)) return status;
    }
    return nullptr;
}

// `status` is GitHub's answer when someone else has got there first.
void Performer::send_unless(long status, const char* method, const std::string& rest) try {
    send(method, rest);
} catch (const GitHubError& error) {
    if (error.status() != status) throw;
}

void Performer::mutate_pull(std::string_view mutation) {
    tell(mutation);
    reader_.client().graphql(
        fmt::format("mutation ($id: ID!) {{ {}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}", mutation),
        Json::object({{"id", item().pull->node}}));
}

Json Performer::send(const char* method, const std::string& rest, const Json& body) {
    tell(fmt::format("{} {}", method, rest));
    return reader_.client().send(method, reader_.path(rest), body);
}

void Performer::act(const PostComment& say) {
    if (number_ == 0) return tell(say.text);
    if (is_posted(say.marker)) return;
    const std::string text =
        say.cites_commit ? fmt::format("{} {}.\n\n{}", say.thread != 0 ? "Fixed in" : "Committed", commit_, say.text)
                         : say.text;
    if (const Comment* status = status_for(say.marker.key)) {
        const Thread* thread = status->place == Place::thread ? item().thread_with(status->id) : nullptr;
        if ((thread != nullptr ? thread->id() : 0) == say.thread)
            return act(Amend{status->id, status->place, say.marker, text});
    }
    send("POST",
         say.thread != 0 ? fmt::format("/pulls/{}/comments/{}/replies", number_, say.thread)
                         : fmt::format("/issues/{}/comments", number_),
         Json::object({{"body", with_marker(say.marker, text)}}));
}

void Performer::act(const PostReview& review) {
    if (is_posted(review.marker)) return;
    const Json summary = Json::object({{"body", with_marker(review.marker, review.text)}});
    std::vector<Json> comments;
    for (const LineComment& comment : review.comments) comments.push_back(line_comment_json(comment));
    send("POST", fmt::format("/pulls/{}/reviews", number_),
         summary.with("event", "COMMENT").with("commit_id", review.marker.head).with("comments", comments));
}

void Performer::act(const Approve& approve) {
    if (is_posted(approve.marker)) return;
    send("POST", fmt::format("/pulls/{}/reviews", number_),
         Json::object({{"event", "APPROVE"},
                       {"commit_id", approve.marker.head},
                       {"body", with_marker(approve.marker, approve.text)}}));
}

void Performer::act(const Resolve& resolve) {
    if (any(item().pull->threads, [&](const Thread& one) { return one.node == resolve.thread_node && one.resolved; }))
        return;
    reader_.client().graphql("mutation ($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { id } } }",
                             Json::object({{"id", resolve.thread_node}}));
}

void Performer::act(const SetLabel& set) {
    if (item().has_label(set.label) == set.on) return;
    if (set.on) {
        send("POST", fmt::format("/issues/{}/labels", number_), Json::object({{"labels", std::vector{set.label}}}));
        item().labels.push_back(lower(set.label));
        return;
    }
    send_unless(404, "DELETE", fmt::format("/issues/{}/labels/{}", number_, escape_part(set.label)));
    std::erase(item().labels, lower(set.label));
}

void Performer::act(const Close& close) {
    if (!item().open) return;
    const Json closed = Json::object({{"state", "closed"}});
    if (item().pull) {
        send("PATCH", fmt::format("/pulls/{}", number_), closed);
    } else {
        send("PATCH", fmt::format("/issues/{}", number_), closed.with("state_reason", close.reason));
    }
}

void Performer::act(const OpenIssue& issue) {
    const std::string ours = "/issues?state=all&creator=" + escape_part(reader_.repository().bot_login);
    const auto recent = reader_.client().get(reader_.path(ours + "&per_page=100")).items();
    const Json* earlier = last(recent, [&](const Json& one) {
        return reader_.user(one["user"]).is_us() && read_marker(one["body"].text()).key == issue.marker.key;
    });
    const Json opened = earlier != nullptr ? *earlier
                                           : send("POST", "/issues",
                                                  Json::object({{"title", issue.title},
                                                                {"body", with_marker(issue.marker, issue.text)},
                                                                {"labels", issue.labels}}));
    act(PostComment{issue.marker, fmt::format("Opened #{}.", opened["number"].number())});
}

void Performer::act(const Commit& commit) {
    commit_ = publish_commit(commit, reader_, git_);
}

void Performer::act(const OpenPull& pull) {
    const Repository& repository = reader_.repository();
    const std::string head = fmt::format("{}:{}", split(repository.name, '/').front(), pull.branch);
    const auto earlier = reader_.client().get(reader_.path("/pulls?state=all&head=" + escape_part(head))).items();
    const Json opened = !earlier.empty() ? earlier.front()
                                         : send("POST", "/pulls",
                                                Json::object({{"title", pull.title},
                                                              {"head", pull.branch},
                                                              {"base", repository.default_branch},
                                                              {"draft", pull.draft},
                                                              {"body", with_marker(pull.marker, pull.text)}}));
    const Id number = opened["number"].number();
    if (opened["labels"].items().empty()) {
        send("POST", fmt::format("/issues/{}/labels", number), Json::object({{"labels", pull.labels}}));
        others_.push_back(number);
    }
    act(PostComment{pull.marker, fmt::format("Opened #{}{}.", number,
                                             pull.draft ? " as a draft, since it has not passed a check" : "")});
}

void Performer::act(const PushBranches& push) {
    Git::Arguments options{"--atomic"};
    Git::Arguments refspecs;
    for (const BranchMove& move : push.moves) {
        options.push_back(fmt::format("--force-with-lease=refs/heads/{}:{}", move.branch, move.from));
        refspecs.push_back(fmt::format("{}:refs/heads/{}", move.to, move.branch));
    }
    git_->push(push.repository, options, refspecs);
    tell("pushed " + join(refspecs, " "));
}

void Performer::act(const Retarget& retarget) {
    send("PATCH", fmt::format("/pulls/{}", number_), Json::object({{"base", retarget.base_branch}}));
}

void Performer::act(const Learn& learn) {
    const std::string contents = "/contents/" + escape_path(learn.path);
    // The id is read first, so GitHub refuses the write if the file changes in between.
    const Json id =
        reader_.client().find(reader_.path(contents + "?ref=" + escape_part("refs/heads/" + learn.branch)))["sha"];
    std::string text = reader_.file(learn.path, learn.branch).value_or("# What reviews have learned\n\n");
    if (contains(text, list_entry(learn.rule))) return;
    if (!text.ends_with('\n')) text += '\n';
    const Json fields = Json::object({{"message", fmt::format("Add a review rule from #{}", number_)},
                                      {"content", base64(text + list_entry(learn.rule))},
                                      {"branch", learn.branch}});
    send("PUT", contents, id.is_null() ? fields : fields.with("sha", id));
}

void Performer::act(const StopAutoMerge&) {
    if (!item().pull->auto_merge) return;
    mutate_pull("disablePullRequestAutoMerge");
    item().pull->auto_merge.reset();
}

void Performer::act(const Merge& merge) {
    send("PUT", fmt::format("/pulls/{}/merge", number_),
         Json::object({{"sha", merge.head}, {"merge_method", merge.method}}));
}

void Performer::act(const React& react) {
    const std::string subject =
        react.comment == 0 ? fmt::format("/issues/{}", number_)
                           : fmt::format("/{}/comments/{}", react.in_thread ? "pulls" : "issues", react.comment);
    send("POST", subject + "/reactions", Json::object({{"content", react.content}}));
}

void Performer::act(const Amend& amend) {
    const Json body = Json::object({{"body", with_marker(amend.marker, amend.text)}});
    spent_statuses_.push_back(amend.id);
    if (any(item().texts(),
            [&](const Comment* text) { return text->id == amend.id && text->body == body["body"].view(); }))
        return;
    if (amend.place == Place::review) {
        send("PUT", fmt::format("/pulls/{}/reviews/{}", number_, amend.id), body);
    } else {
        send("PATCH", path_of_comment(amend.id, amend.place), body);
    }
}

void Performer::act(const DropStatus& drop) {
    if (const Comment* status = number_ != 0 ? status_for(drop.key) : nullptr)
        send_unless(404, "DELETE", path_of_comment(status->id, status->place));
}

void Performer::act(const SetDraft& draft) {
    if (item().pull->draft != draft.on)
        mutate_pull(draft.on ? "convertPullRequestToDraft" : "markPullRequestReadyForReview");
}

void Performer::act(const RequestReview& request) {
    send("POST", fmt::format("/pulls/{}/requested_reviewers", number_), Json::object({{"reviewers", request.logins}}));
}

void Performer::act(const DeleteBranch& gone) {
    send_unless(422, "DELETE", "/git/refs/heads/" + escape_path(gone.branch));
}

// The workflow names each run after its item. One that waits for its turn is "pending", and passes the gate later.
void Performer::act(const CancelRuns&) {
    const Json runs =
        reader_.client().get(reader_.path("/actions/workflows/" + escape_part(workflow_) + "/runs?per_page=100"));
    for (const Json& run : runs["workflow_runs"].items()) {
        const std::string id = run["id"].dump();
        if (run["display_title"].view() == fmt::format("cordon-bot #{}", number_) && id != run_ &&
            is_word_in("in_progress queued", run["status"].view()))
            send_unless(409, "POST", "/actions/runs/" + id + "/cancel");
    }
}

void Performer::act(const Wake& wake) {
    const Json inputs =
        Json::object({{"command", wake.command}, {"number", number_ != 0 ? std::to_string(number_) : ""}});
    send("POST", "/actions/workflows/" + escape_part(workflow_) + "/dispatches",
         Json::object({{"ref", reader_.repository().default_branch}, {"inputs", inputs}}));
}

}  // namespace cordon::bot
