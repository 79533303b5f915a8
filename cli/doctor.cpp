// `cordon doctor`: tries each kernel feature for real, then whole runs.
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/load_policy.hpp"
#include "policy/rules/providers.hpp"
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
    const std::string& option, std::vector<std::string> command, Variables variables,
    const std::function<void(const std::string&)>& inspect = [](const std::string&) {}) {
    const auto environment = Environment::of_process();
    const supervisor::WorkFolder work(supervisor::work_area(environment));
    const auto folder = [&](const char* name) { return work.make_folder(name, sandbox::own_ids()); };
    const std::string workspace = folder("workspace");
    command.insert(command.begin(), {std::filesystem::read_symlink("/proc/self/exe"), "run", "--quiet", option, "--"});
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
std::string try_route(std::uint16_t port, const std::string& target, Variables variables,
                      const std::string& option = "--mode=review", const std::string& sent = "") {
    const std::string method = sent.empty() ? "GET" : "POST";
    const std::string request = fmt::format(
        "{} {} HTTP/1.0\r\nHost: 127.0.0.1:{}\r\nUser-Agent: cordon\r\nanthropic-version: 2023-06-01\r\n{}\r\n{}",
        method, target, port, sent.empty() ? "" : fmt::format("Content-Length: {}\r\n", sent.size()), sent);
    const std::string script = R"(exec 3<>"/dev/tcp/127.0.0.1/$0"; printf %s "$1" >&3; cat <&3)";
    const auto environment = Environment::of_process();
    for (const std::string_view entry : environment.entries()) {
        if (const std::size_t equals = entry.find('='); equals != std::string_view::npos)
            variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
    }
    const std::string reply = try_run(option, {"bash", "-c", script, std::to_string(port), request}, variables);
    const auto status = sandbox::number_after(reply, " ");
    if (status / 100 == 2) return fmt::format("{} {} was answered", method, target);
    if (port == policy::model_port && (status == 404 || status == 405))
        return "it was reached, but lists no models, so the token is untried";
    const std::size_t body = std::min(reply.find("\r\n\r\n"), reply.size());
    fail("{} {} got {}: {}", method, target, status, trim(std::string_view(reply).substr(body, 600)));
}

proxy::Settings callers_settings(const Environment& environment, std::vector<std::string> providers) {
    policy::Sources sources{.workspace = "/"};
    sources.options.provider = std::move(providers);
    return proxy::read_settings(policy::resolve(sources, environment), environment);
}

// Those of every provider that has a credential, or else Claude's.
proxy::Settings model_settings_in_use(const Environment& environment) {
    std::vector<std::string> providers;
    for (const policy::Provider provider :
         {policy::provider_of_claude(environment), policy::Provider::openai, policy::Provider::gemini}) {
        const std::string name(policy::name_of(provider));
        if (!callers_settings(environment, {name}).model_sources().empty()) providers.push_back(name);
    }
    return callers_settings(environment, providers);
}

std::string try_model(const policy::ModelService& service, const Environment& environment) {
    const std::string option = fmt::format("--provider={}", policy::name_of(service.provider));
    // Vertex lists no models, but counts tokens for nothing. A project may have only some regions and models.
    if (service.protocol == "vertex") {
        const std::string named = environment.get_or("ANTHROPIC_MODEL", "");
        const nlohmann::json request{
            {"model", named.starts_with("claude-") ? named.substr(0, named.find('[')) : "claude-haiku-4-5"},
            {"messages", {{{"role", "user"}, {"content", "Hello"}}}}};
        return try_route(policy::model_port,
                         fmt::format("{}{}{}/publishers/anthropic/models/count-tokens:rawPredict", service.local_prefix,
                                     service.scope, policy::vertex_region(environment)),
                         {}, option, request.dump());
    }
    const char* list = service.protocol == "bedrock"  ? "/inference-profiles"
                       : service.protocol == "openai" ? "/models"
                                                      : "/v1/models";
    return try_route(policy::model_port, service.local_prefix + list, {}, option);
}

void examine_routes(Examination& exam, const proxy::Settings& settings, const Environment& environment) {
    for (const policy::ModelService& service : settings.services.models)
        exam.examine("model route", true, [&] { return try_model(service, environment); });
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
            try_run("--mode=review", {"/bin/sh", "-c", "! { true > trial; } 2> /dev/null"}, {});
            return "a trial run could not write to its workspace";
        });
        exam.examine("fix mode", true, [&] {
            try_run("--mode=fix", {"/bin/sh", "-c", "echo done > trial"}, {},
                    [](const std::string& workspace) { read_file(workspace + "/trial", 16); });
            return "a trial run's edit came back as a patch, and was applied";
        });
    }
    const bool can_run = exam.passed();
    exam.examine("certificates", true, [&] { return proxy::describe(proxy::find_roots(environment)); });
    exam.examine("Claude Code", false,
                 [&] { return found_on_path("claude", environment, "npm install -g @anthropic-ai/claude-code"); });
    // A mistake in these variables would stop every run.
    proxy::Settings settings;
    try {
        settings = model_settings_in_use(environment);
    } catch (const Error& error) {
        exam.examine("model token", true, [&]() -> std::string { fail("{}", error.what()); });
        return supervisor::exit_status::cordon_failed;
    }
    exam.examine("model token", false, [&] {
        if (settings.model_sources().empty()) throw Error(settings.models.front().lacks);
        return "in " + settings.model_sources();
    });
    exam.examine("GitHub token", false, [&] {
        const std::string name = proxy::sources_of(settings.github);
        if (name.empty()) fail("none found; set GH_TOKEN to let the agent read a private repository's issues");
        return "in " + name;
    });
    if (online && can_run) examine_routes(exam, settings, environment);
    if (!online)
        exam.examine("routes", false, []() -> std::string { fail("not tried; --online tries them, at no cost"); });
    return exam.passed() ? 0 : supervisor::exit_status::cordon_failed;
}

}  // namespace cordon::cli
