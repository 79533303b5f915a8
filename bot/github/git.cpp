#include "bot/github/git.hpp"

#include <cstdlib>
#include <filesystem>

#include <sys/stat.h>
#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"
#include "bot/github/client.hpp"
#include "bot/lists.hpp"
#include "workspace/git/checkout.hpp"

namespace cordon::bot {
namespace {

std::string output_of(const Finished& finished, std::string_view verb) {
    if (finished.status != 0) fail("git {} failed: {}", verb, trim(finished.err).substr(0, 1000));
    return finished.out;
}

std::string text_if_any(const std::filesystem::path& path) {
    return std::filesystem::is_regular_file(path) ? std::string(trim(read_file(path, 64 << 20))) : "";
}

}  // namespace

Scratch::Scratch(const Environment& environment, std::string_view name) {
    const std::string top = environment.get_or("RUNNER_TEMP", environment.get_or("TMPDIR", "/tmp"));
    std::string path = fmt::format("{}/cordon-bot-{}", top, name);
    if (name.empty() || !environment.get("RUNNER_TEMP") || ::mkdir(path.c_str(), 0700) != 0) {
        path = top + "/cordon-bot-XXXXXX";
        if (::mkdtemp(path.data()) == nullptr) check(-1, "cannot make the folder {}", path);
    }
    path_ = std::filesystem::canonical(path);
}

Scratch::~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

Git::Git(const Environment& environment, const Secret& token, std::string_view name)
    : folder_(environment, name),
      token_(token),
      server_url_(upstream_url(environment, "GITHUB_SERVER_URL", "https://github.com")),
      variables_{{"GIT_CONFIG_GLOBAL", "/dev/null"}, {"GIT_CONFIG_NOSYSTEM", "1"},    {"GIT_ATTR_NOSYSTEM", "1"},
                 {"GIT_TERMINAL_PROMPT", "0"},       {"GIT_NO_REPLACE_OBJECTS", "1"}, {"LC_ALL", "C"}} {
    for (const char* variable : {"PATH", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"}) {
        if (const auto value = environment.get(variable)) variables_[variable] = *value;
    }
    if (const auto trusted = environment.get("SSL_CERT_FILE")) variables_["GIT_SSL_CAINFO"] = *trusted;
    run({"init", "--quiet", "--template="});
    write_file(folder_ / ".git/config",
               "[user]\nname = cordon-bot\nemail = cordon-bot@users.noreply.github.com\n"
               "[gc]\nauto = 0\n[maintenance]\nauto = false\n[http]\nfollowRedirects = false\n");
    // Files are checked out byte for byte, so that a patch made from them fits what GitHub holds. No attribute can
    // hide one from a diff.
    std::filesystem::create_directory(folder_ / ".git/info");
    write_file(folder_ / ".git/info/attributes", "* -text -filter -ident -working-tree-encoding !diff\n");
}

Command Git::command(const Arguments& arguments) const {
    Command git{{"git"}, variables_, folder()};
    append(git.arguments, arguments);
    return git;
}

Finished Git::attempt(const Arguments& arguments, std::string_view input) const {
    return run_command(command(arguments), input);
}

std::string Git::run(const Arguments& arguments, std::string_view input) const {
    return output_of(attempt(arguments, input), arguments.front());
}

std::string Git::line(const Arguments& arguments) const {
    return std::string(trim(run(arguments)));
}

std::vector<RawChange> Git::changes(Arguments arguments, std::string_view input) const {
    arguments.insert(arguments.begin() + 1, {"-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none"});
    const std::string listing = run(arguments, input);
    const auto fields = split(listing, '\0');
    std::vector<RawChange> found;
    for (std::size_t at = 0; at + 1 < fields.size(); at += 2) {
        const auto words = split(fields[at].substr(1), ' ');
        found.push_back({std::string(fields[at + 1]), std::string(words.at(0)), std::string(words.at(1)),
                         std::string(words.at(3))});
    }
    return found;
}

std::string Git::commit(const std::string& parent, const std::string& message,
                        const std::vector<FileChange>& files) const {
    run({"read-tree", parent.empty() ? "--empty" : parent});
    std::string entries;
    for (const FileChange& file : files) {
        // A submodule's entry is the id of a commit.
        const std::string id =
            file.mode == "160000" ? file.bytes : std::string(trim(run({"hash-object", "-w", "--stdin"}, file.bytes)));
        entries += fmt::format("{} {}\t{}{}", file.deleted ? "0" : file.mode, id, file.path, '\0');
    }
    run({"update-index", "-z", "--index-info"}, entries);
    Command git = command({"commit-tree", line({"write-tree"})});
    if (parent.empty()) git.environment.insert({{"GIT_AUTHOR_DATE", "@0 +0000"}, {"GIT_COMMITTER_DATE", "@0 +0000"}});
    if (!parent.empty()) append(git.arguments, {"-p", parent});
    return std::string(trim(output_of(run_command(git, message + "\n"), "commit-tree")));
}

std::optional<std::string> Git::file(const std::string& commit, const std::string& path) const {
    if (contains(path, "\n")) return std::nullopt;
    const std::string found =
        run({"cat-file", "--batch=%(objecttype)", "--follow-symlinks"}, commit + ":" + path + "\n");
    return found.starts_with("blob\n") ? std::optional(found.substr(5, found.size() - 6)) : std::nullopt;
}

std::vector<std::string> Git::generated(const std::string& commit, const std::vector<std::string>& paths) const {
    const auto in_spare_index = [&](const Arguments& arguments, std::string_view input) {
        Command git = command(arguments);
        git.environment["GIT_INDEX_FILE"] = folder_ / ".git/spare-index";
        return output_of(run_command(git, input), arguments.front());
    };
    in_spare_index({"read-tree", commit}, "");
    const std::string listing =
        in_spare_index({"check-attr", "--cached", "-z", "--stdin", "linguist-generated"}, join(paths, {"\0", 1}));
    const auto fields = split(listing, '\0');
    std::vector<std::string> found;
    for (std::size_t at = 0; at + 2 < fields.size(); at += 3) {
        if (is_word_in("set true", fields[at + 2])) found.emplace_back(fields[at]);
    }
    return found;
}

Finished Git::reach(const std::string& repository, Arguments arguments, const Arguments& refspecs) const {
    append(arguments, {"--", fmt::format("{}/{}.git", server_url_, repository)});
    append(arguments, refspecs);
    Command git = command(arguments);
    git.environment["GIT_CONFIG_COUNT"] = "1";
    git.environment["GIT_CONFIG_KEY_0"] = "http.extraHeader";
    git.environment["GIT_CONFIG_VALUE_0"] =
        "Authorization: Basic " + base64(fmt::format("x-access-token:{}", trim(token_.reveal())));
    return run_command(git);
}

void Git::fetch(const std::string& repository, const std::vector<std::string>& commits, int depth) const {
    Arguments arguments{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"};
    if (depth > 0) arguments.push_back(fmt::format("--depth={}", depth));
    Arguments refspecs;
    for (const std::string& commit : commits) {
        if (!is_commit_id(commit)) fail("\"{}\" is not a commit's id", commit.substr(0, 80));
        refspecs.push_back(fmt::format("{0}:refs/fetched/{0}", commit));
    }
    output_of(reach(repository, arguments, refspecs), "fetch");
}

void Git::check_out(const std::string& repository) const {
    output_of(reach(repository, {"fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--depth=1"}, {"HEAD"}),
              "fetch");
    run({"checkout", "--quiet", "--detach", "FETCH_HEAD"});
}

bool Git::may_push(const std::string& repository) const {
    const Finished asked =
        reach(repository, {"push", "--dry-run"}, {commit("", "Probe", {}) + ":refs/heads/cordon-probe"});
    return !contains(asked.err, "error: 403") && !contains(asked.err, "not found");
}

void Git::push(const std::string& repository, const Arguments& options, const Arguments& refspecs) const {
    Arguments arguments{"push", "--quiet"};
    append(arguments, options);
    output_of(reach(repository, arguments, refspecs), "push");
}

bool is_commit_id(std::string_view text) {
    return text.size() == 40 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::optional<std::string> checked_out_commit(const std::string& top) {
    const auto checkout = workspace::Checkout::at(top);
    if (!checkout) return std::nullopt;
    const std::filesystem::path shared = checkout->common_folder();
    std::string head = text_if_any(checkout->git_folder() + "/HEAD");
    if (head.starts_with("ref: refs/")) {
        const std::string ref = head.substr(5);
        head = text_if_any(shared / ref);
        const std::string packed = text_if_any(shared / "packed-refs");
        for (const std::string_view entry : split(packed, '\n')) {
            if (head.empty() && entry.ends_with(" " + ref)) head = entry.substr(0, entry.find(' '));
        }
    }
    return is_commit_id(head) ? std::optional(head) : std::nullopt;
}

}  // namespace cordon::bot
