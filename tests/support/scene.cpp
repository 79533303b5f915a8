#include "tests/support/scene.hpp"

#include <unistd.h>

#include <filesystem>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "tests/support/machine.hpp"
#include "tests/support/server.hpp"

namespace cordon::test {

// An id that no account is expected to have.
constexpr uid_t made_up_uid = 54321;

Scene::Scene(Caller caller) : uid_(caller == Caller::rootless && ::geteuid() == 0 ? made_up_uid : ::geteuid()) {
    for (const std::string& folder : {top.path(), home(), workspace(), top / "bin"}) {
        std::filesystem::create_directory(folder);
        if (uid_ != ::geteuid()) check(::chown(folder.c_str(), uid_, uid_), "cannot give away {}", folder);
    }
    environment = {{"HOME", home()}, {"PATH", top / "bin:" + system_path}, {"GIT_CONFIG_NOSYSTEM", "1"}};
    if (std::filesystem::exists(build_path("bin/cordon"))) install(build_path("bin/cordon"), "cordon");
}

Finished Scene::try_shell(const std::string& script) const {
    Command bash = command({"bash", "-euo", "pipefail", "-c", script});
    bash.environment.merge(git_identity());
    return run_command(bash);
}

std::string Scene::shell(const std::string& script) const {
    return output_of(try_shell(script), script);
}

std::string Scene::write(const std::string& path, std::string_view bytes) const {
    std::string file = std::filesystem::path(workspace()) / path;
    output_of(run_command(command({"sh", "-c", R"(mkdir -p "${0%/*}" && cat > "$0")", file}), bytes), "write " + file);
    return file;
}

std::string Scene::install(const std::string& program, const std::string& name) const {
    const auto source = std::filesystem::canonical(program);
    std::string path = top / "bin/" + name;
    if (::link(source.c_str(), path.c_str()) != 0) std::filesystem::copy_file(source, path);
    return path;
}

void Scene::install_claude() const {
    install(tool_path("node_modules/.bin/claude"), "claude");
}

Command Scene::command(std::vector<std::string> arguments) const {
    if (uid_ != ::geteuid()) {
        const std::string id = std::to_string(uid_);
        arguments.insert(arguments.begin(), {"/usr/bin/setpriv", "--reuid", id, "--regid", id, "--clear-groups"});
    }
    return {std::move(arguments), environment, workspace()};
}

Finished Scene::cordon(std::vector<std::string> arguments, std::string_view input) const {
    arguments.insert(arguments.begin(), top / "bin/cordon");
    return run_command(command(std::move(arguments)), input);
}

Finished Scene::run(std::vector<std::string> options, const std::string& script) const {
    options.insert(options.begin(), "run");
    options.insert(options.end(), {"--", "bash", "-c", script});
    return cordon(std::move(options));
}

std::string Scene::run_folder() const {
    return std::filesystem::canonical(home() + "/.local/state/cordon/latest");
}

nlohmann::json Scene::run_json() const {
    return nlohmann::json::parse(read_file(run_folder() + "/run.json", 1U << 26));
}

std::vector<nlohmann::json> Scene::records(const std::string& event) const {
    auto all = read_json_lines(run_folder() + "/audit.jsonl");
    if (!event.empty()) std::erase_if(all, [&](const nlohmann::json& record) { return record.at("event") != event; });
    return all;
}

void AsEachCaller::SetUp() {
    if (as_root()) {
        SKIP_UNLESS_ROOT();
    }
}

std::string caller_name(const testing::TestParamInfo<Caller>& info) {
    return info.param == Caller::root ? "Root" : "Rootless";
}

}  // namespace cordon::test
