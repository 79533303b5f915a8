#pragma once

#include <map>
#include <string>
#include <string_view>

#include "bot/commands/job.hpp"
#include "bot/github/git.hpp"
#include "bot/github/reader.hpp"

namespace cordon::bot {

// Returns the item as the model may see it. A command that runs code sees it as it was at the time of the request, plus
// collaborators' later comments. If nobody asked, it sees only what collaborators, the bot and named reviewers wrote.
Item visible_item(const Job& job);

// The same for an issue that the job's pull request closes. A command that runs code gets nothing of an outside
// author's issue that was edited since a collaborator asked for the work.
std::optional<Item> visible_issue(const Job& job, Item issue);

// Wraps text from GitHub in tags with a random name, so that the text cannot close them.
class Fence {
public:
    Fence();
    [[nodiscard]] const std::string& tag() const { return tag_; }
    [[nodiscard]] std::string around(std::string_view text, std::string_view attributes = "") const;

private:
    std::string tag_;
};

// What the model is given.
struct Briefing {
    std::map<std::string, std::string> files;
    std::string instructions;  // trusted: ours, then the repository's own
    std::string situation;     // follows the task in each prompt
    Diff diff;
    Fence fence;
};

// `git` holds the job's start and base. `folder` is where the model will find the files.
Briefing collect_briefing(const Job& job, Reader& reader, const Git& git, const std::string& folder);

}  // namespace cordon::bot
