#include "supervisor/hints/hints.hpp"

#include <algorithm>
#include <filesystem>
#include "base/paths.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "policy/rules/github.hpp"
#include "sandbox/init/clues.hpp"
#include "supervisor/hints/mentions.hpp"
#include "supervisor/hints/outside_paths.hpp"
#include "supervisor/workers/worker.hpp"
#include "workspace/tree/files.hpp"

namespace cordon::supervisor {
namespace {

using List = policy::Remedy::List;

constexpr std::size_t most_missed = 200;
constexpr std::size_t largest_pointer_file = 64 << 10;
constexpr std::chrono::seconds longest_search{10};

// Where package managers link a project in from elsewhere, and the files in which they name one. An error about such a
// package gives only its name.
constexpr std::string_view linked_packages =
    "* node_modules/* node_modules/@*/* */*/node_modules/* vendor/*/* *venv/bin/python";
constexpr std::string_view pointer_files =
    "*venv/lib/*/site-packages/*.pth *venv/lib/*/site-packages/*.egg-link *venv/lib/*/site-packages/__editable__*.py "
    ".git .git/objects/info/alternates";
// A shell sets these itself, and the others would lead out of the sandbox.
constexpr std::string_view variables_without_hint =
    "PWD OLDPWD SHLVL HOSTNAME HOST NAME MAIL SSH_AUTH_SOCK DISPLAY HTTP_PROXY HTTPS_PROXY NO_PROXY DEBUG ERROR";

bool has_listener_outside(std::uint16_t port) {
    // A listening socket has no other end, and the state 0A.
    const auto lists = [&](const char* table, std::size_t digits) {
        return std::filesystem::exists(table) &&
               contains(read_file(table, 64 << 20), fmt::format(":{:04X} {}:0000 0A", port, std::string(digits, '0')));
    };
    return lists("/proc/net/tcp", 8) || lists("/proc/net/tcp6", 32);
}

class MissedSearch {
public:
    MissedSearch(const Aftermath& aftermath, const RunOrder& order)
        : aftermath_(aftermath),
          plan_(aftermath.plan),
          order_(order),
          paths_(plan_, aftermath.policy, {order.state_folder, order.work_area}) {}

    // The likeliest causes come first.
    std::vector<audit::Missed> run() && {
        if (aftermath_.failed) mentions_.add_output(aftermath_.output);
        for (const std::string& path : mentions_.written_paths) add(paths_.explain_read_only(path));
        // A name with no folder is in the current one.
        if (mentions_.read_only && found_.empty()) add(paths_.explain_read_only(plan_.folder));
        std::set<std::string> not_created;
        for (const std::string& path : mentions_.created_paths) {
            auto missed = paths_.explain_not_created(path);
            if (missed) not_created.insert(path);
            add(std::move(missed));
        }
        add_programs();
        if (aftermath_.failed && !order_.is_agent) mentions_.add_text(join(plan_.command, "\n"));
        if (mentions_.has_complaint) mention_linked_packages();
        for (const std::string& path : mentions_.paths) {
            if (!not_created.contains(path)) add(paths_.explain_missing(path));
        }
        if (mentions_.reserves_space)
            add(audit::Missed{"fallocate",
                              "cannot work here, since it could fill the disk; use truncate, or write the file"});
        if (mentions_.file_too_large)
            add(audit::Missed{"a file", "can be no larger than the policy's limits.disk, even if it is sparse"});
        add_ports();
        add_clues();
        add_variables();
        return std::move(found_);
    }

private:
    void add(std::optional<audit::Missed> missed) {
        const auto says_the_same = [&](const audit::Missed& other) {
            return other.name == missed->name || (!other.remedies.empty() && other.remedies == missed->remedies);
        };
        if (missed && found_.size() < most_missed && std::ranges::none_of(found_, says_the_same))
            found_.push_back(std::move(*missed));
    }

    void add_programs() {
        for (const std::string& name : mentions_.missing_programs) {
            const auto path =
                policy::is_plain_name(name) ? find_program(name, plan_.environment.at("PATH")) : std::nullopt;
            if (path && paths_.explain_missing(*path))
                add(audit::Missed{name, "is a program that exists only outside the sandbox", {{List::programs, name}}});
        }
    }

    void mention_linked_packages() {
        for (const std::string& folder : std::set{plan_.workspace, plan_.folder}) {
            for (const std::string_view pattern : split(linked_packages, ' ')) {
                for (const std::string& path : sandbox::expand_below(folder, pattern)) {
                    if (std::filesystem::is_symlink(path)) mentions_.paths.push_back(path);
                }
            }
            for (const std::string_view pattern : split(pointer_files, ' ')) {
                for (const std::string& path : sandbox::expand_below(folder, pattern)) {
                    Mentions inside;
                    if (within(sandbox::trace(path).real, plan_.workspace))
                        inside.add_text(workspace::read_following(path, largest_pointer_file).value_or(""));
                    std::ranges::move(inside.paths, std::back_inserter(mentions_.paths));
                }
            }
        }
    }

    void add_ports() {
        for (const std::uint16_t port : mentions_.local_ports) {
            if (std::ranges::count(aftermath_.policy.forward, port, &policy::Forward::port) == 0 &&
                std::ranges::count(aftermath_.policy.publish, port, &policy::Published::port) == 0 &&
                has_listener_outside(port))
                add(audit::Missed{fmt::format("localhost:{}", port),
                                  "has a service only outside the sandbox",
                                  {{List::forward, std::to_string(port)}}});
        }
    }

    void add_clues() {
        using Kind = sandbox::Clues::Kind;
        constexpr const char* forbidden =
            "cannot work here, since the sandbox forbids namespaces and mounts; turn it off, as cordon confines the "
            "command already";
        const std::string clues = read_whole(aftermath_.clues, 32 << 20, "init's clues");
        for (const std::string_view clue : split(clues, '\0')) {
            if (clue.empty()) continue;
            const auto kind = static_cast<Kind>(clue.front());
            if (kind == Kind::missing_path) add(paths_.explain_missing(clue.substr(1)));
            if (kind == Kind::missing_path || !aftermath_.failed) continue;
            mentions_.nested_sandbox = false;
            const std::string name = fmt::format("a nested sandbox or container ({})", clue.substr(1));
            add(audit::Missed{name, kind == Kind::own_sandbox
                                        ? forbidden
                                        : "cannot work here; start the browser with --no-sandbox, as Playwright does"});
        }
        if (mentions_.nested_sandbox) add(audit::Missed{"a nested sandbox or container", forbidden});
    }

    void add_variables() {
        std::vector<std::string> names;
        for (const std::string& name : order_.callers_variables) {
            const bool is_lost = !plan_.environment.contains(name) && !is_word_in(variables_without_hint, name);
            if (is_lost && name.size() > 1 && lower(name) != name && mentions_.words.contains(name))
                names.push_back(name);
        }
        // So many are a listing, and no complaint.
        if (names.size() > 3) return;
        for (const std::string& name : names)
            add(audit::Missed{name, "is set only outside the sandbox", {{List::env, name}}});
    }

    const Aftermath& aftermath_;
    const sandbox::SandboxPlan& plan_;
    const RunOrder& order_;
    OutsidePaths paths_;
    Mentions mentions_;
    std::vector<audit::Missed> found_;
};

}  // namespace

std::vector<audit::Missed> find_missed(const Aftermath& aftermath, const RunOrder& order) {
    if (aftermath.clues < 0 || (!aftermath.failed && !aftermath.plan.traces_files)) return {};
    Worker<std::vector<audit::Missed>> worker(order.secrets.added_to({.descriptors = {aftermath.clues}}), [&] {
        std::vector<audit::Missed> found = MissedSearch(aftermath, order).run();
        const auto secrets = order.secrets.screen();
        // A cure with a secret in it would not work once masked.
        std::erase_if(found, [&](const audit::Missed& missed) {
            return !secrets->find(missed.name + policy::cure_of(missed.remedies)).empty();
        });
        return found;
    });
    // Hints are never worth a run's result.
    try {
        return worker.ends_within(longest_search) ? worker.result() : std::vector<audit::Missed>();
    } catch (const Error&) {
        return {};
    }
}

}  // namespace cordon::supervisor
