#pragma once

#include <gmock/gmock.h>

#include <csignal>

#include "base/text.hpp"
#include "tests/fix/fixing.hpp"
#include "tests/support/scripted_model.hpp"

namespace cordon::test {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using Options = std::vector<std::string>;

class Phases : public Fixing {
protected:
    // A committed project with code.txt, which says "broken", a lockfile, and deps/ for what a set-up installs.
    void SetUp() override {
        Fixing::SetUp();
        if (IsSkipped()) return;
        commit(
            "echo broken > code.txt; echo 1 > deps.lock; seq 100 > long.txt; printf 'deps/\\n*.log\\n' > .gitignore");
    }

    // Writes a policy outside the workspace, and returns the options that name it.
    [[nodiscard]] Options policy(const json& settings, Options more = {}) const {
        more.insert(more.end(), {"--policy", scene.write(scene.top / "policy.json", settings.dump())});
        return more;
    }

    [[nodiscard]] Options cached_setup(const std::string& command, const Options& more = {}) const {
        return policy({{"setup", {{"run", command}, {"key", {"deps.lock"}}}}}, more);
    }

    // Whether a run with these options takes its set-up from the cache.
    bool is_cached(const Options& options) const {
        fix("true", options);
        return scene.run_json()["setup"]["cached"];
    }

    static json rule_for(const Scripted& server) {
        return {{"host", "127.0.0.1"}, {"port", std::stoi(server.url().substr(17))}, {"private", true}};
    }

    [[nodiscard]] std::string status() const { return scene.shell("git status --short --ignored"); }
    [[nodiscard]] std::string run_id() const { return scene.run_folder().substr(scene.run_folder().rfind('/') + 1); }

    // Starts a run, and kills cordon once `file` in the run's folder, or its standard output, says "here".
    void kill_at(Options options, const std::string& script, const std::string& file) const {
        const std::string folder = scene.top / ("killed-" + file);
        options.insert(options.begin(), {scene.top / "bin/cordon", "run", "--quiet", "--mode", "fix", "--out", folder});
        options.insert(options.end(), {"--", "bash", "-c", script});
        const Fd out = open_file(scene.top / "output", O_WRONLY | O_CREAT | O_TRUNC, 0644);
        Background cordon(scene.command(options), {0, out.get(), 2});
        scene.shell(fmt::format(
            "for _ in $(seq 3000); do grep -qs here {}/{} ../output && exit; sleep 0.01; done; false", folder, file));
        ::kill(cordon.pid(), SIGKILL);
        cordon.wait();
    }
};

}  // namespace cordon::test
