#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/process.hpp"
#include "base/secret.hpp"
#include "bot/commands/effects.hpp"

namespace cordon::bot {

// A temporary folder, removed with all that is in it.
class Scratch {
public:
    // On a runner, a folder with a `name` gets the same path in each run, which the set-up's cache depends on.
    explicit Scratch(const Environment& environment, std::string_view name = "");
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch();

    [[nodiscard]] const std::string& path() const { return path_; }
    std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }

private:
    std::string path_;
};

// One entry of git's raw diff format.
struct RawChange {
    std::string path;
    std::string old_mode;
    std::string new_mode;  // 000000 if it is deleted
    std::string new_id;

    bool operator==(const RawChange&) const = default;
    [[nodiscard]] bool is_link() const { return old_mode == "120000" || new_mode == "120000"; }
};

// A new repository of the bot's own. Git obeys no configuration here but the bot's, and the token is never on disk.
class Git {
public:
    using Arguments = std::vector<std::string>;

    Git(const Environment& environment, const Secret& token, std::string_view name = "");

    [[nodiscard]] const std::string& folder() const { return folder_.path(); }
    [[nodiscard]] Finished attempt(const Arguments& arguments, std::string_view input = {}) const;
    // These throw if git fails. line() leaves off the newline.
    std::string run(const Arguments& arguments, std::string_view input = {}) const;
    [[nodiscard]] std::string line(const Arguments& arguments) const;
    // Runs diff-tree or diff-index, as `arguments` says, and parses its raw output.
    [[nodiscard]] std::vector<RawChange> changes(Arguments arguments, std::string_view input = {}) const;

    // Makes a commit of the files on top of `parent`, or of nothing. Without a parent, the same files give the same id.
    [[nodiscard]] std::string commit(const std::string& parent, const std::string& message,
                                     const std::vector<FileChange>& files) const;
    // The text of a file in a commit, with symlinks followed; or nothing.
    [[nodiscard]] std::optional<std::string> file(const std::string& commit, const std::string& path) const;

    // Those of the paths that the commit's .gitattributes call linguist-generated.
    [[nodiscard]] std::vector<std::string> generated(const std::string& commit,
                                                     const std::vector<std::string>& paths) const;

    // A `depth` of 0 fetches all history.
    void fetch(const std::string& repository, const std::vector<std::string>& commits, int depth) const;
    // Fetches the tip of the default branch, and checks it out.
    void check_out(const std::string& repository) const;
    // Asks whether the token may push there, and pushes nothing.
    [[nodiscard]] bool may_push(const std::string& repository) const;
    void push(const std::string& repository, const Arguments& options, const Arguments& refspecs) const;

private:
    [[nodiscard]] Finished reach(const std::string& repository, Arguments arguments, const Arguments& refspecs) const;
    [[nodiscard]] Command command(const Arguments& arguments) const;

    Scratch folder_;
    const Secret& token_;
    std::string server_url_;
    Variables variables_;
};

bool is_commit_id(std::string_view text);
// Finds HEAD by reading the checkout's files, since running git there would obey its untrusted configuration.
std::optional<std::string> checked_out_commit(const std::string& top);

}  // namespace cordon::bot
