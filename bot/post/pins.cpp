#include "bot/post/pins.hpp"

#include <map>
#include <set>
#include "base/text.hpp"
#include "bot/lists.hpp"

namespace cordon::bot {
namespace {

constexpr std::string_view plain_manifests =
    "package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock Cargo.toml Cargo.lock pyproject.toml "
    "uv.lock "
    "Gemfile Gemfile.lock mix.exs mix.lock pubspec.yaml pubspec.lock Package.swift Package.resolved composer.json "
    "Pipfile flake.nix";
// These also hold a digest of what is pinned, or of the manifest, which only their own tool can work out.
constexpr std::string_view sealed_lockfiles =
    "go.mod go.sum poetry.lock Pipfile.lock flake.lock composer.lock bun.lock";
constexpr std::string_view package_manifests =
    "package.json Cargo.toml pyproject.toml setup.py setup.cfg mix.exs pubspec.yaml Package.swift";
constexpr std::size_t shortest_id = 7;
constexpr std::size_t most_repositories = 10;

struct PinningFile {
    FileChange change;  // a submodule's bytes are its commit's id
    bool is_sealed = false;
};

bool is_alphanumeric(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0;
}

// The words that could be a commit's id, or the start of one.
std::vector<std::string_view> ids_in(std::string_view text) {
    std::vector<std::string_view> ids;
    for (const auto* at = text.begin(); (at = std::find_if(at, text.end(), is_alphanumeric)) != text.end();) {
        const std::string_view word(at, std::find_if_not(at, text.end(), is_alphanumeric));
        if (word.size() >= shortest_id && word.size() <= 40 &&
            word.find_first_not_of("0123456789abcdef") == std::string_view::npos)
            ids.push_back(word);
        at = word.end();
    }
    return ids;
}

// Finds "OWNER/NAME" in a line, in whatever kind of address.
std::string repository_in(std::string_view line, const std::string& owner) {
    const std::string text = lower(line);
    for (auto at = text.find(owner + "/"); at != std::string::npos; at = text.find(owner + "/", at + 1)) {
        if (at == 0 || !contains(":/\"'", text.substr(at - 1, 1))) continue;
        std::string name = text.substr(
            at, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.", at + owner.size() + 1) - at);
        if (name.ends_with(".git")) name.resize(name.size() - 4);
        if (!name.ends_with('/')) return name;
    }
    return "";
}

class PinMover {
public:
    PinMover(RebasedLayer& layer, const Repository& repository, Client& client, const Git& git)
        : layer_(layer),
          own_name_(lower(repository.name)),
          owner_(split(own_name_, '/').front()),
          client_(client),
          git_(git) {}

    void run(bool has_layers_above) {
        for (const RawChange& change : git_.changes({"diff-tree", layer_.base, layer_.move.to})) {
            change.new_mode == "160000" ? read_submodule(change) : read_manifest(change);
        }
        pinned_.erase("");
        pinned_.erase(own_name_);
        if (pinned_.size() > most_repositories)
            fail("it pins more than {} repositories; turn rebase.pins off", most_repositories);
        for (const auto& [repository, ids] : pinned_) follow(repository, ids);
        std::string moves;
        for (MovedPin& pin : layer_.pins) {
            if (pin.to.empty()) continue;
            pin.blocker = has_layers_above ? "other pull requests are stacked on this one" : blocker_of(pin);
            if (!pin.blocker.empty()) continue;
            for (PinningFile& file : files_) rewrite(file.change.bytes, pin);
            moves += fmt::format("\n{}: {} to {}", pin.repository, pin.from.substr(0, 12), pin.to.substr(0, 12));
        }
        std::vector<FileChange> changes;
        for (const PinningFile& file : files_) changes.push_back(file.change);
        if (!moves.empty())
            layer_.move.to = git_.commit(layer_.move.to, "Move pins to commits that last\n" + moves, changes);
    }

private:
    void read_submodule(const RawChange& change) {
        const std::string settings = layer_.move.to + ":.gitmodules";
        const std::string paths = git_.attempt({"config", "--blob", settings, "--no-includes", "-z", "--get-regexp",
                                                "^submodule[.].*[.]path$"})
                                      .out;
        for (const std::string_view entry : split(paths, '\0')) {
            if (!entry.ends_with(".path\n" + change.path)) continue;
            const std::string key = std::string(entry.substr(0, entry.size() - change.path.size() - 5)) + "url";
            const std::string url = git_.attempt({"config", "--blob", settings, "--no-includes", "--get", key}).out;
            pinned_[repository_in(url.starts_with("../") ? "/" + owner_ + url.substr(2) : url, owner_)].insert(
                change.new_id);
            files_.push_back({{change.path, change.new_mode, false, change.new_id}});
        }
    }

    // Only the pins that the pull request itself brings are its to move.
    void read_manifest(const RawChange& change) {
        const std::string name = change.path.substr(change.path.rfind('/') + 1);
        const bool is_known = is_word_in(plain_manifests, name) || is_word_in(sealed_lockfiles, name) ||
                              (name.starts_with("requirements") && name.ends_with(".txt"));
        if (!is_known || !change.new_mode.starts_with("100")) return;
        const std::string text = git_.run({"cat-file", "blob", change.new_id});
        const std::string before = git_.file(layer_.base, change.path).value_or("");
        const auto old_list = ids_in(before);
        const std::set<std::string_view> old_ids(old_list.begin(), old_list.end());
        const auto lines = split(text, '\n');
        bool is_sealed = is_word_in(sealed_lockfiles, name) || contains(text, "\n__metadata:");
        for (std::size_t at = 0; at < lines.size(); ++at) {
            for (const std::string_view id : ids_in(lines[at])) {
                if (old_ids.contains(id)) continue;
                // Some lockfiles give the address a few lines before the commit.
                std::string repository = repository_in(lines[at], owner_);
                for (std::size_t back = 1;
                     repository.empty() && id.size() == 40 && back <= std::min<std::size_t>(at, 4); ++back)
                    repository = repository_in(lines[at - back], owner_);
                pinned_[repository].emplace(id);
                is_sealed |= !repository.empty() && contains(lines[at], "integrity");
            }
        }
        files_.push_back({{change.path, change.new_mode, false, text}, is_sealed});
    }

    static std::string full_id(const Json& commits, std::string_view id) {
        for (const Json& node : commits["nodes"].items()) {
            const Json commit = node.has("commit") ? node["commit"] : node;
            if (commit["oid"].view().starts_with(id)) return commit["oid"].text();
        }
        return "";
    }

    bool is_on_default_branch(const std::string& repository, const Json& found, const std::string& commit) {
        const std::string range = found["defaultBranchRef"]["target"]["oid"].text() + "..." + commit;
        return is_word_in("behind identical",
                          client_.find("/repos/" + repository + "/compare/" + range + "?per_page=1")["status"].view());
    }

    void follow(const std::string& repository, const std::set<std::string>& ids) {
        constexpr std::string_view query =
#include "bot/github/pins.graphql.inc"
            ;
        const Json found = client_.graphql(query, owner_and_name(repository), {"repository"})["repository"];
        if (found.is_null()) return layer_.pins.push_back({repository});
        for (const std::string& id : ids) {
            const MovedPin pin = destination(repository, found, id);
            const bool is_new = !any(layer_.pins, [&](const MovedPin& other) { return other.from == pin.from; });
            if (is_commit_id(pin.to) && pin.to != pin.from && is_new) layer_.pins.push_back(pin);
        }
    }

    MovedPin destination(const std::string& repository, const Json& found, const std::string& id) {
        MovedPin pin{repository};
        for (const Json& pull : found["pullRequests"]["nodes"].items()) {
            const bool merged = pull["merged"].is_true();
            const std::string target = (merged ? pull["mergeCommit"]["oid"] : pull["headRefOid"]).text();
            if (const std::string from = full_id(pull["commits"], id); !from.empty())
                return {repository, pull["number"].number(), from, merged ? target : from};
            // Whoever owns a fork could replace its branch with anything, so that is followed only once it has merged.
            if (!pin.from.empty() || (!merged && pull["isCrossRepository"].is_true())) continue;
            for (const Json& push : pull["timelineItems"]["nodes"].items()) {
                if (const std::string from = full_id(push["beforeCommit"]["history"], id); !from.empty())
                    pin = {repository, pull["number"].number(), from, target};
            }
        }
        // The history of a replaced head goes on into its base, whose commits stay where they are.
        return pin.from.empty() || is_on_default_branch(repository, found, pin.from) ? MovedPin{} : pin;
    }

    // A lockfile also records the pinned package's version and what it depends on.
    bool changes_manifest(const MovedPin& pin) {
        std::string fields;
        const std::string names =
            std::string(package_manifests) + " " + pin.repository.substr(owner_.size() + 1) + ".gemspec";
        const auto manifests = split(names, ' ');
        for (std::size_t at = 0; at < manifests.size(); ++at) {
            fields += fmt::format(
                R"(from{0}: object(expression: "{1}:{3}") {{ oid }} to{0}: object(expression: "{2}:{3}") {{ oid }} )",
                at, pin.from, pin.to, manifests[at]);
        }
        const Json found = client_.repository_fields(pin.repository, fields);
        return any(found.keys(), [&](const std::string& key) {
            return key.starts_with("to") && found[key].dump() != found["from" + key.substr(2)].dump();
        });
    }

    std::string blocker_of(const MovedPin& pin) {
        for (const PinningFile& file : files_) {
            const std::string name = lower(file.change.path.substr(file.change.path.rfind('/') + 1));
            const bool is_lockfile =
                file.change.mode != "160000" &&
                (contains(name, "lock") || contains(name, "shrinkwrap") || name.ends_with(".resolved"));
            if (!any(ids_in(file.change.bytes), [&](std::string_view id) { return pin.from.starts_with(id); }))
                continue;
            if (file.is_sealed || (is_lockfile && changes_manifest(pin)))
                return "only its own tool can update " + code_span(file.change.path);
        }
        return "";
    }

    static void rewrite(std::string& text, const MovedPin& pin) {
        for (const std::string_view id : ids_in(text)) {
            if (pin.from.starts_with(id)) pin.to.copy(&text.at(id.data() - text.data()), id.size());
        }
    }

    RebasedLayer& layer_;
    std::string own_name_;
    std::string owner_;
    Client& client_;
    const Git& git_;
    std::vector<PinningFile> files_;
    std::map<std::string, std::set<std::string>> pinned_;  // the ids, by repository
};

}  // namespace

void move_pins(RebasedLayer& layer, bool has_layers_above, const Repository& repository, Client& client,
               const Git& git) {
    PinMover(layer, repository, client, git).run(has_layers_above);
}

}  // namespace cordon::bot
