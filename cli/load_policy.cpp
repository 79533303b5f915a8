#include "cli/load_policy.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/process.hpp"
#include "base/say.hpp"
#include "base/text.hpp"
#include "policy/config/jsonc.hpp"
#include "policy/rules/path_patterns.hpp"
#include "sandbox/plan/agent_environment.hpp"
#include "supervisor/workers/worker.hpp"

namespace cordon::cli {

using sandbox::trace;

namespace {

// A pattern with a leading slash starts at the top of the checkout, but the operator may have meant an absolute path.
// If that path is in the workspace or its folder exists, this adds a pattern for the second reading too.
void add_real_places(std::vector<std::string>& patterns, const std::string& workspace) {
    std::vector<std::string> all;
    for (const std::string& pattern : patterns) {
        all.push_back(pattern);
        const std::size_t start = pattern.starts_with('!') ? 1 : 0;
        const std::size_t end = pattern.rfind('/', std::min(pattern.find_first_of("*?[\\"), pattern.size() - 2));
        if (pattern[start] != '/' || end <= start || end == std::string::npos) continue;
        const sandbox::TracedPath folder = trace(pattern.substr(start, end - start));
        const std::string real = pattern.substr(0, start) + folder.real + pattern.substr(end);
        const std::string meant = policy::pattern_below(workspace, real).value_or(folder.exists ? real : pattern);
        if (meant != pattern) all.push_back(meant);
    }
    patterns = std::move(all);
}

}  // namespace

std::string locate_workspace(const std::optional<std::string>& named) {
    std::string workspace = trace(named.value_or(".")).real;
    if (!sandbox::is_folder(workspace)) fail("the workspace {} is not a folder", workspace);
    for (std::string folder = workspace; !named && folder != "/"; folder = sandbox::parent_of(folder)) {
        if (::access((folder + "/.git").c_str(), F_OK) != 0) continue;
        workspace = folder;
        break;
    }
    return workspace;
}

std::string find_workspace(const std::optional<std::string>& named) {
    std::string workspace = locate_workspace(named);
    if (within(trace(sandbox::the_caller().home).real, workspace)) {
        fail(
            "the workspace {} holds your home folder, and the credentials in it; go to a project's folder, or name one "
            "with --workspace",
            workspace);
    }
    return workspace;
}

policy::Policy load_policy(const PolicyArguments& arguments) {
    const auto environment = Environment::of_process();
    policy::Sources sources{.workspace = find_workspace(arguments.workspace), .options = arguments.options};
    // On a command line, a relative path starts at the current folder.
    sources.options.folder = path_below(sources.workspace, trace(".").real).value_or("");
    for (auto* paths : {&sources.options.read, &sources.options.scratch}) {
        for (std::string& path : *paths) {
            if (!path.starts_with('/') && !path.starts_with('~') && !path.empty()) path = trace(".").real + "/" + path;
        }
    }
    for (const std::string& name : sources.options.allow_program) {
        if (name.find_first_of("@/") == std::string::npos &&
            !find_program(name, sandbox::search_path_of(environment))) {
            say(fmt::format("--allow-program {} allows nothing, as no such program is on the PATH", name));
        }
    }
    if (const auto& path = arguments.policy_file) {
        const std::string at_top = sources.workspace + "/" + *path;
        if (!trace(*path).exists && ::access(at_top.c_str(), F_OK) == 0)
            fail("there is no {} in this folder; if you mean the workspace's: --policy {}", *path, shell_word(at_top));
        sources.file = {trace(*path).real,
                        sandbox::read_named_file(*path, sources.workspace, policy::max_settings_bytes)};
    }
    if (!environment.get("GITHUB_REPOSITORY") && ::access((sources.workspace + "/.git").c_str(), F_OK) == 0) {
        sources.origin_url = supervisor::in_worker({}, [&] { return workspace::origin_url(sources.workspace); });
    }
    policy::Policy policy = policy::resolve(sources, environment);
    for (auto* patterns : {&policy.files.hide, &policy.files.protect}) add_real_places(*patterns, policy.workspace);
    return policy;
}

std::string options_for_apply(const PolicyArguments& arguments) {
    std::string options;
    if (arguments.workspace) options += " --workspace " + shell_word(trace(*arguments.workspace).real);
    if (arguments.policy_file) options += " --policy " + shell_word(trace(*arguments.policy_file).real);
    for (const std::string& pattern : arguments.options.hide) options += " --hide " + shell_word(pattern);
    for (const std::string& pattern : arguments.options.protect) options += " --protect " + shell_word(pattern);
    return options;
}

}  // namespace cordon::cli
