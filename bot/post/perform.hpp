#pragma once

#include <map>
#include <string>
#include <vector>

#include "bot/commands/effects.hpp"
#include "bot/github/git.hpp"
#include "bot/github/reader.hpp"

namespace cordon::bot {

// The one place that changes GitHub. It skips what is already done, so it may be given the same effects twice.
class Performer {
public:
    // With `dry_run`, it prints each effect as a line of JSON instead.
    Performer(Reader& reader, const Environment& environment, bool dry_run);

    // `item` is the event's item, freshly read. `git` must hold the commits that any effect pushes or builds on.
    void perform(const Effects& effects, const std::optional<Item>& item, const Git* git = nullptr);
    // Returns the pull requests that perform() opened.
    [[nodiscard]] const std::vector<Id>& others() const { return others_; }

private:
    void check_identity() const;
    Item& item();
    bool is_posted(const Marker& marker);
    Json send(const char* method, const std::string& rest, const Json& body = {});
    void send_unless(long status, const char* method, const std::string& rest);
    void mutate_pull(std::string_view mutation);
    const Comment* status_for(const std::string& key);

    void act(const PostComment& say);
    void act(const PostReview& review);
    void act(const Approve& approve);
    void act(const Resolve& resolve);
    void act(const SetLabel& set);
    void act(const Close& close);
    void act(const OpenIssue& issue);
    void act(const Commit& commit);
    void act(const OpenPull& pull);
    void act(const PushBranches& push);
    void act(const Retarget& retarget);
    void act(const Learn& learn);
    void act(const StopAutoMerge& stop);
    void act(const Merge& merge);
    void act(const React& react);
    void act(const Wake& wake);
    void act(const Amend& amend);
    void act(const DropStatus& drop);
    void act(const SetDraft& draft);
    void act(const RequestReview& request);
    void act(const DeleteBranch& gone);
    void act(const CancelRuns& cancel);

    Reader& reader_;
    bool dry_run_;
    std::string workflow_;
    std::string run_;
    std::vector<Id> spent_statuses_;
    std::map<Id, Item> items_;
    Id number_ = 0;  // the item that the present effect is for
    const Git* git_ = nullptr;
    std::string commit_;  // the last one made
    std::vector<Id> others_;
};

}  // namespace cordon::bot
