#include "bot/commands/effects.hpp"

namespace cordon::bot {
namespace {

struct Describer {
    Json operator()(const PostComment& say) const { return Json::object({{"text", say.text}, {"thread", say.thread}}); }
    Json operator()(const Approve& approve) const { return Json::object({{"commit", approve.marker.head}}); }
    Json operator()(const Resolve& resolve) const { return Json::object({{"thread", resolve.thread_node}}); }
    Json operator()(const SetLabel& set) const { return Json::object({{set.on ? "add" : "remove", set.label}}); }
    Json operator()(const Close& close) const { return Json::object({{"reason", close.reason}}); }
    Json operator()(const Retarget& move) const { return Json::object({{"base", move.base_branch}}); }
    Json operator()(const Merge& merge) const { return Json::object({{"commit", merge.head}}); }
    Json operator()(const React& react) const { return Json::object({{"with", react.content}, {"to", react.comment}}); }
    Json operator()(const StopAutoMerge&) const { return {}; }
    Json operator()(const CancelRuns&) const { return {}; }
    Json operator()(const DropStatus&) const { return {}; }
    Json operator()(const Wake& wake) const { return Json::object({{"command", wake.command}}); }
    Json operator()(const Amend& amend) const { return Json::object({{"id", amend.id}, {"text", amend.text}}); }
    Json operator()(const SetDraft& draft) const { return Json::object({{"on", draft.on}}); }
    Json operator()(const RequestReview& request) const { return Json::object({{"from", request.logins}}); }
    Json operator()(const DeleteBranch& gone) const { return Json::object({{"branch", gone.branch}}); }

    Json operator()(const PostReview& review) const {
        std::vector<Json> comments;
        for (const LineComment& comment : review.comments) {
            comments.push_back(
                Json::object({{"path", comment.path},
                              {"start_line", comment.first_line != 0 ? comment.first_line : comment.line},
                              {"line", comment.line},
                              {"text", comment.text}}));
        }
        return Json::object({{"text", review.text}, {"comments", comments}});
    }

    Json operator()(const OpenIssue& issue) const {
        return Json::object({{"title", issue.title}, {"text", issue.text}, {"labels", issue.labels}});
    }

    Json operator()(const OpenPull& pull) const {
        return Json::object({{"branch", pull.branch},
                             {"title", pull.title},
                             {"text", pull.text},
                             {"labels", pull.labels},
                             {"draft", pull.draft}});
    }

    Json operator()(const Commit& commit) const {
        std::vector<std::string> paths;
        for (const FileChange& file : commit.files) paths.push_back(file.path);
        return Json::object({{"branch", commit.branch}, {"message", commit.message}, {"files", paths}});
    }

    Json operator()(const PushBranches& push) const {
        Json branches;
        for (const BranchMove& move : push.moves) branches = branches.with(move.branch, move.from + ".." + move.to);
        return Json::object({{"repository", push.repository}, {"branches", branches}});
    }

    Json operator()(const Learn& learn) const {
        return Json::object({{"branch", learn.branch}, {"path", learn.path}, {"rule", learn.rule}});
    }
};

}  // namespace

std::string_view Effect::name() const {
    return std::visit([](const auto& one) { return one.name; }, action);
}

Json describe(const Effect& effect) {
    const Json fields = std::visit(Describer{}, effect.action).with("effect", effect.name());
    return effect.number == 0 ? fields : fields.with("number", effect.number);
}

}  // namespace cordon::bot
