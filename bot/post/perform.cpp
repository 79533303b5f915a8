#include "bot/post/perform.hpp"

#include "base/text.hpp"
#include "bot/lists.hpp"
#include "bot/log.hpp"

namespace cordon::bot {
namespace {

// GITHUB_WORKFLOW_REF is OWNER/NAME/.github/workflows/FILE@REF.
std::string workflow_file(const Environment& environment) {
    const std::string ref = environment.get_or("GITHUB_WORKFLOW_REF", "cordon-bot.yml");
    return std::string(split(split(ref, '@').front(), '/').back());
}

Json line_comment_json(const LineComment& comment) {
    return Json::object({{"path", comment.path},
                         {"line", comment.line},
                         {"side", "RIGHT"},
                         {"body", with_marker(comment.marker, comment.text)}});
}

// One entry of a Markdown list.
std::string list_entry(std::string_view rule) {
    return "- " + replaced(rule, "\n", "\n  ") + "\n";
}

}  // namespace

Performer::Performer(Reader& reader, const Environment& environment, bool dry_run)
    : reader_(reader), dry_run_(dry_run), workflow_(workflow_file(environment)) {}

// The bot trusts only markers from its own login, so under another login it would forget everything that it posted.
void Performer::check_identity() {
    if (std::exchange(identity_checked_, true)) return;
    const std::string viewer = reader_.viewer();
    const std::string expected = lower(reader_.repository().bot_login);
    if (lower(viewer) != expected && lower(viewer) + "[bot]" != expected) {
        identity_checked_ = false;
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
    return any(item().markers(), [&](Marker posted) {
        posted.head = marker.head;
        if (marker.kind != Mark::finding) posted.count = marker.count;
        return posted == marker;
    });
}

Json Performer::send(const char* method, const std::string& rest, const Json& body) {
    tell(fmt::format("{} {}", method, rest));
    return reader_.client().send(method, reader_.path(rest), body);
}

void Performer::act(const PostComment& say) {
    if (number_ == 0) return tell(say.text);
    if (is_posted(say.marker)) return;
    const std::string text = say.cites_commit ? fmt::format("Fixed in {}.\n\n{}", commit_, say.text) : say.text;
    send("POST",
         say.thread != 0 ? fmt::format("/pulls/{}/comments/{}/replies", number_, say.thread)
                         : fmt::format("/issues/{}/comments", number_),
         Json::object({{"body", with_marker(say.marker, text)}}));
}

void Performer::act(const PostReview& review) {
    if (is_posted(review.marker)) return;
    const Json summary = Json::object({{"body", with_marker(review.marker, review.text)}});
    if (review.replaces != 0) {
        for (const LineComment& comment : review.comments) {
            if (is_posted(comment.marker)) continue;
            send("POST", fmt::format("/pulls/{}/comments", number_),
                 line_comment_json(comment).with("commit_id", review.marker.head));
        }
        send("PUT", fmt::format("/pulls/{}/reviews/{}", number_, review.replaces), summary);
        return;
    }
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
    try {
        send("DELETE", fmt::format("/issues/{}/labels/{}", number_, escape_part(set.label)));
    } catch (const GitHubError& error) {
        if (error.status() != 404) throw;  // someone else has already removed it
    }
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

std::string Performer::make_commit(const Commit& commit) {
    Client& client = reader_.client();
    const std::string git = "/repos/" + commit.repository + "/git";
    std::vector<Json> entries;
    for (const FileChange& file : commit.files) {
        const Json blob = Json::object({{"content", base64(file.bytes)}, {"encoding", "base64"}});
        const Json sha = file.deleted ? Json() : client.send("POST", git + "/blobs", blob)["sha"];
        entries.push_back(Json::object({{"path", file.path}, {"mode", file.mode}, {"type", "blob"}, {"sha", sha}}));
    }
    // Without base_tree, every other file would be deleted.
    const Json base = client.get(git + "/commits/" + commit.parent)["tree"]["sha"];
    const Json tree = client.send("POST", git + "/trees", Json::object({{"base_tree", base}, {"tree", entries}}));
    const Json fields =
        Json::object({{"message", commit.message}, {"tree", tree["sha"]}, {"parents", std::vector{commit.parent}}});
    return client.send("POST", git + "/commits", fields)["sha"].text();
}

void Performer::act(const Commit& commit) {
    Client& client = reader_.client();
    const std::string git = "/repos/" + commit.repository + "/git";
    // A new branch is named after its request and its edits, so one that exists is from an earlier attempt.
    if (commit.new_branch && !client.find(git + "/ref/heads/" + escape_path(commit.branch)).is_null()) return;
    commit_ = make_commit(commit);
    const Json target = Json::object({{"sha", commit_}});
    if (commit.new_branch) {
        client.send("POST", git + "/refs", target.with("ref", "refs/heads/" + commit.branch));
    } else {
        client.send("PATCH", git + "/refs/heads/" + escape_path(commit.branch), target.with("force", false));
    }
    tell(fmt::format("committed {} to {}", commit_, commit.branch));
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
                                                              {"body", with_marker(pull.marker, pull.text)}}));
    const Id number = opened["number"].number();
    if (opened["labels"].items().empty()) {
        send("POST", fmt::format("/issues/{}/labels", number), Json::object({{"labels", pull.labels}}));
        others_.push_back(number);
    }
    act(PostComment{pull.marker, fmt::format("Opened #{}.", number)});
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
    // The mutation needs the pull request's node id, which is not the node id of the issue with the same number.
    const Json node = reader_.client().get(reader_.path(fmt::format("/pulls/{}", number_)))["node_id"];
    reader_.client().graphql(
        "mutation ($id: ID!) { disablePullRequestAutoMerge(input: {pullRequestId: $id}) { clientMutationId } }",
        Json::object({{"id", node}}));
    item().pull->auto_merge.reset();
    tell("turned auto-merge off");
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

void Performer::act(const Wake&) {
    const Json inputs = Json::object({{"command", "advance"}, {"number", std::to_string(number_)}});
    send("POST", "/actions/workflows/" + escape_part(workflow_) + "/dispatches",
         Json::object({{"ref", reader_.repository().default_branch}, {"inputs", inputs}}));
}

}  // namespace cordon::bot
