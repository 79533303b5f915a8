#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <string>

#include "tests/support/scene.hpp"

namespace cordon::test {

nlohmann::json read_yaml(const std::string& relative_source);

// What expressions can name, such as "inputs.mode".
using Context = std::map<std::string, std::string>;

struct JobResult {
    int status = 0;  // of the first step that failed
    std::string out;
    std::string err;
    Context context;
};

// A stand-in for GitHub's runner that carries out the real steps of action.yml, and of a workflow's job. It has a
// closed home with the checkout inside, and the checkout's token stored as actions/checkout leaves it.
// Of other actions it plays only the cache and the artifacts.
class Runner {
public:
    static constexpr const char* github_token = "ghs_madeUpRunnerToken0123456789abcdef";

    explicit Runner(Scene& scene);

    // As if an earlier step had installed cordon and Claude Code.
    void preinstall() const;
    // Forgets all but the cache and the artifacts.
    void start_next_job();
    // The outputs come back as "steps.cordon.outputs.NAME".
    JobResult use_action(const nlohmann::json& inputs);
    JobResult run_steps(const nlohmann::json& steps, Context context);
    std::string shell(const std::string& script) const;

    const std::string checkout;
    const std::string action_folder;
    std::string summary;
    bool may_write_cache = true;

private:
    void run_script(const nlohmann::json& step, JobResult& job);
    void run_action(const nlohmann::json& step, JobResult& job);
    void play_storage(const nlohmann::json& step, const Context& context) const;

    Scene& scene_;
    nlohmann::json action_;
};

}  // namespace cordon::test
