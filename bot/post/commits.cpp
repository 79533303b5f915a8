#include "bot/post/commits.hpp"

#include "bot/log.hpp"

namespace cordon::bot {
namespace {

// GitHub signs a commit that is made through its API, as a branch's rules may require.
std::string make_commit(const Commit& commit, Client& client) {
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

std::string commit_by_api(const Commit& commit, Client& client) {
    const std::string git = "/repos/" + commit.repository + "/git";
    // A new branch is named after its request and its edits, so one that exists is from an earlier attempt.
    const Json existing = commit.new_branch ? client.find(git + "/ref/heads/" + escape_path(commit.branch)) : Json();
    if (!existing.is_null()) return existing["object"]["sha"].text();
    const std::string id = make_commit(commit, client);
    const Json target = Json::object({{"sha", id}});
    if (commit.new_branch) {
        client.send("POST", git + "/refs", target.with("ref", "refs/heads/" + commit.branch));
    } else {
        client.send("PATCH", git + "/refs/heads/" + escape_path(commit.branch), target.with("force", false));
    }
    return id;
}

std::string commit_by_push(const Commit& commit, const Git& git) {
    const std::string id = git.commit(commit.parent, commit.message, commit.files);
    const std::string lease = fmt::format("--force-with-lease=refs/heads/{}:{}", commit.branch, commit.parent);
    git.push(commit.repository, {commit.parent.empty() ? "--force" : lease}, {id + ":refs/heads/" + commit.branch});
    return id;
}

}  // namespace

std::string publish_commit(const Commit& commit, Reader& reader, const Git* git) {
    // The API for git's data does not serve a fork.
    const bool pushes = commit.repository != reader.repository().name || commit.parent.empty();
    const std::string id = pushes ? commit_by_push(commit, *git) : commit_by_api(commit, reader.client());
    tell(fmt::format("committed {} to {}", id, commit.branch));
    return id;
}

}  // namespace cordon::bot
