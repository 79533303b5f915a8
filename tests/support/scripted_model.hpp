#pragma once

#include "tests/support/folder.hpp"
#include "tests/support/machine.hpp"
#include "tests/support/server.hpp"

namespace cordon::test {

// One of the demo's stand-ins, whose file describes its script.
class Scripted {
public:
    Scripted(const std::string& program, const nlohmann::json& script)
        : server_({"python3", source_path(program), folder_.write("script", script.dump()), folder_ / "log"}) {}

    void play(const nlohmann::json& script) { folder_.write("script", script.dump()); }
    void set(const std::string& setting, std::string_view text) { folder_.write("script." + setting, text); }
    [[nodiscard]] std::string url() const { return server_.url(); }
    // Each has "method", "path", "headers" (in lower case) and "body".
    [[nodiscard]] std::vector<nlohmann::json> requests() const { return read_json_lines(folder_ / "log"); }

private:
    TempFolder folder_;
    Server server_;
};

// Example: ScriptedModel model(R"([[{"tool": "Read", "input": {"file_path": "a"}}], [{"text": "Fine."}]])"_json);
struct ScriptedModel : Scripted {
    explicit ScriptedModel(const nlohmann::json& turns = nlohmann::json::array()) : Scripted("demo/model.py", turns) {}
};

struct ScriptedGitHub : Scripted {
    explicit ScriptedGitHub(const nlohmann::json& pages) : Scripted("demo/github.py", pages) {}
};

}  // namespace cordon::test
