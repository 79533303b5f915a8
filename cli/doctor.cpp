// `cordon doctor`: tries each kernel feature for real, then whole runs.
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "proxy/credentials/settings.hpp"
#include "sandbox/linux/proc_files.hpp"
#include "sandbox/plan/agent_environment.hpp"
#include "supervisor/ending.hpp"
#include "supervisor/sandboxes/probes.hpp"
#include "supervisor/state/work_folder.hpp"

namespace cordon::cli {
namespace {

class Examination {
public:
    // `attempt` returns what it found, or throws an error that says what is wrong and how to fix it.
    void examine(std::string_view subject, bool needed, const std::function<std::string()>& attempt) {
        std::string finding;
        std::string_view mark = "ok";
        try {
            finding = attempt();
        } catch (const std::exception& error) {
            finding = error.what();
            mark = needed ? "FAIL" : "note";
            passed_ &= !needed;
        }
        write_all(STDOUT_FILENO, fmt::format("{:<5} {:<13} {}\n", mark, subject, printable(finding)),
                  "standard output");
    }
    [[nodiscard]] bool passed() const { return passed_; }

private:
    bool passed_ = true;
};

std::string kernel_version() {
    utsname system{};
    ::uname(&system);
    const std::string_view release = system.release;
    if (std::pair(sandbox::number_after(release, ""), sandbox::number_after(release, ".")) < std::pair(6UL, 1UL)) {
        fail("Linux {} is too old; cordon needs 6.1 or newer", release);
    }
    return fmt::format("Linux {} on {}", release, system.machine);
}

// Runs `script` through cordon in a temporary workspace, which is removed afterwards along with the run folder.
void try_run(const std::string& mode, const std::string& script, const Environment& environment,
             const std::function<void(const std::string&)>& inspect) {
    const supervisor::WorkFolder work(supervisor::work_area(environment));
    const auto folder = [&](const char* name) { return work.make_folder(name, sandbox::own_ids()); };
    const std::string workspace = folder("workspace");
    const Finished run = run_command({{std::filesystem::read_symlink("/proc/self/exe"), "run", "--quiet", "--mode",
                                       mode, "--", "/bin/sh", "-c", script},
                                      {{"PATH", sandbox::search_path_of(environment)},
                                       {"HOME", folder("home")},
                                       {"CORDON_WORK_DIR", folder("work")}},
                                      workspace});
    if (run.status != 0)
        fail("{}", run.err.empty() ? fmt::format("the trial ended with status {}", run.status) : trim(run.err));
    inspect(workspace);
}

std::string found_on_path(const char* name, const Environment& environment, std::string_view otherwise) {
    const auto path = find_program(name, sandbox::search_path_of(environment));
    if (!path) fail("not on the PATH; {}", otherwise);
    return *path;
}

std::string found_token(proxy::SecretHeaders proxy::Settings::* route, const Environment& environment,
                        std::string_view otherwise) {
    const std::string name =
        proxy::sources_of(proxy::read_settings(policy::resolve({.workspace = "/"}, environment), environment).*route);
    if (name.empty()) fail("none found; {}", otherwise);
    return "in " + name;
}

}  // namespace

int doctor() {
    const auto environment = Environment::of_process();
    const sandbox::Caller& caller = sandbox::the_caller();
    Examination exam;
    exam.examine("kernel", true, kernel_version);
    exam.examine("namespaces", true, [&] { return supervisor::probe_namespaces(caller); });
    exam.examine("Landlock", true, supervisor::probe_landlock);
    exam.examine("seccomp", true, supervisor::probe_seccomp);
    exam.examine("limits", false, supervisor::probe_cgroup);
    exam.examine("git", true, [&] { return found_on_path("git", environment, "install it"); });
    if (exam.passed()) {
        exam.examine("review mode", true, [&] {
            try_run("review", "! { true > trial; } 2> /dev/null", environment, [](const std::string&) {});
            return "a trial run could not write to its workspace";
        });
        exam.examine("fix mode", true, [&] {
            try_run("fix", "echo done > trial", environment,
                    [](const std::string& workspace) { read_file(workspace + "/trial", 16); });
            return "a trial run's edit came back as a patch, and was applied";
        });
    }
    exam.examine("Claude Code", false,
                 [&] { return found_on_path("claude", environment, "npm install -g @anthropic-ai/claude-code"); });
    exam.examine("model token", false, [&] {
        return found_token(&proxy::Settings::model, environment,
                           "set ANTHROPIC_API_KEY, or CLAUDE_CODE_OAUTH_TOKEN from `claude setup-token`");
    });
    exam.examine("GitHub token", false, [&] {
        return found_token(&proxy::Settings::github, environment,
                           "set GH_TOKEN to let the agent read a private repository's issues");
    });
    return exam.passed() ? 0 : supervisor::exit_status::cordon_failed;
}

}  // namespace cordon::cli
