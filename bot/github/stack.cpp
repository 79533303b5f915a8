#include "bot/github/stack.hpp"

#include "base/text.hpp"
#include "bot/lists.hpp"
#include "bot/state/labels.hpp"

namespace cordon::bot {
namespace {

constexpr std::size_t most_layers = 20;

Layer layer_of(const Json& pull) {
    return {pull["number"].number(), pull["head"]["ref"].text(), pull["head"]["sha"].text(),
            pull["base"]["ref"].text()};
}

class StackFinder {
public:
    explicit StackFinder(Reader& reader)
        : reader_(reader),
          open_(own_pulls(reader.client().list(reader.path("/pulls?state=open")))),
          merged_(own_pulls(reader.client()
                                .get(reader.path("/pulls?state=closed&sort=updated&direction=desc&per_page=100"))
                                .items())) {
        std::erase_if(merged_, [](const Json& pull) { return pull["merged_at"].is_null(); });
    }

    Layer bottom_below(Layer layer) {
        for (std::size_t depth = 0; depth < most_layers; ++depth) {
            const Json* below = with_head(open_, layer.base_branch);
            if (below == nullptr || !may_rewrite(*below)) break;
            layer = layer_of(*below);
        }
        return layer;
    }

    void add_layers_above(std::vector<Layer>& layers) {
        for (std::size_t at = 0; at < layers.size(); ++at) {
            for (const Json& pull : open_) {
                Layer above = layer_of(pull);
                const bool known = any(layers, [&](const Layer& layer) { return layer.branch == above.branch; });
                if (above.base_branch != layers[at].branch || known || !may_rewrite(pull)) continue;
                above.parent = at;
                layers.push_back(above);
            }
            if (layers.size() > most_layers) fail("the stack has more than {} pull requests", most_layers);
        }
    }

    // If the branch's pull request has merged and the branch has not moved since, follows it to the branch that it was
    // merged into.
    std::string landing_branch(std::string branch) {
        for (std::size_t depth = 0; depth < most_layers && branch != reader_.repository().default_branch; ++depth) {
            const Json* merged = with_head(merged_, branch);
            if (merged == nullptr || with_head(open_, branch) != nullptr) break;
            const Json now = branch_named(branch);
            if (now["protected"].is_true() || (!now.is_null() && now["commit"]["sha"].text() != layer_of(*merged).head))
                break;
            branch = layer_of(*merged).base_branch;
        }
        return branch;
    }

    [[nodiscard]] bool was_merged(std::string_view commit) const {
        return any(merged_, [&](const Json& pull) { return pull["head"]["sha"].text() == commit; });
    }

private:
    std::vector<Json> own_pulls(std::vector<Json> pulls) const {
        std::erase_if(pulls, [&](const Json& pull) {
            return pull["head"]["repo"]["full_name"].text() != reader_.repository().name ||
                   pull["head"]["ref"].text() == reader_.repository().default_branch;
        });
        return pulls;
    }

    static const Json* with_head(const std::vector<Json>& pulls, const std::string& branch) {
        // GitHub lists the newest first, and a branch's name can be used again.
        const auto found =
            std::ranges::find(pulls, branch, [](const Json& pull) { return pull["head"]["ref"].text(); });
        return found == pulls.end() ? nullptr : &*found;
    }

    Json branch_named(const std::string& branch) {
        return reader_.client().find(reader_.path("/branches/" + escape_path(branch)));
    }

    // Anyone can open a pull request between two of the repository's branches, protected or not. That makes no layer.
    bool may_rewrite(const Json& pull) {
        if (const User author = reader_.user(pull["user"]); author.is_person() && !author.is_collaborator())
            return false;
        if (branch_named(pull["head"]["ref"].text())["protected"].is_true()) return false;
        if (any(pull["labels"].items(), [](const Json& one) { return lower(one["name"].text()) == label::security; })) {
            fail("#{} in the same stack is labelled {}", pull["number"].number(), label::security);
        }
        return true;
    }

    Reader& reader_;
    std::vector<Json> open_;
    std::vector<Json> merged_;
};

}  // namespace

std::string Stack::signature() const {
    std::string text;
    for (const Layer& layer : layers) text += fmt::format("{}:{} ", layer.number, layer.head);
    return text;
}

Stack read_stack(const Job& job, Reader& reader, const Git& git) {
    const Pull& pull = *job.item->pull;
    StackFinder finder(reader);
    Layer bottom{job.item->number, pull.branch, pull.head, pull.base_branch};
    // An automatic rebase leaves the layers below alone, since the conflict is not in them.
    if (!pull.from_fork && job.request.by_person() && !job.request.is_prelude) bottom = finder.bottom_below(bottom);

    Stack stack{finder.landing_branch(bottom.base_branch), "", {bottom}};
    stack.onto = reader.branch_head(stack.onto_branch);
    if (!pull.from_fork) finder.add_layers_above(stack.layers);

    std::vector<std::string> commits{stack.onto};
    for (const Layer& layer : stack.layers) commits.push_back(layer.head);
    git.fetch(job.repository.name, commits, 0);

    for (Layer& layer : stack.layers) {
        const std::string& below = layer.parent ? stack.layers[*layer.parent].head : stack.onto;
        layer.old_base = git.line({"merge-base", below, layer.head});
    }
    // A lower layer that was squash-merged still has its original commits in this branch. They must not be replayed.
    Layer& lowest = stack.layers.front();
    const std::string own_commits = git.line({"rev-list", "--topo-order", lowest.head, "--not", stack.onto});
    for (const std::string_view commit : split(own_commits, '\n')) {
        if (commit == lowest.head || !finder.was_merged(commit)) continue;
        // A commit off the first-parent line was merged into this layer, so it is not the head of a layer below.
        if (!contains(git.run({"rev-list", "--first-parent", lowest.head, "--not", stack.onto}), commit)) continue;
        lowest.old_base = commit;
        break;
    }
    return stack;
}

}  // namespace cordon::bot
