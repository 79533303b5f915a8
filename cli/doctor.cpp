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
#include "cli/load_policy.hpp"
#include "proxy/credentials/settings.hpp"
#include "sandbox/linux/obstacles.hpp"
#include "sandbox/linux/proc_files.hpp"
#include "sandbox/plan/agent_environment.hpp"
#include "supervisor/ending.hpp"
#include "supervisor/sandboxes/probes.hpp"
#include "supervisor/state/work_folder.hpp"
#include "supervisor/workers/worker.hpp"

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
    return fmt::format("Linux {} on {}", system.release, system.machine);
}

// Runs a command through cordon in a temporary workspace, which is removed afterwards along with the run folder.
// Returns what it printed.
std::string try_run(
    const std::string& mode, std::vector<std::string> command, Variables variables,
    const std::function<void(const std::string&)>& inspect = [](const std::string&) {}) {
    const auto environment = Environment::of_process();
    const supervisor::WorkFolder work(supervisor::work_area(environment));
    const auto folder = [&](const char* name) { return work.make_folder(name, sandbox::own_ids()); };
    const std::string workspace = folder("workspace");
    command.insert(command.begin(),
                   {std::filesystem::read_symlink("/proc/self/exe"), "run", "--quiet", "--mode", mode, "--"});
    for (const char* name : {"XDG_STATE_HOME", "SUDO_UID", "GITHUB_ACTIONS"}) variables.erase(name);
    variables["PATH"] = sandbox::search_path_of(environment);
    variables["HOME"] = folder("home");
    variables["CORDON_WORK_DIR"] = folder("work");
    variables.merge(sandbox::variables_of_this_place());
    const Finished run = run_command({command, variables, workspace});
    if (run.status != 0)
        fail("{}", run.err.empty() ? fmt::format("the trial ended with status {}", run.status) : trim(run.err));
    inspect(workspace);
    return run.out;
}

// Sends one GET from inside a real sandbox, so that it takes the same way as an agent's requests.
std::string try_route(std::uint16_t port, const std::string& target, Variables variables) {
    const std::string script = R"(exec 3<>"/dev/tcp/127.0.0.1/$0"
        printf 'GET %s HTTP/1.0\r\nHost: 127.0.0.1:%s\r\nUser-Agent: cordon\r\nanthropic-version: 2023-06-01\r\n\r\n' "$1" "$0" >&3
        cat <&3)";
    const auto environment = Environment::of_process();
    for (const std::string_view entry : environment.entries()) {
        if (const std::size_t equals = entry.find('='); equals != std::string_view::npos)
            variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
    }
    const std::string reply = try_run("review", {"bash", "-c", script, std::to_string(port), target}, variables);
    const auto status = sandbox::number_after(reply, " ");
    if (status / 100 == 2) return fmt::format("GET {} was answered", target);
    if (port == policy::model_port && (status == 404 || status == 405))
        return "it was reached, but lists no models, so the token is untried";
    const std::size_t body = std::min(reply.find("\r\n\r\n"), reply.size());
    fail("GET {} got {}: {}", target, status, trim(std::string_view(reply).substr(body, 600)));
}

proxy::Settings callers_settings(const Environment& environment) {
    return proxy::read_settings(policy::resolve({.workspace = "/"}, environment), environment);
}

void examine_routes(Examination& exam, const Environment& environment) {
    const policy::ModelService service = callers_settings(environment).services.models.front();
    exam.examine("model route", service.protocol != "vertex", [&] {
        if (service.protocol == "vertex") fail("not tried, since Vertex has no request that lists its models");
        return try_route(policy::model_port,
                         service.local_prefix + (service.protocol == "bedrock" ? "/inference-profiles" : "/v1/models"),
                         {});
    });
    // Without a token, a private repository is out of reach, and runs still work.
    const bool has_token = environment.get("GH_TOKEN") || environment.get("GITHUB_TOKEN");
    exam.examine("GitHub route", has_token, [&] {
        const std::string workspace = locate_workspace({});
        const auto origin = supervisor::in_worker({}, [&] { return workspace::origin_url(workspace); });
        const std::string repository =
            policy::resolve({.workspace = workspace, .origin_url = origin}, environment).github.own_repository;
        if (repository.empty())
            return try_route(policy::github_port, "/meta", {}) +
                   ", but no repository is known here, so the token is untried";
        return try_route(policy::github_port, "/repos/" + repository, {{"GITHUB_REPOSITORY", repository}});
    });
}

std::string found_on_path(const char* name, const Environment& environment, std::string_view otherwise) {
    const auto path = find_program(name, sandbox::search_path_of(environment));
    if (!path) fail("not on the PATH; {}", otherwise);
    return *path;
}

std::string found_model_token(const Environment& environment) {
    const proxy::Settings settings = callers_settings(environment);
    std::vector<std::string> names{settings.model_sources()};
    for (const char* name : {"OPENAI_API_KEY", "GEMINI_API_KEY"}) {
        if (environment.get(name)) names.emplace_back(name);
    }
    std::erase(names, "");
    if (names.empty()) throw Error(settings.models.front().lacks);
    return "in " + join(names, ", ");
}

}  // namespace

int doctor(bool online) {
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
            try_run("review", {"/bin/sh", "-c", "! { true > trial; } 2> /dev/null"}, {});
            return "a trial run could not write to its workspace";
        });
        exam.examine("fix mode", true, [&] {
            try_run("fix", {"/bin/sh", "-c", "echo done > trial"}, {},
                    [](const std::string& workspace) { read_file(workspace + "/trial", 16); });
            return "a trial run's edit came back as a patch, and was applied";
        });
    }
    const bool can_run = exam.passed();
    exam.examine("certificates", true, [&] { return proxy::describe(proxy::find_roots(environment)); });
    exam.examine("Claude Code", false,
                 [&] { return found_on_path("claude", environment, "npm install -g @anthropic-ai/claude-code"); });
    exam.examine("model token", false, [&] { return found_model_token(environment); });
    exam.examine("GitHub token", false, [&] {
        const std::string name = proxy::sources_of(callers_settings(environment).github);
        if (name.empty()) fail("none found; set GH_TOKEN to let the agent read a private repository's issues");
        return "in " + name;
    });
    if (online && can_run) examine_routes(exam, environment);
    if (!online)
        exam.examine("routes", false, []() -> std::string { fail("not tried; --online tries them, at no cost"); });
    return exam.passed() ? 0 : supervisor::exit_status::cordon_failed;
}

}  // namespace cordon::cli
